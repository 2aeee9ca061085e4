import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose

from skhetero._stats.moments import Moments


@given(
    arrays(float, (9, 3), elements=st.floats(-1e6, 1e6) | st.just(np.nan)),
    st.integers(1, 8),
)
def test_moments_of_parts_add_up(values, cut):
    total, frame = (
        Moments.of(values[:cut]) + Moments.of(values[cut:]),
        pd.DataFrame(values),
    )
    assert_allclose(total.observed_mean, frame.mean(), atol=1e-6)
    assert_allclose(total.std, frame.std(ddof=0), atol=1e-6)
