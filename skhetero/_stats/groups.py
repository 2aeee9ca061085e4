"""Rows that belong together."""

import numpy as np

from .._core.jit import kernel
from .._core.typing import Array


def indicators(codes: Array, levels: Array | None = None) -> Array:
    """A column of 0 and 1 for each level, by default those that occur. NaN stays NaN.

    `codes` is one vector for all levels, or has a column for each.
    """
    if levels is None:
        levels = np.unique(codes)
        # If there are only gaps, one column remains to show them.
        levels = levels[: max(np.count_nonzero(~np.isnan(levels)), 1)]
    codes = codes[:, None] if codes.ndim == 1 else codes
    return np.where(np.isnan(codes), np.nan, codes == levels)


@kernel
def _add_rows(values: Array, codes: Array, factors: Array, sums: Array) -> None:
    for row in range(len(values)):
        for term in range(factors.shape[1]):
            factor, own = factors[row, term], sums[codes[row], term]
            if factor != 0:
                for j in range(values.shape[1]):
                    own[j] += factor * values[row, j]


def group_sums(
    values: Array, codes: Array, n_groups: int, factors: Array | None = None
) -> Array:
    """The sums of each group's rows, by group and column. Codes are below `n_groups`.

    With `factors`, a middle axis has the sums of the rows times each of its columns.
    """
    weights = np.ones((len(values), 1)) if factors is None else factors
    sums = np.zeros((n_groups, weights.shape[1], values.shape[1]))
    values, weights = (np.ascontiguousarray(x, np.float64) for x in (values, weights))
    _add_rows(values, np.ascontiguousarray(codes, np.intp), weights, sums)
    return sums[:, 0] if factors is None else sums


def distinct_rows(table: Array) -> tuple[Array, Array]:
    """The distinct rows, and each row's place among them."""
    # np.unique(axis=0) compares rows as records, which is many times slower.
    order = np.lexsort(table.T)
    first = np.append(True, np.diff(table[order], axis=0).any(axis=1))
    places = np.empty(len(table), np.intp)
    places[order] = first.cumsum() - 1
    return table[order[first]], places


def row_patterns(observed: Array) -> list[Array]:
    """The row numbers of each distinct row of a boolean matrix."""
    if len(observed) and (observed == observed[0]).all():
        return [np.arange(len(observed))]
    groups: dict[bytes, list[int]] = {}
    for row, pattern in enumerate(np.packbits(observed, axis=1)):
        groups.setdefault(pattern.tobytes(), []).append(row)
    return [np.array(rows) for rows in groups.values()]
