"""One statistic for each row and each group of columns."""

import numpy as np

from .._core.jit import kernel, subroutine
from .._core.typing import Array

STATISTICS = ("mean", "median", "min", "max", "extreme", "sum")
_MEAN, _MEDIAN, _MIN, _MAX, _EXTREME, _SUM = range(len(STATISTICS))
# Up to this size, counting without branches is faster than partitioning.
_SMALL_GROUP = 128


@subroutine
def _median(seen: Array, count: int) -> float:
    if count > _SMALL_GROUP:
        return float(np.median(seen[:count]))
    # The kth smallest is the largest value with at most k values below it.
    lower = upper = -np.inf
    for i in range(count):
        value, below = seen[i], 0
        for j in range(count):
            below += seen[j] < value
        lower = max(lower, value if below <= (count - 1) // 2 else -np.inf)
        upper = max(upper, value if below <= count // 2 else -np.inf)
    return (lower + upper) / 2


@kernel
def _reduce(
    values: Array, members: Array, bounds: Array, statistic: int, tile: int, out: Array
) -> None:
    seen = np.empty(np.diff(bounds).max())
    for first_row in range(0, len(values), tile):
        for group in range(len(bounds) - 1):
            start, stop = bounds[group], bounds[group + 1]
            for row in range(first_row, min(first_row + tile, len(values))):
                count, total = 0, 0.0
                for link in range(start, stop):
                    value = values[row, members[link]]
                    if not np.isnan(value):
                        seen[count] = value
                        total += value
                        count += 1
                if count == 0 or (statistic == _SUM and count < stop - start):
                    result = np.nan
                elif statistic == _SUM:
                    result = total
                elif statistic == _MEAN:
                    result = total / count
                elif statistic == _MEDIAN:
                    result = _median(seen, count)
                else:
                    low = high = seen[0]
                    for i in range(1, count):
                        low, high = min(low, seen[i]), max(high, seen[i])
                    is_low = statistic == _MIN or (
                        statistic == _EXTREME and -low > high
                    )
                    result = low if is_low else high
                out[row, group] = result


def reduce_groups(
    values: Array, members: Array, bounds: Array, statistic: str
) -> Array:
    """Reduce the columns `members[bounds[g] : bounds[g + 1]]` to column g, past NaN."""
    # Memory is read in the order in which it lies: a row at a time, or a group.
    by_row = abs(values.strides[1]) <= abs(values.strides[0])
    out = np.empty((len(values), len(bounds) - 1), values.dtype, "C" if by_row else "F")
    tile = 1 if by_row else len(values)
    _reduce(values, members, bounds, STATISTICS.index(statistic), tile, out)
    return out
