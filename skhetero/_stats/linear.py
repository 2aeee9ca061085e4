"""Linear algebra that passes over dependent columns."""

import math

import numpy as np

from .._core.jit import kernel
from .._core.typing import Array


@kernel
def _whiten(covariances: Array, vectors: Array, sizes: Array, ranks: Array) -> None:
    """A Cholesky solve, in place, that passes over dependent rows.

    It leaves the same sum of squares as a pseudo-inverse does.
    """
    for batch in range(len(covariances)):
        factor, solved = covariances[batch], vectors[batch]
        for i in range(len(factor)):
            for j in range(i + 1):
                rest = factor[i, j]
                for k in range(j):
                    rest -= factor[i, k] * factor[j, k]
                if j < i:
                    factor[i, j] = rest * factor[j, j]
                    for r in range(solved.shape[1]):
                        solved[i, r] -= factor[i, j] * solved[j, r]
                else:
                    independent = rest > 1e-9 * sizes[batch, i] and sizes[batch, i] > 0
                    factor[i, i] = 1 / math.sqrt(rest) if independent else 0.0
                    ranks[batch] += independent
            for r in range(solved.shape[1]):
                solved[i, r] *= factor[i, i]


def whiten(
    covariances: Array, vectors: Array, sizes: Array | None = None
) -> tuple[Array, Array]:
    """Decorrelate axis 1 of `vectors`; also give the ranks. Axis 0 is a batch.

    A row is dependent if next to nothing is left of its size: by default its diagonal.
    """
    solved, ranks = vectors.copy(), np.zeros(len(vectors), np.int64)
    sizes = np.diagonal(covariances, axis1=1, axis2=2) if sizes is None else sizes
    if solved.size:
        columns = solved.reshape(*solved.shape[:2], -1)
        _whiten(covariances.copy(), columns, sizes.copy(), ranks)
    return solved, ranks


def independent_columns(design: Array) -> Array:
    """Which columns are not combinations of the columns before them."""
    gram = design.T @ design
    root, _ = whiten(gram[None], np.eye(len(gram))[None])
    return np.diagonal(root[0]) > 0
