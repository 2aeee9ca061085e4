"""Matching columns by name."""

from collections.abc import Hashable
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from .checks import examples, warn
from .typing import Array


def numbered(prefix: str, count: int) -> pd.Index:
    """The names prefix0, prefix1, and so on."""
    return pd.Index([f"{prefix}{i}" for i in range(count)])


def as_list(names: Any) -> list[Any]:
    """None, one name or several, as a list."""
    return [] if names is None else [names] if np.isscalar(names) else list(names)


def locate(columns: pd.Index, key: Any, parameter: str) -> int:
    """The position of a column that a parameter gives by name, else by position."""
    if isinstance(key, Hashable) and key in columns:
        return columns.get_loc(key)
    if isinstance(key, Integral) and -len(columns) <= int(key) < len(columns):
        return int(key) % len(columns)
    raise ValueError(
        f"{parameter} names {key!r}, which is not among the columns: "
        f"{examples(columns)}."
    )


def describe_absent(wanted: pd.Index, found: Array, columns: pd.Index) -> str:
    """Coverage, with example names from both sides."""
    unused = columns[~columns.isin(wanted)]
    return (
        f"X has {found.sum()} of the {len(wanted)} columns used in fit (coverage "
        f"{found.mean():.1%}). Absent: {examples(wanted[~found])}."
        + (f" X has instead: {examples(unused)}." if len(unused) else "")
    )


def check_coverage(
    wanted: pd.Index, found: Array, columns: pd.Index, min_coverage: float
) -> None:
    """Raise when too few of the wanted columns were found."""
    if not found.any() or found.mean() < min_coverage:
        raise ValueError(
            f"{describe_absent(wanted, found, columns)} That is too few "
            f"(min_coverage={min_coverage:.2g}). Check that samples are in rows and that "
            "both tables use the same kind of name."
        )


def align(frame: pd.DataFrame, wanted: pd.Index, min_coverage: float) -> pd.DataFrame:
    """The wanted columns in order, NaN for those that are absent."""
    if frame.columns.equals(wanted):
        return frame
    positions = frame.columns.get_indexer(wanted)
    found = positions >= 0
    if found.all():
        return frame.take(positions, axis=1)
    check_coverage(wanted, found, frame.columns, min_coverage)
    warn(f"{describe_absent(wanted, found, frame.columns)} They count as missing.")
    return frame.reindex(columns=wanted, fill_value=np.nan)


def hash_ids(index: pd.Index) -> Array:
    """A number for each sample's id, or none if the rows are not named by text."""
    ids = index.get_level_values(-1)
    if ids.inferred_type != "string":
        return np.empty(0, np.uint64)
    return pd.util.hash_array(ids.to_numpy(dtype=object), categorize=False)


def align_rows(table: Any, ids: pd.Index, what: str) -> Any:
    """A frame's or series' rows for `ids`, NaN for those it lacks.

    If only one side has a cohort level, the sample ids alone are matched.
    """
    if table.index.equals(ids):
        return table
    own, wanted = table.index, ids
    if own.nlevels != ids.nlevels:
        own, wanted = own.get_level_values(-1), ids.get_level_values(-1)
    if not own.is_unique or (ids.is_unique and not wanted.is_unique):
        repeated = own[own.duplicated()].append(wanted[wanted.duplicated()]).unique()
        raise ValueError(
            f"{what} cannot be matched to the samples, since ids repeat: "
            f"{examples(repeated)}. Index both by (cohort, sample)."
        )
    if not wanted.isin(own).any():
        raise ValueError(
            f"{what} has none of the samples' ids. It has {examples(own)}, and the "
            f"samples are {examples(wanted)}."
        )
    return table.set_axis(own).reindex(wanted).set_axis(ids)
