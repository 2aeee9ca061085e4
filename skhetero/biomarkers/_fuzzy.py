"""Keller's fuzzy nearest neighbours, on arrays."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from .._core.jit import kernel
from .._core.moments import divide
from .._core.parallel import slices
from .._core.typing import Array

_CHUNK_TERMS = 2**22
# Just over half, so that no neighbourhood outvotes a sample's own label.
_OWN_SHARE = 0.51


@kernel
def _mean_squares(queries: Array, known: Array, out: Array) -> None:
    """The mean squared difference over shared columns, infinite if there is none."""
    for i in range(len(queries)):
        for j in range(len(known)):
            total, count = 0.0, 0.0
            for k in range(known.shape[1]):
                gap = queries[i, k] - known[j, k]
                total += gap * gap if gap == gap else 0.0
                count += 1.0 if gap == gap else 0.0
            out[i, j] = total / count if count else np.inf


def _neighbourhoods(
    queries: Array, known: Array, k: int, skip_self: bool = False
) -> Iterator[Array]:
    """By chunk, squared distances to the k nearest and any tied with them, else inf."""
    for part in slices(len(queries), max(_CHUNK_TERMS // known.size, 8)):
        squares = np.empty((part.stop - part.start, len(known)))
        _mean_squares(np.array(queries[part], np.float64, order="C"), known, squares)
        if skip_self:
            np.fill_diagonal(squares[:, part], np.inf)
        last = min(k, len(known)) - 1
        radius = np.partition(squares, last, axis=1)[:, [last]]
        yield np.where(squares <= radius * (1 + 1e-12), squares, np.inf)


@dataclass(frozen=True)
class FuzzyNeighbours:
    """Training samples, and how far each belongs to each class."""

    values: Array
    memberships: Array
    priors: Array
    k: int
    m: float

    @classmethod
    def fit(
        cls, values: Array, codes: Array, k: int = 5, m: float = 2.0, soft: bool = True
    ) -> Self:
        """With `soft`, a sample's neighbours share out 49% of its membership."""
        values = np.array(values, np.float64, order="C")
        memberships = crisp = np.eye(codes.max() + 1)[codes]
        if soft:
            near = _neighbourhoods(values, values, k, skip_self=True)
            votes = np.vstack([np.isfinite(squares) @ crisp for squares in near])
            votes = np.where(votes.any(axis=1, keepdims=True), votes, crisp)
            shares = votes / votes.sum(axis=1, keepdims=True)
            memberships = _OWN_SHARE * crisp + (1 - _OWN_SHARE) * shares
        return cls(values, memberships, crisp.mean(axis=0), k, m)

    def __call__(self, queries: Array) -> Array:
        """Memberships: those of the neighbours, weighted by distance^(-2/(m-1))."""
        parts = []
        for squares in _neighbourhoods(queries, self.values, self.k):
            found = np.isfinite(squares)
            nearest = np.nan_to_num(squares.min(axis=1, keepdims=True), posinf=0.0)
            # Relative to the nearest, nothing overflows, and exact matches take all.
            weights = divide(nearest, squares, 1.0) ** (1 / (self.m - 1))
            votes = (weights * found) @ self.memberships
            parts.append(np.where(found.any(axis=1, keepdims=True), votes, self.priors))
        votes = np.vstack(parts)
        return votes / votes.sum(axis=1, keepdims=True)
