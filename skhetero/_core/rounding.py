"""Columns that are constant but for rounding."""

import numpy as np
import pandas as pd

from .._stats.moments import rounding_share
from .missing import holds_numbers
from .typing import Array


def _ends(frame: pd.DataFrame) -> tuple[Array, Array]:
    values = frame.to_numpy()
    if values.dtype == object:
        values = frame.to_numpy(np.float64, na_value=np.nan)
    return np.fmin.reduce(values), np.fmax.reduce(values)


def settle_constants(frame: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """`frame`, with one value in each column whose values differ only by rounding.

    Ranking or scaling would blow that rounding up into a feature. A few of its `rows`
    rule most columns out.
    """
    numeric = np.flatnonzero(holds_numbers(rows))
    low, high = _ends(rows if len(numeric) == rows.shape[1] else rows.iloc[:, numeric])
    if low.dtype.kind != "f":
        return frame
    with np.errstate(invalid="ignore"):
        varies = high - low >= rounding_share(np.float32) * np.abs(high)
    if not len(suspects := numeric[~varies]):
        return frame
    block = frame.iloc[:, suspects]
    low, high = _ends(block)
    if low.dtype.kind != "f":
        return frame
    shares = np.array([rounding_share(dtype) for dtype in block.dtypes])
    with np.errstate(invalid="ignore"):
        constant = (low < high) & (high - low < shares * np.abs(high))
    if not constant.any():
        return frame
    frame = frame.copy()
    for position in suspects[constant]:
        column = frame.iloc[:, position]
        frame.isetitem(position, column.where(column.isna(), column.max()))
    return frame
