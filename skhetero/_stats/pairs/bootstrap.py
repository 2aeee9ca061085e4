"""The resampled null: draw one feature anew within each cohort, then a Z-test."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._core.jit import kernel
from ..._core.typing import Array
from ..moments import divide
from ..pvalues import upper_tail_to_z
from .adjust import Adjustment
from .closed_form import quadratic_forms
from .products import Products
from .scores import NOMINAL, CodedFeatures, score_pairs

Statistic = Callable[[Array, Array], Any]

# One run of draws gives a resample for every this many of its samples.
_SAMPLES_A_WINDOW = 8


@kernel
def _resampled_cross(
    scores: Array,
    shared: Array,
    bounds: Array,
    order: Array,
    uniforms: Array,
    cross: Array,
) -> None:
    """Fill [cohort, g column, h column, pair, resample], drawing the first side.

    Drawing costs far more than multiplying, so resamples are overlapping windows
    of one run of draws. Each window is an exact resample, and they are all but
    uncorrelated, since the fixed side is in the random `order`.
    """
    rows, columns, n_resamples = cross.shape[1], cross.shape[2], cross.shape[4]
    own = np.empty((rows + columns, scores.shape[2]), np.float32)
    drawn = np.empty((rows, 2 * scores.shape[2] + 4), np.float32)
    for pair in range(len(scores)):
        for c in range(len(bounds) - 1):
            n = 0
            for i in range(bounds[c], bounds[c + 1]):
                for k in range(rows + columns):
                    own[k, n] = scores[pair, k, order[i]]
                n += shared[pair, order[i]]
            windows = max(n // _SAMPLES_A_WINDOW, 1)
            for start in range(0, n_resamples if n else 0, windows):
                stream = uniforms[c, start * 2 * (_SAMPLES_A_WINDOW + 1) :]
                for k in range(rows):
                    for i in range(n + windows):
                        drawn[k, i] = own[k, np.uint64(np.int64(stream[i] * n))]
                for k in range(rows):
                    for m in range(columns):
                        fixed = own[rows + m, :n]
                        for r in range(min(windows, n_resamples - start)):
                            window, total = drawn[k, r : r + n], np.float32(0)
                            for i in range(n):
                                total += fixed[i] * window[i]
                            cross[c, k, m, pair, start + r] = total


def _z_test(observed: Array, null: Array) -> Array:
    """Against the last axis of `null`; NaN where that has no spread."""
    return divide(observed - null.mean(axis=-1), null.std(axis=-1, ddof=1))


@dataclass(frozen=True)
class Bootstrap:
    """The random numbers that all pairs share, and any statistics of the user's."""

    n_resamples: int
    seed: int
    order: Array
    uniforms: Array
    statistics: Mapping[tuple[int, int], Statistic]

    @classmethod
    def draw(
        cls,
        bounds: Array,
        n_resamples: int,
        seed: int,
        statistics: Mapping[tuple[int, int], Statistic],
    ) -> "Bootstrap":
        """Make the random numbers for cohorts with these bounds."""
        rng, sizes = np.random.default_rng(seed), np.diff(bounds)
        order = np.lexsort((rng.random(bounds[-1]), np.repeat(bounds[:-1], sizes)))
        length = 2 * (_SAMPLES_A_WINDOW + 1) * n_resamples + 2 * sizes.max()
        return cls(
            n_resamples, seed, order, rng.random((len(sizes), length)), statistics
        )

    def replaces(self, kind: int, partner: int) -> bool:
        """Whether the user gave a statistic for two kinds of feature."""
        return (kind, partner) in self.statistics or (partner, kind) in self.statistics

    def z(
        self,
        data: CodedFeatures,
        pairs: Array,
        products: Products,
        adjustment: Adjustment | None,
    ) -> Array:
        """Each pair's |z| against its resampled null; NaN if that has no spread."""
        scores, shared = score_pairs(data, pairs, adjustment)[0], data.both(pairs)
        if adjustment:
            adjustment.residualise(scores, shared)
        null = np.zeros((*products.cross.shape, self.n_resamples))
        _resampled_cross(scores, shared, data.bounds, self.order, self.uniforms, null)
        # Draws with replacement have less variance than permutations, by dof / n.
        n = np.add.reduceat(shared, data.bounds[:-1], axis=1, dtype=float).T
        null *= np.sqrt(divide(n, products.dof, 0.0))[:, None, None, :, None]
        if data.kinds[pairs[0, 1]] != NOMINAL:
            totals = (x.sum(axis=(0, 1, 2)) for x in (products.cross, null))
            return np.abs(_z_test(*totals))
        draws = np.concatenate([products.cross[..., None], null], axis=4)
        roots = np.cbrt(quadratic_forms(products, draws)[0])
        return upper_tail_to_z(_z_test(roots[:, 0], roots[:, 1:]))

    def custom_z(self, data: CodedFeatures, a: int, b: int) -> float:
        """The same for one pair and the user's statistic."""
        if (data.kinds[a], data.kinds[b]) not in self.statistics:
            a, b = b, a
        statistic = self.statistics[data.kinds[a], data.kinds[b]]
        samples = np.flatnonzero(data.both(np.array([[a, b]]))[0])
        bounds = np.searchsorted(samples, data.bounds)
        x, y = data.values(a)[samples], data.values(b)[samples]

        def value(second: Array) -> float:
            result = statistic(x.copy(), second)
            return float(result.statistic if hasattr(result, "statistic") else result)

        rng = np.random.default_rng(self.seed)
        low, high = (ends.repeat(np.diff(bounds)) for ends in (bounds[:-1], bounds[1:]))
        null = np.array(
            [value(y[rng.integers(low, high)]) for _ in range(self.n_resamples)]
        )
        null = null[np.isfinite(null)]
        return (
            abs(float(_z_test(np.array(value(y)), null))) if len(null) > 1 else np.nan
        )
