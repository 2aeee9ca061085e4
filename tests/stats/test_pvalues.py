import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from scipy import stats

from skhetero._stats.pvalues import chi_square_to_z, qvalues


@given(arrays(float, st.integers(1, 50), elements=st.floats(0, 1)))
def test_qvalues_equal_scipy_and_skip_nan(pvalues):
    result = qvalues(np.append(np.nan, pvalues))
    assert np.isnan(result[0])
    assert_allclose(result[1:], stats.false_discovery_control(pvalues), atol=1e-300)


def test_z_stays_finite_where_the_pvalue_underflows():
    # With two degrees of freedom the tail is exp(-x / 2).
    statistic = np.array([0.5, 30, 1300, 1500, 1e5])
    z = chi_square_to_z(statistic, np.full(5, 2))
    assert_allclose(np.log(2) + stats.norm.logsf(z), -statistic / 2)
