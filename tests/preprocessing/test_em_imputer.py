import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import KNNImputer
from sklearn.linear_model import Ridge

from skhetero import RegularizedEMImputer
from skhetero.datasets import load_liver_proteomics
from skhetero.preprocessing._regularized_em import RIDGES, gcv_scores

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def factor_table(n, p, seed=0, share=0.25):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(n, 2)) @ rng.normal(size=(2, p)) + rng.normal(size=(n, p))
    gaps = rng.random((n, p)) < share
    gaps[:2] = gaps[:, 0] = False
    return np.where(gaps, np.nan, values * rng.uniform(1, 9, p) + 20)


def regress(X, mean, covariance):
    filled = X.copy()
    for row in filled:
        m = np.isnan(row)
        weights = np.linalg.solve(covariance[~m][:, ~m], covariance[~m][:, m])
        row[m] = mean[m] + (row - mean)[~m] @ weights
    return filled


def plain_em(X, ridge):
    """E and M steps in turn, with the whole covariance matrix."""
    filled = np.where(np.isnan(X), np.nanmean(X, axis=0), X)
    gap_variance = variance = np.nanvar(X, axis=0)
    for _ in range(5000):
        mean = filled.mean(axis=0)
        added = ridge * variance + np.isnan(X).mean(axis=0) * gap_variance
        covariance = np.cov(filled.T, bias=True) + np.diag(added)
        gap_variance = 1 / np.linalg.inv(covariance).diagonal()
        before, filled = filled, regress(X, mean, covariance)
        if np.abs(filled - before).max() < 1e-9:
            return mean, covariance
    raise AssertionError("The reference did not converge.")


def error(filled, truth, hidden):
    return np.sqrt(np.mean((filled - truth)[hidden] ** 2))


@pytest.mark.parametrize(
    ("n", "p", "ridge"), [(60, 5, 0.01), (14, 14, 0.5), (12, 25, 1), (6, 40, 3)]
)
def test_reaches_the_fixed_point_of_plain_em(n, p, ridge):
    X, new = factor_table(n, p), factor_table(9, p, seed=1, share=0.6)
    mean, covariance = plain_em(X, ridge)
    fitted = RegularizedEMImputer(ridge=ridge, tol=1e-8).fit(X)
    assert_allclose(fitted.mean_, mean, atol=1e-5)
    for table in (X, new):
        assert_allclose(
            fitted.transform(table), regress(table, mean, covariance), atol=1e-4
        )


@pytest.mark.parametrize("shape", [(30, 6), (8, 20)])
def test_a_complete_table_gives_ridge_regression(shape):
    X, new = factor_table(*shape, share=0), factor_table(4, shape[1], 1, share=0)
    scale = X.std(axis=0)[1:]
    expected = Ridge(alpha=0.3 * len(X)).fit(X[:, 1:] / scale, X[:, 0])
    new[:, 0] = np.nan
    filled = RegularizedEMImputer(ridge=0.3).fit(X).transform(new)
    assert_allclose(filled[:, 0], expected.predict(new[:, 1:] / scale))


@pytest.mark.parametrize(("n", "p"), [(25, 6), (9, 16)])
def test_gcv_equals_one_hat_matrix_for_each_column(n, p):
    X = factor_table(n, p)
    observed = ~np.isnan(X)
    Z = np.nan_to_num((X - np.nanmean(X, axis=0)) / np.nanstd(X, axis=0))
    expected = np.zeros(len(RIDGES))
    for k, j in np.ndindex(len(RIDGES), p):
        rest = np.delete(Z, j, axis=1)
        gram = rest.T @ rest + n * RIDGES[k] * np.eye(p - 1)
        hat = 1 / n + rest @ np.linalg.solve(gram, rest.T)
        residuals = (Z[:, j] - hat @ Z[:, j])[observed[:, j]]
        expected[k] += residuals @ residuals / (1 - np.trace(hat) / n) ** 2
    assert_allclose(gcv_scores(Z, observed), expected / observed.sum(), rtol=1e-6)
    assert RegularizedEMImputer().fit(X).ridge_ == RIDGES[expected.argmin()]


def test_a_tall_table_is_near_the_true_conditional_means():
    rng = np.random.default_rng(0)
    covariance = 0.9 ** np.abs(np.subtract.outer(np.arange(8), np.arange(8)))
    truth = rng.multivariate_normal(np.arange(8), covariance, 4000)
    hidden = rng.random(truth.shape) < 0.3
    # Gaps that depend on an observed value bias the observed mean, but not EM's.
    hidden[:, 0], hidden[:, 1] = False, truth[:, 0] > 0.5
    X = np.where(hidden, np.nan, truth)
    fitted = RegularizedEMImputer().fit(X[:3000])
    assert np.nanmean(X[:, 1]) < 0.6
    assert_allclose(fitted.mean_, np.arange(8), atol=0.06)
    new = slice(3000, None)
    best = error(regress(X[new], np.arange(8), covariance), truth[new], hidden[new])
    assert error(fitted.transform(X[new]), truth[new], hidden[new]) < 1.02 * best


def test_a_wide_table_is_near_the_true_conditional_means():
    rng = np.random.default_rng(0)
    loadings = rng.normal(size=(3, 200))
    truth = rng.normal(size=(110, 3)) @ loadings + rng.normal(size=(110, 200))
    hidden = rng.random(truth.shape) < 0.3
    X = np.where(hidden, np.nan, truth)
    best = regress(X[80:], np.zeros(200), loadings.T @ loadings + np.eye(200))
    filled = RegularizedEMImputer().fit(X[:80]).transform(X[80:])
    scored = truth[80:], hidden[80:]
    assert error(filled, *scored) < 1.1 * error(best, *scored)


@pytest.mark.parametrize("seed", range(3))
def test_beats_neighbours_on_hidden_liver_values(seed):
    truth = load_liver_proteomics().data.dropna(axis=1, thresh=10).to_numpy()
    hidden = ~np.isnan(truth) & (np.random.default_rng(seed).random(truth.shape) < 0.1)
    X = np.where(hidden, np.nan, truth)
    ours, knn = (i.fit_transform(X) for i in (RegularizedEMImputer(), KNNImputer()))
    assert error(ours, truth, hidden) < error(knn, truth, hidden)


def test_defaults_converge_on_real_tables(public_data):
    for name in ("proteomics_alzheimer_csf", "proteomics_liver_plasma"):
        X = pd.read_parquet(public_data / name / "X.parquet")
        for table in (X, np.log2(X)):
            assert RegularizedEMImputer().fit(table).n_iter_ < 100


def test_warns_only_when_it_stops_early():
    X = factor_table(30, 10)
    needed = RegularizedEMImputer().fit(X).n_iter_
    RegularizedEMImputer(max_iter=needed).fit(X)
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        RegularizedEMImputer(max_iter=needed - 1).fit(X)


def test_constant_and_empty_columns_and_rows_take_no_part():
    X = pd.DataFrame(factor_table(20, 4), columns=list("abcd"))
    plain = RegularizedEMImputer().fit(X)
    padded = X.assign(constant=[0.1, np.nan] * 10, empty=np.nan).reindex(range(22))
    fitted = RegularizedEMImputer().fit(padded)
    filled = fitted.transform(padded)
    assert_allclose(filled.loc[:19, "a":"d"], plain.transform(X))
    assert_allclose(filled.loc[21], fitted.mean_)
    assert (filled["constant"] == 0.1).all()
    assert (filled["empty"] == np.median([*plain.mean_, 0.1])).all()
    assert fitted.empty_features_.tolist() == ["empty"]
    assert (fitted.transform(padded.assign(empty=7.0))["empty"] == 7).all()
    assert_array_equal(RegularizedEMImputer().fit_transform([[np.nan]]), [[0]])


@pytest.mark.parametrize("ridge", ["gcv", 1e-4])
def test_a_copied_column_fills_its_twin(ridge):
    column = np.random.default_rng(0).normal(size=200)
    X = np.column_stack([column, 2 * column + 1])
    X[:10, 1] = np.nan
    filled = RegularizedEMImputer(ridge=ridge).fit_transform(X)
    assert_allclose(filled[:, 1], 2 * column + 1, atol=0.01)


@given(st.integers(1, 25), st.integers(1, 25), st.floats(0, 0.9), st.integers(0, 99))
def test_any_table_is_filled_row_by_row_and_keeps_its_values(n, p, share, seed):
    rng = np.random.default_rng(seed)
    X = np.where(rng.random((n, p)) < share, np.nan, rng.integers(0, 4, (n, p)))
    fitted = RegularizedEMImputer().fit(X)
    filled = fitted.transform(X)
    assert np.isfinite(filled).all()
    assert_array_equal(filled[~np.isnan(X)], X[~np.isnan(X)])
    assert_allclose(fitted.transform(X[-1:]), filled[-1:], atol=1e-9)


@given(st.integers(6, 25), st.integers(2, 25), st.integers(0, 99))
def test_units_and_order_make_no_difference(n, p, seed):
    rng, X = np.random.default_rng(seed), factor_table(n, p, seed)
    scale, order = (
        10 ** rng.uniform(-200, 200, p),
        np.ix_(*map(rng.permutation, (n, p))),
    )
    imputer = RegularizedEMImputer(ridge=0.5, tol=1e-7)
    assert_allclose(
        imputer.fit_transform(((X + 3) * scale)[order]),
        ((imputer.fit_transform(X) + 3) * scale)[order],
        rtol=1e-4,
    )
