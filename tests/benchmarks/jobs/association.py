"""Pair tests and modules."""

import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator

from skhetero import (
    BUFAMAssociator,
    RDNModuleFinder,
)
from tests.benchmarks.harness import (
    PYTHON,
    THREADS,
    Environment,
    R,
    best_time,
    frame,
    job,
    with_gaps,
)

# It needs Python 3.11.
NAPYPI = Environment("napypi", pip=[["torch==2.13.0"], ["napypi"]])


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
    rho, theirs = NAPYPI.run("general", "spearman", X=values)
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
        rho, theirs = NAPYPI.run("general", "spearman", X=X.to_numpy())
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
    cramer, theirs = NAPYPI.run("general", "mixed", **parts)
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
    pvalues, theirs = R.run("general", "resampled", X=X.to_numpy(), pairs=pairs + 1)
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
    score, theirs = PYTHON.run("general", method.replace("-", "_"), edges=edges)
    return ours, theirs, f"modularity {finder.modularity_:.4f}, peer's {score:.4f}"


@job
def louvain(rng):
    ours, theirs, check = network(rng, 2000, 400_000, "louvain")
    yield "Louvain modules, 400,000 edges", ours, "networkx", theirs, 10, check


@job
def girvan_newman(rng):
    ours, theirs, check = network(rng, 200, 2000, "girvan-newman")
    yield "Girvan-Newman, 2,000 edges", ours, "igraph", theirs, 2, check
