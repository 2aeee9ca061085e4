"""Reading log intensities, with the covariates that stand beside them."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from .._stats.groups import indicators
from .checks import examples, warn
from .feature_types import check_covariate_types, encode, infer_types
from .kinds import Kind
from .missing import to_numbers
from .names import as_list, locate
from .schema import Table
from .typing import Array

# No instrument's range reaches this on a log scale.
_LARGEST_LOG = 200


def _encode_covariates(table: Table, names: list[Hashable]) -> Array:
    """Numbers and ordered levels as they are, other levels as indicators."""
    frame = table.whole[names]
    types = infer_types(frame, None, table.whole.columns)
    check_covariate_types(names, types)
    columns = [
        indicators(column) if feature.kind == Kind.nominal else column[:, None]
        for feature, column in zip(types, encode(frame, types).T, strict=True)
    ]
    design = np.hstack(columns)
    lacking = np.isnan(design).any(axis=1)
    if lacking.all():
        raise ValueError(
            f"No sample has all the covariates {examples(names)}. Adjust for fewer."
        )
    if lacking.any():
        warn(
            f"{lacking.sum()} of {len(frame)} samples lack one of the covariates "
            f"{examples(names)}, and are left out of the tests."
        )
    return design


def read_abundances(table: Table, covariates: Any) -> tuple[Array, Array, Array]:
    """The values, which features they are of, and the covariates as numbers."""
    columns = table.whole.columns
    names = [columns[locate(columns, key, "covariates")] for key in as_list(covariates)]
    names = list(dict.fromkeys(names))
    measured = ~table.features.columns.isin(names)
    if not measured.any():
        raise ValueError("Every column of X is among the covariates.")
    values = to_numbers(table.features.loc[:, measured])
    low, high = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    if low >= 0 and high > _LARGEST_LOG:
        warn(
            f"X runs from {low:.3g} to {high:.3g}, like intensities that are not logged. "
            "Set zeros to NaN, and pass np.log2(X)."
        )
    design = _encode_covariates(table, names) if names else np.empty((len(values), 0))
    return values, measured, design
