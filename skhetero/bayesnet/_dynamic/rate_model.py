"""Linear differential equations with noise, in Euler's approximation.

Over `d` steps a variable changes by `d * (intercept + slopes @ past)`, with a variance in
proportion to `d`. So its rate is regressed on the past, with `d` as the weight.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..._core.typing import Array
from ..._stats.moments import group_means
from .._data import MIN_VARIANCE
from .._search.gaussian_score import Covariances
from .transitions import Transitions


def as_rates(transitions: Transitions, n_variables: int) -> Transitions:
    """With the change per step for the present, and the mean for an unknown past."""
    values = np.nan_to_num(transitions.values)
    now, before = values[:n_variables], values[n_variables : 2 * n_variables]
    rates = (now - before) / transitions.durations
    values[:n_variables] = np.where(transitions.missing[:n_variables], np.nan, rates)
    return replace(transitions, values=values)


def _scatter(rates: Transitions, n_cohorts: int) -> tuple[Array, Array, Array]:
    """Weighted products about the cohorts' means, those means, and the cohorts' weights."""
    values, cohorts, durations = rates.values, rates.cohorts, rates.durations
    means = group_means(values.T, cohorts, n_cohorts, durations)[0].T
    centred = np.where(np.isnan(values), 0, values - means[:, cohorts])
    centred *= np.sqrt(durations)
    return centred @ centred.T, means, np.bincount(cohorts, durations, n_cohorts)


def rate_moments(rates: Transitions) -> Covariances:
    """What the Gaussian score needs. An unknown rate counts as its cohort's mean."""
    scatter, _, weights = _scatter(rates, rates.cohorts.max(initial=0) + 1)
    n_rows = max(len(rates.rows) - np.count_nonzero(weights) + 1.0, 1.0)
    covariances, row_set = (
        scatter[None, None] / n_rows,
        np.zeros(len(scatter), np.int64),
    )
    return Covariances(covariances, np.array([n_rows]), np.ones(1), row_set, -1)


def _log_density(errors: Array, variances: Array | float) -> Array:
    return -0.5 * (errors**2 / variances + np.log(2 * np.pi * variances))


@dataclass(frozen=True)
class RateModel:
    """Of standardised variables, per step."""

    slopes: Array
    # By cohort. The last, for any other cohort, is their weighted mean.
    intercepts: Array
    variances: Array

    @classmethod
    def fit(cls, rates: Transitions, graph: Array, n_cohorts: int) -> Self:
        """Weighted least squares, with unbiased variances."""
        n = len(graph)
        slopes, variances = np.zeros((n, graph.shape[1] - n)), np.ones(n)
        intercepts = np.zeros((n, n_cohorts + 1))
        for child in range(n):
            parents = np.flatnonzero(graph[child])
            family = rates.family(np.append(child, parents))
            scatter, means, weights = _scatter(family, n_cohorts)
            n_free = len(family.rows) - len(parents) - np.count_nonzero(weights)
            if n_free < 1:
                continue
            own = np.linalg.lstsq(scatter[1:, 1:], scatter[1:, 0], MIN_VARIANCE)[0]
            slopes[child, parents - n] = own
            by_cohort = means[0] - own @ means[1:]
            intercepts[child] = np.average(by_cohort, weights=weights)
            intercepts[child, :-1][weights > 0] = by_cohort[weights > 0]
            squares = scatter[0, 0] - own @ scatter[1:, 0]
            variances[child] = max(squares / n_free, MIN_VARIANCE)
        return cls(slopes, intercepts, variances)

    def _advance(self, past: Array, cohorts: Array, durations: Array | float) -> Array:
        rates = self.slopes @ past + self.intercepts[:, cohorts]
        return past[: len(rates)] + durations * rates

    def log_likelihood(self, values: Array, transitions: Transitions) -> Array:
        """Of each value given its past, or else under the variable's mean and sd."""
        n, durations = len(values), transitions.durations
        past = transitions.values[n:]
        expected = self._advance(np.nan_to_num(past), transitions.cohorts, durations)
        # A regulator that the series has not yet shown adds its own variance, which is 1.
        unknown = np.isnan(past)
        variances = self.slopes**2 @ unknown * durations**2
        variances += unknown[:n] * (1 + 2 * np.diag(self.slopes)[:, None] * durations)
        variances += self.variances[:, None] * durations
        densities = _log_density(values, 1.0)
        densities[:, transitions.rows] = _log_density(
            transitions.values[:n] - expected, variances
        )
        return np.nan_to_num(densities, nan=0.0)

    def forecast(self, past: Array, cohorts: Array, n_steps: int) -> Array:
        """Expected values, by variable, series and step."""
        past, steps = np.nan_to_num(past), []
        for _ in range(n_steps):
            steps.append(self._advance(past, cohorts, 1.0))
            past = np.vstack([steps[-1], past])[: len(past)]
        return np.stack(steps, axis=-1)
