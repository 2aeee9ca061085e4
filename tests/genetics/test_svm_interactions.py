from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from skhetero import SVMInteractionSelector
from skhetero.datasets import make_epistasis
from skhetero.genetics._completion import complete, level_shares
from skhetero.genetics._svm import fitness as _svm_fitness
from skhetero.genetics._svm.kernels import CASES, CONTROLS, DECISION, MULTIPLIER, solve
from tests.benchmarks.snp_rules import SEARCHES, read_gametes
from tests.marks import one_cohort

searches = pytest.mark.parametrize("search", SEARCHES)


def one_hot(X):
    return np.eye(3)[np.asarray(X)].reshape(len(X), -1)


def decide(X, y, X_test):
    """SVC's decisions. Where a range of intercepts is optimal, it takes the middle."""
    svc = SVC(C=0.5, gamma=3 / X.shape[1], class_weight="balanced", tol=1e-6).fit(X, y)
    f, signs = svc.decision_function(X), np.where(y, 1, -1)
    shifts = signs - f
    losses = (1 - signs * (f + shifts[:, None])).clip(0) @ svc.class_weight_[y * 1]
    optimal = shifts[losses < losses.min() + 1e-9]
    return svc.decision_function(X_test) + (optimal.min() + optimal.max()) / 2


@given(st.integers(0, 10**6), st.integers(1, 4), st.sampled_from([0.05, 1.0, 20.0]))
def test_merged_cells_solve_the_machine_of_all_samples(seed, n_snps, C):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(3, size=(80, n_snps)), np.arange(80) % 3 == 0
    reference = SVC(C=C, gamma=0.4, tol=1e-8).fit(one_hot(X), y)
    cells, cell = np.unique(X, axis=0, return_inverse=True)
    gram, state = rbf_kernel(one_hot(cells), gamma=0.4), np.empty((4, len(cells)))
    state[CASES] = C * np.bincount(cell.ravel(), y)
    state[CONTROLS] = C * np.bincount(cell.ravel(), ~y)
    assert solve(gram, state, len(cells))
    # The intercept need not be unique, so the rest of the decision is compared.
    expected = reference.decision_function(one_hot(cells))
    assert_allclose(
        gram @ state[MULTIPLIER], expected - reference.intercept_, atol=0.02
    )

    def hinge(f):
        return state[CASES] @ (1 - f).clip(0) + state[CONTROLS] @ (1 + f).clip(0)

    assert hinge(state[DECISION]) == pytest.approx(hinge(expected), abs=0.08 * C)


@pytest.mark.parametrize(
    ("cv", "n_classes"),
    [(KFold(4), 2), (ShuffleSplit(2, test_size=0.4, random_state=0), 3)],
)
def test_scores_equal_scikit_learn(cv, n_classes):
    X, y = make_epistasis(240, 4, random_state=0, return_X_y=True)
    y = np.where(np.arange(240) % 4 == 0, 2 * (n_classes == 3), y)
    table = SVMInteractionSelector(cv=cv, C=0.5).fit(X, y).interactions_
    assert set(combinations(X, 2)) < set(table["features"])
    assert table["fitness"].is_monotonic_decreasing
    n_exact = 0
    for features, score in table[["features", "balanced_accuracy"]].to_numpy():
        encoded, bounds = one_hot(X[list(features)]), []
        for label in range(n_classes == 2, n_classes):
            is_case = y == label
            truth = np.concatenate([is_case[test] for _, test in cv.split(X)])
            decisions = np.concatenate(
                [
                    decide(encoded[train], is_case[train], encoded[test])
                    for train, test in cv.split(X)
                ]
            )
            # A decision within the solver's tolerance of 0 may fall either way.
            is_clear = np.abs(decisions) > 0.003
            bounds.append(
                [
                    balanced_accuracy_score(
                        truth, np.where(is_clear, decisions > 0, tie)
                    )
                    for tie in (~truth, truth)
                ]
            )
        low, high = np.mean(bounds, axis=0)
        assert low - 1e-9 <= score <= high + 1e-9
        n_exact += low == high
    assert n_exact >= len(table) / 2


@searches
def test_finds_pure_epistasis_in_letters_with_gaps(search):
    study = make_epistasis(600, 12, missing=0.05, letters=True, random_state=1)
    selector = SVMInteractionSelector(search, random_state=0)
    selected = selector.fit_transform(study.data, study.target)
    assert selector.best_features_ == list(selected) == study.interacting


@searches
def test_finds_the_pair_of_gametes(public_data, search):
    X, y, truth = read_gametes(public_data, "2way_20snp_h0.1", seed=0)
    selector = SVMInteractionSelector(search, random_state=0).fit(X, y)
    assert set(selector.best_features_) == truth


@searches
@pytest.mark.parametrize("n_snps", [1, 2, 6])
@pytest.mark.parametrize("max_order", [1, 3])
def test_small_searches_reach_the_one_snp_that_matters(search, n_snps, max_order):
    X = make_epistasis(200, 6, random_state=0).data.iloc[:, :n_snps]
    selector = SVMInteractionSelector(search, max_order=max_order, random_state=0)
    selector.fit(X.assign(constant=1, empty=np.nan), X["snp0"] > 0)
    assert selector.best_features_ == ["snp0"]
    assert selector.interactions_["order"].max() <= max_order


def test_gaps_in_cases_alone_are_no_signal():
    X, y = make_epistasis(2000, 2, effect=0, random_state=0, return_X_y=True)
    X = X.mask(y.eq(1) & (np.arange(2000) % 10 > 1), axis=0)
    table = SVMInteractionSelector(random_state=0).fit(X, y).interactions_
    # As a level, the gap would score 0.9.
    assert table["balanced_accuracy"].max() < 0.54


@given(st.integers(0, 10**6), st.floats(0, 1))
def test_completion_keeps_what_was_measured_and_draws_what_was_seen(seed, share):
    rng = np.random.default_rng(seed)
    codes = rng.integers([1, 2, 3, 5], size=(30, 4)).astype(np.int8)
    codes[rng.random(codes.shape) < share] = -1
    copies = complete(codes, level_shares(codes), np.arange(30) % 3, rng)
    for own, column in zip(copies, codes.T, strict=True):
        measured = column >= 0
        assert (own[:, measured] == column[measured]).all()
        assert set(own.ravel()) == (set(column[measured]) or {0})


def test_groups_are_routed_and_kept_whole():
    X, y = make_epistasis(60, 8, effect=0, random_state=0, return_X_y=True)
    groups = np.repeat(np.arange(60), 5)
    X, y = X.iloc[groups], y.iloc[groups]
    leaky = SVMInteractionSelector().fit(X, y).interactions_
    selector = SVMInteractionSelector(cv=GroupKFold(5))
    with config_context(enable_metadata_routing=True):
        make_pipeline(selector, LogisticRegression()).fit(X, y, groups=groups)
    listed = SVMInteractionSelector(cv=list(GroupKFold(5).split(X, y, groups)))
    pd.testing.assert_frame_equal(
        selector.interactions_, listed.fit(X, y).interactions_
    )
    assert selector.interactions_["fitness"][0] < leaky["fitness"][0]


def test_min_features_adds_the_next_best():
    study = make_epistasis(random_state=0)
    selector = SVMInteractionSelector(min_features=3).fit(study.data, study.target)
    assert (
        tuple(selector.get_feature_names_out()) == selector.interactions_["features"][1]
    )


@one_cohort
def test_refusals_and_early_stops(monkeypatch):
    X, y = make_epistasis(100, random_state=0, return_X_y=True)
    with pytest.raises(ValueError, match=r"20 SNPs make 190 pairs.*Raise it"):
        SVMInteractionSelector(max_pairs=100).fit(X, y)
    with pytest.raises(ValueError, match="hold out samples of every class"):
        SVMInteractionSelector(cv=[(np.arange(100), np.flatnonzero(y)[:5])]).fit(X, y)
    tall = np.tile(X.iloc[:, :2], (2000, 1))
    with pytest.raises(ValueError, match=r"Elimination on 200,000 samples needs"):
        SVMInteractionSelector("rfe").fit(tall, np.tile(y, 2000))
    real = _svm_fitness.score_subsets
    monkeypatch.setattr(_svm_fitness, "score_subsets", lambda *own: not real(*own))
    with pytest.warns(ConvergenceWarning, match="Lower C"):
        SVMInteractionSelector().fit(X, y)
