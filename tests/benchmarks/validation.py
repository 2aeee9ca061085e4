"""Accuracy on public data that cannot be redistributed.

Usage: python -m tests.benchmarks.validation FOLDER_OF_PUBLIC_TABLES [SEED]
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score, recall_score
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from skhetero import (
    FrozenPCALandscape,
    HousekeepingRankNormalizer,
    SMOMKLClassifier,
    merge_cohorts,
    merge_views,
)

EXPRESSION_COHORTS = [
    "scanb",
    "gse31448",
    "tcga_rnaseq",
    "gse3143",
    "gse1992",
    "gse4335",
]


def read_expression_cohorts(folder):
    """Each cohort's expression and clinical table."""
    expression = {
        c: pd.read_parquet(folder / c / "expression.parquet")
        for c in EXPRESSION_COHORTS
    }
    clinical = {
        c: pd.read_csv(folder / c / "clinical.csv", index_col=0).loc[X.index]
        for c, X in expression.items()
    }
    return expression, clinical


def fit_landscape(tables):
    return make_pipeline(HousekeepingRankNormalizer(), FrozenPCALandscape()).fit(
        merge_cohorts(tables)
    )


def neighbour_accuracy(reference, labels, placed, truth):
    """Balanced accuracy of 15 nearest neighbours, on the labelled samples."""
    known, scored = labels.notna().to_numpy(), truth.notna().to_numpy()
    vote = KNeighborsClassifier(15).fit(np.asarray(reference)[known], labels[known])
    return balanced_accuracy_score(
        truth[scored], vote.predict(np.asarray(placed)[scored])
    )


def landscape_figures(expression, clinical, seed=0):
    rng, figures = np.random.default_rng(seed), {}
    er = clinical["scanb"]["er"]
    positive, negative = (rng.permutation(er.index[er == status]) for status in (1, 0))
    mixes = {
        "95%": [*positive[:190], *negative[:10]],
        "30%": [*positive[190:228], *negative[10:]],
    }
    designs = {
        ", unequal case mix": {
            name: expression["scanb"].loc[ids] for name, ids in mixes.items()
        },
        "": {name: expression[name] for name in EXPRESSION_COHORTS[:2]},
    }
    all_er = pd.concat([table["er"] for table in clinical.values()])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*(count as missing|when shuffled)")
        for suffix, tables in designs.items():
            pipeline = fit_landscape(tables)
            reference = pipeline[-1].embedding_
            labels = all_er[reference.index.get_level_values(1)]
            placed = {
                c: pipeline.transform(expression[c]) for c in EXPRESSION_COHORTS[2:]
            }
            for k in (2, 10):
                figures[f"accuracy in {k}{suffix}"] = np.mean(
                    [
                        neighbour_accuracy(
                            reference.iloc[:, :k],
                            labels,
                            z.iloc[:, :k],
                            clinical[c]["er"],
                        )
                        for c, z in placed.items()
                    ]
                )
        counts = expression["tcga_rnaseq"].astype(float)
        thinned = pipeline.transform(counts.loc[:, rng.random(counts.shape[1]) > 0.2])
        shift = (thinned - placed["tcga_rnaseq"]).abs().mean() / reference.std()
        figures["shift without 20% of genes"] = shift.iloc[:2].max()
        logs = pipeline.transform(np.log2(counts + 1))
        figures["counts against logs"] = (
            (logs - placed["tcga_rnaseq"]).abs().max(axis=None)
        )
    return figures


def read_multiomics(folder):
    X = merge_views(
        {file.stem: pd.read_parquet(file) for file in sorted(folder.glob("*.parquet"))}
    )
    return X, pd.read_csv(folder / "clinical.csv", index_col=0).loc[X.index]


def mirna_only_recall(folder, seed=0):
    """Five-fold recall of ER-negative and ER-positive patients who have miRNA alone."""
    X, clinical = read_multiomics(folder / "tcga_multiomics_348")
    X, y = X[clinical["er"].notna()], clinical["er"].dropna().to_numpy()
    mirna = X.where(np.broadcast_to(X.columns.str.startswith("mirna__"), X.shape))
    predicted = np.empty(len(y))
    for train, test in StratifiedKFold(5, shuffle=True, random_state=seed).split(X, y):
        classifier = SMOMKLClassifier(class_weight="balanced").fit(
            X.iloc[train], y[train]
        )
        predicted[test] = classifier.predict(mirna.iloc[test])
    return recall_score(y, predicted, average=None)


if __name__ == "__main__":
    folder, seed = Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0
    for name, value in landscape_figures(
        *read_expression_cohorts(folder), seed
    ).items():
        print(f"Landscape, {name}: {value:.3f}")
    print(
        "MKL recall of ER-negative and ER-positive, miRNA alone:",
        mirna_only_recall(folder, seed).round(3),
    )
