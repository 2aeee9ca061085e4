"""Finding cohorts in a table, and statistics within them."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .checks import examples
from .missing import distinct_values
from .names import locate
from .typing import Array

COHORT_LEVEL = "cohort"


@dataclass(frozen=True)
class Cohorts:
    """Each row's cohort as a position in `labels`. No label is the label None."""

    codes: Array
    labels: Array

    def rows(self) -> list[Array]:
        """The row numbers of each cohort."""
        ends = np.bincount(self.codes, minlength=len(self.labels)).cumsum()
        return np.split(np.argsort(self.codes, kind="stable"), ends[:-1])

    def positions_in(self, known: Array) -> Array:
        """Each row's cohort as a position in `known`, -1 where it is not there."""
        position = {label: i for i, label in enumerate(known)}
        return np.array([position.get(label, -1) for label in self.labels])[self.codes]


def _cohort_names(names: list[Any]) -> list[Any]:
    """Those of `names` that are cohort or end in __cohort, in any letter case."""
    endings = (COHORT_LEVEL, f"__{COHORT_LEVEL}")
    return [n for n in names if isinstance(n, str) and n[-8:].lower() in endings]


def cohort_level(frame: pd.DataFrame, cohort: Any = "auto") -> Hashable | None:
    """The name of the index level that holds the cohorts, if one does."""
    for name in frame.index.names:
        named = name is not None and name == cohort
        if named or (cohort == "auto" and _cohort_names([name])):
            return name
    return None


def cohort_columns(frame: pd.DataFrame, cohort: Any) -> list[Hashable]:
    """The columns that are never features. One that `cohort` picks comes first."""
    if not isinstance(cohort, Hashable):
        raise TypeError(
            "cohort must be the name of an index level or a column, a column "
            f"position, 'auto' or None; got a {type(cohort).__name__}. Put the labels "
            "in X, as merge_cohorts does."
        )
    names = _cohort_names(frame.columns.tolist())
    in_index = cohort_level(frame, cohort) is not None
    if cohort in (None, "auto") or (in_index and cohort not in frame.columns):
        return names
    picked = frame.columns[locate(frame.columns, cohort, "cohort")]
    return [picked, *(name for name in names if name != picked)]


def find_cohorts(frame: pd.DataFrame, cohort: Any, columns: list[Hashable]) -> Cohorts:
    """The cohorts of a table, given its `cohort_columns`."""
    level = cohort_level(frame, cohort)
    candidates = columns if cohort == "auto" else columns[:1]
    candidates = [name for name in candidates if name in frame.columns]
    if level is not None:
        column = pd.Series(frame.index.get_level_values(level))
    elif cohort is None or not candidates:
        return Cohorts(np.zeros(len(frame), np.intp), np.array([None]))
    else:
        column = frame[candidates[0]]
        if not all(column.equals(frame[name]) for name in candidates[1:]):
            raise ValueError(
                f"Columns {examples(candidates)} all look like cohort labels, and "
                "differ. Drop all but one, or pick one with cohort=."
            )
    codes, labels = distinct_values(column)
    order = sorted(
        range(len(labels)), key=lambda i: (type(labels[i]).__name__, labels[i])
    )
    # A gap makes floats of cohorts 1, 2, 3.
    labels = [int(v) if isinstance(v, float) and v.is_integer() else v for v in labels]
    labels = [labels[i] for i in order] + [None] * bool((codes < 0).any())
    renumbered = np.append(np.argsort(order), len(order)).astype(np.intp)
    return Cohorts(renumbered[codes], np.fromiter(labels, object))


def shared_columns(observed: Array, cohorts: Cohorts) -> tuple[Array, list[Array]]:
    """The columns measured in every cohort, and each cohort's rows that have any.

    Cohorts with no data at all are left out.
    """
    if observed.all():
        return np.arange(observed.shape[1]), cohorts.rows()
    measured = np.array([observed[rows].any(axis=0) for rows in cohorts.rows()])
    has_data = measured.any(axis=1)
    if not has_data.any():
        raise ValueError("Every value in X is missing.")
    shared = np.flatnonzero(measured[has_data].all(axis=0))
    if not len(shared):
        counts = zip(cohorts.labels, measured.sum(axis=1).tolist(), strict=True)
        raise ValueError(
            "No column is measured in every cohort (columns by cohort: "
            f"{dict(counts)}). Give the cohorts the same kind of name, or leave out "
            "the one that does not overlap."
        )
    usable = np.asarray(observed[:, shared].any(axis=1))
    return shared, [rows[usable[rows]] for rows in cohorts.rows() if usable[rows].any()]


def check_classes_meet(codes: Array, cohorts: Cohorts) -> None:
    """Raise if the classes cannot be told from the cohorts."""
    if all(len(np.unique(codes[rows])) < 2 for rows in cohorts.rows()):
        raise ValueError(
            f"Each cohort ({examples(cohorts.labels)}) has one class, so a difference "
            "between classes may be one between cohorts. To pool them, set cohort=None."
        )
