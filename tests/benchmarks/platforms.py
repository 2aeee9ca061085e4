"""Overlap, sample quality, panels, gaps and adapting, on public cohorts.

Usage: python -m tests.benchmarks.platforms FOLDER_OF_TASKS SCANB_EXPRESSION
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from skhetero import FrozenPCALandscape, HousekeepingRankNormalizer, make_pipeline
from skhetero.datasets import load_breast_cohorts
from skhetero.landscape import adapt_landscape, sample_quality

STUDIES = ["breast_six", "prostate", "stem_cells", "blood"]


def read(folder):
    labels = pd.read_csv(folder / "labels.csv", index_col=0)
    index = pd.MultiIndex.from_arrays([labels["cohort"], labels.index])
    return pd.read_parquet(folder / "X.parquet").astype(float).set_axis(index)


def fit(X):
    return make_pipeline(HousekeepingRankNormalizer(), FrozenPCALandscape()).fit(X)


def overlap_and_quality(X, rng):
    spreads = np.sqrt(fit(X)[-1].embedding_.groupby("cohort").var().sum(axis=1))
    passes = []
    for cohort in spreads.index:
        model, new = fit(X.drop(cohort, level=0)), X.loc[[cohort]]
        wrong = new.set_axis(rng.permutation(new.columns), axis=1)
        passes.append([sample_quality(model, own)["ok"] for own in (new, wrong)])
    valid, wrong = (pd.concat(own).mean() for own in zip(*passes, strict=True))
    return {
        "widest/narrowest": spreads.max() / spreads.min(),
        "valid": valid,
        "shuffled": wrong,
    }


def gaps(X, rng):
    model, new = fit(X[:300]), X[300:]
    tables = {
        "20% at random": new.mask(rng.random(new.shape) < 0.2),
        "lowest fifth": new.where(new.rank(axis=1, pct=True) > 0.2),
        **{
            f"{n} genes": new[rng.choice(model[0].genes_, n, replace=False)]
            for n in (800, 200, 50)
        },
    }
    complete, rows = model.transform(new), {}
    for name, table in tables.items():
        placed = model.transform(table)
        error, stated = (
            placed - complete,
            model[1].uncertainty(model[0].transform(table)),
        )
        rows[name] = {
            "error (sd)": np.sqrt(
                ((error / model[1].embedding_.std()) ** 2).mean(axis=None)
            ),
            "r, first": placed.iloc[:, 0].corr(complete.iloc[:, 0]),
            "in 95%": (error.abs() < 1.96 * stated).mean(axis=None),
        }
    return pd.DataFrame(rows).T


def twins(X, rng):
    """How often a cell line on a second chip lies nearest to itself on the first."""
    old = X.loc["gpl96"]
    model, new, rows = fit(old), X.loc["gpl570"].set_axis(old.index), []
    for _ in range(20):
        seen, rest = np.split(rng.permutation(len(new)), [10])
        models = {
            "as it is": model,
            "ten samples": adapt_landscape(model, new.iloc[seen]),
            "ten pairs": adapt_landscape(model, new.iloc[seen], paired=old.iloc[seen]),
        }
        rows.append(
            {
                name: np.mean(
                    cdist(own.transform(new.iloc[rest]), model[1].embedding_).argmin(
                        axis=1
                    )
                    == rest
                )
                for name, own in models.items()
            }
        )
    return pd.DataFrame(rows).mean()


if __name__ == "__main__":
    warnings.filterwarnings(
        "ignore", ".*(count as missing|like one class|another scale)"
    )
    folder, rng = Path(sys.argv[1]), np.random.default_rng(0)
    tables = {"bundled": load_breast_cohorts().data} | {
        name: read(folder / name) for name in STUDIES
    }
    print(
        pd.DataFrame(
            {name: overlap_and_quality(X, rng) for name, X in tables.items()}
        ).T.round(3)
    )
    tissue = sample_quality(fit(tables["breast_six"]), tables["prostate"])
    print("Prostate on breast:", tissue[["coverage", "ok"]].mean().round(2).to_dict())
    print(gaps(pd.read_parquet(sys.argv[2]).astype(float), rng).round(2))
    print(twins(read(folder / "cell_lines"), rng).round(3))
