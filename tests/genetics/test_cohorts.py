"""The SVM and logic searches on cohorts that differ in case rate and ancestry."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from sklearn.base import clone
from sklearn.model_selection import KFold
from sklearn.svm import SVC

from skhetero import LogicFSSelector, LogicRegressionClassifier, SVMInteractionSelector
from skhetero.genetics._logic.importance import fit_bag
from skhetero.genetics._logic.kernels import RIDGE, fit_cells
from tests.benchmarks.snp_rules import two_ancestries

PAIR = ("snp0", "snp9")
SVM = SVMInteractionSelector(random_state=0)
LOGIC = LogicRegressionClassifier(n_init=3, random_state=0)
BAGGED = LogicFSSelector(n_bootstraps=10, n_iter=10_000, random_state=0)
estimators = pytest.mark.parametrize("estimator", [SVM, LOGIC, BAGGED])
trees = pytest.mark.parametrize("n_trees", [1, 2])


def fit(estimator, X, y, **params):
    return clone(estimator).set_params(**params).fit(X, y)


def findings(fitted):
    return fitted.rules_ if hasattr(fitted, "rules_") else fitted.interactions_


def stratified_fit(design, cohort, y, weights=1):
    """The least ridged deviance with an intercept for each cohort, and its slopes."""
    k = design.shape[1]

    def deviance(beta):
        eta = design @ beta[:k] + beta[k:][cohort]
        losses = np.logaddexp(0, eta) - y * eta
        return 2 * (weights * losses).sum() + RIDGE * beta[:k] @ beta[:k]

    best = minimize(deviance, np.zeros(k + cohort.max() + 1), jac="3-point")
    return best.fun, best.x[:k]


@given(st.integers(0, 10**6), st.integers(0, 3), st.integers(2, 5))
def test_cell_fit_with_cohort_intercepts_equals_scipy(seed, k, n_cohorts):
    counts = np.random.default_rng(seed).integers(1, 60, (n_cohorts, 2, 2**k)) * 1.0
    cohort, y, cell = np.indices(counts.shape).reshape(3, -1)
    design = cell[:, None] >> np.arange(k) & 1
    deviance, slopes = stratified_fit(design, cohort, y, counts.ravel())
    work = np.empty((k + n_cohorts + 2, k + n_cohorts))
    assert fit_cells(counts.reshape(-1, 2**k), work) == pytest.approx(deviance)
    assert_allclose(work[-1, -k - 1 : -1], slopes, atol=1e-3)


@pytest.mark.parametrize("search", ["rfa", "rfe"])
def test_ancestry_scores_chance_unless_pooled(search):
    X, y = two_ancestries(0)
    assert findings(fit(SVM, X, y, search=search, cohort=None))["fitness"][0] > 0.6
    assert findings(fit(SVM, X, y, search=search))["fitness"][0] < 0.53


@trees
def test_ancestry_gives_no_rule_unless_pooled(n_trees):
    X, y = two_ancestries(0)
    assert len(fit(LOGIC, X, y, n_trees=n_trees, cohort=None).rules_)
    model = fit(LOGIC, X, y, n_trees=n_trees)
    assert model.rules_.empty
    assert_allclose(model.predict_proba(X)[:, 1], y.mean())
    assert fit(BAGGED, X, y, n_trees=n_trees, cohort=None).inclusion_[1].max() >= 0.5
    assert fit(BAGGED, X, y, n_trees=n_trees).inclusion_[1].max() < 0.5


def test_gaps_in_one_cohorts_cases_are_no_signal():
    X, y = two_ancestries(0, n=4000)
    X["snp0"] = X["snp0"].mask((y == 1) & (X.index == 0))
    assert fit(LOGIC, X, y).rules_.empty


@estimators
def test_a_planted_pair_is_found(estimator):
    fitted = fit(estimator, *two_ancestries(0, 2))
    assert findings(fitted)["features"][0] == PAIR
    assert fitted.cohorts_.tolist() == [0, 1]


@trees
def test_a_rule_has_its_odds_ratio_within_cohorts(n_trees):
    X, y = two_ancestries(1, 2, n=4000)
    model = fit(LOGIC, X, y, n_trees=n_trees)
    assert model.rules_["rule"].tolist() == ["snp0 in {1, 2} and snp9 in {1, 2}"]
    design, cohort = (X[list(PAIR)] > 0).all(axis=1).to_numpy()[:, None], X.index
    deviance, slopes = stratified_fit(design, cohort, y)
    assert_allclose(model.rules_["coefficient"], slopes, atol=1e-3)
    assert model.chain_scores_.min() == pytest.approx(deviance + 2 * model.penalty_)
    risk = model.predict_proba(X)[:, 1]
    assert risk.mean() == pytest.approx(y.mean())
    assert_allclose(model.predict_proba(X.reset_index(drop=True))[:, 1], risk)


def test_svm_score_equals_scikit_learn_with_mantel_haenszel_weights():
    X, y = two_ancestries(0, 2)
    cohort, encoded = X.index.to_numpy(), np.eye(3)[X[list(PAIR)]].reshape(len(X), -1)

    def weights(rows):
        rates = pd.Series(y[rows]).groupby(cohort[rows]).transform("mean")
        own = np.abs(y[rows] - rates.to_numpy())
        return own / own.mean()

    is_right = np.empty(len(y))
    for train, test in KFold(4).split(X):
        svc = SVC(gamma=0.5, tol=1e-6).fit(encoded[train], y[train], weights(train))
        is_right[test] = svc.predict(encoded[test]) == y[test]
    selector, tested = fit(SVM, X, y, cv=KFold(4)), weights(slice(None)) / len(y)
    best = selector.interactions_.iloc[0]
    assert best["features"] == PAIR
    assert best["balanced_accuracy"] == pytest.approx(is_right @ tested)
    assert selector.size_penalty_ == pytest.approx(np.linalg.norm(tested) / 2)


def test_bootstraps_keep_each_cohorts_classes():
    X, y = two_ancestries(0)
    bag = fit_bag(*clone(BAGGED)._prepare(X, y, None)[1:], (1, 0))
    strata = 2 * X.index.to_numpy() + y
    assert_allclose(np.bincount(strata, bag.uses), np.bincount(strata))


@estimators
def test_one_cohort_is_the_same_as_pooling(estimator):
    X, y = two_ancestries(0, 2)
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.05)
    alone = fit(estimator, X.rename(index=lambda _: "only"), y)
    assert findings(alone).equals(findings(fit(estimator, X, y, cohort=None)))


@estimators
def test_cohorts_of_one_class(estimator):
    X, y = two_ancestries(0, 2)
    controls = (2 * (X[:300] * 0 + 1)).rename(index=lambda _: 2)
    with pytest.warns(UserWarning, match="one class add nothing"):
        fitted = fit(estimator, pd.concat([X, controls]), np.append(y, [0] * 300))
    assert findings(fitted)["features"][0] == PAIR
    with pytest.raises(ValueError, match="No cohort has both"):
        fit(estimator, X, X.index)
    with pytest.raises(ValueError, match="shares no cohort"):
        fit(estimator, X, np.where(X.index, 2, y))


def test_logic_regression_warns_of_matched_pairs():
    X = two_ancestries(0, n=20)[0].set_axis(pd.Index(np.arange(20) // 2, name="cohort"))
    with pytest.warns(UserWarning, match="average under 10 samples"):
        fit(LOGIC, X, np.arange(20) % 2, n_iter=100)


def test_a_class_is_judged_in_the_cohorts_that_have_it():
    X, y = two_ancestries(0)
    y[(X.index == 1) & (np.arange(len(y)) % 3 == 0)] = 2
    assert fit(LOGIC, X, y).rules_.empty
    assert findings(fit(SVM, X, y))["fitness"][0] < 0.53
