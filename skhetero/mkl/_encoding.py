"""Columns of any type as the numbers that kernels need."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from .._core.feature_types import (
    NUMBERS,
    FeatureType,
    encode,
    infer_types,
    warn_of_identifiers,
)
from .._core.kinds import Kind
from .._core.missing import holds_numbers, to_numbers
from .._core.typing import Array
from .._stats.groups import indicators


@dataclass(frozen=True)
class Encoding:
    """A nominal feature gives an indicator for each level, and any other one column.

    `types` is None for a table of plain numbers, and `owners` is each column's feature.
    """

    features: pd.Index
    types: list[FeatureType] | None
    owners: Array

    @classmethod
    def fit(
        cls, frame: pd.DataFrame, overrides: Mapping[Any, Any] | None, columns: pd.Index
    ) -> Self:
        """Infer the types. Positions in `overrides` count in `columns`."""
        numeric = holds_numbers(frame)
        if overrides is None and numeric.all():
            return cls(frame.columns, None, np.arange(len(numeric)))
        types = infer_types(frame, overrides, columns)
        warn_of_identifiers(frame.columns, types)
        # Numbers that happen to have two values may have a third later.
        types = [
            NUMBERS if is_number and t.kind == Kind.binary and not t.declared else t
            for is_number, t in zip(numeric, types, strict=True)
        ]
        widths = [max(len(t.levels), 1) if t.kind == Kind.nominal else 1 for t in types]
        return cls(frame.columns, types, np.repeat(np.arange(len(types)), widths))

    @cached_property
    def _levels(self) -> Array:
        """The level that each column indicates, or -1."""
        first = self.owners.searchsorted(self.owners)
        several = np.bincount(self.owners)[self.owners] > 1
        return np.where(several, np.arange(len(first)) - first, -1)

    @property
    def names(self) -> pd.Index:
        """The columns' names; an indicator's is `feature=level`."""
        if self.types is None or len(self.owners) == len(self.features):
            return self.features
        return pd.Index(
            str(self.features[j]) + (f"={self.types[j].levels[k]}" if k >= 0 else "")
            for j, k in zip(self.owners, self._levels, strict=True)
        )

    def columns_of(self, features: Array) -> Array:
        """The columns of the features at some positions."""
        if len(self.owners) == len(self.features):
            return features
        return np.flatnonzero(np.isin(self.owners, features))

    def apply(self, frame: pd.DataFrame) -> Array:
        """The numbers of a table that has exactly the features."""
        if self.types is None:
            return to_numbers(frame)
        values = encode(frame, self.types)[:, self.owners]
        nominal = np.flatnonzero(self._levels >= 0)
        values[:, nominal] = indicators(values[:, nominal], self._levels[nominal])
        return values
