"""Kernel rows, computed on demand and kept within a memory budget."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from .._core.parallel import slices
from .._core.typing import Array

# fill(rows, out) writes those samples' rows as [row, kernel, sample].
Fill = Callable[[Array, Array], None]
# Given some samples, ascending, the Fill of the problem among them alone.
FillAmong = Callable[[Array], Fill]


class RowCache:
    """`rows[slots[i]]` is sample i's [kernel, sample] block, where the slot is not -1.

    Readers set `stamps[slot]` to the time of use; the oldest rows make room.
    """

    # Enough rows at once to spread the cost of a call and of a matrix product.
    batch = 128

    def __init__(
        self, among: FillAmong, n: int, n_kernels: int, dtype: np.dtype, budget: float
    ) -> None:
        row_bytes = n * n_kernels * dtype.itemsize
        capacity = int(min(n, max(budget // row_bytes, 8)))
        self.among, self.fill, self.budget = among, among(np.arange(n)), budget
        self._empty((capacity, n_kernels, n), dtype)
        # The most samples whose rows among themselves all fit in a restricted cache.
        self.largest_subproblem = max(int((budget / 3 / row_bytes * n) ** 0.5), 8)

    def _empty(self, shape: tuple[int, ...], dtype: np.dtype) -> None:
        self.rows, self.used = np.empty(shape, dtype), 0
        self.slots = np.full(shape[2], -1)
        self.owners = np.full(shape[0], -1)
        self.stamps = np.zeros(shape[0], np.int64)

    def load(self, samples: Array, now: int) -> None:
        """Bring in the rows of some samples, no more than the cache holds."""
        known = self.slots[samples] >= 0
        np.minimum(self.stamps, now, out=self.stamps)
        self.stamps[self.slots[samples[known]]] = now + 1
        absent = samples[~known]
        for part in (absent[s] for s in slices(len(absent), self.batch)):
            if self.used + len(part) <= len(self.rows):
                slots = np.arange(self.used, self.used + len(part))
                self.fill(part, self.rows[self.used : self.used + len(part)])
                self.used += len(part)
            else:
                slots = np.argsort(self.stamps, kind="stable")[: len(part)]
                self.slots[self.owners[slots]] = -1
                self.rows[slots] = self._computed(part)
            self.slots[part], self.owners[slots], self.stamps[slots] = (
                slots,
                part,
                now + 1,
            )

    def _computed(self, samples: Array) -> Array:
        block = np.empty((len(samples), *self.rows.shape[1:]), self.rows.dtype)
        self.fill(samples, block)
        return block

    def each(self, samples: Array) -> Iterator[tuple[int, Array]]:
        """Each sample's position in `samples` and its row, without storing new rows."""
        slots = self.slots[samples]
        for position in np.flatnonzero(slots >= 0).tolist():
            yield position, self.rows[slots[position]]
        absent = np.flatnonzero(slots < 0)
        for part in slices(len(absent), self.batch):
            yield from zip(
                absent[part], self._computed(samples[absent[part]]), strict=True
            )

    def restricted(self, active: Array) -> "RowCache":
        """A cache for the problem among some of the samples, cut from these rows."""

        def among(kept: Array) -> Fill:
            return partial(self._cut, active[kept])

        return RowCache(
            among, len(active), self.rows.shape[1], self.rows.dtype, self.budget / 3
        )

    def _cut(self, samples: Array, rows: Array, out: Array) -> None:
        for position, row in self.each(samples[rows]):
            row.take(samples, axis=1, out=out[position], mode="clip")

    def hand_over(self, active: Array) -> "RowCache":
        """Give up these rows, and the budget to a cache that computes shorter ones."""
        # A new array takes no memory until it is written to.
        self._empty(self.rows.shape, self.rows.dtype)
        return RowCache(
            lambda kept: self.among(active[kept]),
            len(active),
            self.rows.shape[1],
            self.rows.dtype,
            self.budget,
        )
