"""Scores, variances and intervals, against brute force and other libraries."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from lifelines.utils import concordance_index
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.metrics import r2_score
from statsmodels.stats.meta_analysis import combine_effects
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from skhetero._stats import performance
from skhetero._stats.concordance import concordant_pairs
from skhetero._stats.intervals import Estimate, Scale
from skhetero._stats.random_effects import hartung_knapp

SEEDS = st.integers(0, 2**31).map(np.random.default_rng)
SHARE = Scale(0, 1)


def jackknife(score, patients, *columns):
    left_out = [
        score(*(c[patients != p] for c in columns)) for p in np.unique(patients)
    ]
    return (len(left_out) - 1) * np.var(left_out)


@given(SEEDS, st.integers(2, 20), st.integers(2, 20))
def test_auc_has_delongs_variance(rng, m, n):
    y = np.repeat([1, 0], [m, n])
    x = rng.integers(5, size=m + n) + y * 1.0
    wins = (x[:m, None] > x[m:]) + (x[:m, None] == x[m:]) / 2
    found = performance.area_under_curve(y, np.c_[-x, x], np.arange(m + n))
    expected = wins.mean(1).var(ddof=1) / m + wins.mean(0).var(ddof=1) / n
    assert_allclose([found.score, found.variance], [wins.mean(), expected], atol=1e-14)


@given(SEEDS, st.integers(2, 40))
def test_concordance_counts_the_pairs_of_each_sample(rng, n):
    times, events, risks = (rng.integers(k, size=n) * 1.0 for k in (6, 2, 5))
    first = (events[:, None] == 1) & (
        (times[:, None] < times) | ((times[:, None] == times) & (events == 0))
    )
    right = first * ((risks[:, None] > risks) + (risks[:, None] == risks) / 2)
    expected = [pairs.sum(0) + pairs.sum(1) for pairs in (first, right)]
    assert_allclose(concordant_pairs(times, events, risks), expected)
    assume(first.any())
    found = performance.concordance(times, events, risks, np.arange(n))
    assert found.score == pytest.approx(concordance_index(times, -risks, events))


@pytest.mark.parametrize("repeats", [1, 3])
def test_variances_are_those_of_leaving_each_patient_out(repeats):
    rng, patients = np.random.default_rng(0), np.arange(150) // repeats
    x = rng.normal(size=150)[patients].round(1)
    y = (x + rng.normal(size=150)[patients] + rng.normal(0, 0.3, 150)).round(1)
    events = rng.integers(2, size=150)
    for found, reference, columns, tolerance in (
        (performance.r_squared(y, x, patients), r2_score, (y, x), 1e-9),
        (
            performance.negative_loss((y - x) ** 2, patients, 0.5),
            lambda errors: -np.sqrt(np.mean(errors**2)),
            (y - x,),
            1e-9,
        ),
        # The influence function is the jackknife's limit.
        (
            performance.rank_correlation(y, x, patients),
            lambda a, b: stats.spearmanr(a, b)[0],
            (y, x),
            0.1,
        ),
        (
            performance.concordance(y, events, -x, patients),
            concordance_index,
            (y, x, events),
            0.1,
        ),
    ):
        assert found.score == pytest.approx(reference(*columns))
        expected = jackknife(reference, patients, *columns)
        assert found.variance == pytest.approx(expected, rel=tolerance)


@pytest.mark.parametrize(("a", "b"), [(0, 12), (7, 3), (9, 12), (9, 0)])
def test_shares_have_wilsons_and_newcombes_intervals(a, b):
    correct, rows = np.r_[np.arange(9) < a, np.arange(12) < b], np.arange(21)
    plain = performance.share_correct(correct, np.zeros(21), rows)
    expected = proportion_confint(a + b, 21, 0.1, "wilson")
    assert_allclose(SHARE.interval(plain, 0.9), expected, atol=1e-12)
    # Balanced accuracy is half of one plus the hit rate less the false alarm rate.
    balanced = performance.share_correct(correct, rows < 9, rows)
    youden = confint_proportions_2indep(a, 9, 12 - b, 12, method="newcomb")
    assert_allclose(
        SHARE.interval(balanced, 0.95), (1 + np.array(youden)) / 2, atol=1e-12
    )


@given(SEEDS, st.integers(2, 12))
def test_tiny_samples_have_limits_in_order_and_in_range(rng, n):
    y, x, z = (rng.integers(k, size=n) for k in (2, 3, 4))
    patients = np.arange(n) // rng.integers(1, 3)
    for scale, found in (
        (SHARE, performance.area_under_curve(y, np.c_[-x, x], patients)),
        (SHARE, performance.share_correct(x > 0, y, patients)),
        (SHARE, performance.concordance(z, y, x, patients)),
        (Scale(-1, 0), performance.negative_loss((y - x / 2) ** 2, patients)),
        (Scale(-1, 1), performance.rank_correlation(z, x, patients)),
    ):
        if np.isfinite(found.score):
            lower, upper = scale.interval(found, 0.95)
            assert (
                scale.low - 1e-12 <= lower <= found.score <= upper <= scale.high + 1e-12
            )
            assert lower < upper


@pytest.mark.parametrize(
    ("scale", "score", "expected"),
    [
        (SHARE, 0.8, np.log(4)),
        (Scale(-1, 1), 0.6, np.arctanh(0.6)),
        (Scale(high=1), -2, -np.log(3)),
        (Scale(low=0), 3, np.log(3)),
        (Scale(), 7, 7),
    ],
)
def test_scales_and_the_delta_method(scale, score, expected):
    centre, variance = scale.forward(Estimate(score, 0.01))
    slope = (scale.forward(Estimate(score + 1e-6, 0.01))[0] - centre) / 1e-6
    assert_allclose([centre, scale.back(centre)], [expected, score])
    assert variance == pytest.approx(0.01 * slope**2, rel=1e-4)


@given(SEEDS, st.integers(2, 8), st.sampled_from([0, 1]))
def test_hartung_knapp_is_statsmodels_but_never_narrowed(rng, k, between):
    variances = 1 / rng.integers(5, 300, k)
    effects = rng.normal(1, np.sqrt(variances + between))
    fit = combine_effects(effects, variances, method_re="pm", use_t=True)
    # The second has no factor, and the fourth has Hartung and Knapp's.
    limits = np.array(fit.conf_int(use_t=True))[[1, 3]]
    values, tau2, i2 = hartung_knapp(effects, variances, 0.95)
    assert_allclose(values[1:3], [limits.min(), limits.max()], atol=1e-3)
    assert_allclose(
        [values[0], tau2, i2], [fit.mean_effect_re, fit.tau2, max(fit.i2, 0)]
    )
    reach = stats.t.ppf(0.975, k - 1) * np.sqrt(fit.var_eff_w_re + fit.tau2)
    assert_allclose(values[3:], fit.mean_effect_re + np.array([-reach, reach]))
