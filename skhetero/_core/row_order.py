"""Noticing labels that belong to the table's samples, but stand in another order."""

from typing import Any

import numpy as np
import pandas as pd

from .checks import examples
from .frames import row_index


def _comparable(first: pd.Index, second: pd.Index) -> tuple[pd.Index, pd.Index]:
    """The levels that both have, or else the last of each."""
    if first.names == second.names:
        return first, second
    shared = [name for name in first.names if name is not None and name in second.names]
    if first.nlevels == second.nlevels and len(shared) < first.nlevels:
        return first, second
    if len(shared) > 1:
        a, b = (
            pd.MultiIndex.from_arrays([index.get_level_values(n) for n in shared])
            for index in (first, second)
        )
        return a, b
    level = shared[0] if shared and 1 in (first.nlevels, second.nlevels) else -1
    return first.get_level_values(level), second.get_level_values(level)


def _may_number_rows(index: pd.Index) -> bool:
    return index.nlevels == 1 and index.name is None and index.dtype.kind in "iu"


def check_row_order(X: Any, **labels: Any) -> None:
    """Raise if a pandas object in `labels` has ids of `X` in other rows than `X` does.

    Nothing is realigned, since the other steps of a Pipeline would not follow.
    """
    for name, given in labels.items():
        if not isinstance(given, pd.Series | pd.DataFrame):
            continue
        index = row_index(X)
        if index is None or len(index) != len(given) or index.equals(given.index):
            continue
        own, other = _comparable(index, given.index)
        numbered = [ids for ids in (own, other) if _may_number_rows(ids)]
        if any(ids.equals(pd.RangeIndex(len(ids))) for ids in numbered):
            continue
        known = other.isin(own)
        # A fold of renumbered rows shares some numbers with any other, by accident.
        if numbered and not known.all():
            continue
        differs = own.to_numpy(object) != other.to_numpy(object)
        moved = np.flatnonzero(known & differs & other.to_flat_index().notna())
        if len(moved):
            raise ValueError(
                f"{name} has the ids of X in another order: row {moved[0]} is "
                f"{examples(own[moved[:1]])} in X and {examples(other[moved[:1]])} in "
                f"{name}. Pass {name}.loc[X.index]; or {name}.to_numpy(), if the rows do "
                "match by position."
            )
