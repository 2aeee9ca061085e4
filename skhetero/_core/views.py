"""Grouping columns into views (assays)."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from .names import locate
from .typing import Array

VIEW_SEPARATOR = "__"


def _positions(columns: pd.Index, members: Any, view: Hashable) -> Array:
    if isinstance(members, slice):
        if isinstance(members.start, str) or isinstance(members.stop, str):
            ends = (members.start, members.stop)
            first, last = (
                e if e is None else locate(columns, e, "views") for e in ends
            )
            members = slice(first, None if last is None else last + 1, members.step)
        return np.arange(len(columns))[members]
    members = [members] if np.isscalar(members) else list(members)
    if all(isinstance(member, bool | np.bool_) for member in members):
        return np.flatnonzero(members)
    return np.unique([locate(columns, key, f"View {view!r}") for key in members])


def find_views(
    columns: pd.Index, features: pd.Index, views: Any
) -> dict[Hashable, Array]:
    """Each view's positions in `features`.

    Slices and positions in `views` count in `columns`, which is what the caller
    sees: the features and any cohort column.
    """
    if isinstance(views, Mapping) and views:
        found = {}
        to_feature = features.get_indexer(columns)
        for view, members in views.items():
            positions = to_feature[_positions(columns, members, view)]
            found[view] = positions[positions >= 0]
            if not len(found[view]):
                raise ValueError(f"View {view!r} has no columns: it is {members!r}.")
        return found
    if not (views is None or (isinstance(views, str) and views == "auto")):
        raise ValueError(
            "views must be 'auto', None or a dict of name to columns or slice; got "
            f"{views!r}."
        )
    names = features.tolist()
    if views is None or not all(
        isinstance(name, str) and VIEW_SEPARATOR in name for name in names
    ):
        return {"all": np.arange(len(names))}
    groups: dict[Hashable, list[int]] = {}
    for position, name in enumerate(names):
        groups.setdefault(name.partition(VIEW_SEPARATOR)[0], []).append(position)
    return {view: np.array(positions) for view, positions in groups.items()}
