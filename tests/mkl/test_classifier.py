import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import balanced_accuracy_score
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from skhetero import RankSumSelector, SMOMKLClassifier
from skhetero.datasets import make_multiomics
from skhetero.mkl._kernels import TrainingKernels
from tests.benchmarks.validation import mirna_only_recall
from tests.mkl.reference import alternate, view_kernels


def simulate(n=90, seed=0, **params):
    params = {"views": {"a": 12, "b": 6}, "n_informative": 4, **params}
    return make_multiomics(n, random_state=seed, return_X_y=True, **params)


def all_kernels(X):
    return [k for view in ("a__", "b__") for k in view_kernels(X.filter(like=view))]


@pytest.mark.parametrize("p", [1.05, 1.33, 2, 4, 50])
@pytest.mark.parametrize("C", [0.1, 10])
def test_objective_equals_cvxpy(p, C):
    X, y = simulate(missing_views=0.2)
    smo, exact = (
        SMOMKLClassifier(C=C, p=p, solver=s).fit(X, y) for s in ("smo", "cvxpy")
    )
    assert_allclose(smo.objective_, exact.objective_, rtol=1e-5)
    assert_allclose(smo.kernel_weights_, exact.kernel_weights_, atol=5e-3)
    assert_allclose(smo.decision_function(X), exact.decision_function(X), atol=0.01)


@pytest.mark.parametrize("p", [1.33, 2, 4])
def test_solution_equals_alternating_svc(p):
    X, y = simulate()
    reference, ours = (
        alternate(all_kernels(X), y, p=p),
        SMOMKLClassifier(p=p, tol=1e-8).fit(X, y),
    )
    assert ours.objective_[0] == pytest.approx(reference.objective)
    assert_allclose(ours.kernel_weights_[0], reference.weights, atol=1e-5)
    combined = np.tensordot(reference.weights, all_kernels(X), 1)
    assert_allclose(
        ours.decision_function(X), reference.svc.decision_function(combined), atol=1e-4
    )


@given(st.integers(0, 10**6), st.floats(1.1, 8), st.floats(0.01, 50))
def test_optimality_conditions_hold(seed, p, C):
    X, y = simulate(40, seed)
    fitted = SMOMKLClassifier(C=C, p=p).fit(X, y)
    alpha, sign = np.zeros(len(y)), 2 * y.to_numpy() - 1
    alpha[fitted.support_] = fitted.dual_coef_[0] * sign[fitted.support_]
    margins = sign * fitted.decision_function(X)
    assert 0 <= alpha.min() <= alpha.max() <= C
    assert alpha @ sign == pytest.approx(0, abs=1e-9)
    assert (margins[alpha < C] > 1 - 2e-3).all()
    assert (margins[alpha > 0] < 1 + 2e-3).all()
    assert np.linalg.norm(fitted.kernel_weights_[0], p) == pytest.approx(1)


def test_p_of_one_is_sparse_and_is_an_svc_on_its_weights():
    X, y = simulate(separation={"a": 2})
    fitted = SMOMKLClassifier(p=1).fit(X, y)
    weights = fitted.kernel_weights_[0]
    assert weights.sum() == pytest.approx(1, abs=1e-5)
    assert (weights == 0).sum() >= 2
    combined = np.tensordot(weights, all_kernels(X), 1)
    svc = SVC(kernel="precomputed", tol=1e-8).fit(combined, y)
    assert_allclose(
        fitted.decision_function(X), svc.decision_function(combined), atol=1e-3
    )


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("shape", ["ovr", "ovo"])
def test_one_kernel_is_svc(n_classes, shape):
    X, y = simulate(160, n_classes=n_classes)
    X, y = X[y.cumsum() > 10], y[y.cumsum() > 10]
    params = {
        "C": 2.0,
        "tol": 1e-8,
        "class_weight": "balanced",
        "decision_function_shape": shape,
    }
    ours = SMOMKLClassifier(kernels=["rbf"], views=None, **params).fit(X[:100], y[:100])
    Z = StandardScaler().fit(X[:100]).transform(X)
    svc = SVC(**params).fit(Z[:100], y[:100])
    assert_allclose(ours.decision_function(X), svc.decision_function(Z), atol=1e-5)
    assert_array_equal(ours.support_, svc.support_)
    assert_allclose(ours.intercept_, svc.intercept_, atol=1e-5)


@pytest.mark.parametrize("cache_size", [0.001, 0.5, 1024])
def test_shrinking_and_a_small_cache_change_nothing(cache_size):
    X, y = simulate(500, views={"a": 2, "b": 2})
    fitted = SMOMKLClassifier(C=5, cache_size=cache_size).fit(X, y)
    assert fitted.objective_[0] == pytest.approx(
        alternate(all_kernels(X), y, C=5, tol=1e-5).objective, rel=1e-5
    )


def test_stopping_early_warns():
    with pytest.warns(ConvergenceWarning, match=r"\(0, 1\).*max_iter"):
        assert SMOMKLClassifier(max_iter=3).fit(*simulate()).n_iter_ == [3]


def test_an_exact_solution_too_big_for_memory_is_refused():
    X = np.arange(200_000.0)[:, None]
    with pytest.raises(ValueError, match=r"needs about .* GB.*solver='smo'"):
        SMOMKLClassifier(p=1).fit(X, X[:, 0] > 5)


def test_a_sample_that_lacks_a_view_gets_a_machine_for_the_rest():
    X, y = simulate()
    fitted = SMOMKLClassifier(tol=1e-8).fit(X, y)
    weights = fitted.kernel_weights_[0, 3:]
    combined = np.tensordot(weights / np.linalg.norm(weights), all_kernels(X)[3:], 1)
    expected = (
        SVC(kernel="precomputed", tol=1e-8).fit(combined, y).decision_function(combined)
    )
    with pytest.warns(UserWarning, match="count as missing"):
        assert_allclose(
            fitted.decision_function(X.filter(like="b__")), expected, atol=1e-5
        )


def test_views_missing_in_fit_and_predict():
    X, y = simulate(400, separation=2, missing_views=0.6, n_classes=3)
    fitted = SMOMKLClassifier().fit(X[:250], y[:250])
    assert balanced_accuracy_score(y[250:], fitted.predict(X[250:])) > 0.85


def test_a_sample_with_nothing_gets_the_commonest_class():
    X, y = simulate()
    fitted = SMOMKLClassifier().fit(
        X, np.where(np.arange(len(y)) < 20, "rare", "common")
    )
    with pytest.warns(UserWarning, match="no measured value"):
        assert fitted.predict(X[:1] * np.nan) == ["common"]


@pytest.mark.parametrize(
    "selector", [RankSumSelector(max_features=3), SelectKBest(k=3)]
)
def test_a_selector_is_fitted_for_each_view_and_pair(selector):
    X, y = simulate(150, n_classes=3, separation=2, missing_views=0.2)
    fitted = SMOMKLClassifier(
        selector=selector, decision_function_shape="ovo", tol=1e-8
    ).fit(X, y)
    for pair, (first, second) in enumerate(fitted.class_pairs_):
        columns = [
            name
            for s in fitted.selectors_[pair].values()
            for name in s.get_feature_names_out()
        ]
        rows = y.isin([first, second])
        alone = SMOMKLClassifier(tol=1e-8).fit(X.loc[rows, columns], y[rows] == first)
        assert_allclose(
            fitted.decision_function(X)[:, pair], alone.decision_function(X), atol=1e-5
        )
    assert len({tuple(s["a"].get_support()) for s in fitted.selectors_}) > 1


def test_labelled_weights_and_calibrated_probabilities():
    X, y = simulate(n_classes=3, separation=2)
    fitted = SMOMKLClassifier().fit(X, y)
    assert fitted.kernel_names_[[0, -1]].tolist() == ["a__linear", "b__rbf"]
    sums = fitted.kernel_weights_.reshape(3, 2, 3).sum(axis=2)
    expected = pd.DataFrame(sums, ["0 vs 1", "0 vs 2", "1 vs 2"], ["a", "b"])
    pd.testing.assert_frame_equal(fitted.view_weights_, expected)
    probabilities = (
        CalibratedClassifierCV(SMOMKLClassifier()).fit(X, y).predict_proba(X)
    )
    assert (probabilities.argmax(axis=1) == y).mean() > 0.9


def test_mirna_alone_still_finds_er_negative_patients(public_data):
    assert mirna_only_recall(public_data).min() >= 0.7


def test_rows_that_do_not_fit_are_computed_among_the_violators_alone(monkeypatch):
    X, y = simulate(800, views={"a": 20, "b": 20}, separation=2)
    roomy = SMOMKLClassifier(tol=1e-7).fit(X, y)
    lengths, fill = [], TrainingKernels.fill

    def recording(self, samples, rows, out):
        lengths.extend([len(self.points[0].norms)] * len(rows))
        fill(self, samples, rows, out)

    monkeypatch.setattr(TrainingKernels, "fill", recording)
    tight = SMOMKLClassifier(tol=1e-7, cache_size=1).fit(X, y)
    assert np.median(lengths) <= len(X) / 2
    assert_allclose(tight.decision_function(X), roomy.decision_function(X), atol=1e-5)
