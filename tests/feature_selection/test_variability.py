import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from skhetero import VariabilitySelector
from tests.benchmarks.methylation import null_values
from tests.marks import one_cohort
from tests.paths import STORED


@pytest.mark.parametrize("center", ["mean", "median"])
@pytest.mark.parametrize("target", ["two", "three"])
def test_equals_limma_with_gaps_and_cohorts(center, target):
    table = pd.read_csv(STORED / "limma_table.csv", index_col="cohort")
    limma = pd.read_csv(STORED / "limma_results.csv")
    limma = limma[(limma["center"] == center) & (limma["target"] == target)]
    selector = VariabilitySelector(center=center, null="moderated")
    selector.fit(table.iloc[:, 2:], table[target])
    assert_allclose(selector.prior_df_, limma["prior_df"], rtol=1e-7)
    assert_allclose(selector.prior_variance_, limma["prior_variance"], rtol=1e-7)
    assert_allclose(selector.scores_, limma["f"], rtol=1e-7)
    assert_allclose(selector.pvalues_, limma["p"], rtol=1e-7)


@one_cohort
def test_one_feature_is_levenes_test():
    x = np.random.default_rng(0).normal(size=(3, 20)) * [[1], [2], [1]]
    selector = VariabilitySelector(center="mean", null="moderated")
    selector.fit(x.reshape(-1, 1), np.repeat([0, 1, 2], 20))
    assert_allclose(selector.pvalues_, stats.levene(*x, center="mean").pvalue)


@pytest.mark.parametrize("kind", ["normal", "beta", "lognormal"])
@pytest.mark.parametrize("sizes", [(40, 40), (10, 70), (5, 20, 55)])
@one_cohort
def test_is_calibrated_when_only_means_differ(kind, sizes):
    rng, y = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    X = null_values(rng, kind, (80, 20000)) + y[:, None]
    X[rng.random(X.shape) < 0.05] = np.nan
    p = VariabilitySelector().fit(X, y).pvalues_
    assert 0.02 < (p < 0.05).mean() < 0.055
    assert (p < 0.001).sum() <= stats.poisson.ppf(0.99, 20)


@one_cohort
def test_the_guard_is_close_to_real_shuffles():
    rng, y = np.random.default_rng(3), np.arange(150) < 15
    x = rng.exponential(size=150) * np.where(y, 2.5, 1)
    deviations = np.concatenate(
        [abs(v - v.mean()) * np.sqrt(len(v) / (len(v) - 1)) for v in (x[y], x[~y])]
    )
    sums = rng.permuted(np.tile(deviations, (100_000, 1)), axis=1)[:, :15].sum(axis=1)
    exact = 2 * (sums >= deviations[:15].sum()).mean()
    guarded, plain = (
        VariabilitySelector(center="mean", null=null).fit(x[:, None], y).pvalues_[0]
        for null in ("guarded", "moderated")
    )
    assert plain < exact / 2
    assert exact / 1.3 < guarded < exact * 3


def test_a_noisier_cohort_with_more_cases_is_no_finding():
    cohort = np.repeat([0, 1], 100)
    y = (np.arange(200) % 5 == 0) ^ (cohort == 1)
    values = np.random.default_rng(0).normal(size=(200, 2000)) * (
        1 + 3 * cohort[:, None]
    )
    X = pd.DataFrame(values, pd.Index(cohort, name="cohort"))
    assert (VariabilitySelector(cohort=None).fit(X, y).qvalues_ < 0.05).mean() > 0.9
    assert 0.03 < (VariabilitySelector().fit(X, y).pvalues_ < 0.05).mean() < 0.06
    with pytest.warns(UserWarning, match="No feature could be tested.*cohort=None"):
        assert np.isnan(VariabilitySelector().fit(X, cohort).pvalues_).all()


@one_cohort
def test_finds_spread_and_its_direction_but_not_shifts():
    X, y = np.random.default_rng(0).normal(size=(160, 300)), np.repeat(["n", "t"], 80)
    X[80:, :5] *= 3
    X[:80, 5:10] *= 3
    X[80:, 10:20] += 5
    selector = VariabilitySelector(alpha=0.01).fit(X, y)
    assert_array_equal(selector.get_support(indices=True), range(10))
    assert "".join(selector.excess_spread_[:10].idxmax(axis=1)) == "tttttnnnnn"


@one_cohort
def test_columns_that_cannot_be_tested_have_no_pvalue():
    X, y = np.random.default_rng(0).normal(size=(40, 8)), np.arange(40) % 2
    X[:, 0], X[:, 1], X[y == 1, 2], X[:, 3] = 0.1, np.nan, np.nan, 0.3 * y
    X[y == 1, 4] = 0.7
    p = VariabilitySelector().fit(X, y).pvalues_
    assert_array_equal(np.isnan(p), np.arange(8) < 4)
    assert p[4] < 0.001


@given(st.integers(0, 1000), st.integers(2, 4), st.floats(1e-6, 1e6), st.booleans())
@one_cohort
def test_units_order_and_labels_make_no_difference(seed, n_classes, unit, tied):
    rng, y = np.random.default_rng(seed), np.arange(36) % n_classes
    X = rng.normal(size=(36, 20)).round(0 if tied else 9)
    X[rng.random(X.shape) < 0.1] = np.nan
    order = rng.permutation(36)
    expected = VariabilitySelector().fit(X, y).pvalues_
    other = VariabilitySelector().fit((y[:, None] - X)[order] * unit, -y[order])
    assert ((expected > 0) & (expected <= 1)).all()
    assert_allclose(other.pvalues_, expected, rtol=1e-3)


@one_cohort
def test_memory_is_a_fraction_of_the_table():
    X = np.random.default_rng(0).random((400, 50000), np.float32)
    selector, y = VariabilitySelector(), np.arange(400) % 2
    selector.fit(X[:, :50], y)
    tracemalloc.start()
    selector.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 3
