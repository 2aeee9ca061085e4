"""A table's columns as the nodes of a network, and their values as numbers."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from .._core.bins import cut_points, intervals
from .._core.checks import examples
from .._core.feature_types import FeatureType, encode
from .._core.kinds import Kind
from .._core.levels import level_key
from .._core.missing import as_number, is_marker, to_numbers
from .._core.typing import Array

# Whole numbers with at most this many values are levels.
_FEW_VALUES = 10


def count_whole_numbers_as_levels(
    frame: pd.DataFrame, types: list[FeatureType]
) -> list[FeatureType]:
    """`types`, with ordinal for columns of a few whole numbers, unless the user chose."""
    types = list(types)
    numeric = [
        j
        for j, own in enumerate(types)
        if own.kind == Kind.numeric and not own.declared
    ]
    if numeric:
        values = to_numbers(frame.iloc[:, numeric])
        for j in np.flatnonzero(~(np.abs(values - np.rint(values)) > 0).any(axis=0)):
            levels = np.unique(values[~np.isnan(values[:, j]), j])
            if 1 < len(levels) <= _FEW_VALUES:
                whole = tuple(map(int, levels))
                types[numeric[j]] = FeatureType(
                    Kind.ordinal, whole, "few whole numbers"
                )
    return types


@dataclass
class Nodes:
    """The nodes: first the table's columns, then any that are not read from it."""

    names: pd.Index
    # Of the columns only.
    types: list[FeatureType]
    # Empty for a Gaussian node. A binned one's are intervals.
    levels: list[list[Any]]
    # For binned nodes: the upper ends of the bins but the last, and their medians.
    cuts: dict[int, Array]
    medians: dict[int, Array]
    # What standardises the Gaussian nodes. Others have 0, and 1 if they vary.
    centres: Array
    scales: Array
    varies: Array
    is_discrete: bool

    @classmethod
    def learn(
        cls,
        names: pd.Index,
        types: list[FeatureType],
        numbers: Array,
        others: list[list[Any]],
        n_bins: int | None,
    ) -> Self:
        """From the encoded columns, and the levels of the other nodes.

        Numeric columns are cut into `n_bins`, or are Gaussian if that is None.
        """
        levels = [list(own.levels) for own in types] + others
        varies = np.ones(len(names), bool)
        varies[: len(types)] = np.fmin.reduce(numbers) < np.fmax.reduce(numbers)
        centres, scales = np.zeros(len(names)), np.ones(len(names))
        own = cls(names, types, levels, {}, {}, centres, scales, varies, bool(n_bins))
        for node, feature in enumerate(types):
            if feature.kind != Kind.numeric:
                scales[node] = varies[node]
                continue
            values = numbers[~np.isnan(numbers[:, node]), node].astype(float)
            values = values if len(values) else np.array([np.nan])
            if n_bins is None:
                centres[node] = values.mean() if varies[node] else values[0]
                scales[node] = values.std() if varies[node] else 0
                continue
            cuts = own.cuts[node] = (
                cut_points(values, n_bins) if varies[node] else values[:0]
            )
            bins = np.searchsorted(cuts, values)
            own.medians[node] = np.array(
                [np.median(values[bins == k]) for k in range(len(cuts) + 1)]
            )
            levels[node] = intervals(cuts)
        return own

    @property
    def n_levels(self) -> Array:
        return np.array([len(own) for own in self.levels], np.int64)

    def read(self, frame: pd.DataFrame) -> Array:
        """The columns as numbers and level numbers, with NaN for the other nodes."""
        numbers = np.full((len(frame), len(self.names)), np.nan, order="F")
        numbers[:, : len(self.types)] = encode(frame, self.types)
        return numbers

    def to_values(self, numbers: Array) -> Array:
        """Numbers, with samples in rows, in the form of `Data.values`."""
        if not self.is_discrete:
            values = np.ascontiguousarray((numbers - self.centres).T)
            return values / np.where(self.scales > 0, self.scales, np.nan)[:, None]
        gaps = np.isnan(numbers.T)
        values = np.empty(gaps.shape, np.int16)
        for node, column in enumerate(numbers.T):
            codes = (
                np.searchsorted(self.cuts[node], column)
                if node in self.cuts
                else column
            )
            values[node] = np.where(gaps[node], -1, codes)
        values[self.n_levels == 1] = 0
        return values

    def number(self, node: int, value: Any, parameter: str) -> float:
        """A value that a user gives a node, as `read` would give it."""
        levels, name = self.levels[node], self.names[node]
        if not isinstance(value, Hashable):
            raise TypeError(f"{parameter} must give {name!r} one value; got {value!r}.")
        if isinstance(value, pd.Interval) and node in self.cuts and value in levels:
            return self.medians[node][levels.index(value)]
        if levels and node not in self.cuts:
            keys = [level_key(level) for level in levels]
            if value is not pd.NA and level_key(value) in keys:
                exact = [k for k, level in enumerate(levels) if level == value]
                return exact[0] if exact else keys.index(level_key(value))
        elif (number := as_number(value)) is not None and np.isfinite(number):
            return number
        if parameter == "evidence" and (pd.isna(value) or is_marker(value)):
            return np.nan
        wanted = f"one of {examples(levels, 12)}" if levels else "a number"
        wanted = f"a number, or {wanted}" if node in self.cuts else wanted
        raise ValueError(
            f"{parameter} gives {name!r} the value {value!r}. Use {wanted}."
        )

    def decode(self, node: int, values: Array) -> Any:
        """A node's values as a column. A bin stands as its median."""
        if not self.levels[node]:
            return self.centres[node] + self.scales[node] * values
        codes = values.astype(np.intp)
        if node in self.cuts:
            return self.medians[node][codes]
        ordered = node < len(self.types) and self.types[node].kind == Kind.ordinal
        labels = [level for level in self.levels[node] if level is not None]
        codes[codes == len(labels)] = -1
        return pd.Categorical.from_codes(codes, labels, ordered)
