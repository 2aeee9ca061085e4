"""Counts, means and spreads of columns with gaps."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._core.jit import kernel
from .._core.typing import Array


def rounding_share(dtype: Any) -> float:
    """The share of a value below which differences are the rounding of a few operations."""
    # Double precision has digits to spare, which cancellation often takes.
    return 1e-6 if dtype == np.float32 else 1e-12


def divide(top: Array, bottom: Array, otherwise: float = np.nan) -> Array:
    """`top / bottom`, and `otherwise` where the bottom is not positive."""
    out = np.full(np.broadcast_shapes(np.shape(top), np.shape(bottom)), otherwise)
    return np.divide(top, bottom, out=out, where=bottom > 0)


@kernel
def _add_observed(values: Array, codes: Array, weights: Array, out: Array) -> None:
    """By group and column: the count, a first value, and the sum of distances from it."""
    for row in range(len(values)):
        count, origin, total = (
            out[0, codes[row]],
            out[1, codes[row]],
            out[2, codes[row]],
        )
        for j in range(values.shape[1]):
            if not np.isnan(values[row, j]):
                if count[j] == 0:
                    origin[j] = values[row, j]
                count[j] += weights[row]
                total[j] += weights[row] * (values[row, j] - origin[j])


def group_means(
    values: Array, codes: Array, n_groups: int, weights: Array | None = None
) -> tuple[Array, Array]:
    """By group and column: the observed mean (0 if none, exact if constant) and count."""
    weights = np.ones(len(values)) if weights is None else weights
    values, weights = (np.ascontiguousarray(x, np.float64) for x in (values, weights))
    count, origin, total = out = np.zeros((3, n_groups, values.shape[1]))
    _add_observed(values, np.ascontiguousarray(codes, np.intp), weights, out)
    return origin + divide(total, count, 0.0), count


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
    def varies(self) -> Array:
        """Whether a column has more spread than rounding gives."""
        return self.std > rounding_share(np.float64) * np.abs(self.mean)

    @property
    def scale(self) -> Array:
        """What to divide by: the standard deviation, or 1 where there is no spread."""
        return np.where(self.varies, self.std, 1.0)
