"""How labels transfer to other platforms, by 15 neighbours on the landscape.

Usage: python -m tests.benchmarks.transfer FOLDER_OF_PUBLIC_TABLES
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA

from skhetero import HousekeepingRankNormalizer, merge_cohorts
from skhetero.landscape import housekeeping_robustness, neighborhood_stability
from tests.benchmarks.validation import (
    fit_landscape,
    neighbour_accuracy,
    read_expression_cohorts,
)

TRAINING = [
    ("scanb", "gse31448"),
    ("scanb", "tcga_rnaseq"),
    ("scanb", "gse3143"),
    ("tcga_rnaseq", "gse31448"),
    ("scanb", "gse1992"),
]
PAM50 = {"LuminalA": "LumA", "LuminalB": "LumB", "ERBB2": "Her2", "Normal": None}


def ours(training, others):
    pipeline = fit_landscape(training)
    return pipeline[-1].embedding_, [pipeline.transform(X) for X in others]


def ember(training, others):
    """Genes by sd over mean, zeros for gaps, plain PCA, and components from the third."""
    normalizer = HousekeepingRankNormalizer(variability="cv", min_coverage=0.1)
    reference = normalizer.fit_transform(merge_cohorts(training)).fillna(0)
    pca = PCA(12, random_state=0).fit(reference)
    tables = [reference, *(normalizer.transform(X).fillna(0) for X in others)]
    reference, *placed = (pca.transform(X)[:, 2:] for X in tables)
    return reference, placed


def on_log_scale(training, others):
    """Our genes, logged if they are counts; a gap is NaN."""
    genes = HousekeepingRankNormalizer().fit(merge_cohorts(training)).genes_
    tables = [
        X.reindex(columns=genes).astype(float) for X in (*training.values(), *others)
    ]
    tables = [np.log2(X + 1) if X.max(axis=None) > 100 else X for X in tables]
    return tables[: len(training)], tables[len(training) :]


def project(reference, others):
    pca = PCA(10, random_state=0).fit(reference)
    return pca.transform(reference), [
        pca.transform(X.fillna(reference.mean())) for X in others
    ]


def unnormalised(training, others):
    training, others = on_log_scale(training, others)
    return project(pd.concat(training), others)


def combat_batch(X, mean, scale):
    """Johnson, Li and Rabinovic's (2007) parametric adjustment of one batch."""
    Z, n = (X - mean) / scale, len(X)
    shift, spread = Z.mean(), Z.var()
    shape = 2 + spread.mean() ** 2 / spread.var()
    rate, delta = spread.mean() * (shape - 1), spread
    for _ in range(20):
        gamma = (n * shift.var() * shift + delta * shift.mean()) / (
            n * shift.var() + delta
        )
        delta = (rate + ((Z - gamma) ** 2).sum(min_count=1) / 2) / (n / 2 + shape - 1)
    return (Z - gamma) / np.sqrt(delta) * scale + mean


def combat(training, others):
    """Each whole new cohort is adjusted to the training cohorts' mean and spread."""
    training, others = on_log_scale(training, others)
    mean, scale = (
        pd.concat(training).mean(),
        pd.concat(X - X.mean() for X in training).std(),
    )
    training, others = (
        [combat_batch(X, mean, scale) for X in own] for own in (training, others)
    )
    return project(pd.concat(training), others)


def transfer(method, names, expression, clinical):
    rest = [name for name in expression if name not in names]
    reference, placed = method(
        {n: expression[n] for n in names}, [expression[n] for n in rest]
    )
    reference, row = np.asarray(reference), {}
    for label, k in (("er", 2), ("er", 10), ("pam50", 10)):
        known = pd.concat(clinical[n].reindex(columns=[label])[label] for n in names)
        row[f"{label} in {k}"] = np.mean(
            [
                neighbour_accuracy(
                    reference[:, :k], known, np.asarray(z)[:, :k], clinical[n][label]
                )
                for n, z in zip(rest, placed, strict=True)
                if label in clinical[n]
            ]
        )
    first, second = np.split(reference, [len(expression[names[0]])])
    within = np.vstack([first - first.mean(axis=0), second - second.mean(axis=0)]).std(
        axis=0
    )
    return row | {
        "apart": np.max(np.abs(first.mean(axis=0) - second.mean(axis=0)) / within)
    }


def diagnostics(expression):
    tables = {name: expression[name] for name in TRAINING[0]}
    X, pipeline = merge_cohorts(tables), fit_landscape(tables)
    for k in (15, 50, 100):
        means = neighborhood_stability(
            pipeline, X, n_neighbors=k, random_state=0
        ).mean()
        print(f"Jaccard of {k} neighbours: {means.mean():.3f} (sd {means.std():.3f})")
    print(
        housekeeping_robustness(
            pipeline, expression["tcga_rnaseq"], random_state=0
        ).head(1)
    )
    rng, landscape = np.random.default_rng(0), pipeline[-1]
    for name, table in expression.items():
        thinned = pipeline[0].transform(table.loc[:, rng.random(table.shape[1]) > 0.2])
        moved = (landscape.transform(thinned) - pipeline.transform(table)).abs()
        inside = (moved < 1.96 * landscape.uncertainty(thinned)).mean(axis=None)
        print(f"{name}: without 20% of genes, {inside:.0%} stay in their 95% interval")


if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".*(count as missing|when shuffled)")
    expression, clinical = read_expression_cohorts(Path(sys.argv[1]))
    clinical["gse31448"]["pam50"] = clinical["gse31448"]["molecular_subtype"]
    clinical = {
        name: table.replace({"pam50": PAM50}) for name, table in clinical.items()
    }
    rows = {
        (method.__name__, " + ".join(names)): transfer(
            method, names, expression, clinical
        )
        for method in (ours, ember, unnormalised, combat)
        for names in TRAINING
    }
    table = pd.DataFrame(rows).T
    print(
        table.round(3).to_string(), table.groupby(level=0).mean().round(3), sep="\n\n"
    )
    diagnostics(expression)
