"""Keller's fuzzy nearest neighbours, on arrays."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from .._core.jit import kernel
from .._core.parallel import slices
from .._core.typing import Array
from .._stats.groups import indicators
from .._stats.moments import divide

_CHUNK_TERMS = 2**22
# Just over half, so that no neighbourhood outvotes a sample's own label.
_OWN_SHARE = 0.51


@kernel
def _mean_squares(queries: Array, columns: Array, counts: Array, out: Array) -> None:
    """The mean squared difference over shared columns, infinite if there is none.

    `columns` is [feature, known sample], so that even a few features fill vectors.
    """
    for i in range(len(queries)):
        totals = out[i]
        for j in range(len(totals)):
            totals[j] = counts[j] = 0.0
        for k in range(len(columns)):
            own, known = queries[i, k], columns[k]
            for j in range(len(totals)):
                gap = own - known[j]
                totals[j] += gap * gap if gap == gap else 0.0
                counts[j] += 1.0 if gap == gap else 0.0
        for j in range(len(totals)):
            totals[j] = totals[j] / counts[j] if counts[j] else np.inf


def _neighbours(
    queries: Array, columns: Array, k: int, skip_self: bool = False
) -> Iterator[tuple[slice, Array, Array, Array]]:
    """By chunk, the k nearest and any tied with them: query, neighbour and square."""
    n_known = columns.shape[1]
    for part in slices(len(queries), max(_CHUNK_TERMS // columns.size, 8)):
        squares = np.empty((part.stop - part.start, n_known))
        own = np.array(queries[part], np.float64, order="C")
        _mean_squares(own, columns, np.empty(n_known), squares)
        if skip_self:
            np.fill_diagonal(squares[:, part], np.inf)
        last = min(k, n_known) - 1
        radius = np.partition(squares, last, axis=1)[:, [last]] * (1 + 1e-12)
        near = np.flatnonzero(squares <= np.minimum(radius, np.finfo(float).max))
        yield part, *np.divmod(near, n_known), squares.ravel()[near]


def _tally(part: slice, queries: Array, votes: Array) -> Array:
    """Sum [link, class] by each link's query."""
    n = part.stop - part.start
    return np.column_stack([np.bincount(queries, own, n) for own in votes.T])


@dataclass(frozen=True)
class FuzzyNeighbours:
    """Training samples as [feature, sample], and how far each belongs to each class."""

    columns: Array
    memberships: Array
    priors: Array
    k: int
    m: float

    @classmethod
    def fit(
        cls, values: Array, codes: Array, k: int = 5, m: float = 2.0, soft: bool = True
    ) -> Self:
        """With `soft`, a sample's neighbours share out 49% of its membership."""
        columns = np.array(values.T, np.float64, order="C")
        memberships = crisp = indicators(codes, np.arange(codes.max() + 1))
        if soft:
            near = _neighbours(values, columns, k, skip_self=True)
            votes = np.vstack([_tally(part, i, crisp[j]) for part, i, j, _ in near])
            votes = np.where(votes.any(axis=1, keepdims=True), votes, crisp)
            shares = votes / votes.sum(axis=1, keepdims=True)
            memberships = _OWN_SHARE * crisp + (1 - _OWN_SHARE) * shares
        return cls(columns, memberships, crisp.mean(axis=0), k, m)

    def __call__(self, queries: Array) -> Array:
        """Memberships: those of the neighbours, weighted by distance^(-2/(m-1))."""
        parts = []
        for part, i, j, squares in _neighbours(queries, self.columns, self.k):
            nearest = np.full(part.stop - part.start, np.inf)
            np.minimum.at(nearest, i, squares)
            # Relative to the nearest, nothing overflows, and exact matches take all.
            weights = divide(nearest[i], squares, 1.0) ** (1 / (self.m - 1))
            votes = _tally(part, i, weights[:, None] * self.memberships[j])
            parts.append(np.where(nearest[:, None] < np.inf, votes, self.priors))
        votes = np.vstack(parts)
        return votes / votes.sum(axis=1, keepdims=True)
