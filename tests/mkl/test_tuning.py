import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import (
    GridSearchCV,
    LeaveOneGroupOut,
    LeaveOneOut,
    StratifiedKFold,
    cross_val_score,
    cross_validate,
)

from skhetero import RankSumSelector, SMOMKLClassifier, SMOMKLClassifierCV
from skhetero._core.folds import make_folds
from tests.mkl.test_classifier import simulate


@pytest.mark.parametrize("selector", [None, RankSumSelector(max_features=3)])
@pytest.mark.parametrize("missing_views", [0, 0.3])
def test_scores_equal_a_grid_search_that_refits_everything(selector, missing_views):
    X, y = simulate(120, missing_views=missing_views)
    shared = {"selector": selector, "class_weight": "balanced", "tol": 1e-8}
    grid = {"C": [0.2, 1, 5], "p": [1.5, 3], "gamma": ["scale", 0.5]}
    options = {"cv": StratifiedKFold(3), "scoring": "roc_auc"}
    ours = SMOMKLClassifierCV(
        Cs=grid["C"], ps=grid["p"], gammas=grid["gamma"], **options, **shared
    ).fit(X, y)
    search = (
        GridSearchCV(SMOMKLClassifier(**shared), grid, **options).fit(X, y).cv_results_
    )
    scores = ours.cv_results_.set_index(list(grid))["mean_test_score"].to_dict()
    found = [scores[tuple(params[key] for key in grid)] for params in search["params"]]
    assert_allclose(found, search["mean_test_score"])


def test_each_pair_is_refitted_with_its_own_choice():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(450, 2))
    y = np.where(X[:, 0] > 0.7, 2, np.sin(5 * X[:, 1]) > 0)
    shared = {"kernels": "rbf", "decision_function_shape": "ovo", "tol": 1e-8}
    tuned = SMOMKLClassifierCV(gammas=["scale", 8], ps=2, **shared).fit(X, y)
    # Only the first pair has a boundary that needs a narrow kernel.
    assert tuned.best_params_["gamma"].iloc[0] == 8
    assert tuned.best_params_["gamma"].nunique() == 2
    for pair, params in enumerate(tuned.best_params_.to_dict("records")):
        alone = SMOMKLClassifier(**params, **shared).fit(X, y)
        assert_allclose(
            tuned.decision_function(X)[:, pair],
            alone.decision_function(X)[:, pair],
            atol=1e-6,
        )


def test_noisy_choices_fall_back_towards_the_defaults():
    chosen, best = [], []
    for seed in range(15):
        results = (
            SMOMKLClassifierCV().fit(*simulate(30, seed, separation=0)).cv_results_
        )
        away = np.abs(np.log(results["C"])) + np.abs(np.log(results["p"] / 2))
        chosen.append(away[results["chosen"]].item())
        best.append(away[results["mean_test_score"].idxmax()])
    assert np.mean(chosen) < np.mean(best) / 2


@pytest.mark.parametrize("size", [2, 3, 11])
@pytest.mark.parametrize("scoring", [None, "roc_auc"])
def test_small_classes_are_tuned(size, scoring):
    X, y = simulate(150, n_classes=3, separation=4)
    training = (y != 2) | ((y == 2).cumsum() <= size)
    tuned = SMOMKLClassifierCV(class_weight="balanced", scoring=scoring)
    tuned.fit(X[training], y[training])
    assert tuned.cv_results_["mean_test_score"].notna().all()
    assert tuned.score(X[~training], y[~training]) > (0.8 if size > 3 else 0.4)


def test_a_class_of_one_takes_the_defaults():
    X, y = simulate(40)
    with pytest.warns(UserWarning, match="'0 vs 2', '1 vs 2' cannot be tuned"):
        tuned = SMOMKLClassifierCV().fit(X, y.mask(np.arange(40) == 0, 2))
    assert tuned.best_params_.loc["0 vs 2"].tolist() == [1, 2, "scale"]


def test_selection_stays_inside_the_folds():
    X, y = simulate(80, views={"a": 2000}, separation=0)
    tuned = SMOMKLClassifierCV(
        selector=RankSumSelector(min_features=20), scoring="roc_auc"
    )
    assert tuned.fit(X, y).cv_results_["mean_test_score"].max() < 0.7
    assert cross_val_score(tuned, X, y, scoring="roc_auc").mean() < 0.7


def test_leave_one_out_and_p_of_one():
    X, y = simulate(16, separation=3)
    tuned = SMOMKLClassifierCV(Cs=1, ps=[1, 2], cv=LeaveOneOut(), scoring="roc_auc")
    assert tuned.fit(X, y).cv_results_["mean_test_score"].min() > 0.8


def test_groups_are_routed_to_the_splitter():
    X, y = simulate(120)
    groups, tuned = np.arange(120) // 30, SMOMKLClassifierCV(cv=LeaveOneGroupOut())
    with config_context(enable_metadata_routing=True):
        outer = cross_validate(
            tuned,
            X,
            y,
            params={"groups": groups},
            cv=LeaveOneGroupOut(),
            return_estimator=True,
        )
    direct = tuned.set_params(cv=5).fit(X[30:], y[30:], groups=groups[30:])
    pd.testing.assert_frame_equal(outer["estimator"][0].cv_results_, direct.cv_results_)


def test_stopping_early_in_a_fold_warns():
    with pytest.warns(ConvergenceWarning) as caught:
        SMOMKLClassifierCV(max_iter=2).fit(*simulate())
    assert "some folds" in str(caught[0].message)


@given(st.lists(st.integers(0, 3), min_size=2, max_size=60), st.integers(2, 8))
def test_folds_partition_the_rows_and_balance_the_classes(labels, cv):
    codes = np.array(labels)
    folds = make_folds(cv, pd.DataFrame(codes), codes)
    assert sorted(np.concatenate([test for _, test in folds])) == list(
        range(len(codes))
    )
    assert all(
        len(np.union1d(*fold)) == len(codes) == sum(map(len, fold)) for fold in folds
    )
    counts = [np.bincount(codes[test], minlength=4) for _, test in folds]
    assert np.ptp(counts, axis=0).max() <= 1
