"""Finding matched sets, and the part of a design that varies within them."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ..._core.checks import examples
from ..._core.missing import distinct_values
from ..._core.typing import Array
from ..._stats.moments import divide

_SET_NAMES = ("set", "matched_set", "stratum")


def find_set_name(frame: pd.DataFrame, sets: Any) -> Hashable | None:
    """The index level or column that `sets` picks; None if "auto" finds none."""
    names = [name for name in frame.index.names if name is not None]
    names += frame.columns.tolist()
    if sets is None or (isinstance(sets, str) and sets == "auto"):
        usual = (n for n in names if isinstance(n, str) and n.lower() in _SET_NAMES)
        return next(usual, None)
    if not isinstance(sets, Hashable):
        raise TypeError(
            "sets must name an index level or a column; got a "
            f"{type(sets).__name__}. Give the labels themselves as fit(X, y, groups)."
        )
    if sets not in names:
        raise ValueError(
            f"sets names {sets!r}, which is not among the index levels and columns: "
            f"{examples(names)}."
        )
    return sets


def read_sets(frame: pd.DataFrame, sets: Any, groups: Any) -> Array:
    """Each row's set as a number, -1 where it has none."""
    if groups is None:
        if sets is None:
            return np.zeros(len(frame), np.intp)
        name = find_set_name(frame, sets)
        if name is None:
            raise ValueError(
                "No matched sets were found. Name their index level or column with "
                "sets=, or pass groups=. For unmatched samples, say sets=None."
            )
        in_index = name in frame.index.names
        groups = frame.index.get_level_values(name) if in_index else frame[name]
    if np.shape(groups) != (len(frame),):
        raise ValueError(
            f"groups has shape {np.shape(groups)}; expected ({len(frame)},)."
        )
    return distinct_values(pd.Series(groups))[0]


@dataclass(frozen=True)
class Matched:
    """The sets with a case and a control: rows sorted by set, centred within it."""

    cases: Array
    design: Array
    bounds: Array
    n_incomplete: int

    @classmethod
    def of(
        cls, design: Array, cases: Array, sets: Array, cohorts: Array, fill: bool
    ) -> Self:
        """With `fill`, a gap takes its set's mean; otherwise its row is left out."""
        complete = (sets >= 0) & (fill | ~np.isnan(design).any(axis=1))
        rows = np.flatnonzero(complete)
        # Each cohort may number its sets from 1.
        keys = (cohorts * (sets.max() + 1) + sets)[rows]
        _, own, sizes = np.unique(keys, return_inverse=True, return_counts=True)
        n_cases = np.bincount(own, cases[rows])
        mixed = (n_cases > 0) & (n_cases < sizes)
        if not mixed.any():
            raise ValueError(
                f"No set has both a case and a control among the {len(rows)} complete "
                f"samples of {len(cases)}. Check the sets, drop the columns with many "
                "gaps, or say cohort=None if sets span cohorts."
            )
        order = np.argsort(own, kind="stable")
        rows, sizes = rows[order[mixed[own[order]]]], sizes[mixed]
        bounds = np.append(0, sizes.cumsum())
        starts, values = bounds[:-1], design[rows]
        # Measuring from a member makes what was matched on exactly zero.
        values -= np.repeat(np.fmax.reduceat(values, starts), sizes, axis=0)
        observed = ~np.isnan(values)
        values[~observed] = 0.0
        counts = np.add.reduceat(observed, starts, dtype=np.intp)
        means = divide(np.add.reduceat(values, starts), counts, 0.0)
        centred = (values - np.repeat(means, sizes, axis=0)) * observed
        return cls(cases[rows], centred, bounds, int((~complete).sum()))
