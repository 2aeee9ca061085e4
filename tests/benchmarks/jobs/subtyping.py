"""Sparse k-means."""

import numpy as np
import pandas as pd
from scipy import optimize

from skhetero import (
    SparseKMeansSubtyper,
)
from tests.benchmarks.harness import (
    THREADS,
    R,
    best_time,
    job,
)


def planted(rng, n, p, shift=1.0):
    values = rng.normal(size=(n, p))
    values[:, :100] += shift * (rng.integers(4, size=(n, 1)) == np.arange(100) % 4)
    return values


def sparse_objective(X, labels, bound):
    """A partition's objective under its best weights."""
    centred = pd.DataFrame(X - X.mean(axis=0))
    gains = (centred.groupby(labels).transform("mean") ** 2).sum().to_numpy()

    def weights(delta):
        return (w := np.maximum(gains - delta, 0)) / np.linalg.norm(w)

    if weights(0).sum() <= bound:
        return weights(0) @ gains
    return (
        weights(
            optimize.brentq(lambda d: weights(d).sum() - bound, 0, np.sort(gains)[-2])
        )
        @ gains
    )


@job
def sparse_kmeans(rng):
    X = planted(rng, 500, 5000)
    labels, theirs = R.run("general", "sparse_kmeans", X=X, k=4, bound=8)
    fitted, ours = best_time(
        lambda: SparseKMeansSubtyper(l1_bound=8, n_jobs=THREADS, random_state=0).fit(X)
    )
    check = f"objective {fitted.objective_ / sparse_objective(X, labels, 8) - 1:+.0e}"
    yield "sparse k-means, one bound", ours, "sparcl", theirs, 50, check


@job
def sparse_kmeans_tuning(rng):
    X = planted(rng, 500, 500)
    fitted, ours = best_time(
        lambda: SparseKMeansSubtyper(n_jobs=THREADS, random_state=0).fit(X)
    )
    objectives, theirs = R.run(
        "general", "gap", X=X, bounds=fitted.gap_.index.to_numpy()
    )
    at = np.searchsorted(fitted.gap_.index, fitted.l1_bound_)
    check = (
        f"objective at the chosen bound {fitted.objective_ / objectives[at] - 1:+.0e}"
    )
    # The table and 25 copies are 26 searches; the peer is timed on 3.
    yield "its tuning", ours, "sparcl, from 2 permutations", theirs * 26 / 3, 50, check
