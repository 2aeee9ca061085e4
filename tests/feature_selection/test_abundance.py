import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from skhetero import AbundanceSelector


def gappy(seed, n=90, p=8, n_classes=2, missing=0.3):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % n_classes
    X = pd.DataFrame(rng.normal(20, 1, (n, p)) + 0.4 * y[:, None]).add_prefix("p")
    return X.mask(rng.random((n, p)) < missing), y, rng


def in_cohorts(X, cohorts):
    return X.set_index(pd.Index(cohorts, name="cohort"))


@given(st.integers(0, 1000), st.integers(2, 4))
def test_one_cohort_gets_anova_and_the_g_test(seed, n_classes):
    X, y, _ = gappy(seed, n_classes=n_classes)
    selector = AbundanceSelector(correction=False).fit(X, y)
    for j, name in enumerate(X):
        anova = stats.f_oneway(*(own.dropna() for _, own in X[name].groupby(y)))
        table = stats.contingency.crosstab(y, X[name].notna()).count
        g = stats.chi2_contingency(table, False, "log-likelihood")
        assert_allclose(selector.level_scores_[j], anova.statistic, 1e-6)
        assert_allclose(selector.level_pvalues_[j], anova.pvalue, 1e-6)
        assert_allclose(selector.presence_scores_[j], g.statistic, atol=1e-6)
        assert_allclose(selector.presence_pvalues_[j], g.pvalue, atol=1e-5)
    assert_allclose(selector.qvalues_, stats.false_discovery_control(selector.pvalues_))


def test_cohorts_and_covariates_agree_with_statsmodels():
    X, y, rng = gappy(0, n=200, n_classes=3)
    cohorts, age = rng.choice(list("abc"), 200), rng.normal(60, 9, 200) + 3 * y
    drug = rng.choice(["statin", "none", "insulin"], 200)
    table = in_cohorts(X.assign(age=age, drug=drug), cohorts)
    selector = AbundanceSelector(covariates=["age", "drug"], correction=False)
    selector.fit(table, y)

    def dummies(labels):
        return pd.get_dummies(labels, drop_first=True).to_numpy(float)

    null = np.column_stack([np.ones(200), dummies(cohorts), dummies(drug), age])
    designs = np.hstack([null, dummies(y)]), null
    for j, name in enumerate(X):
        full, small = (sm.OLS(X[name], d, missing="drop").fit() for d in designs)
        assert_allclose(selector.level_pvalues_[j], full.compare_f_test(small)[1], 1e-6)
        full, small = (sm.Logit(X[name].notna(), d).fit(disp=0) for d in designs)
        assert_allclose(selector.presence_scores_[j], 2 * (full.llf - small.llf), 1e-5)


def test_the_correction_is_the_mantel_haenszel_statistic():
    y = np.arange(24) % 2
    present = (y == 1) ^ (np.arange(24) == 0)
    cohorts = np.arange(24) // 12
    X = in_cohorts(pd.DataFrame({"p": np.where(present, 1.0, np.nan)}), cohorts)
    tables = [pd.crosstab(y[cohorts == k], present[cohorts == k]) for k in (0, 1)]
    expected = sm.stats.StratifiedTable(np.dstack(tables)).test_null_odds().pvalue
    assert_allclose(AbundanceSelector().fit(X, y).presence_pvalues_, expected, 1e-4)


def test_false_discoveries_are_rare_in_small_tables():
    tables = (
        gappy(seed, 14, 300, missing=0.5)[0] - 0.4 * (np.arange(14) % 2)[:, None]
        for seed in range(100)
    )
    fits = (AbundanceSelector().fit(X, np.arange(14) < 7) for X in tables)
    assert np.mean([(fit.qvalues_ <= 0.05).any() for fit in fits]) <= 0.1


@pytest.mark.parametrize("confounder", ["cohort", "covariate"])
def test_a_confounder_is_not_taken_for_the_class(confounder):
    rng = np.random.default_rng(0)
    site = np.arange(300) % 2
    y = rng.random(300) < np.where(site, 0.8, 0.2)
    X = pd.DataFrame(rng.normal(size=(300, 3)), columns=["level", "presence", "true"])
    X["level"] += 2 * site
    X["presence"] = X["presence"].mask(rng.random(300) < np.where(site, 0.8, 0.1))
    X["true"] += y
    assert AbundanceSelector().fit(X, y).get_support().all()
    if confounder == "cohort":
        selector = AbundanceSelector().fit(in_cohorts(X, site), y)
    else:
        selector = AbundanceSelector(covariates="site").fit(X.assign(site=site), y)
    assert selector.transform(X).columns.tolist() == ["true"]


def test_a_cohort_that_lacks_a_protein_changes_nothing():
    X, y, _ = gappy(1)
    both = in_cohorts(pd.concat([X, X * np.nan]), np.repeat(["a", "b"], 90))
    expected = AbundanceSelector().fit(X, y).pvalues_
    assert_allclose(AbundanceSelector().fit(both, [*y, *y]).pvalues_, expected, 1e-5)


def test_covariates_are_never_selected_and_their_gaps_are_reported():
    X, y, rng = gappy(2, p=2)
    X["age"] = np.append(np.nan, rng.normal(size=89))
    with pytest.warns(UserWarning, match="1 of 90 samples lack"):
        selector = AbundanceSelector(min_features=3, covariates=["age"]).fit(X, y)
    assert selector.get_feature_names_out().tolist() == ["p0", "p1"]


def test_unlogged_intensities_and_confounded_cohorts_are_pointed_out():
    X, y, _ = gappy(3)
    with pytest.warns(UserWarning, match="not logged"):
        AbundanceSelector().fit(2**X, y)
    with pytest.raises(ValueError, match=r"has one class.*cohort=None"):
        AbundanceSelector().fit(in_cohorts(X, y), y)
