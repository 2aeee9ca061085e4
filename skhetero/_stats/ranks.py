"""Sorting and ranking the rows of a matrix with gaps."""

import numpy as np

from .._core.jit import kernel
from .._core.parallel import slices
from .._core.typing import Array

# About this many values make one task.
CHUNK_VALUES = 1 << 19
# About this many values, with their keys and ranks, stay in the processor's cache.
CACHED_VALUES = 1 << 16
# Up to this length, a 32-bit key has room for a position and enough of a value.
_SHORT_ROW = 1024
_LONGEST_REPAIR = 32


@kernel
def _pack(values: Array, mask: int, keys: Array) -> None:
    """Make integers that sort about as the values do, with positions in the low bits."""
    largest = np.iinfo(keys.dtype).max
    for row in range(values.shape[0]):
        for j in range(values.shape[1]):
            value = values[row, j]
            if largest == 2**31 - 1:
                size = np.int64(np.float32(abs(value)).view(np.int32))
            else:
                size = np.float64(abs(value)).view(np.int64)
            key = largest if np.isnan(value) else -size if value < 0 else size
            keys[row, j] = (key & ~mask) | j


@kernel
def _rank_sorted(
    values: Array, keys: Array, mask: int, ranks: Array, failed: Array
) -> None:
    """Rank by sorted keys, first mending the order where their high bits agree."""
    n = values.shape[1]
    for row in range(len(values)):
        x, key, out, start = values[row], keys[row], ranks[row], 0
        while start < n:
            while (
                start + 1 < n
                and (key[np.uint64(start)] ^ key[np.uint64(start + 1)]) & ~mask
            ):
                out[np.uint64(key[np.uint64(start)] & mask)] = start + 1
                start += 1
            end = start + 1
            while end < n and not (key[start] ^ key[np.uint64(end)]) & ~mask:
                moving, k = key[np.uint64(end)], end
                while (
                    k > start
                    and x[np.uint64(key[np.uint64(k - 1)] & mask)]
                    > x[np.uint64(moving & mask)]
                ):
                    if end - k == _LONGEST_REPAIR:
                        failed[row] = True
                        break
                    key[k] = key[k - 1]
                    k -= 1
                key[np.uint64(k)] = moving
                end += 1
            while start < end:
                value, last = x[key[start] & mask], start + 1
                while last < end and x[np.uint64(key[np.uint64(last)] & mask)] == value:
                    last += 1
                rank = np.nan if np.isnan(value) else (start + last + 1) / 2
                for k in range(np.uint64(start), np.uint64(last)):
                    out[np.uint64(key[k] & mask)] = rank
                start = last


def as_rows(values: Array) -> Array:
    """A writable float64 array in row order; the input itself if it is one."""
    if values.strides[1] <= values.strides[0]:
        return np.require(values, np.float64, ["C", "W"])
    # numpy transposes several times faster when each piece fits in the cache.
    rows = np.empty(values.shape)
    for columns in slices(values.shape[1], 256):
        rows[:, columns] = values[:, columns]
    return rows


def _sort(values: Array, ranks: Array, order: Array | None) -> None:
    """Fill `ranks`, and `order` if given.

    numpy sorts integers with vector instructions, several times faster than it finds
    an order, so positions ride in the low bits of the values.
    """
    n = values.shape[1]
    mask = (1 << (n - 1).bit_length()) - 1
    for rows in slices(len(values), CACHED_VALUES // n):
        block, out = values[rows], ranks[rows]
        keys = np.empty(block.shape, np.int32 if n <= _SHORT_ROW else np.int64)
        failed = np.zeros(len(block), bool)
        _pack(block, mask, keys)
        keys.sort(axis=1)
        _rank_sorted(block, keys, mask, out, failed)
        if failed.any():
            # Many values differ only in the bits given up, so take the exact order.
            keys[:] = np.argsort(block, axis=1)
            _rank_sorted(block, keys, mask, out, failed)
        if order is not None:
            np.bitwise_and(keys, mask, out=order[rows])


def order_rows(values: Array) -> Array:
    """The positions that sort each row, NaN last."""
    order = np.empty(values.shape, np.int64)
    _sort(as_rows(values), np.empty(values.shape), order)
    return order


def rank_rows(values: Array) -> Array:
    """Ranks within each row, from 1, ties averaged. NaN stays NaN."""
    ranks = np.empty(values.shape)
    _sort(as_rows(values), ranks, None)
    return ranks
