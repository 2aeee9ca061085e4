"""Hundreds of cohorts need about the memory of one, and share the inner folds."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

from skhetero import AbundanceSelector, ISICClassifier, VariabilitySelector
from skhetero._core import estimator
from skhetero.genetics import interaction_test


def sites(n_samples, n_sites):
    rng = np.random.default_rng(0)
    y, site = rng.integers(2, size=n_samples), rng.integers(n_sites, size=n_samples)
    values = rng.normal(size=(n_samples, 20)) + rng.normal(size=(n_sites, 20))[site]
    values[:, 0] += 2 * y
    values[rng.random(values.shape) < 0.1] = np.nan
    return pd.DataFrame(values, pd.Index(site, name="cohort")), y


@pytest.mark.parametrize(
    "fit",
    [
        AbundanceSelector().fit,
        VariabilitySelector().fit,
        ISICClassifier(n_clusters=2, models=["naive_bayes"]).fit,
        lambda X, y: interaction_test(X, y, [(1, 2)]),
    ],
    ids=["abundance", "variability", "isic", "interaction"],
)
def test_memory_stays_below_one_dummy_column_for_each_site(fit):
    fit(*sites(100, 2))
    X, y = sites(6000, 600)
    tracemalloc.start()
    try:
        fit(X, y)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 8 * 6000 * 600 / 2


@pytest.mark.parametrize(
    ("n_sites", "cv", "n_folds"), [(3, 5, 3), (10, 5, 10), (25, 5, 10), (25, 25, 25)]
)
def test_inner_folds_hold_whole_sites_and_part_the_mixed_ones(
    monkeypatch, n_sites, cv, n_folds
):
    X, y = sites(400, n_sites)
    site, folds, make_folds = X.index.to_numpy(), [], estimator.make_folds
    y = np.where(site < 3, y, site % 2)

    def record(*arguments):
        folds.extend(make_folds(*arguments))
        return folds

    monkeypatch.setattr(estimator, "make_folds", record)
    ISICClassifier(n_clusters=1, models=["naive_bayes"], cv=cv).fit(X, y)
    held_out = [set(site[test]) for _, test in folds]
    assert len(held_out) == n_folds
    assert sorted(k for own in held_out for k in own) == list(range(n_sites))
    assert max(len(own & {0, 1, 2}) for own in held_out) == 1
