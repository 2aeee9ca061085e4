"""MDR by brute force in exact fractions, and its public test data."""

import json
from collections import defaultdict
from fractions import Fraction
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from tests.benchmarks.harness import DATA


def cells(X, snps):
    """The rows of each genotype cell. Gaps are -1."""
    rows = defaultdict(list)
    for row, cell in enumerate(X[:, list(snps)].tolist()):
        if -1 not in cell:
            rows[tuple(cell)].append(row)
    return rows


@cache
def fisher(cases, controls, all_cases, all_controls):
    table = [[cases, controls], [all_cases - cases, all_controls - controls]]
    return stats.fisher_exact(table).pvalue


def is_significant(y, rows, alpha=0.05):
    cases, total = int(y[rows].sum()), int(y.sum())
    return fisher(cases, len(rows) - cases, total, len(y) - total) <= alpha * (1 + 1e-9)


def labels(X, y, snps, variant="classic", criterion="balanced_accuracy"):
    """1 for each high-risk cell, -1 for a low-risk one, 0 for neither."""
    limit = Fraction(1, 2) if criterion == "error" else Fraction(int(y.sum()), len(y))
    return {
        cell: (1 if int(y[rows].sum()) >= limit * len(rows) else -1)
        * (variant != "robust" or is_significant(y, rows))
        for cell, rows in cells(X, snps).items()
    }


def calls(X, snps, labelled):
    return np.array([labelled.get(tuple(c), 0) for c in X[:, list(snps)].tolist()])


def balanced_accuracy(y, called):
    return 0.5 + (called[y == 1].mean() - called[y == 0].mean()) / 4


def score(X, y, snps, variant="classic", criterion="balanced_accuracy"):
    labelled = labels(X, y, snps, variant, criterion)
    called = calls(X, snps, labelled)
    if criterion == "balanced_accuracy":
        return balanced_accuracy(y, called)
    if criterion == "error":
        return np.mean(called == 1 - 2 * y) + np.mean(called == 0) / 2
    found = cells(X, snps)
    fall = sum(
        2 * len(rows) / len(y) * (y[rows].mean() - y.mean()) ** 2
        for cell, rows in found.items()
        if labelled[cell]
    )
    return 2 * y.var() - fall * sum(map(len, found.values())) / len(y)


def scores(X, y, order, **rule):
    every = combinations(range(X.shape[1]), order)
    return {snps: score(X, y, snps, **rule) for snps in every}


def gametes(name, seed=0):
    """A GAMETES file with its columns shuffled and renamed, and the true SNPs."""
    table = pd.read_csv(DATA / "snp_gametes" / f"{name}.csv.gz")
    y = table.pop(table.columns[-1])
    table = table.sample(frac=1, axis=1, random_state=seed)
    renamed = {name: f"rs{j}" for j, name in enumerate(table)}
    truth = json.loads((DATA / "snp_gametes" / "truth.json").read_text())[name]
    return table.rename(columns=renamed), y, {renamed[snp] for snp in truth}


def asthma():
    """Genotypes as letters, indexed by country, and who has asthma."""
    table = pd.read_csv(DATA / "snp_asthma" / "asthma_genotypes.csv", index_col=0)
    return table.iloc[:, 5:], table["casecontrol"]


def confounded(rng, n=600, n_snps=10):
    """Two cohorts that differ in allele frequencies and in their share of cases."""
    cohort = np.arange(n) % 2
    X = rng.binomial(2, np.where(cohort, 0.2, 0.5)[:, None], (n, n_snps))
    y = (rng.random(n) < np.where(cohort, 0.25, 0.7)).astype(int)
    return pd.DataFrame(X, pd.Index(cohort, name="cohort")), y
