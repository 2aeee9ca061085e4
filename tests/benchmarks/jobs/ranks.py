"""Rank normalising and rank-sum selection."""

import numpy as np
from scipy import stats

from skhetero import (
    HousekeepingRankNormalizer,
    RankSumSelector,
)
from tests.benchmarks.harness import (
    PYTHON,
    THREADS,
    best_time,
    frame,
    job,
)


@job
def rank_normalising(rng):
    values = rng.lognormal(rng.normal(size=20000), 1, size=(2000, 20000))
    X = frame(values)
    ranks, theirs = PYTHON.run("general", "ranks", X=values)
    normalizer = HousekeepingRankNormalizer(n_variable_genes=None, n_jobs=THREADS)
    result, ours = best_time(lambda: normalizer.fit_transform(X))
    same = np.array_equal(stats.rankdata(result[:5], axis=1), ranks)
    yield (
        "rank normalising, fit_transform",
        ours,
        "bottleneck",
        theirs,
        2,
        f"same ranks: {same}",
    )


@job
def rank_sum(rng):
    values, y = (
        rng.lognormal(size=(600, 20000)).astype(np.float32),
        rng.integers(2, size=600),
    )
    X = frame(values)
    pvalues, theirs = PYTHON.run("general", "rank_sum", X=values, y=y)
    fitted, ours = best_time(lambda: RankSumSelector(n_jobs=THREADS).fit(X, y))
    yield (
        "rank-sum selection",
        ours,
        "illico",
        theirs,
        2,
        f"p within {np.abs(fitted.pvalues_ - pvalues).max():.0e}",
    )
