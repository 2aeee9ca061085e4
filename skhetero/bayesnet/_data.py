"""The arrays that a network is learned from."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from .._core.parallel import slices
from .._core.typing import Array
from .._stats.groups import row_patterns
from .._stats.moments import group_means

# Of standardised data. It keeps an exact copy of a column from scoring infinity.
MIN_VARIANCE = 1e-10


@dataclass(frozen=True)
class Data:
    """Variables in rows and samples in columns.

    Discrete values are int16 level numbers, -1 where missing. Gaussian ones are
    standardised, and NaN where missing. The cohort's row holds its number in both.
    """

    values: Array
    manipulated: Array
    # 0 for a Gaussian variable.
    n_levels: Array
    # The cohort's row, or -1.
    cohort: int
    # What a sample counts for: completed data holds several copies of each.
    weight: float = 1.0

    @property
    def is_discrete(self) -> bool:
        return self.values.dtype.kind == "i"

    @property
    def missing(self) -> Array:
        return self.values < 0 if self.is_discrete else np.isnan(self.values)

    @property
    def cohort_codes(self) -> Array:
        if self.cohort < 0:
            return np.zeros(self.values.shape[1], np.intp)
        return self.values[self.cohort].astype(np.intp)

    def take(self, samples: Array, weight: float = 1.0) -> Self:
        """A copy with these samples."""
        return replace(
            self,
            values=self.values.take(samples, axis=1),
            manipulated=self.manipulated.take(samples, axis=1),
            weight=weight,
        )


def gap_stacks(missing: Array) -> Iterator[tuple[Array, Array]]:
    """Samples, and the nodes that they lack, in stacks that numpy can solve at once.

    The shapes are (patterns, samples of each) and (patterns, nodes lacking).
    """
    stacks: dict[tuple[int, int], list[Array]] = {}
    n_gaps = missing.sum(axis=0).tolist()
    for samples in row_patterns(missing.T):
        stacks.setdefault((len(samples), n_gaps[samples[0]]), []).append(samples)
    for (n_samples, size), patterns in stacks.items():
        for part in slices(len(patterns), 2**21 // ((size + 1) * (size + n_samples))):
            samples = np.array(patterns[part])
            nodes = np.nonzero(missing[:, samples[:, 0]].T)[1]
            yield samples, nodes.reshape(len(samples), size)


class Gaps:
    """Where data had no values before it was completed."""

    def __init__(self, data: Data) -> None:
        self.mask, self._manipulated = data.missing, data.manipulated

    @cached_property
    def groups(self) -> list[tuple[Array, list[tuple[Array, Array]]]]:
        """Incomplete samples with the same manipulations, and their `gap_stacks`."""
        incomplete = np.flatnonzero(self.mask.any(axis=0))
        patterns = row_patterns(self._manipulated[:, incomplete].T)
        alike = [incomplete[own] for own in patterns]
        return [(own, list(gap_stacks(self.mask[:, own]))) for own in alike]


def cohort_means(values: Array, codes: Array, n_cohorts: int) -> tuple[Array, Array]:
    """Each variable's mean in each cohort, or overall in an empty one; and the sizes."""
    means, sizes = group_means(values.T, codes, n_cohorts)
    overall = (means * sizes).sum(axis=0) / max(len(codes), 1)
    return np.where(sizes, means, overall).T, sizes[:, 0]
