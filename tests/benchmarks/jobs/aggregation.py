"""Probes to genes, beside a pandas groupby that is given the links ready-made."""

from functools import partial

import numpy as np
import pandas as pd

from skhetero import GeneAggregator
from tests.benchmarks.harness import best_time, job, with_gaps

REGIONS = ["TSS1500", "TSS200", "5'UTR", "1stExon", "Body", "3'UTR"]


def make_manifest(rng, n_probes=450_000, n_genes=20_000):
    """A quarter of the probes have no gene, and a third have two transcripts."""
    sizes = rng.lognormal(0, 0.8, n_genes)
    genes = rng.choice(n_genes, n_probes, p=sizes / sizes.sum())
    neighbours = genes + (rng.random(n_probes) < 0.3)
    counts = rng.choice(3, n_probes, p=[0.25, 0.42, 0.33])
    regions = rng.choice(REGIONS, (n_probes, 2)).tolist()
    rows = [
        (f"cg{i:08}", ";".join([f"G{a}", f"G{b}"][:n]) or None, ";".join(r[:n]) or None)
        for i, (a, b, r, n) in enumerate(
            zip(genes, neighbours, regions, counts, strict=True)
        )
    ]
    return pd.DataFrame(rows, columns=["probe", "gene", "region"])


def explode(manifest):
    links = manifest[["probe", "gene"]].dropna()
    return (
        links.assign(gene=links["gene"].str.split(";"))
        .explode("gene")
        .drop_duplicates()
    )


def group(X, positions, genes, statistic):
    return X.T.take(positions).groupby(genes, observed=True).agg(statistic).T


@job
def gene_aggregation(rng):
    manifest = make_manifest(rng)
    values = with_gaps(rng.random((100, len(manifest)), np.float32), rng, 0.01)
    X = pd.DataFrame(values, columns=pd.Index(manifest["probe"]))

    def prepare():
        links = explode(manifest)
        links = links[links["probe"].isin(X.columns[X.isna().mean() <= 0.5])]
        return X.columns.get_indexer(links["probe"]), pd.Categorical(links["gene"])

    fitted, ours = best_time(lambda: GeneAggregator(manifest).fit(X), most=2)
    (positions, genes), theirs = best_time(prepare, most=2)
    check = f"{len(fitted.mapping_):,} links, pandas {len(positions):,}"
    yield "GeneAggregator.fit, 100 x 450,000", ours, "pandas", theirs, 1, check
    for statistic in ("mean", "median"):
        fitted = GeneAggregator(manifest, statistic=statistic).fit(X)
        for table in (X, X.iloc[:1].copy()):
            result, ours = best_time(partial(fitted.transform, table), budget=2)
            peer = partial(group, table, positions, genes, statistic)
            expected, theirs = best_time(peer, budget=2)
            gap = np.nanmax(np.abs(result.to_numpy() - expected.to_numpy()))
            yield (
                f"GeneAggregator.transform, {statistic}, {len(table)} x 450,000",
                ours,
                "pandas groupby",
                theirs,
                1,
                f"largest difference {gap:.0e}",
            )
