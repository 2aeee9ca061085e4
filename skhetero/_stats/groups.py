"""Rows that belong together."""

import numpy as np

from .._core.typing import Array


def row_patterns(observed: Array) -> list[Array]:
    """The row numbers of each distinct row of a boolean matrix."""
    if len(observed) and (observed == observed[0]).all():
        return [np.arange(len(observed))]
    groups: dict[bytes, list[int]] = {}
    for row, pattern in enumerate(np.packbits(observed, axis=1)):
        groups.setdefault(pattern.tobytes(), []).append(row)
    return [np.array(rows) for rows in groups.values()]
