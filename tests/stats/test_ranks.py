import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_array_equal
from scipy import stats

from skhetero._stats.ranks import order_rows, rank_rows

awkward = st.one_of(
    st.floats(allow_infinity=False),
    st.sampled_from([0.0, -0.0, 1.0, 1 + 2**-52, 1 + 2**-30, 5e-324, np.nan, -np.nan]),
)


def scipy_ranks(values):
    return stats.rankdata(values, axis=1, nan_policy="omit")


@given(
    arrays(float, array_shapes(min_dims=2, max_dims=2, max_side=70), elements=awkward)
)
def test_ranks_equal_scipy(values):
    assert_array_equal(rank_rows(values), scipy_ranks(values))
    assert_array_equal(
        np.take_along_axis(values, order_rows(values), 1), np.sort(values)
    )


@pytest.mark.parametrize("n", [500, 1024, 1025, 5000])
@pytest.mark.parametrize("order", ["C", "F"])
def test_ranks_of_values_that_differ_only_in_their_last_bits(n, order):
    rng = np.random.default_rng(n)
    values = 1 + rng.integers(n // 2, size=(4, n)) * 2.0 ** -np.array(
        [[52], [45], [23], [14]]
    )
    values[:, ::7] = np.nan
    assert_array_equal(rank_rows(np.array(values, order=order)), scipy_ranks(values))
