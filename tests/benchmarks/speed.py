"""Ours beside the fastest peer, on the same input, with two threads each.

Usage: python -m tests.benchmarks.speed [--seed N] [JOB ...]
"""

import argparse

import numpy as np
import pandas as pd
from scipy import optimize, stats
from sklearn.frozen import FrozenEstimator

from skhetero import (
    BUFAMAssociator,
    HousekeepingRankNormalizer,
    RankSumSelector,
    RDNModuleFinder,
    SMOMKLClassifier,
    SparseKMeansSubtyper,
)
from skhetero.datasets import make_multiomics
from tests.benchmarks.environments import run_peer
from tests.benchmarks.timing import best_time

THREADS = 2
JOBS = {}


def job(function):
    """Register a generator of (title, our seconds, peer, its seconds, target, check)."""
    JOBS[function.__name__] = function
    return function


def frame(values, **options):
    return pd.DataFrame(
        values, columns=[f"g{j}" for j in range(values.shape[1])], **options
    )


def with_gaps(values, rng, share=0.1):
    return np.where(rng.random(values.shape) < share, np.nan, values)


def correlated(rng, n, p):
    """Noise, of which a tenth of the columns follow five hidden factors."""
    values = rng.normal(size=(n, p))
    values[:, ::10] += rng.normal(size=(n, 5))[
        :, rng.integers(5, size=len(values[0, ::10]))
    ]
    return values


def spearman_error(fitted, X, rho):
    some = np.arange(0, X.shape[1], 25)
    exact = X.iloc[:, some].corr("spearman").to_numpy()
    ours, theirs = (
        np.abs(m[np.ix_(some, some)] - exact)
        for m in (fitted.to_matrix().to_numpy(), rho)
    )
    return f"error {np.nanmax(ours):.0e}, peer's {np.nanmax(theirs):.0e}"


@job
def structural_gaps(rng):
    values, cohorts = correlated(rng, 3000, 1000), np.repeat(np.arange(3), 1000)
    for cohort in range(3):
        values[np.ix_(cohorts == cohort, rng.choice(1000, 200, replace=False))] = np.nan
    X = frame(values, index=pd.Index(cohorts, name="cohort"))
    rho, theirs = run_peer("napypi", "spearman", X=values)
    fitted, ours = best_time(
        lambda: BUFAMAssociator(cohort=None, n_jobs=THREADS).fit(X)
    )
    yield (
        "all pairs, structural gaps, pooled",
        ours,
        "napypi",
        theirs,
        20,
        spearman_error(fitted, X, rho),
    )
    _, ours = best_time(lambda: BUFAMAssociator(n_jobs=THREADS).fit(X))
    yield "the same, within cohorts", ours, "napypi (pooled)", theirs, 20, ""


@job
def scattered_gaps(rng):
    values = with_gaps(correlated(rng, 3000, 1000), rng)
    for title, X in (
        ("all pairs, 10% NaN", frame(values)),
        ("the same, to 3 decimals", frame(values.round(3))),
    ):
        rho, theirs = run_peer("napypi", "spearman", X=X.to_numpy())
        fitted, ours = best_time(lambda X=X: BUFAMAssociator(n_jobs=THREADS).fit(X))
        yield title, ours, "napypi", theirs, 8, spearman_error(fitted, X, rho)


def mixed_table(rng):
    numeric, binary, nominal = np.hsplit(correlated(rng, 3000, 300), 3)
    parts = {
        "numeric": numeric,
        "binary": binary > 0.5,
        "nominal": np.digitize(nominal, [-0.7, 0, 0.7]),
    }
    parts = {kind: with_gaps(part, rng) for kind, part in parts.items()}
    X = frame(np.hstack(list(parts.values())))
    return X, dict.fromkeys(X.columns[200:], "nominal"), parts


@job
def mixed_types(rng):
    X, types, parts = mixed_table(rng)
    cramer, theirs = run_peer("napypi", "mixed", **parts)
    fitted, ours = best_time(
        lambda: BUFAMAssociator(feature_types=types, n_jobs=THREADS).fit(X)
    )
    error = np.nanmax(np.abs(fitted.to_matrix().abs().to_numpy()[100:, 100:] - cramer))
    yield (
        "mixed types, 10% NaN",
        ours,
        "napypi",
        theirs,
        3,
        f"Cramer's V within {error:.0e}",
    )


@job
def bootstrap(rng):
    X, types, _ = mixed_table(rng)
    fitted, ours = best_time(
        lambda: BUFAMAssociator(
            feature_types=types, null="bootstrap", n_jobs=THREADS
        ).fit(X)
    )
    pairs = np.sort([rng.choice(300, 2, replace=False) for _ in range(200)])
    pvalues, theirs = run_peer("r", "resampled", X=X.to_numpy(), pairs=pairs + 1)
    gap = np.abs(fitted.to_matrix("pvalue").to_numpy()[*pairs.T] - pvalues).mean()
    theirs *= fitted.n_tests_ / len(pairs)
    yield (
        "bootstrap null",
        ours,
        "coin, from 200 pairs",
        theirs,
        30,
        f"p within {gap:.2f} on average",
    )


def network(rng, n_features, n_edges, method):
    """Our time from finished tests to modules, and the edges for a peer."""
    values = rng.normal(size=(600, n_features)) + 0.5 * rng.normal(size=(600, 1))
    values += 0.4 * rng.normal(size=(600, 12))[:, rng.integers(12, size=n_features)]
    X = frame(values)
    tested = BUFAMAssociator().fit(X)
    least = tested.associations_["effect"].abs().nlargest(n_edges).min()
    finder = RDNModuleFinder(FrozenEstimator(tested), method=method, min_effect=least)
    _, ours = best_time(lambda: finder.fit(X))
    edges = [
        (int(a[1:]), int(b[1:]), w) for a, b, w in finder.graph_.edges(data="weight")
    ]
    score, theirs = run_peer("python", method.replace("-", "_"), edges=edges)
    return ours, theirs, f"modularity {finder.modularity_:.4f}, peer's {score:.4f}"


@job
def louvain(rng):
    ours, theirs, check = network(rng, 2000, 400_000, "louvain")
    yield "Louvain modules, 400,000 edges", ours, "networkx", theirs, 10, check


@job
def girvan_newman(rng):
    ours, theirs, check = network(rng, 200, 2000, "girvan-newman")
    yield "Girvan-Newman, 2,000 edges", ours, "igraph", theirs, 2, check


@job
def rank_normalising(rng):
    values = rng.lognormal(rng.normal(size=20000), 1, size=(2000, 20000))
    X = frame(values)
    ranks, theirs = run_peer("python", "ranks", X=values)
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
def mkl(rng):
    for n in (600, 3000):
        seed, views = rng.integers(2**31), dict.fromkeys("abc", 500)
        X, y = make_multiomics(
            n, views=views, separation=0.7, random_state=seed, return_X_y=True
        )
        objective, theirs = run_peer(
            "python", "mkl", X=X.to_numpy(), y=y.to_numpy(), n_views=3
        )
        fitted, ours = best_time(
            lambda X=X, y=y: SMOMKLClassifier(n_jobs=THREADS).fit(X, y)
        )
        check = f"objective {fitted.objective_[0] / objective - 1:+.0e}"
        yield f"MKL fit, {n} samples", ours, "kernels and SVC", theirs, 4, check


@job
def rank_sum(rng):
    values, y = (
        rng.lognormal(size=(600, 20000)).astype(np.float32),
        rng.integers(2, size=600),
    )
    X = frame(values)
    pvalues, theirs = run_peer("python", "rank_sum", X=values, y=y)
    fitted, ours = best_time(lambda: RankSumSelector(n_jobs=THREADS).fit(X, y))
    yield (
        "rank-sum selection",
        ours,
        "illico",
        theirs,
        2,
        f"p within {np.abs(fitted.pvalues_ - pvalues).max():.0e}",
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
    labels, theirs = run_peer("r", "sparse_kmeans", X=X, k=4, bound=8)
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
    gaps, theirs = run_peer("r", "gap", X=X, bounds=fitted.gap_.index.to_numpy())
    check = f"best gap {fitted.gap_['gap'].max():.2f}, peer's {gaps.max():.2f}"
    # The table and 25 copies are 26 searches; the peer is timed on 3.
    yield "its tuning", ours, "sparcl, from 2 permutations", theirs * 26 / 3, 50, check


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"any of: {', '.join(JOBS)}")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    print("| job | ours (s) | peer | its time (s) | ratio | target | agreement |")
    print("|---|---|---|---|---|---|---|")
    for name in arguments.jobs or JOBS:
        for title, ours, peer, theirs, target, check in JOBS[name](
            np.random.default_rng(arguments.seed)
        ):
            ratio = theirs / ours
            goal = f"{target}x" + (" MISSED" if ratio < target else "")
            print(
                f"| {title} | {ours:.3g} | {peer} | {theirs:.3g} | {ratio:.1f}x | "
                f"{goal} | {check} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
