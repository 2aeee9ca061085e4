"""Sorting and ranking the rows of a matrix with gaps."""

import numpy as np
from .jit import kernel

from .typing import Array

# About this many values are ranked at once, so that the work stays in the cache.
CHUNK_VALUES = 1 << 18
_LARGEST = np.iinfo(np.int64).max


@kernel
def _pack(values: Array, mask: int, keys: Array) -> None:
    """Make integers that sort as the values do, with the position in the low bits."""
    bits = values.view(np.int64)
    for row in range(values.shape[0]):
        for j in range(values.shape[1]):
            key = bits[row, j] ^ ((bits[row, j] >> 63) & _LARGEST)
            key = _LARGEST if np.isnan(values[row, j]) else key
            keys[row, j] = (key & ~mask) | j


@kernel
def _rank_sorted(
    values: Array, order: Array, mask: int, ranks: Array, misordered: Array
) -> None:
    n = values.shape[1]
    for row in range(values.shape[0]):
        start, previous, wrong = 0, np.nan, False
        for k in range(n + 1):
            j = np.uint64(order[row, min(k, n - 1)] & mask)
            value = values[row, j] if k < n else np.nan
            if value != previous:
                if k - start > 1:
                    for tied in range(start, k):
                        position = np.uint64(order[row, tied] & mask)
                        ranks[row, position] = (start + k + 1) / 2
                wrong |= value < previous
                start, previous = k, value
            if k < n:
                ranks[row, j] = np.nan if np.isnan(value) else k + 1
        misordered[row] = wrong


def sort_rows(values: Array) -> tuple[Array, Array]:
    """Each row's sorting order, NaN last, and its ranks: from 1, ties averaged.

    numpy sorts integers with vector instructions, several times faster than it
    finds an order, so positions ride in the low bits of the values.
    """
    values = np.require(values, np.float64, ["C", "W"])
    mask = (1 << values.shape[1].bit_length()) - 1
    order, ranks = np.empty(values.shape, np.int64), np.empty(values.shape)
    misordered = np.empty(len(values), bool)
    _pack(values, mask, order)
    order.sort(axis=1)
    _rank_sorted(values, order, mask, ranks, misordered)
    # Values that differ only in the bits given up need the slower exact sort.
    for row in np.flatnonzero(misordered):
        one = slice(row, row + 1)
        order[row] = np.argsort(values[row])
        _rank_sorted(values[one], order[one], mask, ranks[one], misordered[one])
    order &= mask
    return order, ranks


def rank_rows(values: Array) -> Array:
    """Ranks within each row, from 1, ties averaged. NaN stays NaN."""
    return sort_rows(values)[1]
