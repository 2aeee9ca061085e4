"""Kernel rows, computed on demand and kept within a memory budget."""

from collections.abc import Callable, Iterator

import numpy as np

from .._core.parallel import slices
from .._core.typing import Array

# fill(rows, out) writes those samples' rows as [row, kernel, sample].
Fill = Callable[[Array, Array], None]


class RowCache:
    """`rows[slots[i]]` is sample i's [kernel, sample] block, where the slot is not -1.

    Readers set `stamps[slot]` to the time of use; the oldest rows make room.
    """

    # Enough rows at once to spread the cost of a call and of a matrix product.
    batch = 128

    def __init__(
        self, fill: Fill, n: int, n_kernels: int, dtype: np.dtype, budget: float
    ) -> None:
        row_bytes = n * n_kernels * dtype.itemsize
        capacity = int(min(n, max(budget // row_bytes, 8)))
        self.fill, self.budget, self.used = fill, budget, 0
        self.rows = np.empty((capacity, n_kernels, n), dtype)
        self.slots = np.full(n, -1)
        self.owners = np.full(capacity, -1)
        self.stamps = np.zeros(capacity, np.int64)
        # The most samples whose rows among themselves all fit in a restricted cache.
        self.largest_subproblem = max(int((budget / 3 / row_bytes * n) ** 0.5), 8)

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
        """A cache for the problem among some of the samples."""

        def fill(rows: Array, out: Array) -> None:
            for position, row in self.each(active[rows]):
                row.take(active, axis=1, out=out[position], mode="clip")

        return RowCache(
            fill, len(active), self.rows.shape[1], self.rows.dtype, self.budget / 3
        )
