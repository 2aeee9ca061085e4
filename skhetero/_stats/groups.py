"""Rows that belong together."""

import numpy as np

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


def row_patterns(observed: Array) -> list[Array]:
    """The row numbers of each distinct row of a boolean matrix."""
    if len(observed) and (observed == observed[0]).all():
        return [np.arange(len(observed))]
    groups: dict[bytes, list[int]] = {}
    for row, pattern in enumerate(np.packbits(observed, axis=1)):
        groups.setdefault(pattern.tobytes(), []).append(row)
    return [np.array(rows) for rows in groups.values()]
