"""Jobs of the Python peers. Each function prepares its input and returns the job."""

import sys
from pathlib import Path

import numpy as np
from timing import THREADS


def _for_napypi(X):
    return np.ascontiguousarray(np.nan_to_num(X, nan=-999).T)


def spearman(X):
    import napypi

    X, wanted = _for_napypi(X), ["rho", "p_unadjusted", "p_benjamini_hb"]
    return lambda: napypi.spearmanr(X, threads=THREADS, return_types=wanted)["rho"]


def mixed(numeric, binary, nominal):
    import napypi

    numeric, binary, nominal = map(_for_napypi, (numeric, binary, nominal))
    discrete = np.vstack([binary, nominal])

    def job():
        napypi.mwu(binary, numeric, threads=THREADS)
        napypi.kruskal_wallis(nominal, numeric, threads=THREADS)
        napypi.spearmanr(numeric, threads=THREADS)
        return napypi.chi_squared(discrete, threads=THREADS)["cramers_v"]

    return job


def louvain(edges):
    import networkx as nx

    graph = nx.Graph()
    graph.add_weighted_edges_from((int(a), int(b), w) for a, b, w in edges.tolist())
    return lambda: nx.community.modularity(
        graph, nx.community.louvain_communities(graph, seed=0)
    )


def girvan_newman(edges):
    import igraph

    graph = igraph.Graph(edges[:, :2].astype(int).tolist())

    def job():
        cut = graph.community_edge_betweenness().as_clustering()
        return graph.modularity(cut, weights=edges[:, 2].tolist())

    return job


def ranks(X):
    import bottleneck

    return lambda: bottleneck.rankdata(X, axis=1)[:5]


def rank_sum(X, y):
    import anndata
    import illico
    import pandas as pd
    from loguru import logger

    logger.remove()
    data = anndata.AnnData(X, obs=pd.DataFrame({"group": y.astype(str)}))
    options = {"reference": "0", "n_threads": THREADS, "use_continuity": False}
    return lambda: illico.asymptotic_wilcoxon(data, False, "group", **options).loc[
        "1", "p_value"
    ]


def mkl(X, y, n_views):
    sys.path.insert(0, str(Path(__file__).parents[2]))
    from reference_mkl import alternate, view_kernels

    def job():
        kernels = [k for view in np.hsplit(X, int(n_views)) for k in view_kernels(view)]
        return alternate(kernels, y, tol=1e-3).objective

    return job


def mkl_grid(X, y, n_views, Cs, ps, folds):
    sys.path.insert(0, str(Path(__file__).parents[2]))
    from reference_mkl import grid_search

    return lambda: grid_search(np.hsplit(X, int(n_views)), y, Cs, ps, folds, THREADS)
