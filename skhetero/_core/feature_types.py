"""The type of each column, and its encoding as numbers."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.multiclass import type_of_target

from .checks import examples, warn
from .kinds import Kind
from .levels import distinct_levels, level_key, sort_levels
from .missing import as_number, distinct_values, holds_numbers, is_marker, to_numbers
from .names import locate
from .scales import recognise_scale
from .typing import Array

MAX_LEVELS = 100
# A target with more whole numbers than this, such as age, is a measurement.
MAX_CODED_CLASSES = 15
# What `distinct_values` gives for a column.
Distinct = tuple[Array, list[Any]]


@dataclass(frozen=True)
class FeatureType:
    """One column's type, its levels from low to high, and why it has that type.

    `reason` is for people. `unassessed` are values of a scale that count as missing,
    such as "Stage X". A `declared` type is the user's choice.
    """

    kind: Kind
    levels: tuple[Any, ...]
    reason: str
    unassessed: tuple[Any, ...] = ()
    declared: bool = False
    # Nothing is known of such a column, so later values of any type count as missing.
    is_empty: bool = False


NUMBERS = FeatureType(Kind.numeric, (), "numbers")
_EMPTY = FeatureType(Kind.numeric, (), "no values", is_empty=True)


def parse_kind(name: Any, parameter: str) -> Kind:
    """The kind that a user names."""
    names = [kind.name for kind in Kind if kind != Kind.survival]
    if not isinstance(name, str) or name not in names:
        raise ValueError(
            f"{parameter} gives the type {name!r}. Use one of {examples(names)}."
        )
    return Kind[name]


def _declared_order(column: pd.Series) -> list[Any] | None:
    if isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered:
        return distinct_levels(v for v in column.dtype.categories if not is_marker(v))
    return None


def _is_identifier(n_levels: int, n_observed: int) -> bool:
    return n_levels > MAX_LEVELS or (n_levels >= 10 and 2 * n_levels > n_observed)


def infer_type(column: pd.Series, distinct: Distinct | None = None) -> FeatureType:
    """The type of a column, from its dtype and values."""
    codes, values = distinct or distinct_values(column)
    levels, declared = distinct_levels(values), _declared_order(column)
    if declared is not None:
        if len(levels) != 2:
            return FeatureType(Kind.ordinal, tuple(declared), "ordered categorical")
        keys = {level_key(level) for level in levels}
        levels = [level for level in declared if level_key(level) in keys]
        return FeatureType(Kind.binary, tuple(levels), "two values")
    words = [level for level in levels if as_number(level) is None]
    if words and len(levels) <= MAX_LEVELS and (scale := recognise_scale(levels)):
        graded, unassessed, reason = scale
        kind = Kind.binary if len(graded) == 2 else Kind.ordinal
        return FeatureType(kind, tuple(graded), reason, tuple(unassessed))
    if len(levels) == 2:
        return FeatureType(Kind.binary, tuple(sort_levels(levels)), "two values")
    if not words and not isinstance(column.dtype, pd.CategoricalDtype):
        return NUMBERS if levels else _EMPTY
    if column.dtype.kind in "mM":
        reason = "dates or durations, which count only as numbers such as days"
    elif words and len(levels) - len(words) >= max(10, 2 * len(words)):
        # As levels, measurements with a stray "<5" would lose their order.
        reason = f"numbers mixed with {examples(words, 3)}"
    elif _is_identifier(len(levels), int((codes >= 0).sum())):
        reason = f"{len(levels)} different values"
    else:
        return FeatureType(Kind.nominal, tuple(sort_levels(levels)), "unordered levels")
    return FeatureType(Kind.identifier, (), reason)


def _declared_type(
    name: Any, observed: list[Any], inferred: FeatureType, declared: Any, parameter: str
) -> FeatureType:
    """The type that a user gives a column: a kind's name, or an ordinal's levels."""
    reason = f"set by {parameter}"
    if isinstance(declared, list | tuple | np.ndarray | pd.Index):
        keys = {level_key(level) for level in declared}
        others = [level for level in observed if level_key(level) not in keys]
        unlisted = [level for level in others if level not in inferred.unassessed]
        if unlisted or len(keys) < len(declared):
            raise ValueError(
                f"{parameter} must list each level of column {name!r} once. It lists "
                f"{list(declared)}, and the column holds {examples(unlisted or observed)}."
            )
        return FeatureType(
            Kind.ordinal, tuple(declared), reason, tuple(others), declared=True
        )
    kind = parse_kind(declared, parameter)
    if kind in (Kind.numeric, Kind.identifier):
        return FeatureType(kind, (), reason, declared=True)
    keeps_levels = kind != Kind.nominal or not inferred.unassessed
    if kind == inferred.kind or (inferred.kind == Kind.binary and keeps_levels):
        return replace(inferred, kind=kind, reason=reason, declared=True)
    limit = {Kind.binary: 2, Kind.nominal: MAX_LEVELS}.get(kind, np.inf)
    if len(observed) > limit:
        raise ValueError(
            f"Column {name!r} cannot be {kind.name}: it has {len(observed)} values "
            f"({examples(observed)}), and the limit is {limit}. Merge levels, or "
            "choose another type."
        )
    if kind == Kind.ordinal and any(as_number(level) is None for level in observed):
        raise ValueError(
            f"The order of column {name!r} ({examples(observed)}) is not known. In "
            f"{parameter}, give a list of its levels from low to high."
        )
    return FeatureType(kind, tuple(sort_levels(observed)), reason, declared=True)


def _observed_levels(column: pd.Series) -> list[Any]:
    return distinct_levels(distinct_values(column)[1])


def infer_types(
    frame: pd.DataFrame,
    overrides: Mapping[Any, Any] | None,
    columns: pd.Index,
    seen: dict[Any, Distinct] | None = None,
) -> list[FeatureType]:
    """The type of every column of `frame`.

    Positions in `overrides` count in `columns`, which is what the caller sees: the
    features and any cohort column. `seen` collects what `encode` need not find again.
    """
    if not isinstance(overrides, Mapping | None):
        raise TypeError(
            f"feature_types must be a dict of column name to type; got {overrides!r}."
        )
    types = [NUMBERS] * frame.shape[1]
    # Columns of numbers are typed together: there can be a hundred thousand.
    numeric = holds_numbers(frame)
    values = to_numbers(frame if numeric.all() else frame.loc[:, numeric])
    low, high = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
    binary = (low < high) & ~((low < values) & (values < high)).any(axis=0)
    dtypes = frame.dtypes.to_numpy()
    for position, *levels in zip(
        np.flatnonzero(numeric)[binary], low[binary], high[binary], strict=True
    ):
        cast = {"b": bool, "f": float}.get(dtypes[position].kind, int)
        types[position] = FeatureType(
            Kind.binary, tuple(map(cast, levels)), "two values"
        )
    for position in np.flatnonzero(numeric)[np.isnan(low)]:
        types[position] = _EMPTY
    labels = frame.columns[~numeric].tolist()
    for position, name in zip(np.flatnonzero(~numeric), labels, strict=True):
        column = frame[name]
        distinct = distinct_values(column)
        types[position] = infer_type(column, distinct)
        if seen is not None:
            seen[name] = distinct

    overrides, among_numbers = overrides or {}, numeric.cumsum() - 1
    names = columns[[locate(columns, key, "feature_types") for key in overrides]]
    for name, position, declared in zip(
        names, frame.columns.get_indexer(names), overrides.values(), strict=True
    ):
        if position < 0:
            continue
        if numeric[position]:
            unique = np.unique(values[:, among_numbers[position]])
            observed = unique[~np.isnan(unique)].tolist()
        else:
            observed = _observed_levels(frame.iloc[:, position])
        types[position] = _declared_type(
            name, observed, types[position], declared, "feature_types"
        )
    return types


def target_type(target: pd.Series, declared: Any) -> FeatureType:
    """The type of `y`. Unlike in a feature, a few whole numbers are class labels."""
    feature = infer_type(target)
    if declared is not None:
        feature = _declared_type(
            "y", _observed_levels(target), feature, declared, "target_type"
        )
    if feature.kind == Kind.identifier:
        raise ValueError(
            f"y cannot be tested ({feature.reason}): {examples(target.unique())}. Give "
            "numbers or class labels."
        )
    if declared is None and feature.kind == Kind.numeric:
        numbers = to_numbers(target.to_frame())[:, 0]
        numbers = numbers[~np.isnan(numbers)]
        levels = np.unique(numbers)
        few = len(levels) <= MAX_CODED_CLASSES
        few &= not _is_identifier(len(levels), len(numbers))
        if few and type_of_target(numbers) == "multiclass":
            return FeatureType(Kind.nominal, tuple(map(int, levels)), "class labels")
    return feature


def _level_numbers(values: Array, levels: tuple[Any, ...]) -> Array:
    """Each number's position in `levels`, NaN if it is not there."""
    keys = np.array([as_number(level) for level in levels], float)
    order = np.argsort(keys)
    if len(levels) == 2:
        nearest = (values == keys[1]).view(np.uint8)
    else:
        nearest = order[np.searchsorted(keys[order], values).clip(max=len(keys) - 1)]
    return np.where(keys[nearest] == values, nearest, np.nan)


def encode(
    frame: pd.DataFrame,
    types: list[FeatureType],
    seen: dict[Any, Distinct] | None = None,
) -> Array:
    """Numbers as they are and levels as 0, 1, ...; NaN where missing or unseen."""
    numeric = np.array([t.kind == Kind.numeric and not t.is_empty for t in types], bool)
    if numeric.all():
        return to_numbers(frame)
    has_levels = np.array([bool(t.levels) for t in types], bool)
    numeric |= holds_numbers(frame) & has_levels
    encoded = np.full(frame.shape, np.nan, order="F")
    if numeric.any():
        encoded[:, numeric] = to_numbers(
            frame if numeric.all() else frame.loc[:, numeric]
        )
    unseen, alike = [], defaultdict(list)
    for position in np.flatnonzero(has_levels & numeric):
        alike[types[position].levels].append(position)
    for levels, positions in alike.items():
        block = encoded[:, positions].T
        numbers = _level_numbers(block, levels)
        lost = np.isnan(numbers) & ~np.isnan(block)
        for i in np.flatnonzero(lost.any(axis=1)):
            name = frame.columns[positions[i]]
            unseen += [(name, value) for value in np.unique(block[i, lost[i]]).tolist()]
        encoded[:, positions] = numbers.T
    texts = np.flatnonzero(has_levels & ~numeric)
    for position, name in zip(texts, frame.columns[texts].tolist(), strict=True):
        codes, values = (seen or {}).get(name) or distinct_values(frame[name])
        feature = types[position]
        number = dict.fromkeys(map(level_key, feature.unassessed), np.nan)
        number |= {level_key(level): i for i, level in enumerate(feature.levels)}
        keys = list(map(level_key, values))
        lookup = [number.get(key, np.nan) for key in keys]
        encoded[:, position] = np.array([*lookup, np.nan])[codes]
        spellings = dict(zip(keys, values, strict=True))
        unseen += [(name, spellings[key]) for key in spellings if key not in number]
    if unseen:
        warn(
            "Levels that fit did not see count as missing. As (column, value): "
            f"{examples(unseen)}."
        )
    return encoded


def warn_of_identifiers(columns: pd.Index, types: list[FeatureType]) -> None:
    """Say which columns are skipped without the user having asked for it."""
    skipped = [
        f"{name!r} ({feature.reason})"
        for name, feature in zip(columns.tolist(), types, strict=True)
        if feature.kind == Kind.identifier and not feature.declared
    ]
    if skipped:
        warn(
            f"Skipping columns that look like identifiers or free text: "
            f"{', '.join(skipped)}. Drop or clean them, or set their type in "
            "feature_types."
        )


def check_covariate_types(
    names: Iterable[Any], types: Iterable[FeatureType], mend: str = "leave it out"
) -> None:
    """Raise for a covariate that cannot be adjusted for."""
    for name, feature in zip(names, types, strict=True):
        if feature.kind == Kind.identifier:
            raise ValueError(
                f"covariates names {name!r}, which looks like an identifier or free "
                f"text ({feature.reason}). Clean it, or {mend}."
            )
