"""ssGSEA and preranked GSEA."""

import numpy as np
import pandas as pd

from skhetero.genesets import GeneSetScorer, gsea
from tests.benchmarks.harness import THREADS, Environment, best_time, frame, job

GSEAPY = Environment("gseapy", pip=[["gseapy"]])
GENES = np.array([f"g{j}" for j in range(10000)])


def random_sets(rng):
    members = np.zeros((200, len(GENES)), bool)
    for row in members:
        row[rng.choice(len(GENES), rng.integers(15, 300), replace=False)] = True
    return members, {f"s{i}": GENES[row].tolist() for i, row in enumerate(members)}


@job
def ssgsea(rng):
    values, (members, sets) = rng.normal(size=(500, len(GENES))), random_sets(rng)
    X = frame(values)
    expected, theirs = GSEAPY.run("enrichment", "ssgsea", X=values, members=members)
    scorer = GeneSetScorer(sets, method="ssgsea", scale=False, n_jobs=THREADS)
    scores, ours = best_time(lambda: scorer.fit_transform(X))
    gap = np.abs(scores.to_numpy() - expected).max()
    yield "ssGSEA, fit_transform", ours, "gseapy", theirs, 25, f"within {gap:.0e}"


@job
def preranked_gsea(rng):
    members, sets = random_sets(rng)
    for n_enriched in (0, 20):
        shifts = rng.uniform(0.3, 1, n_enriched) * rng.choice([-1, 1], n_enriched)
        statistics = rng.normal(size=len(GENES)) + shifts @ members[:n_enriched]
        answer, theirs = GSEAPY.run(
            "enrichment", "prerank", statistics=statistics, members=members
        )
        ranking = pd.Series(statistics, GENES)
        table, ours = best_time(
            lambda r=ranking: gsea(r, sets, random_state=0, n_jobs=THREADS)
        )
        table = table.loc[list(sets)]
        gaps = np.abs(np.log10(table["pvalue"] / answer[:, 2]))
        check = (
            f"ES within {np.abs(table['es'] - answer[:, 0]).max():.0e}; log10 p within "
            f"{gaps.max():.2f} (median {gaps.median():.2f}), down to "
            f"{table['pvalue'].min():.0e}"
        )
        title = f"preranked GSEA, {n_enriched} sets enriched"
        yield title, ours, "gseapy multilevel", theirs, 3, check
