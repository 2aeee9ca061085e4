"""Sparse k-means (Witten and Tibshirani 2010) for one bound, or down a path of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..._core.typing import Array
from ..._stats.moments import Moments
from .kmeans import between_squares, canonical, hartigan, reduced_starts

_TOLERANCE = 1e-4


def prepare(values: Array) -> Array:
    """Centre the columns, and scale the whole table to where float32 is safe."""
    moments = Moments.of(values)
    largest = np.sqrt(moments.squares.max()) or 1.0
    return np.ascontiguousarray((values - moments.mean) / largest, np.float32)


def best_weights(gains: Array, bound: float) -> Array:
    """The w >= 0 that maximises w . gains, with ||w||_2 <= 1 and ||w||_1 <= bound.

    It is proportional to (gains - delta)+, and delta solves a quadratic once the
    number of non-zero weights is known.
    """
    top = gains.max()
    tied = gains == top
    if top == 0 or tied.sum() >= bound**2:
        return tied * min(bound / tied.sum(), tied.sum() ** -0.5)
    # Measured from the top, so that nearly equal leading gains do not cancel.
    below = 1 - gains / top
    ordered = np.sort(below)
    m = np.arange(1, len(gains) + 1)
    mean = ordered.cumsum() / m
    spread = np.maximum(np.square(ordered).cumsum() / m - mean**2, 0)
    following = np.append(ordered[1:], 1.0)
    reach = following - mean
    exceeds = np.flatnonzero(m * reach**2 > bound**2 * (reach**2 + spread))
    cut = 1.0
    if len(exceeds):
        i = exceeds[0]
        cut = min(
            mean[i] + bound * np.sqrt(spread[i] / (m[i] - bound**2)), following[i]
        )
    weights = np.maximum(cut - below, 0)
    return weights / np.sqrt(np.square(weights).sum())


@dataclass(frozen=True)
class Fit:
    """A partition with its features' between-cluster sums of squares and weights."""

    labels: Array
    gains: Array
    weights: Array
    objective: float
    n_iter: int = 0
    converged: bool = False


@dataclass(frozen=True)
class SparseKMeans:
    """A prepared table, and how hard to search it."""

    values: Array
    k: int
    n_init: int
    max_iter: int

    def weigh(self, labels: Array, bound: float, gains: Array | None = None) -> Fit:
        """A partition with its best weights."""
        gains = between_squares(self.values, labels, self.k) if gains is None else gains
        weights = best_weights(gains, bound)
        return Fit(labels, gains, weights, float((weights * gains).sum()))

    def alternate(self, fit: Fit, bound: float, steps: int) -> Fit:
        """Cluster and weigh in turn, at most `steps` times."""
        for _ in range(steps):
            if fit.converged or fit.n_iter >= self.max_iter:
                break
            labels = hartigan(self.values, fit.weights, fit.labels, self.k)
            new = (
                fit if np.array_equal(labels, fit.labels) else self.weigh(labels, bound)
            )
            change = np.abs(new.weights - fit.weights).sum() / fit.weights.sum()
            fit = replace(
                new, n_iter=fit.n_iter + 1, converged=bool(change < _TOLERANCE)
            )
        return fit

    def race(self, starts: Sequence[Array], bound: float, finalists: int) -> Fit:
        """Alternate from every start, and drop the worse half after each round."""
        fits = [self.weigh(labels, bound) for labels in starts]
        while len(fits) > finalists:
            fits = [self.alternate(fit, bound, 1) for fit in fits]
            distinct = {canonical(fit.labels): fit for fit in fits}.values()
            fits = sorted(distinct, key=lambda fit: -fit.objective)
            fits = fits[: max(len(fits) // 2, finalists)]
        fits = [self.alternate(fit, bound, self.max_iter) for fit in fits]
        return max(fits, key=lambda fit: fit.objective)

    def follow(self, fit: Fit, bounds: Array) -> list[Fit]:
        """A fit for each of `bounds`, each started from the one before."""
        fits = []
        for bound in bounds:
            fit = self.alternate(
                self.weigh(fit.labels, bound, fit.gains), bound, self.max_iter
            )
            fits.append(fit)
        return fits

    def path(self, bounds: Array, rng: np.random.Generator) -> list[Fit]:
        """A fit for each of the ascending `bounds`, working outwards from the middle.

        There, faint clusters stand out best: a tight bound is captured by one noisy
        feature, and a loose one drowns them in noise.
        """
        middle, starts = len(bounds) // 2, self.starts(rng)
        fit = self.race(starts, bounds[middle], 1)
        rising = [fit, *self.follow(fit, bounds[middle + 1 :])]
        # The middle may have room for only some clusters' features, and merge the others.
        falling = self.follow(self._densest(starts, bounds[-1]), bounds[middle:][::-1])
        looser = [
            max(pair, key=lambda own: own.objective)
            for pair in zip(rising, falling[::-1], strict=True)
        ]
        return [*self.follow(looser[0], bounds[:middle][::-1])[::-1], *looser]

    def _densest(self, starts: list[Array], bound: float) -> Fit:
        """The best of the starts as they are, under a loose bound."""
        fits = (self.weigh(labels, bound) for labels in starts)
        return max(fits, key=lambda fit: fit.objective)

    def starts(self, rng: np.random.Generator) -> list[Array]:
        """Solutions of plain k-means."""
        return reduced_starts(self.values, self.k, self.n_init, rng)

    def _single_feature_starts(self, count: int) -> list[Array]:
        """Cuts of the most variable features."""
        columns = np.nan_to_num(self.values)
        order = np.argsort(-np.einsum("ij,ij->j", columns, columns), kind="stable")
        levels = np.arange(1, self.k) / self.k
        return [
            np.digitize(x, np.quantile(x, levels), right=True)
            for x in columns[:, order[:count]].T
        ]

    def solve(self, bound: float, rng: np.random.Generator) -> Fit:
        """The best fit found from plain k-means."""
        starts, loose = self.starts(rng), max(bound, self.values.shape[1] ** 0.5)
        dense = self._densest(starts, loose)
        annealed = self.follow(dense, np.geomspace(loose, bound, 3))[-1]
        fit = self.race([annealed.labels, *starts], bound, 2)
        # Small tables have many optima of nearly equal height, and are cheap to shake.
        for _ in range(min(8, 500_000 // self.values.size)):
            shape = (self.n_init, len(self.values))
            shaken = np.where(
                rng.random(shape) < 0.4, rng.integers(self.k, size=shape), fit.labels
            )
            fit = self.race([fit.labels, *shaken], bound, 2)
        # Cutting one noisy feature can outscore true but faint clusters, so such cuts
        # compete only once the search has come down to one feature by itself.
        if fit.weights.max() ** 2 > 0.5:
            fit = self.race(
                [fit.labels, *self._single_feature_starts(self.n_init)], bound, 2
            )
        return fit
