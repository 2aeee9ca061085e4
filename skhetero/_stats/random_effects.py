"""Random-effects means, for many pairs or scores at once."""

from typing import Literal

import numpy as np
from scipy import special

from .._core.typing import Array
from .moments import divide

Method = Literal["paule-mandel", "dersimonian-laird"]
# How close Paule and Mandel's generalised Q must come to its expectation.
_TOLERANCE, _MOST_STEPS = 1e-5, 50


def _pool(effects: Array, variances: Array) -> tuple[Array, Array, Array]:
    """Inverse-variance weights, the mean under them, and weighted squared residuals."""
    weights = 1 / variances
    mean = divide((weights * effects).sum(axis=1), weights.sum(axis=1))
    return weights, mean, weights * (effects - mean[:, None]) ** 2


def _paule_mandel(effects: Array, variances: Array, dof: Array) -> Array:
    """The tau squared at which Q equals `dof`. Newton's steps rise to it from 0."""
    tau2, rows = np.zeros(len(effects)), np.flatnonzero(dof > 0)
    for _ in range(_MOST_STEPS):
        weights, _, squares = _pool(effects[rows], variances[rows] + tau2[rows, None])
        excess, slope = squares.sum(axis=1) - dof[rows], (weights * squares).sum(axis=1)
        unsettled = excess > _TOLERANCE
        rows = rows[unsettled]
        if not len(rows):
            break
        tau2[rows] += excess[unsettled] / slope[unsettled]
    return tau2


def combine(method: str, effects: Array, variances: Array, rows: slice) -> Array:
    """For some rows of [pair, cohort]: the mean, its variance, tau squared and Q.

    NaN marks a cohort without an estimate. The last two need two cohorts.
    """
    # statsmodels' combine_effects takes one pair a call, and over 100 times as long.
    known = ~np.isnan(effects[rows] + variances[rows])
    effects = np.where(known, effects[rows], 0.0)
    variances = np.where(known, variances[rows], np.inf)
    dof = known.sum(axis=1) - 1
    weights, _, squares = _pool(effects, variances)
    q, total = squares.sum(axis=1), weights.sum(axis=1)
    if method == "paule-mandel":
        tau2 = _paule_mandel(effects, variances, dof)
    else:
        spread = (total - divide(np.square(weights).sum(axis=1), total)) * (dof > 0)
        tau2 = divide(np.maximum(q - dof, 0), spread, 0.0)
    weights, mean, _ = _pool(effects, variances + tau2[:, None])
    variance = divide(np.ones(1), weights.sum(axis=1))
    return np.column_stack([mean, variance, *np.where(dof > 0, [tau2, q], np.nan)])


def hartung_knapp(
    effects: Array, variances: Array, confidence: float
) -> tuple[Array, float, float]:
    """The mean, its limits and a new cohort's limits; then tau squared and I squared.

    If `variances` are NaN, the cohorts weigh the same and all their spread counts as
    heterogeneity.
    """
    dof = len(effects) - 1
    if np.isnan(variances).any():
        mean, tau2, i2 = effects.mean(), effects.var(ddof=1), np.nan
        variance = tau2 / len(effects)
    else:
        # At Paule and Mandel's tau squared, Hartung and Knapp's factor is 1 unless the
        # cohorts agree better than chance allows. That luck must not narrow the interval,
        # so only their t distribution remains.
        pooled = combine("paule-mandel", effects[None], variances[None], slice(1))
        mean, variance, tau2, q = pooled[0]
        i2 = 1 - dof / max(q, dof)
    own, new = special.stdtrit(dof, (1 + confidence) / 2) * np.sqrt(
        [variance, variance + tau2]
    )
    return mean + np.array([0, -own, own, -new, new]), tau2, i2
