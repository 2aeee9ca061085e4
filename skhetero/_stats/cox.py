"""The partial likelihood of a stratified Cox model, and its peak."""

from dataclasses import dataclass

import numpy as np

from .._core.typing import Array
from .risk_sets import sum_at_risk

# A term without information then gets a huge error, and spoils no other term.
_RIDGE = 1e-9
_MAX_TRIALS = 200


@dataclass(frozen=True)
class FollowUp:
    """Patients' times, events as 0 or 1, and strata."""

    time: Array
    event: Array
    strata: Array


def _stratum_derivatives(
    time: Array, event: Array, x: Array, beta: Array, weights: Array
) -> tuple[float, Array, Array]:
    """As `derivatives`, for patients in order of time, with Efron's ties."""
    log_risk = x @ beta
    log_risk -= (log_risk.max() + log_risk.min()) / 2
    risk = np.exp(log_risk)
    _, starts, position = np.unique(time, return_index=True, return_inverse=True)
    died = np.flatnonzero(event)
    at = position[died]
    removed = (np.arange(len(at)) - np.searchsorted(at, at)) / np.bincount(at)[at]
    terms = np.vstack([risk, x.T * risk])
    tied = np.add.reduceat(terms * event, starts, axis=1)
    sums = sum_at_risk(terms, starts)[:, at] - removed * tied[:, at]
    means, informations = (sums[1:] / sums[0]).T, []
    for weight in weights[:, died]:
        hazard, spared = (
            np.bincount(at, share * weight / sums[0], len(starts))
            for share in (1, removed)
        )
        exposure = risk * (hazard.cumsum()[position] - event * spared[position])
        informations.append((x.T * exposure) @ x - (means.T * weight) @ means)
    value = float((log_risk[died] - np.log(sums[0])).sum())
    return value, weights[:, died] @ (x[died] - means), np.array(informations)


def derivatives(
    sample: FollowUp, design: Array, beta: Array, weights: Array
) -> tuple[float, Array, Array]:
    """The log likelihood; and its score and information for each row of event weights."""
    order = np.lexsort((sample.time, sample.strata))
    parts = [
        _stratum_derivatives(
            sample.time[rows], sample.event[rows], design[rows], beta, weights[:, rows]
        )
        for rows in np.split(order, np.flatnonzero(np.diff(sample.strata[order])) + 1)
    ]
    value, score, information = (np.sum(p, axis=0) for p in zip(*parts, strict=True))
    return float(value), score, information


def maximise(sample: FollowUp, design: Array) -> tuple[Array, Array, float] | None:
    """Coefficients, their covariance and the log likelihood; None if there is no peak.

    Newton's method, halving any step that loses. lifelines' fitter stops short of
    the peak, without an error, when a covariate is heavily skewed.
    """
    beta, step = np.zeros((2, design.shape[1]))
    best, ones = -np.inf, np.ones((1, len(design)))
    for _ in range(_MAX_TRIALS):
        with np.errstate(all="ignore"):
            value, (score,), (information,) = derivatives(
                sample, design, beta + step, ones
            )
        finite = np.isfinite(value + information.sum())
        if not finite or value < best - 1e-12 * abs(best):
            step = step / 2
            continue
        covariance = np.linalg.inv(information + _RIDGE * np.eye(len(beta)))
        beta, best, step = beta + step, value, covariance @ score
        if abs(score @ step) < 1e-13:
            return beta + step, covariance, value
    return None


def expected_events(time: Array, event: Array, design: Array) -> Array:
    """Each patient's cumulative hazard (Breslow's) under the fitted model of one stratum."""
    fitted = maximise(FollowUp(time, event, np.zeros(len(time))), design)
    log_risk = design @ fitted[0] if fitted else np.zeros(len(time))
    risk = np.exp(log_risk - (log_risk.max() + log_risk.min()) / 2)
    position = np.unique(time, return_inverse=True)[1]
    at_risk = np.bincount(position, risk)[::-1].cumsum()[::-1]
    return risk * (np.bincount(position, event) / at_risk).cumsum()[position]
