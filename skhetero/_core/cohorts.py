"""Finding cohorts in a table, and statistics within them."""

from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from .._stats.spreads import ENOUGH_VALUES
from .checks import examples, warn
from .frames import is_frame
from .index_levels import (
    COHORT_LEVEL,
    check_levels_explained,
    cohort_level_name,
    named_cohort,
    repeated_patients,
    settled_level,
)
from .missing import distinct_values
from .names import locate
from .row_order import check_row_order
from .typing import Array, TableLike

# Cohorts with less than this share of the samples do not decide which columns are used.
_SMALL_SHARE = 0.1


class CohortWarning(UserWarning):
    """The cohorts of a table may have been lost, so that its samples are pooled."""


@dataclass(frozen=True)
class Cohorts:
    """Each row's cohort as a position in `labels`. No label is the label None."""

    codes: Array
    labels: Array
    # The index level or column that they were read from.
    source: Hashable = None

    @classmethod
    def one(cls, n_samples: int) -> Self:
        """All rows, without a label."""
        return cls(np.zeros(n_samples, np.intp), np.array([None]))

    def rows(self) -> list[Array]:
        """The row numbers of each cohort."""
        ends = np.bincount(self.codes, minlength=len(self.labels)).cumsum()
        return np.split(np.argsort(self.codes, kind="stable"), ends[:-1])

    def positions_in(self, known: Iterable[Hashable]) -> Array:
        """Each row's cohort as a position in `known`, -1 where it is not there."""
        position = {label: i for i, label in enumerate(known)}
        return np.array([position.get(label, -1) for label in self.labels])[self.codes]


def cohort_level(frame: pd.DataFrame, cohort: Any = "auto") -> Hashable | None:
    """The index level that `cohort` names, or that is called cohort, if there is one."""
    names = [name for name in frame.index.names if name is not None]
    if cohort == "auto":
        return min(named_cohort(names), key=len, default=None)
    wanted = (cohort, cohort_level_name(cohort)) if cohort is not None else ()
    return next((name for name in wanted if name in names), None)


def cohort_columns(frame: pd.DataFrame, cohort: Any) -> list[Hashable]:
    """The columns that are never features. One that `cohort` picks comes first."""
    if not isinstance(cohort, Hashable):
        raise TypeError(
            "cohort must be the name of an index level or a column, a column "
            f"position, 'auto' or None; got a {type(cohort).__name__}. Put the labels "
            "in X, as merge_cohorts does."
        )
    names = named_cohort(frame.columns.tolist())
    in_index = cohort_level(frame, cohort) is not None
    if cohort in (None, "auto") or (in_index and cohort not in frame.columns):
        return names
    picked = frame.columns[locate(frame.columns, cohort, "cohort")]
    return [picked, *(name for name in names if name != picked)]


def _cohort_column(
    frame: pd.DataFrame, cohort: Any, columns: list[Hashable]
) -> pd.Series | None:
    """The column that holds the cohorts, unless an index level outranks it."""
    if cohort_level(frame, cohort) is not None:
        return None
    candidates = columns if cohort == "auto" else columns[:1]
    if not (candidates := [name for name in candidates if name in frame.columns]):
        return None
    column = frame[candidates[0]]
    if not all(column.equals(frame[name]) for name in candidates[1:]):
        raise ValueError(
            f"Columns {examples(candidates)} all look like cohort labels, and "
            "differ. Drop all but one, or pick one with cohort=."
        )
    return column


def with_level(index: pd.Index, labels: Any, name: Hashable = COHORT_LEVEL) -> pd.Index:
    """`index` with `labels` as its first level, in place of any of that name."""
    kept = [level for level, own in enumerate(index.names) if own != name]
    levels = [pd.Index(labels, name=name), *map(index.get_level_values, kept)]
    return pd.MultiIndex.from_arrays(levels)


def index_with_cohorts(
    frame: pd.DataFrame, cohort: Any, columns: list[Hashable]
) -> pd.Index | None:
    """The index with the cohort column as a level, if that is where the cohorts are."""
    column = _cohort_column(frame, "auto" if cohort is None else cohort, columns)
    if column is None:
        return None
    return with_level(frame.index, column.array, cohort_level_name(column.name))


def find_cohorts(
    frame: pd.DataFrame,
    cohort: Any,
    columns: list[Hashable],
    *,
    declared: Collection[Hashable] = (),
    strict: bool = True,
) -> Cohorts:
    """The cohorts of a table, given its `cohort_columns`.

    `declared` are index levels with other roles. With `strict`, any further level that
    groups rows under an unknown name is an error.
    """
    if cohort is None:
        return Cohorts.one(len(frame))
    if (column := _cohort_column(frame, cohort, columns)) is not None:
        return _from_labels(column, column.name)
    level = cohort_level(frame, cohort)
    if level is None and cohort == "auto":
        level = settled_level(frame.index, declared, strict)
        if strict:
            check_levels_explained(frame.index, level, declared)
    if level is None:
        return Cohorts.one(len(frame))
    return _from_labels(pd.Series(frame.index.get_level_values(level)), level)


def given_cohorts(labels: Any, X: TableLike, n_samples: int) -> Cohorts:
    """The cohorts of a `cohorts=` argument."""
    check_row_order(X, cohorts=labels)
    if not isinstance(labels, pd.Series | pd.Index | pd.Categorical):
        # numpy would turn the NaN in a list of strings into the text "nan".
        labels = np.asarray(labels, object if isinstance(labels, list) else None)
    if labels.shape != (n_samples,):
        raise ValueError(
            f"cohorts must have a label for each of the {n_samples} rows of X; its shape "
            f"is {labels.shape}."
        )
    return _from_labels(pd.Series(labels), None)


def nameless_array(owner: str) -> str:
    """Why an array will not do with cohort="auto", and the mends."""
    return (
        f"{owner} was given an array, which cannot be told from a table that lost its "
        "cohorts, as behind one of scikit-learn's transformers. Build the pipeline with "
        "skhetero.make_pipeline, or pass cohorts=. If there is one cohort, set cohort=None."
    )


def is_nameless(X: TableLike, cohort: Any, labels: Any) -> bool:
    """Whether `X` is an array whose cohorts the user neither gave nor denied."""
    return cohort == "auto" and labels is None and not is_frame(X)


def warn_if_nameless(owner: str, X: TableLike, cohort: Any, labels: Any) -> None:
    """Say that an array's samples are pooled."""
    if is_nameless(X, cohort, labels):
        warn(f"All samples are pooled. {nameless_array(owner)}", CohortWarning)


def warn_of_patients(frame: pd.DataFrame, cohorts: Cohorts) -> None:
    """Say that a test takes the rows of one patient for independent samples."""
    patients = repeated_patients(frame.index, cohorts.codes)
    if patients is not None:
        warn(
            f"The {len(frame)} rows are of {patients.max() + 1} patients, whose ids "
            "repeat. The tests take rows for independent, so p-values are too small. "
            "Keep or average one row for each patient."
        )


def _from_labels(column: pd.Series, source: Hashable) -> Cohorts:
    codes, labels = distinct_values(column)
    order = sorted(
        range(len(labels)), key=lambda i: (type(labels[i]).__name__, labels[i])
    )
    # A gap makes floats of cohorts 1, 2, 3.
    labels = [int(v) if isinstance(v, float) and v.is_integer() else v for v in labels]
    labels = [labels[i] for i in order] + [None] * bool((codes < 0).any())
    renumbered = np.append(np.argsort(order), len(order)).astype(np.intp)
    return Cohorts(renumbered[codes], np.fromiter(labels, object), source)


def widely_measured(measured: Array, sizes: Array) -> Array:
    """Given the columns that each cohort measures, those that only small ones lack."""
    shares, lacking = sizes / sizes.sum(), ~measured
    # In a few samples, a column may be empty by chance.
    telling = np.where(sizes >= ENOUGH_VALUES, shares, 0)
    return (telling @ lacking < _SMALL_SHARE) & (shares @ lacking < 0.5)


def shared_columns(observed: Array, cohorts: Cohorts) -> tuple[Array, list[Array]]:
    """The columns that all but small cohorts have, and each cohort's rows that have any."""
    if observed.all():
        return np.arange(observed.shape[1]), cohorts.rows()
    measured = np.array([observed[rows].any(axis=0) for rows in cohorts.rows()])
    sizes = np.bincount(cohorts.codes, minlength=len(measured)) * measured.any(axis=1)
    if not sizes.any():
        raise ValueError("Every value in X is missing.")
    shared = np.flatnonzero(widely_measured(measured, sizes))
    if not len(shared):
        counts = zip(cohorts.labels, measured.sum(axis=1).tolist(), strict=True)
        raise ValueError(
            "No column is measured in every cohort (columns by cohort: "
            f"{dict(counts)}). Give the cohorts the same kind of name, or leave out "
            "the one that does not overlap."
        )
    usable = np.asarray(observed[:, shared].any(axis=1))
    return shared, [rows[usable[rows]] for rows in cohorts.rows()]


def check_classes_meet(codes: Array, cohorts: Cohorts) -> None:
    """Raise if the classes cannot be told from the cohorts."""
    if all(len(np.unique(codes[rows])) < 2 for rows in cohorts.rows()):
        raise ValueError(
            f"Each cohort ({examples(cohorts.labels)}) has one class, so a difference "
            "between classes may be one between cohorts. To pool them, set cohort=None."
        )
