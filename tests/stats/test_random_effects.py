"""Random-effects means of many pairs, against statsmodels' of one at a time."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from statsmodels.stats.meta_analysis import combine_effects

from skhetero._stats.random_effects import combine


def one_pair(effects, variances, method):
    if len(effects) < 2:
        return [*effects, *variances, *[np.nan] * (4 - 2 * len(effects))]
    # Its DerSimonian-Laird estimate can be negative, and then its roots are NaN.
    with np.errstate(invalid="ignore"):
        fit = combine_effects(effects, variances, method_re=method)
    if fit.tau2 > 0:
        return fit.mean_effect_re, fit.var_eff_w_re, fit.tau2, fit.q
    return fit.mean_effect_fe, fit.var_eff_w_fe, 0.0, fit.q


@pytest.mark.parametrize(
    ("ours", "theirs"), [("paule-mandel", "pm"), ("dersimonian-laird", "dl")]
)
@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 2**31), st.integers(2, 8), st.sampled_from([0, 0.1, 2]))
def test_agrees_with_statsmodels(ours, theirs, seed, n_cohorts, between):
    rng = np.random.default_rng(seed)
    variances = 1 / rng.integers(2, 3000, (20, n_cohorts))
    effects = rng.normal(0.3, np.sqrt(variances + between**2))
    known = rng.random(effects.shape) < 0.7
    expected = [
        one_pair(effect[own], variance[own], theirs)
        for effect, variance, own in zip(effects, variances, known, strict=True)
    ]
    result = combine(ours, effects, np.where(known, variances, np.nan), slice(20))
    assert_allclose(result, expected, rtol=1e-8, atol=1e-11)
