"""Counts, means and spreads of columns with gaps."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .._core.typing import Array


def divide(top: Array, bottom: Array, otherwise: float = np.nan) -> Array:
    """`top / bottom`, and `otherwise` where the bottom is not positive."""
    out = np.full(np.broadcast_shapes(np.shape(top), np.shape(bottom)), otherwise)
    return np.divide(top, bottom, out=out, where=bottom > 0)


@dataclass(frozen=True)
class Moments:
    """For each column: observed count, mean (0 if none) and sum of squares about it."""

    count: Array
    mean: Array
    squares: Array

    @classmethod
    def of(cls, values: Array, weights: Array | None = None) -> Self:
        """The moments of the columns of `values`, rows counted `weights` times."""
        weights = np.ones(len(values)) if weights is None else weights
        # Measuring from an observed value makes a constant column exactly constant.
        origin = np.nan_to_num(np.fmax.reduce(values, axis=0, initial=np.nan))
        shifted = np.subtract(values, origin, dtype=np.float64)
        missing = np.isnan(shifted)
        count = np.full(values.shape[1], weights.sum())
        if missing.any():
            shifted[missing] = 0.0
            count = weights @ ~missing
        total = weights @ shifted
        mean = divide(total, count, 0.0)
        squares = weights @ np.square(shifted, out=shifted) - total * mean
        return cls(count, origin + mean, np.maximum(squares, 0.0))

    def __add__(self, other: "Moments") -> "Moments":
        count = self.count + other.count
        gap, share = other.mean - self.mean, divide(other.count, count, 0.0)
        squares = self.squares + other.squares + gap**2 * self.count * share
        return Moments(count, self.mean + gap * share, squares)

    @property
    def observed_mean(self) -> Array:
        """The mean, NaN where nothing was observed."""
        return np.where(self.count > 0, self.mean, np.nan)

    @property
    def std(self) -> Array:
        """The standard deviation, NaN where nothing was observed."""
        return np.sqrt(divide(self.squares, self.count))

    @property
    def scale(self) -> Array:
        """What to divide by: the standard deviation, or 1 where there is no spread."""
        return np.where(self.squares > 0, self.std, 1.0)
