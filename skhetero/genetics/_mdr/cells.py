"""How MDR labels genotype cells, and what a labelled table is worth.

Counts have the axes (cohort, class, cell, combination), with controls first.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations

import numpy as np
from scipy import special

from ..._core.jit import kernel
from ..._core.typing import Array

# Smaller differences between weighted shares are rounding errors.
TOLERANCE = 1e-12


def class_weights(sizes: Array) -> Array:
    """The weight of one sample, from the sizes of shape (n_cohorts, 2).

    Each class weighs 1 in all, and within a cohort the two weigh the same. So a cell
    holds more case weight just when it has more cases than its cohorts' rates expect.
    """
    weights = sizes[:, ::-1] / np.maximum(sizes.sum(axis=1, keepdims=True), 1)
    return weights / (weights[:, 0] @ sizes[:, 0] or 1)


@kernel
def _fill_fisher_limits(
    log_factorials: Array, n_controls: int, n_cases: int, alpha: float, limits: Array
) -> None:
    f, total = log_factorials, n_controls + n_cases
    chances = np.empty(total + 1)
    for size in range(total + 1):
        # By Hoeffding's bound, less than 1e-21 of the chance lies further out.
        mean, reach = size * n_cases // total, int(5 * size**0.5) + 2
        low = max(0, size - n_controls, mean - reach)
        high = min(size, n_cases, mean + reach)
        scale = f[n_cases] + f[n_controls] + f[size] + f[total - size] - f[total]
        for a in range(low, high + 1):
            ways = f[a] + f[n_cases - a] + f[size - a] + f[n_controls - size + a]
            chances[a] = np.exp(scale - ways)
        tail = 0.0
        while low <= high:
            least = min(chances[low], chances[high]) * (1 + 1e-7)
            from_low = chances[low] <= least
            from_high = chances[high] <= least and low < high
            tail += from_low * chances[low] + from_high * chances[high]
            if tail > alpha * (1 + 1e-9):
                break
            low, high = low + from_low, high - from_high
        limits[0, size], limits[1, size] = low, high


@lru_cache(maxsize=32)
def _fisher_limits(n_controls: int, n_cases: int, alpha: float) -> Array:
    """By cell size, the fewest and the most cases that Fisher's two-sided test allows."""
    limits = np.empty((2, n_controls + n_cases + 1), np.int32)
    log_factorials = special.gammaln(np.arange(limits.shape[1]) + 1.0)
    _fill_fisher_limits(log_factorials, n_controls, n_cases, alpha, limits)
    return limits


def _is_significant(counts: Array, sizes: Array, alpha: float) -> Array:
    """Each cell against all other samples: Fisher's test, or Mantel and Haenszel's."""
    cases, held = counts[:, 1], counts[:, 0] + counts[:, 1]
    if len(sizes) == 1 and sizes.all():
        fewest, most = _fisher_limits(*sizes[0].tolist(), float(alpha))
        return (cases[0] < fewest[held[0]]) | (cases[0] > most[held[0]])
    total = np.maximum(sizes.sum(axis=1), 2.0)[:, None, None]
    rate = sizes[:, 1, None, None] / total
    excess = np.abs((cases - rate * held).sum(axis=0))
    variance = (rate * (1 - rate) / (total - 1) * held * (total - held)).sum(axis=0)
    return excess - 0.5 > -special.ndtri(alpha / 2) * np.sqrt(variance)


def _lean(masses: Array, prior: float) -> Array:
    """The case weight less the control weight, as a share that `prior` shrinks to 0."""
    total = masses[0] + masses[1]
    lean = (masses[1] - masses[0]) / (total + prior)
    # A cell that just reaches the overall ratio is high-risk.
    return np.where((np.abs(lean) < TOLERANCE) & (total > 0), TOLERANCE, lean)


@dataclass(frozen=True)
class Rule:
    """A variant of MDR with its criterion."""

    variant: str
    criterion: str
    alpha: float

    def is_additive(self, order: int) -> bool:
        """Whether the gain is the sum of each cell's absolute excess of weight."""
        is_classic = self.variant == "classic" or (
            self.variant == "pairwise" and order <= 2
        )
        return is_classic and self.criterion != "gini"

    def weights(self, sizes: Array) -> Array:
        """The sample weights by which cells are labelled."""
        weights = class_weights(sizes)
        return weights * _shares(sizes) if self.criterion == "error" else weights

    def leans(self, counts: Array, sizes: Array, order: int) -> Array:
        """Each cell from -1 to 1: above 0 if high-risk, and 0 if it has no label."""
        masses = _weigh(counts, self.weights(sizes))
        # One more sample of each class.
        prior = (2 if self.criterion == "error" else 4) / max(sizes.sum(), 1)
        if self.variant == "pairwise" and order > 2:
            return _vote(masses, order, prior)
        leans = _lean(masses, prior)
        if self.variant == "robust":
            leans *= _is_significant(counts, sizes, self.alpha)
        return leans

    def gains(self, counts: Array, sizes: Array, order: int) -> Array:
        """The worth of each combination; higher is better."""
        masses = _weigh(counts, self.weights(sizes))
        excess = masses[1] - masses[0]
        if self.criterion != "gini":
            return (np.sign(self.leans(counts, sizes, order)) * excess).sum(axis=0)
        if self.variant == "robust":
            excess *= _is_significant(counts, sizes, self.alpha)
        shares = _shares(sizes)
        held = shares[0] * masses[0] + shares[1] * masses[1]
        fall = 2 * shares.prod() ** 2 * (excess**2 / np.maximum(held, TOLERANCE))
        # Chance alone lowers the impurity as much in half of the samples as in all.
        return fall.sum(axis=0) * held.sum(axis=0)

    def scores(self, gains: Array, sizes: Array) -> Array:
        """Gains on the scale of the criterion."""
        if self.criterion == "gini":
            return 2 * _shares(sizes).prod() - gains
        return 0.5 - gains / 2 if self.criterion == "error" else 0.5 + gains / 4


def _shares(sizes: Array) -> Array:
    return sizes.sum(axis=0) / max(sizes.sum(), 1)


def _weigh(counts: Array, weights: Array) -> Array:
    """The weight of each class in each cell."""
    return np.einsum("sk,skcn->kcn", weights, counts)


def _vote(masses: Array, order: int, prior: float) -> Array:
    """Leans from the labels of the two-locus tables. Their mean lean breaks a tie."""
    n_levels = round(masses.shape[1] ** (1 / order))
    grid = masses.reshape(2, *[n_levels] * order, -1)
    others = list(combinations(range(1, order + 1), order - 2))
    votes = np.zeros(grid.shape[1:])
    for axes in others:
        lean = _lean(grid.sum(axis=axes, keepdims=True), prior)
        votes += np.sign(lean) + lean / len(others)
    votes[np.abs(votes) < TOLERANCE / 100] = 0
    return votes.reshape(masses.shape[1:]) / (len(others) + 1)
