"""Stratified Cox models on arrays, and the test of proportional hazards."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import linalg, special

from ..._core.typing import Array
from ..._stats.cox import FollowUp, derivatives, maximise
from ..._stats.groups import indicators
from ..._stats.linear import independent_columns

# A log hazard ratio with a larger standard error is on its way to infinity.
_LARGEST_ERROR = 20.0


@dataclass(frozen=True)
class Sample(FollowUp):
    """Patients without gaps. `factors` are level numbers; `numbers` are as they are."""

    factors: Array
    numbers: Array

    def take(self, rows: Array) -> "Sample":
        """Some of the patients."""
        return Sample(*(column[rows] for column in vars(self).values()))

    def without_eventless_levels(self) -> "Sample":
        """Such a level's hazard is estimated as 0, so its patients are never at risk."""
        kept = np.ones(len(self.time), bool)
        for codes in (self.strata, *self.factors.T):
            kept &= np.isin(codes, codes[self.event > 0])
        return self.take(kept)


@dataclass(frozen=True)
class Cox:
    """Estimates for the columns of interest, NaN where the data cannot give one."""

    coefficients: Array
    errors: Array
    ph_pvalues: Array
    log_likelihood: float = np.nan
    n_terms: int = 0


def _within_strata(design: Array, strata: Array) -> Array:
    """Centred in each stratum, with columns that are constant in all exactly zero."""
    centred = design - pd.DataFrame(design).groupby(strata).transform("mean").to_numpy()
    return centred * (np.abs(centred) > 1e-12 * np.abs(design).max(axis=0))


def fit_cox(sample: Sample, interest: Array, others: Array) -> Cox:
    """Fit the columns of `interest`, adjusted for the factors `others` and the numbers."""
    estimates = np.full((3, interest.shape[1]), np.nan)
    if not sample.event.any():
        return Cox(*estimates)
    dummies = [indicators(codes, np.unique(codes)[1:]) for codes in others.T]
    design = _within_strata(
        np.hstack([interest, *dummies, sample.numbers]), sample.strata
    )
    scales = np.where(design.any(axis=0), design.std(axis=0), 1.0)
    design /= scales
    kept = independent_columns(design)
    # A column that others can stand in for, in any combination, has no effect of its own.
    aliased = np.abs(linalg.null_space(design.T @ design, 1e-9)).sum(axis=1) > 1e-6
    if not kept.any():
        return Cox(*estimates)
    fitted = maximise(sample, design[:, kept])
    if fitted is None:
        return Cox(*estimates)
    beta, covariance, log_likelihood = fitted
    everything = np.full((3, len(kept)), np.nan)
    everything[:2, kept] = beta, np.sqrt(np.abs(np.diag(covariance)))
    everything[:2] /= scales
    everything[2, kept] = proportional_hazards_pvalues(sample, design[:, kept], beta)
    everything[:, aliased | ~(everything[1] < _LARGEST_ERROR)] = np.nan
    coefficients, errors, ph_pvalues = everything[:, : interest.shape[1]]
    return Cox(coefficients, errors, ph_pvalues, log_likelihood, int(kept.sum()))


def _failed_before(time: Array, event: Array) -> Array:
    """One less the Kaplan-Meier curve just before each patient's time."""
    _, position, counts = np.unique(time, return_inverse=True, return_counts=True)
    at_risk = counts[::-1].cumsum()[::-1]
    survival = np.cumprod(1 - np.bincount(position, event) / at_risk)
    return 1 - np.append(1.0, survival)[position]


def proportional_hazards_pvalues(sample: Sample, design: Array, beta: Array) -> Array:
    """For each column, the score test that its coefficient drifts with time.

    This is Grambsch and Therneau's test, on the Kaplan-Meier scale of time.
    """
    clock = _failed_before(sample.time, sample.event)
    clock -= clock[sample.event > 0].mean()
    weights = np.array([np.ones(len(clock)), clock, clock**2])
    _, score, information = derivatives(sample, design, beta, weights)
    constant, mixed, drifting = information
    variance = np.diag(drifting - mixed @ np.linalg.pinv(constant) @ mixed)
    return special.chdtrc(
        1, score[1] ** 2 / np.where(variance > 1e-12, variance, np.nan)
    )
