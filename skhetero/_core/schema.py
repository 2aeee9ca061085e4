"""The columns that an estimator was fitted on, and how a later table is matched."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from .checks import examples, warn
from .cohorts import Cohorts, cohort_columns, cohort_level, find_cohorts
from .coverage import UsualGaps
from .frames import is_frame, to_pandas
from .names import align, numbered
from .ranges import TrainingRanges
from .rounding import settle_constants
from .typing import Array, TableLike


@dataclass(frozen=True)
class Table:
    """A table as an estimator reads it: its features, and all of it."""

    features: pd.DataFrame
    whole: pd.DataFrame
    # Where they came beside the table, or have been found already.
    cohorts: Cohorts | None = None


def _some_rows(frame: pd.DataFrame) -> pd.DataFrame:
    """Rows from all over a table, few enough to cost nothing beside a fit."""
    count = min(max(2**18 // frame.shape[1], 8), 100)
    return frame.iloc[:: -(-len(frame) // count)]


@dataclass(frozen=True)
class Schema:
    """The columns of a training table. `owner` names the estimator in messages."""

    owner: str
    columns: pd.Index
    features: pd.Index
    cohort: Hashable
    cohort_columns: list[Hashable]
    by_name: bool
    # The cohorts, the index level or column that held them, and levels with other roles.
    cohort_labels: tuple[Hashable, ...] = ()
    cohort_source: Hashable = None
    declared: tuple[Hashable, ...] = ()
    # What new samples are compared with.
    gaps: UsualGaps | None = None
    ranges: TrainingRanges | None = None

    @classmethod
    def learn(
        cls, owner: str, X: TableLike, cohort: Hashable, min_samples: int = 1
    ) -> tuple[Self, Table]:
        """The schema of `X`, and `X` with its cohort columns set aside."""
        whole = to_pandas(X, cohort=cohort)
        if len(whole) < min_samples:
            raise ValueError(
                f"X has {len(whole)} sample(s); {owner} needs at least {min_samples}. "
                "Samples go in rows."
            )
        if not is_frame(X):
            whole.columns = numbered("x", whole.shape[1])
        aside = cohort_columns(whole, cohort)
        features = whole.drop(columns=aside) if aside else whole
        if not features.shape[1]:
            raise ValueError(
                f"X has no features besides the cohort column {examples(whole.columns)}."
            )
        rows, names = _some_rows(features), (whole.columns, features.columns)
        schema = cls(owner, *names, cohort, aside, is_frame(X), gaps=UsualGaps.of(rows))
        return schema, Table(settle_constants(features, rows), whole)

    def get_state(self) -> dict[str, Any]:
        """What a file must hold of it, beside the estimator's parameters."""
        return {
            "columns": self.columns,
            "cohort_columns": self.cohort_columns,
            "by_name": self.by_name,
        }

    @classmethod
    def from_state(cls, owner: str, cohort: Hashable, state: dict[str, Any]) -> Self:
        """The inverse of `get_state`."""
        columns, aside = pd.Index(state["columns"]), state["cohort_columns"]
        return cls(owner, columns, columns.drop(aside), cohort, aside, state["by_name"])

    def positions(self, names: Any) -> Array:
        """Where some of the features are."""
        positions = self.features.get_indexer(names)
        if (positions < 0).any():
            absent = examples(pd.Index(names)[positions < 0])
            raise ValueError(f"{absent} are not among the columns of {self.owner}")
        return positions

    def match(self, X: TableLike) -> pd.DataFrame:
        """`X` as a frame. Where names cannot be matched, positions are."""
        whole, name = to_pandas(X, cohort=self.cohort), self.owner
        if self.by_name and is_frame(X):
            return whole
        if whole.shape[1] != len(self.columns):
            raise ValueError(
                f"X has {whole.shape[1]} features, but {name} is expecting "
                f"{len(self.columns)} features as input."
            )
        if self.by_name:
            warn(
                f"X does not have valid feature names, but {name} was fitted with them."
            )
        elif is_frame(X):
            warn(f"X has feature names, but {name} was fitted without feature names.")
        whole = whole.copy(deep=False)
        whole.columns = self.columns
        return whole

    def read(self, X: TableLike, wanted: pd.Index, min_coverage: float) -> Table:
        """The wanted features of `X`, NaN for those that it lacks."""
        whole = self.match(X)
        return Table(align(whole, wanted, min_coverage), whole)

    def cohorts(self, whole: pd.DataFrame, strict: bool = True) -> Cohorts:
        """The cohorts of a table that `match` gave, from where `fit` had them if it can."""
        cohort, source = self.cohort, self.cohort_source
        is_there = source is not None and source in whole.index.names
        if is_there and cohort == "auto" and cohort_level(whole) is None:
            cohort = source
        columns = self.cohort_columns or (
            [] if source is None or is_there else [source]
        )
        return find_cohorts(
            whole, cohort, columns, declared=self.declared, strict=strict
        )

    def by_column(self, values: Array, fill: Any = np.nan) -> Array:
        """A last axis of features as one of columns, with `fill` for those set aside."""
        if len(self.features) == len(self.columns):
            return values
        result = np.full((*values.shape[:-1], len(self.columns)), fill, values.dtype)
        result[..., self.columns.isin(self.features)] = values
        return result

    def by_feature(self, values: Array) -> Array:
        """The inverse of `by_column`."""
        if len(self.features) == len(self.columns):
            return values
        return values[..., self.columns.isin(self.features)]
