"""What MDR finds in simulated and real genotypes, and whether its p-values hold.

Usage: python -m tests.benchmarks.epistasis [STUDY ...]
"""

import sys
import warnings

import numpy as np
import pandas as pd
from scipy import stats

from skhetero import MDRClassifier
from tests.genetics.reference import asthma, confounded, gametes

FILES = [
    "2way_20snp_h0.4",
    "2way_20snp_h0.1",
    "2way_1000snp_h0.4",
    "2way_missing10pct",
    "2way_mixed_features",
    "3way_20snp_h0.2",
    "heterogeneity_50_50",
    "heterogeneity_75_25",
]
RULES = {
    "classic": {},
    "robust": {"variant": "robust"},
    "pairwise": {"variant": "pairwise"},
    "gini": {"criterion": "gini"},
    "error": {"criterion": "error"},
}


def recovery():
    """Whether the best combination is a true one, and the order chosen from 1 to 4."""
    rows = {}
    for name in FILES:
        X, y, truth = gametes(name)
        order = 3 if name.startswith("3way") else 2
        fits = {k: MDRClassifier(order, **v).fit(X, y) for k, v in RULES.items()}
        rows[name] = {k: set(v.best_features_) <= truth for k, v in fits.items()}
        table = fits["classic"].interactions_
        rows[name]["consistency"] = table["consistency"][0]
        rows[name]["second is true"] = set(table["features"][1]) <= truth
        if X.shape[1] < 100:
            chosen = MDRClassifier([1, 2, 3, 4]).fit(X, y)
            rows[name]["chosen order"] = chosen.order_
            rows[name]["true there"] = len(set(chosen.best_features_) & truth)
    return pd.DataFrame(rows).T


def half_missing():
    """How often a half-missing SNP is in the best pair of noise. Fair is 0.1."""
    rng, rows = np.random.default_rng(0), []
    for _ in range(500):
        X = rng.binomial(2, 0.4, (400, 20)).astype(float)
        X[rng.random(400) < 0.5, 0] = np.nan
        fits = {
            name: MDRClassifier(cv=None, **rule).fit(X, np.arange(400) % 2)
            for name, rule in RULES.items()
        }
        rows.append({name: "x0" in own.best_features_ for name, own in fits.items()})
    return pd.DataFrame(rows).mean()


def calibration():
    """The share of 400 null studies with p at most each level; 99 permutations."""
    rng = np.random.default_rng(0)
    X, y, _ = gametes("2way_20snp_h0.4")
    X, y = X[::4], y[::4]
    designs = {
        "shuffled labels": (lambda: (X, rng.permutation(y)), {}),
        "shuffled, orders 1 to 3": (
            lambda: (X.iloc[:, :10], rng.permutation(y)),
            {"order": [1, 2, 3]},
        ),
        "confounded cohorts": (lambda: confounded(rng), {}),
        "the same, pooled": (lambda: confounded(rng), {"cohort": None}),
    }
    rows = {}
    for name, (draw, params) in designs.items():
        fits = [
            MDRClassifier(n_permutations=99, random_state=seed, **params).fit(*draw())
            for seed in range(400)
        ]
        pvalues = np.array([fitted.pvalue_ for fitted in fits])
        rows[name] = {a: np.mean(pvalues <= a) for a in (0.01, 0.05, 0.25, 0.5, 0.75)}
        steps = np.bincount(np.rint(100 * pvalues - 1).astype(int) // 10, minlength=10)
        rows[name]["p of uniformity"] = stats.chisquare(steps).pvalue
    return pd.DataFrame(rows).T


def real_data():
    X, y = asthma()
    warnings.filterwarnings("ignore", "Cohorts with one class")
    return pd.concat(
        {
            name: MDRClassifier([1, 2, 3], n_permutations=999, random_state=0)
            .set_params(cohort=cohort)
            .fit(X, y)
            .orders_
            for name, cohort in {"within countries": "country", "pooled": None}.items()
        }
    )


if __name__ == "__main__":
    studies = {f.__name__: f for f in (recovery, half_missing, calibration, real_data)}
    for name in sys.argv[1:] or studies:
        print(name, studies[name]().round(3).to_string(), sep="\n", flush=True)
