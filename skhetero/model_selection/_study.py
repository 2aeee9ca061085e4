"""The table and the target of a validation, read once."""

from collections.abc import Hashable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.utils import indexable

from .._core.checks import examples
from .._core.cohorts import (
    Cohorts,
    cohort_columns,
    cohort_level,
    given_cohorts,
    index_with_cohorts,
    with_level,
)
from .._core.frames import is_frame, row_index, to_pandas
from .._core.index_levels import cohort_level_name, repeated_patients
from .._core.missing import to_numbers
from .._core.row_order import check_row_order
from .._core.targets import read_classes, read_survival_target, read_target
from .._core.typing import Array, TableLike
from ._split import check_several, table_cohorts

Task = Literal["classification", "regression", "survival"]


@dataclass(frozen=True)
class Study:
    """`X` and `y` as the estimator gets them, and what scoring needs to know."""

    X: TableLike
    y: Any
    # The user's own labels of the rows.
    row_labels: pd.Index
    cohorts: Cohorts
    patients: Array
    task: Task
    # Positions in `classes`, numbers, or times.
    truth: Array
    # 1 for an event, or for the last class of two. Empty for other targets.
    events: Array
    # Empty unless the task is classification.
    classes: Array

    @classmethod
    def read(
        cls, estimator: Any, X: TableLike, y: Any, cohort: Hashable, labels: Any
    ) -> Self:
        """Check the input. `labels` are cohorts that were given beside the table."""
        if y is None:
            raise ValueError("y is None, and scores need a target.")
        X, y = indexable(X, y)
        check_row_order(X, y=y)
        n, index = len(y), row_index(X)
        index = pd.RangeIndex(n) if index is None else index
        found = (
            table_cohorts(X, cohort) if labels is None else given_cohorts(labels, X, n)
        )
        cohorts = check_several(found, "cohorts")
        target = _read_target(estimator, y, n)
        X = _carrying_cohorts(estimator, X, cohort, cohorts)
        if isinstance(X, pd.DataFrame) and isinstance(y, pd.Series | pd.DataFrame):
            y = y.set_axis(X.index)
        patients = repeated_patients(index, cohorts.codes)
        patients = np.arange(n) if patients is None else patients
        return cls(X, y, index, cohorts, patients, *target)


def _read_target(estimator: Any, y: Any, n: int) -> tuple[Task, Array, Array, Array]:
    nothing = np.empty(0)
    if is_classifier(estimator):
        classes, codes = read_classes(y, n)
        return "classification", codes, codes if len(classes) == 2 else nothing, classes
    table = to_pandas(y, what="y") if is_frame(y) else pd.DataFrame(y)
    task: Task
    if table.shape[1] == 1:
        numbers = to_numbers(read_target(table, n).to_frame("y"))
        task, truth, events = "regression", numbers[:, 0].astype(np.float64), nothing
    else:
        try:
            task, (truth, events) = "survival", read_survival_target(table, n)
        except ValueError as error:
            error.add_note("A y of several columns is read as time and event.")
            raise
    if len(unknown := np.flatnonzero(~np.isfinite(truth))):
        raise ValueError(
            f"y is missing or infinite in {len(unknown)} rows, at positions "
            f"{examples(unknown)}. Leave those samples out."
        )
    return task, truth, events, nothing


def _carrying_cohorts(
    estimator: Any, X: TableLike, cohort: Hashable, cohorts: Cohorts
) -> TableLike:
    """`X` with its cohorts in the index, where our steps find them and no step fits them."""
    if not is_frame(X) and (sparse.issparse(X) or np.ndim(X) != 2):
        return X
    frame = to_pandas(X, cohort=cohort)
    columns = cohort_columns(frame, cohort)
    if cohorts.source is None:
        index = with_level(frame.index, cohorts.labels[cohorts.codes])
    elif cohort_level(frame) is None and cohort_level(frame, cohort) is not None:
        # Steps find a level of this name both with cohort="auto" and by its old name.
        names = frame.index.names
        index = frame.index.set_names(
            [cohort_level_name(name) if name == cohort else name for name in names]
        )
    else:
        index = index_with_cohorts(frame, cohort, columns)
    # A step that finds its cohorts by position would be handed a feature in their place.
    by_position = any(
        name.split("__")[-1] == "cohort" and isinstance(value, Integral)
        for name, value in estimator.get_params().items()
    )
    if columns and not by_position:
        frame = frame.drop(columns=columns)
    return frame if index is None else frame.set_axis(index)
