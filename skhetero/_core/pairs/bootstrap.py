"""The resampled null: draw one feature anew within each cohort, then a Z-test."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from ..jit import kernel
from ..pvalues import upper_tail_to_z
from ..typing import Array
from .closed_form import quadratic_forms
from .products import pairwise_products
from .scores import NOMINAL, CodedFeatures, score_columns

Statistic = Callable[[Array, Array], Any]


@kernel
def _draw(keys: Array, multiplier: int, size: int, out: Array) -> None:
    """Uniform positions below `size`, by multiply-shift hashing of random keys."""
    for i in range(len(keys)):
        hashed = np.uint64(np.uint32(keys[i] * multiplier))
        out[i] = (hashed * np.uint64(np.uint32(size))) >> np.uint64(32)


@kernel
def _resampled_cross(
    g: Array, h: Array, bounds: Array, keys: Array, multipliers: Array
) -> Array:
    cross = np.zeros((len(bounds) - 1, len(g), len(h), len(multipliers)))
    positions, drawn = np.empty(g.shape[1], np.uint32), np.empty(g.shape[1], np.float32)
    for c in range(len(bounds) - 1):
        low, high = bounds[c], bounds[c + 1]
        n = high - low
        # Draws with replacement have (n - 1) / n of a permutation's variance.
        inflation = np.sqrt(n / max(n - 1, 1))
        for r in range(len(multipliers)):
            _draw(keys[low:high], multipliers[r], n, positions)
            for m in range(len(h)):
                source = h[m, low:high]
                for i in range(n):
                    drawn[i] = source[positions[i]]
                for k in range(len(g)):
                    fixed, total = g[k, low:high], np.float32(0)
                    for i in range(n):
                        total += fixed[i] * drawn[i]
                    cross[c, k, m, r] = inflation * total
    return cross


def _z_test(observed: float, null: Array) -> float:
    null = null[np.isfinite(null)]
    if len(null) < 2 or not null.std() > 0:
        return np.nan
    return (observed - null.mean()) / null.std(ddof=1)


@dataclass(frozen=True)
class Bootstrap:
    """The random numbers that all pairs share, and any statistics of the user's."""

    keys: Array
    multipliers: Array
    statistics: Mapping[tuple[int, int], Statistic]

    @classmethod
    def draw(
        cls,
        n_samples: int,
        n_resamples: int,
        seed: int,
        statistics: Mapping[tuple[int, int], Statistic],
    ) -> "Bootstrap":
        """Make the random numbers."""
        rng = np.random.default_rng(seed)
        keys, multipliers = (
            rng.integers(2**32, size=size, dtype=np.uint32) | np.uint32(1)
            for size in (n_samples, n_resamples)
        )
        return cls(keys, multipliers, statistics)

    def replaces(self, kind: int, partner: int) -> bool:
        """Whether the user gave a statistic for two kinds of feature."""
        return (kind, partner) in self.statistics or (partner, kind) in self.statistics

    def z(self, data: CodedFeatures, a: int, b: int) -> float:
        """The |z| of a pair against its resampled null; NaN if that has no spread."""
        samples, bounds = data.shared(a, b)
        for first, second in ((a, b), (b, a)):
            statistic = self.statistics.get((data.kinds[first], data.kinds[second]))
            if statistic is not None:
                x, y = data.values(first)[samples], data.values(second)[samples]
                return abs(self._custom_z(statistic, x, y, bounds))
        g, h = (
            score_columns(data, np.array([x]), y, np.arange(data.width(np.array([x]))))[
                0
            ]
            for x, y in ((a, b), (b, a))
        )
        # The first side is resampled: it has one column unless both are nominal.
        fixed, drawn = (x.take(samples, axis=1).astype(np.float32) for x in (h, g))
        null = _resampled_cross(fixed, drawn, bounds, self.keys, self.multipliers)
        if data.kinds[b] != NOMINAL:
            return abs(_z_test(float(g[0] @ h[0]), null.sum(axis=(0, 1, 2))))
        products = pairwise_products(data, np.array([[a, b]]))
        draws = [products.cross[..., None], null.swapaxes(1, 2)[:, :, :, None]]
        roots = np.cbrt(quadratic_forms(products, np.concatenate(draws, axis=4))[0][0])
        return upper_tail_to_z(_z_test(roots[0], roots[1:]))

    def _custom_z(
        self, statistic: Statistic, x: Array, y: Array, bounds: Array
    ) -> float:
        def value(second: Array) -> float:
            result = statistic(x.copy(), second)
            return float(result.statistic if hasattr(result, "statistic") else result)

        null, positions = np.empty(len(self.multipliers)), np.empty(len(y), np.uint32)
        offsets = np.repeat(bounds[:-1], np.diff(bounds))
        for r, multiplier in enumerate(self.multipliers):
            for low, high in pairwise(bounds):
                _draw(self.keys[low:high], multiplier, high - low, positions[low:high])
            null[r] = value(y[offsets + positions])
        return _z_test(value(y), null)
