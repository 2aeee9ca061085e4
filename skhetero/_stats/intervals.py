"""From a score and its variance to an interval that stays within the score's range."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from .._core.typing import Array


def wilson(rate: Array, n: Array, confidence: float) -> tuple[Array, Array]:
    """Wilson's limits for a share of `n` trials, which need not be whole."""
    # statsmodels has it too, but takes longer to import than most reports take to make.
    prior = special.ndtri((1 + confidence) / 2) ** 2 / n
    centre, reach = rate + prior / 2, np.sqrt(prior * (rate * (1 - rate) + prior / 4))
    lower, upper = (centre - reach) / (1 + prior), (centre + reach) / (1 + prior)
    return np.clip(lower, 0, rate), np.clip(upper, rate, 1)


@dataclass(frozen=True)
class Estimate:
    """A score in one cohort, and how well it is known."""

    score: float = np.nan
    variance: float = np.nan
    dof: float = np.inf
    # The independent trials behind it, and the steps from its worst value to its best.
    # They stand in for the variance where a sample shows none, as with a perfect score.
    trials: float = 1
    steps: float = 1
    # For a mean of independent shares: each share, and its number of trials.
    shares: tuple[Array, Array] | None = None
    # What its resamples reached, if the range that it can take is not known.
    reached: tuple[float, float] = (-np.inf, np.inf)


@dataclass(frozen=True)
class Scale:
    """Stretches the range of a score over all numbers.

    Two ends give the logit, one end the logarithm of the distance from it, and the range
    of a correlation Fisher's z.
    """

    low: float = -np.inf
    high: float = np.inf

    @property
    def _width(self) -> float:
        return self.high - self.low

    @property
    def _slope(self) -> float:
        return 2 if (self.low, self.high) == (-1, 1) else 1

    def forward(self, estimate: Estimate) -> tuple[float, float]:
        """The score and its variance on this scale. The variance is NaN if unknown."""
        score, variance = estimate.score, estimate.variance
        if np.isfinite(self._width):
            share, variance = self._share(score), variance / self._width**2
            if share in (0, 1):
                # Half a step from the end, as one adds a half to an empty cell.
                share = (share * estimate.steps + 0.5) / (estimate.steps + 1)
                variance = share * (1 - share) / (estimate.steps + 1)
            elif not variance > 0:
                variance = share * (1 - share) / estimate.trials
            stretch = 1 / (share * (1 - share) * self._slope)
            return special.logit(share) / self._slope, variance * stretch**2
        variance = variance if variance > 0 else np.nan
        if np.isinf(self.low) and np.isinf(self.high):
            return score, variance
        end, sign = (self.low, 1) if np.isinf(self.high) else (self.high, -1)
        distance = max(abs(score - end), 1e-100)
        return sign * np.log(distance), variance / distance**2

    def back(self, values: Array) -> Array:
        """Scores from values on this scale."""
        if np.isfinite(self._width):
            return self.low + self._width * special.expit(self._slope * values)
        with np.errstate(over="ignore"):
            if np.isfinite(self.high):
                return self.high - np.exp(-values)
            return self.low + np.exp(values) if np.isfinite(self.low) else values

    def interval(self, estimate: Estimate, confidence: float) -> tuple[float, float]:
        """The limits of a score."""
        score = estimate.score
        if estimate.shares is not None:
            # Newcombe's way: square and add the distances to each share's own limits.
            rates, trials = estimate.shares
            distances = np.array(wilson(rates, trials, confidence)) - rates
            below, above = np.linalg.norm(distances, axis=1) / len(rates)
            limits = np.array([score - below, score + above])
        elif np.isfinite(self._width) and not (
            estimate.variance > 0 and 0 < self._share(score) < 1
        ):
            share, trials = np.array(self._share(score)), np.array(estimate.trials)
            limits = self.low + self._width * np.array(
                wilson(share, trials, confidence)
            )
        else:
            centre, variance = self.forward(estimate)
            reach: float = (
                special.stdtrit(estimate.dof, (1 + confidence) / 2) * variance**0.5
            )
            limits = self.back(centre + np.array([-reach, reach]))
        limits = np.clip(limits, *estimate.reached)
        return np.minimum(limits[0], score), np.maximum(limits[1], score)

    def _share(self, score: float) -> float:
        # Rounding keeps a perfect score from lying a hair inside its range, or outside.
        return np.round((score - self.low) / self._width, 14)
