"""Grouping columns into views (assays)."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from .checks import examples, warn
from .names import as_list, locate
from .typing import Array

VIEW_SEPARATOR = "__"
# The view of the columns without a prefix, where others have one.
_PLAIN_VIEW = "other"
_MOST_WRAPPED_VIEWS = 20


def _slice_positions(columns: pd.Index, members: slice) -> Array:
    if isinstance(members.start, str) or isinstance(members.stop, str):
        ends = (members.start, members.stop)
        first, last = (e if e is None else locate(columns, e, "views") for e in ends)
        members = slice(first, None if last is None else last + 1, members.step)
    return np.arange(len(columns))[members]


def _column_lookup(columns: pd.Index) -> dict[Hashable, list[int]]:
    """What may stand for columns: a name, else a gene in any assay, else a position."""
    names = columns.tolist()
    lookup: dict[Hashable, list[int]] = defaultdict(list)
    for position, name in enumerate(names):
        if isinstance(name, str) and VIEW_SEPARATOR in name:
            _, *parts = name.split(VIEW_SEPARATOR)
            for start in range(len(parts)):
                lookup[VIEW_SEPARATOR.join(parts[start:])].append(position)
    # Among integer names, such as Entrez ids, an absent one must not pass for a position.
    if columns.inferred_type != "integer":
        lookup.update({i: [i % len(names)] for i in range(-len(names), len(names))})
    return {**lookup, **{name: [i] for i, name in enumerate(names)}}


def _given_views(
    columns: pd.Index, features: pd.Index, views: Mapping[Any, Any]
) -> dict[Hashable, Array]:
    found, absent = {}, []
    lookup, to_feature = _column_lookup(columns), features.get_indexer(columns)
    for view, members in views.items():
        if isinstance(members, slice):
            positions = _slice_positions(columns, members)
        elif (keys := as_list(members)) and all(
            isinstance(k, bool | np.bool_) for k in keys
        ):
            positions = np.flatnonzero(keys)
        else:
            absent += [key for key in keys if key not in lookup]
            positions = np.unique([i for key in keys for i in lookup.get(key, ())])
        own = to_feature[positions.astype(np.intp)]
        if (own >= 0).any():
            found[view] = own[own >= 0]
    absent, empty = list(dict.fromkeys(absent)), [v for v in views if v not in found]
    problems = [f"X lacks {examples(absent)}, which views names."] * bool(absent)
    problems += [f"The views {examples(empty)} have no columns."] * bool(empty)
    if not found:
        raise ValueError(f"{' '.join(problems)} X has {examples(columns)}.")
    if problems:
        # A gene set is seldom measured in full.
        warn(f"{' '.join(problems)} They are left out.")
    return found


def _prefix(name: Any) -> str | None:
    if not isinstance(name, str) or VIEW_SEPARATOR not in name:
        return None
    return name.partition(VIEW_SEPARATOR)[0]


def _inner_view(name: str) -> str | None:
    """The second prefix of a name, unless it is a rank such as the "g" of g__Blautia."""
    inner = _prefix(name.partition(VIEW_SEPARATOR)[2])
    return inner if inner and len(inner) > 1 and not re.search("[|;]", inner) else None


def _unwrapped(names: list[str], prefixes: list[Any]) -> list[Any]:
    """The prefixes, less any that `ColumnTransformer` put before several views.

    Such a prefix stands mostly before a few others. In gene__exon__1 it does not.
    """
    inner = [_inner_view(name) for name in names]
    counts: dict[str, Counter[str | None]] = defaultdict(Counter)
    for outer, view in zip(prefixes, inner, strict=True):
        counts[outer][view] += 1
    views = {
        view
        for own in counts.values()
        if 1 < len(own) <= min(_MOST_WRAPPED_VIEWS, own.total() / 2)
        and own[None] < own.total() / 2
        for view in own
    } - {None}
    return [b if b in views else a for a, b in zip(prefixes, inner, strict=True)]


def _views_by_prefix(names: list[Any]) -> dict[Hashable, Array]:
    prefixes = list(map(_prefix, names))
    if None not in prefixes and any(name.count(VIEW_SEPARATOR) > 1 for name in names):
        prefixes = _unwrapped(names, prefixes)
    groups: dict[Hashable, list[int]] = {}
    for position, prefix in enumerate(prefixes):
        groups.setdefault(prefix, []).append(position)
    if plain := groups.pop(None, None):
        # Among plain names, a few that happen to hold the separator are no views.
        if 2 * len(plain) > len(names) and len(plain) + len(groups) == len(names):
            return {"all": np.arange(len(names))}
        groups[_PLAIN_VIEW] = sorted(groups.get(_PLAIN_VIEW, []) + plain)
    return {view: np.array(positions) for view, positions in groups.items()}


def find_views(
    columns: pd.Index, features: pd.Index, views: Any
) -> dict[Hashable, Array]:
    """Each view's positions in `features`.

    Slices and positions in `views` count in `columns`, which is what the caller
    sees: the features and any cohort column.
    """
    if isinstance(views, Mapping) and views:
        return _given_views(columns, features, views)
    if not (views is None or (isinstance(views, str) and views == "auto")):
        raise ValueError(
            "views must be 'auto', None or a dict of name to columns or slice; got "
            f"{views!r}."
        )
    if views is None:
        return {"all": np.arange(len(features))}
    return _views_by_prefix(features.tolist())
