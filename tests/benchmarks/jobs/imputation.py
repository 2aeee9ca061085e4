"""Imputers on real log2 intensities, a tenth of which are hidden and then scored."""

import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer, SimpleImputer

from skhetero import RegularizedEMImputer
from skhetero.datasets import load_liver_proteomics
from tests.benchmarks.harness import job

CSF = Path(__file__).parents[4] / "shared/data/proteomics_alzheimer_csf/X.parquet"
N_MASKS = 5


def tables():
    yield "liver", load_liver_proteomics().data.to_numpy()
    if CSF.exists():
        yield (
            "CSF",
            np.log2(pd.read_parquet(CSF).dropna(axis=1, how="all").to_numpy(float)),
        )


def hide(truth, rng):
    """The table with more gaps, and where they are. Every column keeps a value."""
    hidden = ~np.isnan(truth) & (rng.random(truth.shape) < 0.1)
    hidden[:, (hidden | np.isnan(truth)).all(axis=0)] = False
    return np.where(hidden, np.nan, truth), hidden


def score(imputer, truth, X, hidden):
    """The root mean squared error, and the seconds of processor time."""
    start = time.process_time()
    with warnings.catch_warnings():
        warnings.simplefilter("error", ConvergenceWarning)
        warnings.filterwarnings("ignore", r"\[IterativeImputer\]")
        filled = imputer.fit_transform(X)
    return np.sqrt(np.mean((filled - truth)[hidden] ** 2)), time.process_time() - start


def compare(name, table, width, iterative, n_masks, rng):
    imputers = [RegularizedEMImputer(), iterative, KNNImputer(), SimpleImputer()]
    results = []
    for _ in range(n_masks):
        truth = table[:, rng.permutation(table.shape[1])[:width]]
        masked = hide(truth, rng)
        results.append([score(imputer, truth, *masked) for imputer in imputers])
    errors, seconds = np.transpose(results)
    ours, theirs, knn, mean = errors.mean(axis=1)
    wins = (errors[0] < errors[1:3]).sum(axis=1)
    return (
        f"imputation, {name}, {len(table)} x {truth.shape[1]:,}",
        seconds[0].mean(),
        repr(iterative),
        seconds[1].mean(),
        10,
        f"RMSE {ours:.3f}; iterative {theirs:.3f}, KNN {knn:.3f}, mean {mean:.3f}; "
        f"lower than those two on {wins[0]} and {wins[1]} of {n_masks} masks",
    )


@job
def imputation(rng):
    for name, table in tables():
        for width in (30, 100):
            yield compare(name, table, width, IterativeImputer(), N_MASKS, rng)


@job
def imputation_whole(rng):
    # By default the peer keeps a p x p matrix for each column and round: over 24 GB.
    iterative = IterativeImputer(n_nearest_features=50, max_iter=3, random_state=0)
    for name, table in tables():
        yield compare(name, table, None, iterative, 3, rng)
