import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from skhetero._stats.groups import distinct_rows, group_sums, indicators
from skhetero._stats.moments import group_means

seeds = st.integers(0, 10**6)
nan = np.nan


def test_indicators_keep_gaps():
    codes = np.array([2, nan, 0])
    assert_array_equal(indicators(codes), [[0, 1], [nan, nan], [1, 0]])
    assert_array_equal(
        indicators(codes, np.array([1, 2])), [[0, 1], [nan, nan], [0, 0]]
    )
    assert_array_equal(indicators(np.full(2, nan)), [[nan], [nan]])
    by_column = indicators(np.array([[1, 1], [nan, 0]]), np.array([1, 0]))
    assert_array_equal(by_column, [[1, 0], [nan, 1]])


@given(seeds)
def test_sums_and_means_equal_products_with_dummies(seed):
    rng = np.random.default_rng(seed)
    values, codes, w = (
        rng.normal(size=(20, 3)),
        rng.integers(6, size=20),
        rng.random(20),
    )
    dummies = pd.get_dummies(pd.Categorical(codes, range(7))).to_numpy(float).T
    assert_allclose(group_sums(values, codes, 7), dummies @ values)
    assert_allclose(
        group_sums(values, codes, 7, w[:, None])[:, 0], dummies * w @ values
    )
    seen = rng.random(values.shape) < 0.7
    means, counts = group_means(np.where(seen, values, nan), codes, 7, w)
    assert_allclose(counts, dummies * w @ seen)
    assert_allclose(means * counts, dummies * w @ (values * seen), atol=1e-12)
    assert not means[counts == 0].any()


def test_the_mean_of_a_constant_group_is_exact():
    codes = np.arange(30) % 3
    means, _ = group_means(0.1 * codes[:, None], codes, 3)
    assert_array_equal(means[:, 0], 0.1 * np.arange(3))


@given(seeds)
def test_distinct_rows_are_numpys(seed):
    table = np.random.default_rng(seed).integers(3, size=(30, 3))
    rows, places = distinct_rows(table)
    assert_array_equal(rows[places], table)
    assert sorted(rows.tolist()) == np.unique(table, axis=0).tolist()
