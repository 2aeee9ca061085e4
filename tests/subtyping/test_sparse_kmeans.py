from itertools import product

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from skhetero import SparseKMeansSubtyper
from skhetero.subtyping._sparse_kmeans.solver import best_weights
from tests.paths import STORED


def planted(n=150, p=200, k=3, informative=21, shift=2.0, seed=0):
    rng = np.random.default_rng(seed)
    X, truth = rng.normal(size=(n, p)), rng.integers(k, size=n)
    X[:, :informative] += shift * (truth[:, None] == np.arange(informative) % k)
    return X, truth


def between_squares(X, labels):
    frame = pd.DataFrame(X)
    return (
        ((frame.groupby(labels).transform("mean") - frame.mean()) ** 2)
        .where(frame.notna())
        .sum()
        .to_numpy()
    )


@given(
    arrays(
        float, st.integers(1, 12), elements=st.floats(0, 10).map(lambda x: round(x, 3))
    ),
    st.floats(1, 4),
)
def test_weights_equal_cvxpy(gains, bound):
    weights, w = best_weights(gains, bound), cp.Variable(len(gains), nonneg=True)
    best = cp.Problem(
        cp.Maximize(gains @ w), [cp.norm(w) <= 1, cp.sum(w) <= bound]
    ).solve()
    assert weights @ gains == pytest.approx(best, rel=1e-5, abs=1e-6)
    assert weights.min() >= 0
    assert max(weights.sum() / bound, weights @ weights) <= 1 + 1e-9


@pytest.mark.parametrize(
    ("k", "bound", "objective"), pd.read_csv(STORED / "sparcl_results.csv").to_numpy()
)
def test_objective_is_at_least_sparcls(k, bound, objective):
    X = np.loadtxt(STORED / "sparcl_table.csv", delimiter=",")
    fitted = SparseKMeansSubtyper(int(k), l1_bound=bound, random_state=0).fit(X)
    assert fitted.objective_ == pytest.approx(
        fitted.feature_weights_ @ between_squares(X, fitted.labels_)
    )
    assert fitted.objective_ >= objective * (1 - 1e-9)


@pytest.mark.parametrize("seed", range(4))
def test_tiny_tables_with_gaps_reach_the_brute_force_optimum(seed):
    X, _ = planted(9, 5, 2, 2, seed=seed)
    X[np.arange(5), np.arange(5)] = np.nan
    gains = (
        between_squares(X, np.array((0, *rest))) for rest in product([0, 1], repeat=8)
    )
    best = max(g @ best_weights(g, 1.5) for g in gains)
    assert SparseKMeansSubtyper(2, l1_bound=1.5, random_state=0).fit(
        X
    ).objective_ == pytest.approx(best)


def test_default_tuning_finds_100_of_5000_features():
    X, truth = planted(200, 5000, 4, 100, shift=1.5)
    fitted = SparseKMeansSubtyper(random_state=0).fit(X)
    assert adjusted_rand_score(truth, fitted.labels_) > 0.98
    assert fitted.feature_weights_[:100].min() > fitted.feature_weights_[100:].max()
    assert np.count_nonzero(fitted.feature_weights_) < 5000
    assert_allclose(fitted.gap_.index, np.geomspace(1.2, 0.9 * 5000**0.5, 10))
    assert fitted.l1_bound_ in fitted.gap_.index


@pytest.mark.parametrize("k", [1, 2, 3, 5])
def test_automatic_number_of_clusters(k):
    X, _ = planted(p=60, k=k, informative=30, shift=3)
    assert (
        SparseKMeansSubtyper("auto", n_permutations=5, random_state=0)
        .fit(X)
        .n_clusters_
        == k
    )


def test_gaps_are_left_out_and_new_samples_are_assigned():
    X, truth = planted(300)
    X[np.random.default_rng(0).random(X.shape) < 0.3] = np.nan
    fitted = SparseKMeansSubtyper(3, random_state=0).fit(X[:200] + 1000)
    assert adjusted_rand_score(truth, fitted.predict(X + 1000)) > 0.95
    assert (np.diff(np.bincount(fitted.labels_)) <= 0).all()
    assert_allclose(
        fitted.cluster_centers_,
        pd.DataFrame(X[:200] + 1000).groupby(fitted.labels_).mean(),
    )
    seen, weights = ~np.isnan(X[0]), fitted.feature_weights_
    squares = (X[0] + 1000 - fitted.cluster_centers_)[:, seen] ** 2 @ weights[seen]
    assert_allclose(
        fitted.transform(X[:1] + 1000)[0] ** 2,
        squares * weights.sum() / weights[seen].sum(),
    )


def test_samples_without_weighted_features_or_any():
    X, _ = planted()
    X[0] = np.nan
    with pytest.warns(UserWarning, match="1 sample.* no subtype: 0"):
        fitted = SparseKMeansSubtyper(3, l1_bound=2.5, random_state=0).fit(X)
    X[:-1, fitted.feature_weights_ > 0] = np.nan
    with pytest.warns(UserWarning, match="1 sample.* no subtype: 0"):
        labels = fitted.predict(X)
    assert labels[0] == fitted.labels_[0] == -1
    assert (labels == fitted.labels_).mean() > 0.8


def test_score_prefers_a_good_bound_and_is_zero_on_noise():
    X, _ = planted(300)
    tight, good = (
        SparseKMeansSubtyper(3, l1_bound=b, random_state=0).fit(X[:150])
        for b in (1.2, 4)
    )
    assert good.score(X[150:]) > tight.score(X[150:]) + 0.5
    assert abs(good.score(planted(shift=0, seed=1)[0])) < 0.1


def test_clusters_that_are_cohorts_get_a_warning():
    X, truth = planted()
    with pytest.warns(UserWarning, match="reproduce the cohorts"):
        SparseKMeansSubtyper(3, l1_bound=3).fit(
            pd.DataFrame(X, pd.Index(truth, name="cohort"))
        )


def test_stopping_early_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        SparseKMeansSubtyper(l1_bound=4, max_iter=1, random_state=0).fit(
            planted(2000, 300, shift=0)[0]
        )


def test_fewer_distinct_samples_than_clusters():
    fitted = SparseKMeansSubtyper(random_state=0).fit(
        [[0, 1], [5, 5], [0, 1], [0, 1], [5, 5]]
    )
    assert_array_equal(fitted.labels_, [0, 1, 0, 0, 1])
    assert fitted.n_clusters_ == 2


@pytest.mark.parametrize("seed", [1, 3, 5])
def test_tuning_finds_clusters_that_each_have_features_of_their_own(seed):
    rng = np.random.default_rng(seed)
    X, truth = rng.normal(size=(500, 500)), rng.integers(4, size=500)
    X[:, :100] += truth[:, None] == np.arange(100) % 4
    fitted = SparseKMeansSubtyper(4, random_state=0).fit(X)
    assert adjusted_rand_score(truth, fitted.labels_) > 0.9
