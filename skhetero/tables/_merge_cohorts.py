"""Stacking cohorts that have different columns."""

from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd

from .._core.checks import examples, warn
from .._core.index_levels import COHORT_LEVEL
from .._core.missing import holds_numbers
from .._core.typing import TableLike
from ._named_tables import read_tables
from ._reconcile import CodingConflict, recode_column, reconcile

Frames = dict[Hashable, pd.DataFrame]


def merge_cohorts(
    tables: Mapping[Any, TableLike],
    *,
    rename: Mapping[Any, Any] | None = None,
    recode: Mapping[Any, Any] | None = None,
) -> pd.DataFrame:
    """Stack cohorts into one table, with the cohort as an index level.

    A column that a cohort lacks is NaN there. Missing markers become NaN, text that
    is otherwise all numbers becomes numbers, and levels that differ only in letter
    case or spacing become one. Codings that disagree are an error that shows the
    `recode` to mend them, and an id in several cohorts gets a warning.

    Parameters
    ----------
    tables : dict of cohort name to DataFrame
        Samples in rows, indexed by id.
    rename : dict, default=None
        `{old: new}` for every cohort, or `{cohort: {old: new}}` for one. The two
        forms can be mixed.
    recode : dict, default=None
        `{column: {old: new}}` for every cohort, or `{cohort: {column: {old: new}}}`
        for one, with columns named as after `rename`. A new value of None is
        missing, and unlisted values stay. A function in place of `{old: new}` is
        applied to each value, for example to change units. `{column: {}}` says
        that the cohorts really have different levels, as hospitals do. A cohort's
        own `{old: new}` adds to the common one; its function replaces it.

    Returns
    -------
    table : DataFrame
        Indexed by (cohort, id).

    Examples
    --------
    >>> import pandas as pd
    >>> from skhetero import merge_cohorts
    >>> a = pd.DataFrame({"ER": ["Positive", "negative "]}, index=["a1", "a2"])
    >>> b = pd.DataFrame({"er": [0, 1], "age": ["61", "[Not Available]"]},
    ...                  index=["b1", "b2"])
    >>> merge_cohorts({"A": a, "B": b}, rename={"ER": "er"},
    ...               recode={"er": {0: "Negative", 1: "Positive"}})
    ... # doctest: +NORMALIZE_WHITESPACE
                         er   age
    cohort sample
    A      a1      Positive   NaN
           a2      Negative   NaN
    B      b1      Negative  61.0
           b2      Positive   NaN
    """
    frames = _renamed(read_tables(tables, "cohort"), rename or {})
    recodings = _by_cohort(recode or {}, frames, "recode", depth=2)
    index = _stacked_index(frames)
    # Most columns of a wide table are plain numbers, and need no second look.
    to_reconcile = dict.fromkeys(
        name
        for cohort, frame in frames.items()
        for name in (
            *frame.columns[~holds_numbers(frame) | (frame.dtypes == "bool")],
            *recodings[cohort],
        )
    )
    columns = pd.Index([]).append([frame.columns for frame in frames.values()]).unique()
    plain = [
        frame.drop(columns=list(to_reconcile), errors="ignore")
        for frame in frames.values()
    ]
    reconciled, conflicts = {}, []
    for name in to_reconcile:
        parts = {c: frame[name] for c, frame in frames.items() if name in frame.columns}
        rules = {c: recodings[c][name] for c in parts if name in recodings[c]}
        parts |= {c: recode_column(parts[c], rule, c) for c, rule in rules.items()}
        try:
            reconciled[name] = reconcile(
                name,
                parts,
                {c: len(f) for c, f in frames.items()},
                list(rules.values()),
            )
        except CodingConflict as conflict:
            conflicts.append(str(conflict))
    if conflicts:
        raise ValueError("\n".join(conflicts))
    merged = pd.concat(plain, ignore_index=True, sort=False)
    if reconciled:
        merged = pd.concat([merged, pd.DataFrame(reconciled)], axis=1)[columns]
    merged.index = index
    return merged


def _is_nested(value: Any, depth: int) -> bool:
    """Whether `value` is one cohort's share of an argument of the given depth."""
    if not isinstance(value, Mapping):
        return False
    return depth == 1 or any(
        isinstance(v, Mapping) or callable(v) for v in value.values()
    )


def _by_cohort(
    argument: Mapping[Any, Any], frames: Frames, parameter: str, depth: int
) -> dict[Hashable, dict[Hashable, Any]]:
    """Each cohort's {column: rule}. A rule for a column that is nowhere is an error."""
    if not isinstance(argument, Mapping):
        raise TypeError(f"{parameter} must be a dict; got {argument!r}.")
    own = {
        key: value
        for key, value in argument.items()
        if _is_nested(value, depth)
        or (key in frames and isinstance(value, Mapping) and not value)
    }
    common = {key: value for key, value in argument.items() if key not in own}
    for cohort, rules in own.items():
        if cohort not in frames:
            raise ValueError(
                f"{parameter} names the cohort {cohort!r}; the cohorts are {examples(frames, 20)}."
            )
        if absent := [name for name in rules if name not in frames[cohort].columns]:
            raise ValueError(
                f"{parameter} names {examples(absent)}, which cohort {cohort!r} lacks. "
                f"It has {examples(frames[cohort].columns, 20)}."
            )
    if absent := [
        n for n in common if not any(n in f.columns for f in frames.values())
    ]:
        raise ValueError(
            f"{parameter} names {examples(absent)}, which no cohort has"
            + (" after renaming." if parameter == "recode" else ".")
        )
    result = {}
    for cohort, frame in frames.items():
        rules = result[cohort] = {n: r for n, r in common.items() if n in frame.columns}
        for name, rule in own.get(cohort, {}).items():
            both = isinstance(rule, Mapping) and isinstance(rules.get(name), Mapping)
            rules[name] = {**rules[name], **rule} if both and rule else rule
    return result


def _renamed(frames: Frames, rename: Mapping[Any, Any]) -> Frames:
    result = {}
    for cohort, names in _by_cohort(rename, frames, "rename", depth=1).items():
        frame = result[cohort] = (
            frames[cohort].rename(columns=names) if names else frames[cohort]
        )
        if not frame.columns.is_unique:
            clashing = frames[cohort].columns[frame.columns.duplicated(keep=False)]
            raise ValueError(
                f"rename gives columns {examples(clashing)} of cohort {cohort!r} the "
                "same name. Drop one, or rename for each cohort separately."
            )
    return result


def _stacked_index(frames: Frames) -> pd.MultiIndex:
    """(cohort, id), with a warning for ids that recur across cohorts."""
    for cohort, frame in frames.items():
        if frame.index.nlevels > 1:
            raise ValueError(
                f"Cohort {cohort!r} has the index levels {list(frame.index.names)}. "
                "Index it by sample id alone, with droplevel or reset_index."
            )
    cohorts = pd.Index(list(frames), tupleize_cols=False).repeat(
        [len(f) for f in frames.values()]
    )
    first, *rest = (frame.index for frame in frames.values())
    ids = first.append(rest)
    name = "sample" if ids.name in (None, COHORT_LEVEL) else ids.name
    index = pd.MultiIndex.from_arrays([cohorts, ids], names=[COHORT_LEVEL, name])
    # Row numbers are not ids.
    numbered = [
        c
        for c, f in frames.items()
        if f.index.name is None and f.index.dtype.kind == "i" and f.index.min() == 0
    ]
    named = index[~cohorts.isin(numbered)].unique()
    recurring = named[named.get_level_values(1).duplicated(keep=False)]
    if len(recurring):
        patients = recurring.get_level_values(1).unique()
        warn(
            f"{len(patients)} id(s) recur across the cohorts "
            f"{examples(recurring.get_level_values(0).unique())}: {examples(patients)}. "
            "If they are the same patients, keep each in one cohort, or they count "
            "twice and leak across folds."
        )
    return index
