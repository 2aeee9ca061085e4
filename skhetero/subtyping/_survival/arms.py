"""Reading the columns of a survival comparison."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..._core.checks import examples
from ..._core.feature_types import (
    check_covariate_types,
    encode,
    infer_type,
    infer_types,
)
from ..._core.kinds import Kind
from ..._core.levels import level_key
from ..._core.missing import distinct_values
from ..._core.names import locate
from ..._core.typing import Array

_MAX_ARMS = 50


@dataclass(frozen=True)
class Arms:
    """Each patient's position in `levels`, NaN if unknown. The first is the reference."""

    name: Hashable
    codes: Array
    levels: list[Any]


def column_of(table: pd.DataFrame, key: Any, parameter: str) -> pd.Series:
    """A column or index level by name, or one value for each row."""
    if np.isscalar(key) or key is None:
        if key not in table.columns and key is not None and key in table.index.names:
            return table.index.get_level_values(key).to_series(table.index)
        return table.iloc[:, locate(table.columns, key, parameter)]
    name = getattr(key, "name", None) or parameter
    if isinstance(key, pd.Series) and not key.index.equals(table.index):
        matched = table.index.isin(key.index)
        # Fresh row numbers match some ids of a filtered table, but by accident.
        numbered = len(key) == len(table) and key.index.equals(pd.RangeIndex(len(key)))
        if not key.index.is_unique or not (
            matched.all() if numbered else matched.any()
        ):
            raise ValueError(
                f"{parameter} is a Series with the ids {examples(key.index)}, which "
                f"cannot be matched to the table's: {examples(table.index)}. To match by "
                "position, pass its .to_numpy()."
            )
        return key.reindex(table.index).rename(name)
    if np.shape(key) != (len(table),):
        raise ValueError(
            f"{parameter} must be a column name, or one value for each of the "
            f"{len(table)} rows; its shape is {np.shape(key)}."
        )
    return pd.Series(key, table.index, name=name)


def read_arms(column: pd.Series, parameter: str, reference: Any = None) -> Arms:
    """The levels of a group or treatment that some patient has, in their order."""
    values, feature = distinct_values(column)[1], infer_type(column)
    if not values:
        raise ValueError(
            f"The {parameter} {column.name!r} is missing for every patient."
        )
    if len(values) > _MAX_ARMS or feature.kind == Kind.identifier:
        raise ValueError(
            f"The {parameter} {column.name!r} has {len(values)} different values "
            f"({examples(values)}). Cut it into a few levels first."
        )
    if feature.kind == Kind.numeric:
        (feature,) = infer_types(column.to_frame(0), {0: "nominal"}, pd.Index([0]))
    codes = encode(column.to_frame(), [feature])[:, 0]
    present = np.unique(codes[~np.isnan(codes)]).astype(int).tolist()
    if reference is not None:
        keys = [level_key(feature.levels[i]) for i in present]
        if level_key(reference) not in keys:
            raise ValueError(
                f"reference is {reference!r}, but the {parameter} {column.name!r} has "
                f"the levels {examples((feature.levels[i] for i in present), 20)}."
            )
        present.insert(0, present.pop(keys.index(level_key(reference))))
    levels = [feature.levels[i] for i in present]
    if all(isinstance(level, float) and level.is_integer() for level in levels):
        levels = [int(level) for level in levels]
    renumbered = pd.Series(codes).map({old: new for new, old in enumerate(present)})
    return Arms(column.name, renumbered.to_numpy(float), levels)


def read_covariates(covariates: pd.DataFrame) -> tuple[Array, Array]:
    """The covariates with levels, as level numbers, and those that are numbers."""
    types = infer_types(covariates, None, covariates.columns)
    check_covariate_types(covariates.columns, types)
    values = encode(covariates, types).astype(float)
    numeric = np.array([feature.kind == Kind.numeric for feature in types], bool)
    return values[:, ~numeric], values[:, numeric]
