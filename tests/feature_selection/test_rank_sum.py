import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from skhetero import BUFAMAssociator, RankSumSelector
from skhetero.datasets import make_multiomics
from tests.marks import one_cohort


@given(
    st.integers(0, 10**6),
    st.integers(2, 4),
    st.sampled_from([0, 1, 9]),
    st.sampled_from([np.float32, np.float64]),
)
@one_cohort
def test_pvalues_equal_scipy(seed, n_classes, decimals, dtype):
    rng = np.random.default_rng(seed)
    X, y = (
        rng.normal(size=(60, 6)).round(decimals).astype(dtype),
        np.arange(60) % n_classes,
    )
    X[rng.random(X.shape) < 0.15] = np.nan
    selector = RankSumSelector().fit(X, y)
    classes = [X[y == c].astype(float) for c in range(n_classes)]
    if n_classes == 2:
        test = stats.mannwhitneyu(
            *classes, use_continuity=False, method="asymptotic", nan_policy="omit"
        )
    else:
        test = stats.kruskal(*classes, nan_policy="omit")
    assert_allclose(selector.pvalues_, test.pvalue, atol=1e-6)
    assert_allclose(selector.qvalues_, stats.false_discovery_control(selector.pvalues_))


@one_cohort
def test_untestable_features_are_nan_and_come_last():
    y = np.arange(20) % 2
    X = np.column_stack(
        [np.ones(20), np.where(y, np.arange(20), np.nan), np.arange(20) // 2]
    )
    selector = RankSumSelector().fit(X, y)
    assert_allclose(selector.pvalues_, [np.nan, np.nan, 1])
    assert selector.get_support(indices=True).tolist() == [2]


def test_limits_on_the_number_of_features():
    data = make_multiomics(separation=1.5, random_state=0)
    selector = RankSumSelector(alpha=1e-4).fit(data.data, data.target)
    assert selector.get_feature_names_out().tolist() == data.informative
    strongest = np.argsort(selector.pvalues_)
    for limit, count in (("max_features", 4), ("min_features", 50)):
        limited = RankSumSelector(**{limit: count}).fit(data.data, data.target)
        assert set(limited.get_support(indices=True)) == set(strongest[:count])


@pytest.mark.parametrize("gap", [np.nan, None, "[Not Available]"])
@one_cohort
def test_a_missing_label_is_not_a_class(gap):
    with pytest.raises(ValueError, match="at positions 2"):
        RankSumSelector().fit(np.eye(4), ["a", "b", gap, "a"])


@pytest.mark.parametrize("n_classes", [2, 4])
def test_within_cohorts_it_is_the_stratified_test_of_the_associator(n_classes):
    rng = np.random.default_rng(0)
    site, y = rng.integers(4, size=200), rng.integers(n_classes, size=200)
    y[site == 0] = 1
    X = pd.DataFrame(
        (rng.normal(size=(200, 20)) + 0.2 * y[:, None]).round(1) + site[:, None]
    )
    X = X.mask(rng.random(X.shape) < 0.1)
    associator = BUFAMAssociator(null="asymptotic").fit(X, y, cohorts=site)
    expected = associator.associations_.set_index("feature_a")["pvalue"][X.columns]
    np.testing.assert_allclose(
        RankSumSelector().fit(X, y, cohorts=site).pvalues_, expected
    )


def test_features_that_differ_only_by_site_are_not_selected():
    rng, site = np.random.default_rng(0), np.arange(400) % 2
    X, y = (
        rng.normal(size=(400, 500)) + site[:, None],
        rng.random(400) < 0.2 + 0.6 * site,
    )
    assert (RankSumSelector(cohort=None).fit(X, y).qvalues_ < 0.05).sum() > 400
    pvalues = RankSumSelector().fit(X, y, cohorts=site).pvalues_
    assert stats.kstest(pvalues, "uniform").pvalue > 0.01


def test_a_measurement_is_not_taken_for_classes():
    rng = np.random.default_rng(0)
    X, selector = rng.normal(size=(400, 3)), RankSumSelector(cohort=None)
    with pytest.raises(ValueError, match=r"60 different numbers.*BUFAMAssociator"):
        selector.fit(X, 30 + np.arange(400) % 60)
    assert np.isfinite(selector.fit(X, np.arange(400) % 33).pvalues_).all()
