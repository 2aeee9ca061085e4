"""Bringing the cohorts' codings of one column together."""

from collections.abc import Hashable, Mapping
from difflib import SequenceMatcher
from itertools import combinations, groupby
from typing import Any

import numpy as np
import pandas as pd

from .._core.checks import examples
from .._core.levels import distinct_levels, level_key, polarity, sort_levels
from .._core.missing import as_number, distinct_values, is_marker

Levels = dict[Hashable, list[Any]]


class CodingConflict(ValueError):
    """The cohorts code a column in ways that cannot be told to agree."""


def _is_missing(value: Any) -> bool:
    return pd.isna(value) or is_marker(value)


def recode_column(column: pd.Series, rule: Any, cohort: Hashable) -> pd.Series:
    """Apply `{old: new}`, in which 1, 1.0 and "1" are alike, or a function."""
    if isinstance(rule, Mapping):
        if any(pd.isna(old) and not _is_missing(rule[old]) for old in rule):
            raise ValueError(
                f"recode for column {column.name!r} gives missing values a level. If "
                "that is meant, use fillna on the cohort's table first."
            )
        new = {level_key(old): value for old, value in rule.items()}

        def recoded(value: Any) -> Any:
            return new.get(level_key(value), value)

        result = column.map(recoded, na_action="ignore")
        if isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered:
            # pandas forgets the order when levels are joined or dropped.
            steps = [v for v in map(recoded, column.dtype.categories) if pd.notna(v)]
            order = [step for step, _ in groupby(steps)]
            if len(set(order)) == len(order):
                return result.astype(object).astype(pd.CategoricalDtype(order, True))
        return result
    if not callable(rule):
        raise TypeError(
            f"recode for column {column.name!r} of cohort {cohort!r} must be a dict of "
            f"old to new values, or a function; got {rule!r}."
        )
    codes, values = distinct_values(column)
    numbers = [as_number(value) for value in values]
    results = []
    for value in values if None in numbers else numbers:
        try:
            results.append(rule(value))
        except (TypeError, ValueError) as error:
            words = [v for v, n in zip(values, numbers, strict=True) if n is None]
            raise ValueError(
                f"recode for column {column.name!r} of cohort {cohort!r} failed on "
                f"{value!r}: {error}."
                + (
                    f" The column is text, as it holds {examples(words)}."
                    if words
                    else ""
                )
            ) from error
    results.append(None)
    return pd.Series(np.fromiter(results, object)[codes], name=column.name)


def _suggestion(
    name: Hashable, levels: Levels, odd: list[Hashable], usual: list[Any]
) -> str:
    """A recode of the odd cohorts' levels, filled in where the meaning is plain."""
    two = sort_levels(usual) if len(usual) == 2 else []
    numeric = all(as_number(level) is not None for level in usual)
    keys = {level_key(level) for level in usual}
    recode = {}
    for cohort in odd:
        signs = {level: polarity(level) for level in levels[cohort]}
        plain = len(two) == 2 and polarity(two[0]) < polarity(two[1])
        recode[cohort] = {
            name: {
                level: two[sign > 0] if plain and sign else ...
                for level, sign in list(signs.items())[:200]
                if level_key(level) not in keys
                and not (numeric and as_number(level) is not None)
            }
        }
        recode[cohort][name] = dict(list(recode[cohort][name].items())[:12])
    text = repr(recode).replace(": Ellipsis", ": ...")
    return f"recode={text}" + (" (None makes a value missing)" if "..." in text else "")


def _unlinked(levels: Levels) -> list[Hashable]:
    """The cohorts that no chain of shared levels ties to the first."""
    keys = {cohort: set(map(level_key, own)) for cohort, own in levels.items()}
    linked = keys.pop(next(iter(keys)))
    while joining := [cohort for cohort, own in keys.items() if own & linked]:
        linked = linked.union(*(keys.pop(cohort) for cohort in joining))
    return list(keys)


def _misspelt(levels: Levels) -> list[Hashable]:
    """Cohorts with two levels, one of which misspells or abbreviates the first's."""
    binary = {c: set(map(level_key, own)) for c, own in levels.items() if len(own) == 2}
    for (_, first), (cohort, second) in combinations(binary.items(), 2):
        if len(first ^ second) == 2:
            a, b = map(str, first ^ second)
            short = (a.startswith(b) or b.startswith(a)) and polarity(a) * polarity(
                b
            ) > 0
            close = SequenceMatcher(None, a, b).ratio() > 0.92
            if a.isalpha() and b.isalpha() and (short or close):
                return [cohort]
    return []


def _check_codings(
    name: Hashable, levels: Levels, sizes: dict[Hashable, int], may_differ: bool
) -> None:
    numeric = [
        c for c, own in levels.items() if all(as_number(v) is not None for v in own)
    ]
    text = [cohort for cohort in levels if cohort not in numeric]
    # Ids, and columns that name the study or its sites, differ by their nature.
    is_label = all(len(levels[c]) > max(sizes[c] / 2, 9) for c in text) or any(
        level_key(cohort) in map(level_key, levels[cohort]) for cohort in text
    )
    if not text or len(levels) < 2:
        return
    escape = ""
    if numeric:
        problem, odd = "is numeric in some cohorts and text in others", text
    elif may_differ or is_label:
        return
    else:
        odd = _unlinked(levels)
        problem = (
            "has cohorts that share no level"
            if odd
            else "has a level spelt in two ways"
        )
        odd = odd or _misspelt(levels)
        escape = f" If they do differ, say so with recode={{{name!r}: {{}}}}."
    if odd:
        usual = distinct_levels(v for c in levels if c not in odd for v in levels[c])
        if not numeric and len(usual) > 2:
            usual = levels[next(c for c in levels if c not in odd)]
        shown = "; ".join(
            f"{c!r} has {examples(sort_levels(own), 8)}" for c, own in levels.items()
        )
        raise CodingConflict(
            f"Column {name!r} {problem}: {shown}. Mend it with "
            f"{_suggestion(name, levels, odd, usual)}.{escape}"
        )


def _common_order(
    name: Hashable, parts: Mapping[Any, pd.Series], keys: set[Hashable]
) -> list[Any] | None:
    """The declared order of an ordered categorical that covers all the others."""
    orders = {
        cohort: distinct_levels(v for v in part.dtype.categories if not is_marker(v))
        for cohort, part in parts.items()
        if isinstance(part.dtype, pd.CategoricalDtype) and part.dtype.ordered
    }
    if not orders:
        return None
    longest = max(orders.values(), key=len)
    position = {level_key(level): i for i, level in enumerate(longest)}
    ranks = (
        [position[k] for k in map(level_key, order) if k in position]
        for order in orders.values()
    )
    if not keys <= position.keys() or any(own != sorted(own) for own in ranks):
        raise CodingConflict(
            f"Column {name!r} is ordered as {orders}, and no one of these orders fits "
            "the levels of all cohorts. Give it the same ordered categories in each."
        )
    return longest


def reconcile(
    name: Hashable,
    parts: Mapping[Any, pd.Series],
    sizes: dict[Hashable, int],
    rules: list[Any],
) -> pd.Series:
    """One column for all cohorts' rows. `rules` are the recodings that were applied."""
    measured = {cohort: part for cohort, part in parts.items() if part.notna().any()}
    if {part.dtype.kind for part in measured.values()} in ({"M"}, {"m"}):
        # Dates are not levels: cohorts need not share any.
        own = {c: part.reset_index(drop=True) for c, part in measured.items()}
        gap = next(iter(own.values())).iloc[:0]
        return pd.concat(
            [own.get(c, gap).reindex(range(size)) for c, size in sizes.items()],
            ignore_index=True,
        )
    coded = {cohort: distinct_values(part) for cohort, part in parts.items()}
    levels = {c: distinct_levels(values) for c, (_, values) in coded.items() if values}
    _check_codings(name, levels, sizes, may_differ={} in rules)
    observed = [level for own in levels.values() for level in own]
    keys = set(map(level_key, observed))
    order = _common_order(name, parts, keys)
    asked = [
        v
        for rule in rules
        if isinstance(rule, Mapping)
        for v in rule.values()
        if not _is_missing(v)
    ]
    spellings = distinct_levels([*(order or []), *asked, *observed])
    spelling = {level_key(level): level for level in spellings}
    categorical = all(isinstance(p.dtype, pd.CategoricalDtype) for p in parts.values())
    boolean = bool(observed) and all(isinstance(level, bool) for level in observed)
    numeric = all(isinstance(key, float) for key in keys) and not (
        order or categorical or boolean
    )

    pieces = []
    for cohort, size in sizes.items():
        codes, values = coded.get(cohort, (np.full(size, -1), []))
        lookup = [level_key(v) if numeric else spelling[level_key(v)] for v in values]
        pieces.append(
            np.fromiter([*lookup, np.nan], float if numeric else object)[codes]
        )
    column = pd.Series(np.concatenate(pieces)).infer_objects()
    if order or categorical:
        present = [level for key, level in spelling.items() if key in keys]
        return column.astype(
            pd.CategoricalDtype(order or sort_levels(present), ordered=bool(order))
        )
    return column.astype("boolean") if boolean else column
