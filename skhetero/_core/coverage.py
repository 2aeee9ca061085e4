"""Columns of a later table that are there in name only."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from .checks import examples, warn
from .missing import to_cells
from .typing import Array

# With fewer rows, an empty column may be a chance gap, and a row keeps its own result.
_ROWS_TO_REFUSE = 10
_SMALLEST_PANEL = 10


def least_coverage(min_coverage: float | str, n_columns: int) -> float:
    """`min_coverage` as a share. "auto" is 10 columns, or half of fewer than 20."""
    if isinstance(min_coverage, str):
        return min(0.5, _SMALLEST_PANEL / n_columns)
    return min_coverage


@dataclass(frozen=True)
class UsualGaps:
    """Which of the `columns` some training rows had, as bits."""

    columns: pd.Index
    observed: Array

    @classmethod
    def of(cls, rows: pd.DataFrame) -> Self:
        return cls(rows.columns, np.packbits(pd.notna(to_cells(rows)), axis=1))

    def _thinnest(self, wanted: pd.Index, is_view: bool) -> float:
        """The share of `wanted` that all but a twentieth of the training rows had."""
        observed = np.unpackbits(self.observed, axis=1)
        shares = observed[:, self.columns.get_indexer(wanted)].mean(axis=1)
        shares = shares[shares > 0] if is_view else shares
        return float(np.quantile(shares, 0.05, method="lower")) if len(shares) else 0.0

    def check(
        self,
        frame: pd.DataFrame,
        min_coverage: float,
        *,
        refuse: bool = True,
        is_view: bool = False,
    ) -> None:
        """Object to a table with too few columns that hold any value.

        A table that is no thinner than the training rows passes, since cohorts differ in
        their columns. So does a view that is empty altogether.
        """
        if pd.notna(to_cells(frame.iloc[:1])).mean() >= min_coverage:
            return
        measured = frame.notna().any().to_numpy()
        share = measured.mean()
        if share >= min_coverage or (is_view and not share):
            return
        if share >= self._thinnest(frame.columns, is_view):
            return
        message = (
            f"X has values in {measured.sum()} of the {len(measured)} columns used in fit "
            f"(coverage {share:.1%}). Absent or empty: {examples(frame.columns[~measured])}. "
            f"That is too few (min_coverage={min_coverage}). Check that both tables use "
            "the same kind of name, or lower min_coverage."
        )
        if refuse and len(frame) >= _ROWS_TO_REFUSE:
            raise ValueError(message)
        warn(message)
