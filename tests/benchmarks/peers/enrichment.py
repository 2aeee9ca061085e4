"""gseapy's side of the gene set jobs. `members` is a boolean [set, gene] matrix."""

import numpy as np
import pandas as pd
from timing import THREADS


def _named(members):
    genes = np.array([f"G{j}" for j in range(members.shape[1])])
    return genes, {f"s{i}": genes[row].tolist() for i, row in enumerate(members)}


def ssgsea(X, members):
    import gseapy

    genes, sets = _named(members)
    samples = [f"p{i}" for i in range(len(X))]
    table = pd.DataFrame(X.T, genes, samples)

    def job():
        long = gseapy.ssgsea(table, sets, min_size=5, threads=THREADS).res2d
        wide = long.pivot(index="Name", columns="Term", values="ES")
        return wide.loc[samples, list(sets)].to_numpy(float)

    return job


def prerank(statistics, members):
    import gseapy

    genes, sets = _named(members)
    ranking = pd.Series(statistics, genes).sort_values(ascending=False)
    options = {"min_size": 5, "threads": THREADS, "no_plot": True}

    def job():
        table = gseapy.prerank(ranking, sets, method="multilevel", **options).res2d
        columns = ["ES", "NES", "NOM p-val"]
        return table.set_index("Term").loc[list(sets), columns].to_numpy(float)

    return job
