"""Logistic regression with an intercept for each cohort, for many responses at once."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._core.typing import Array
from .groups import group_sums
from .within import WithinCohorts

_MAX_STEPS, _MAX_HALVINGS = 100, 60
# Of the deviance that a step promises. Under separation the logits never settle.
_TOLERANCE = 1e-9
# It keeps a step finite where nothing is left to learn, and does not move the peak.
_DAMPING = 1e-10
# A row fitted this closely is on its way to a probability of exactly 0 or 1.
_CERTAIN = 1e-7


class Logistic(NamedTuple):
    """The last axis is the response. The deviance is that of single trials, penalised."""

    deviance: Array
    converged: Array
    # By term.
    coefficients: Array
    # By row; 0 in a cohort of one outcome.
    logits: Array
    # By row: the variance of its successes, and their excess over the fit. Both are 0
    # where the outcome is certain, as in a cohort of one outcome or under separation.
    weights: Array
    residuals: Array


def _evaluate(logits: Array, successes: Array, trials: Array) -> list[Array]:
    """The deviance, weights and residuals, without cancellation at large logits."""
    size, positive = np.abs(logits), logits > 0
    odds = np.exp(-size)
    surprises = np.where(positive, trials - successes, successes)
    deviance = 2 * (trials * np.log1p(odds) + surprises * size).sum(axis=0)
    likelier = 1 / (1 + odds)
    expected = trials * odds * likelier
    return [
        deviance,
        expected * likelier,
        (expected - surprises) * (2.0 * positive - 1),
    ]


def fit_logistic(
    design: Array, cohorts: Array, successes: Array, trials: Array, ridge: float = 0.0
) -> Logistic:
    """Newton's method, halving any step that loses. Terms may be dependent.

    `successes` are by row and response, out of each row's `trials`. The deviance
    gains `ridge` times the squares of the coefficients.
    """
    n_cohorts, n_responses = cohorts.max() + 1, successes.shape[1]
    wins = group_sums(successes, cohorts, n_cohorts)
    losses = np.bincount(cohorts, trials)[:, None] - wins
    # A cohort of one outcome says nothing, and its intercept would be infinite.
    mixed = (wins > 0) & (losses > 0)
    logits = np.log(np.where(mixed, wins, 1) / np.where(mixed, losses, 1))[cohorts]
    successes, counts = successes * mixed[cohorts], trials[:, None] * mixed[cohorts]
    deviance, weights, residuals = _evaluate(logits, successes, counts)
    coefficients = np.zeros((design.shape[1], n_responses))
    # Without terms, the start is the peak.
    active = np.arange(n_responses if design.shape[1] else 0)
    for _ in range(_MAX_STEPS):
        if not len(active):
            break
        start, own, among, slope, curvature = (
            values.take(active, axis=1)
            for values in (logits, successes, counts, residuals, weights)
        )
        before = coefficients[:, active].T
        model = WithinCohorts.of(design, cohorts, n_cohorts, curvature, slope, _DAMPING)
        model = replace(model, sums=model.sums - ridge * before)
        step, shifts = model.solve(ridge + _DAMPING)
        change = design @ step.T + shifts[cohorts]
        promise = (change * slope).sum(axis=0) - ridge * (step * before).sum(axis=1)
        for _ in range(_MAX_HALVINGS):
            trial = _evaluate(start + change, own, among)
            trial[0] += ridge * np.square(before + step).sum(axis=1)
            worse = trial[0] > deviance[active] * (1 + 1e-12) + _TOLERANCE
            if not worse.any():
                break
            change[:, worse] /= 2
            step[worse] /= 2
        logits[:, active], coefficients[:, active] = start + change, (before + step).T
        deviance[active], weights[:, active], residuals[:, active] = trial
        active = active[promise > _TOLERANCE]
    converged = np.ones(n_responses, bool)
    converged[active] = False
    uncertain = weights > _CERTAIN * counts
    weights, residuals = weights * uncertain, residuals * uncertain
    return Logistic(deviance, converged, coefficients, logits, weights, residuals)
