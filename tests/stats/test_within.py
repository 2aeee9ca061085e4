"""Absorbed intercepts against dummy columns."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import special
from sklearn.linear_model import LogisticRegression

from skhetero._stats.logistic import fit_logistic
from skhetero._stats.within import WithinCohorts

seeds = st.integers(0, 10**6)


def dummies(cohorts):
    return pd.get_dummies(cohorts).to_numpy(float)


@settings(max_examples=20)
@given(seeds, st.integers(1, 12), st.sampled_from([1, 5]))
def test_least_squares_equal_statsmodels(seed, n_cohorts, n_responses):
    rng = np.random.default_rng(seed)
    cohorts, design = rng.integers(n_cohorts, size=60), rng.normal(size=(60, 3))
    values = rng.normal(size=(60, n_responses)) + cohorts[:, None]
    weights = rng.uniform(0.5, 2, values.shape) * (rng.random(values.shape) < 0.8)
    model = WithinCohorts.of(design, cohorts, n_cohorts + 1, weights, weights * values)
    (slopes, intercepts), explained = model.solve(0.0), model.explain(1)
    for j, rows in enumerate(weights.T > 0):
        y, w = values[rows, j], weights[rows, j]
        X = np.hstack([dummies(cohorts[rows]), design[rows]])
        null, full = sm.WLS(y, X[:, :-2], w).fit(), sm.WLS(y, X, w).fit()
        ours = np.append(intercepts[np.unique(cohorts[rows]), j], slopes[j])
        assert_allclose(ours, full.params, atol=1e-9)
        assert_allclose(model.errors()[j, -1], full.bse[-1] / np.sqrt(full.scale))
        expected = w @ y**2 - null.ssr, X.shape[1] - 2, null.ssr - full.ssr, 2
        assert_allclose([part[j] for part in explained], expected, atol=1e-9)


def test_terms_that_cohorts_or_other_terms_stand_for_are_not_counted():
    rng = np.random.default_rng(0)
    cohorts, (x, y) = rng.integers(7, size=500), rng.normal(size=(2, 500))
    design = np.column_stack([0.1 * cohorts, x, 0.3 * x - np.sqrt(cohorts)])
    model = WithinCohorts.of(design, cohorts, 7, np.ones((500, 1)), y[:, None])
    assert (model.errors()[0] > 0).tolist() == [False, True, False]
    explained = model.explain(1)
    assert (explained.nuisance_rank, explained.df) == (7, 1)


@settings(max_examples=15)
@given(seeds, st.integers(1, 8))
def test_logistic_equals_statsmodels_on_the_cohorts_with_both_outcomes(seed, n_cohorts):
    rng = np.random.default_rng(seed)
    cohorts, design = np.arange(200) % (n_cohorts + 1), rng.normal(size=(200, 2))
    trials = rng.integers(1, 5, 200)
    chances = special.expit(design[:, :1] + rng.uniform(-1, 1, (9, 3))[cohorts])
    successes = rng.binomial(trials[:, None], chances)
    successes[cohorts == 0] = trials[cohorts == 0, None] * [0, 1, 0]
    fit, rows = fit_logistic(design, cohorts, successes, trials), cohorts > 0
    assert fit.converged.all()
    assert not fit.weights[~rows].any()
    X = np.hstack([dummies(cohorts[rows]), design[rows]])
    for j, wins in enumerate(successes[rows].T):
        outcomes = np.column_stack([wins, trials[rows] - wins])
        peer = sm.GLM(outcomes, X, sm.families.Binomial()).fit(tol=1e-12)
        assert_allclose(fit.coefficients[:, j], peer.params[-2:], atol=1e-7)
        assert_allclose(fit.logits[rows, j], X @ peer.params, atol=1e-7)
        likelihood = (outcomes * np.log([peer.mu, 1 - peer.mu]).T).sum()
        assert_allclose(fit.deviance[j], -2 * likelihood)


@pytest.mark.parametrize("n_terms", [3, 60])
def test_ridge_equals_scikit_learn(n_terms):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, n_terms))
    y = X[:, 0] > 0.5
    fit = fit_logistic(X, np.zeros(40, int), y[:, None], np.ones(40), ridge=1.0)
    peer = LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(X, y)
    assert_allclose(fit.logits[:, 0], peer.decision_function(X), atol=1e-7)


def test_under_separation_the_deviance_is_that_of_the_other_rows():
    x = np.array([0.0, 0.0, 1.0, 1.0])
    successes, cohorts = np.array([[3], [5], [10], [10]]), np.array([0, 1, 0, 1])
    fit = fit_logistic(np.column_stack([x, 2 * x]), cohorts, successes, np.full(4, 10))
    assert fit.converged.all()
    assert_allclose(fit.deviance, 20 * special.entr([0.3, 0.7, 0.5, 0.5]).sum())
    assert_allclose(fit.weights[:, 0], [2.1, 2.5, 0, 0], rtol=1e-6)
