"""The figures of docs/methylation.md and docs/logistic.md, other than speeds.

Usage: python -m tests.benchmarks.methylation [STUDY ...]
"""

import sys
import time
import tracemalloc
from itertools import combinations

import numpy as np
import pandas as pd

from skhetero import BetaMixture, VariabilitySelector
from skhetero.genetics import interaction_test
from tests.benchmarks.harness import DATA

TRUTH = np.array([[0.4, 2, 25], [0.25, 6, 6], [0.35, 18, 2.5]])
VARIANTS = {
    "default": {},
    "moderated": {"null": "moderated"},
    "mean, moderated": {"null": "moderated", "center": "mean"},
}


def simulate_betas(rng, shape, truth=TRUTH):
    states = rng.choice(3, shape, p=truth[:, 0])
    return rng.beta(truth[states, 1], truth[states, 2]), states


def null_values(rng, kind, shape):
    if kind == "normal":
        return rng.normal(size=shape)
    return rng.beta(2, 25, shape) if kind == "beta" else rng.lognormal(size=shape)


def recovery(rng):
    for n in (100, 1000, 10000):
        fits = [BetaMixture().fit(simulate_betas(rng, (100, n))[0]) for _ in range(10)]
        errors = [abs(f.states_.iloc[:, :3] / TRUTH - 1).max(axis=None) for f in fits]
        print(f"{100 * n} values: worst parameter off by {np.median(errors):.1%}")


def reads(rng):
    levels, states = simulate_betas(rng, (200, 200))
    for depth in (10, 30, 100):
        X = rng.binomial(depth, levels) / depth
        fitted = BetaMixture(resolution=0.5 / depth).fit(X)
        best = pd.crosstab(X.ravel(), states.ravel()).max(axis=1).sum() / X.size
        print(
            f"depth {depth}: {np.isin(X, (0, 1)).mean():.0%} at 0 or 1, weights",
            fitted.states_["weight"].round(2).tolist(),
            f"right {(fitted.transform(X) == states).mean():.1%}, at best {best:.1%}",
        )


def null(rng, n_features=100_000):
    print("share of p below 0.05, and count below 1e-4 (10 expected)")
    for kind in ("normal", "beta", "lognormal"):
        for sizes in ((5, 5), (50, 50), (10, 90), (5, 20, 75)):
            y = np.repeat(np.arange(len(sizes)), sizes)
            X, row = null_values(rng, kind, (len(y), n_features)), []
            for name, options in VARIANTS.items():
                p = VariabilitySelector(**options).fit(X, y).pvalues_
                row.append(f"{name}: {(p < 0.05).mean():.3f}, {(p < 1e-4).sum()}")
            print(kind, sizes, *row, sep=" | ")


def power(rng):
    print("true (of 500 with 2.5 times the spread) and false finds among 10,000")
    for sizes in ((20, 20), (50, 50), (90, 10), (10, 90)):
        y = np.repeat([0, 1], sizes)
        X, row = rng.normal(size=(len(y), 10000)), []
        X[y == 1, :500] *= 2.5
        for name, options in VARIANTS.items():
            found = VariabilitySelector(**options).fit(X, y).qvalues_ <= 0.05
            row.append(f"{name}: {found[:500].sum()}, {found[500:].sum()}")
        print(sizes, *row, sep=" | ")


def colon(rng):
    X = pd.read_parquet(DATA / "methylation_coad/beta.parquet")
    y = pd.read_csv(DATA / "methylation_coad/samples.csv")["tumour"].to_numpy()
    mixture = BetaMixture().fit(X)
    print(mixture.states_, mixture.thresholds_, mixture.n_iter_, sep="\n")
    print("gaps", X.isna().sum().sum(), "classes", np.bincount(y))
    for name, options in VARIANTS.items():
        selector = VariabilitySelector(**options)
        wider = selector.fit(X, y).excess_spread_[selector.get_support()].idxmax(axis=1)
        false = [
            selector.fit(X, rng.permutation(y)).qvalues_.min() <= 0.05
            for _ in range(200)
        ]
        print(name, wider.value_counts().to_dict(), "shuffles with a find:", sum(false))


def size(rng):
    X = np.tile(simulate_betas(rng, (9000, 300))[0].astype(np.float32), (50, 1)).T
    X[rng.integers(300, size=10**5), rng.integers(450_000, size=10**5)] = np.nan
    X = pd.DataFrame(X, copy=False).add_prefix("cg")
    mixture, y = BetaMixture().fit(X.iloc[:, :99]), np.arange(300) % 5 == 0
    VariabilitySelector().fit(X.iloc[:, :99], y)
    for name, call in {
        "BetaMixture.fit": lambda: mixture.fit(X),
        "BetaMixture.transform": lambda: mixture.transform(X),
        "BetaMixture.score": lambda: mixture.score(X),
        "VariabilitySelector.fit": lambda: VariabilitySelector().fit(X, y),
    }.items():
        start = time.process_time()
        call()
        seconds = time.process_time() - start
        tracemalloc.start()
        call()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"{name}: {seconds:.1f} s of CPU, {peak / 1e6:.0f} MB beyond the table")


def asthma(rng):
    X = pd.read_csv(DATA / "snp_asthma/asthma_genotypes.csv")
    y, pairs = X["casecontrol"], list(combinations(X.columns[6:], 2))
    shuffled = y.groupby(X["country"]).transform(lambda own: rng.permutation(own))
    for coding in ("additive", "genotypic"):
        for name, labels, cohort in (
            ("pooled", y, None),
            ("by country", y, "country"),
            ("shuffled", shuffled, "country"),
        ):
            tests = interaction_test(X, labels, pairs, coding=coding, cohort=cohort)
            small = (tests["pvalue"] < 0.05).groupby(tests["status"])
            print(
                f"{coding}, {name}: least p {tests['pvalue'].min():.2g}, least q "
                f"{tests['qvalue'].min():.2g}; (p < 0.05, pairs):",
                {status: (int(own.sum()), len(own)) for status, own in small},
            )


def sparse(rng):
    for n, frequency, coding in (
        (400, 0.3, "additive"),
        (400, 0.05, "additive"),
        (400, 0.15, "genotypic"),
        (2000, 0.3, "genotypic"),
    ):
        X, pairs = rng.binomial(2, frequency, (n, 4000)), np.arange(4000).reshape(-1, 2)
        tests = interaction_test(X, np.arange(n) % 2, pairs, coding=coding)
        p, separated = tests["pvalue"].dropna(), (tests["status"] == "separated").mean()
        print(
            f"{n} samples, frequency {frequency}, {coding}: {separated:.0%} separated,",
            f"{(p < 0.05).mean():.1%} below 0.05, {(p < 0.01).mean():.1%} below 0.01",
        )


if __name__ == "__main__":
    every = recovery, reads, null, power, colon, size, asthma, sparse
    studies = {study.__name__: study for study in every}
    for name in sys.argv[1:] or studies:
        studies[name](np.random.default_rng(0))
