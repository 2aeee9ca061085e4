"""Any table in as a pandas frame, and the result out in the caller's kind."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from sklearn.utils import check_array

from .checks import examples
from .typing import Array, TableLike


def is_frame(X: TableLike) -> bool:
    """Whether `X` has column names."""
    if isinstance(X, np.ndarray):
        return False
    return isinstance(X, pd.DataFrame) or nw.dependencies.is_into_dataframe(X)


def row_index(X: TableLike) -> pd.Index | None:
    """The labels of the rows of `X`, if it has any. Its values are not read."""
    return X.index if isinstance(X, pd.DataFrame) else None


def _pandas_column(column: Any) -> Any:
    if column.dtype == nw.Enum:
        return pd.Categorical(column.to_list(), column.dtype.categories, ordered=True)
    if column.dtype == nw.Categorical:
        return pd.Categorical(column.to_list())
    return column.to_numpy()


def to_pandas(X: TableLike, *, what: str = "X") -> pd.DataFrame:
    """`X` as a frame with unique column names. An array's are its positions."""
    if isinstance(X, pd.DataFrame):
        frame = X
    elif type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "biuf":
        # check_array would pass it as it is, and take longer than one row's work.
        frame = pd.DataFrame(X, copy=False)
    elif is_frame(X):
        foreign = nw.from_native(X, eager_only=True)
        if all(dtype.is_float() for dtype in foreign.schema.values()):
            frame = pd.DataFrame(foreign.to_numpy(), columns=foreign.columns)
        else:
            frame = pd.DataFrame(
                {c.name: _pandas_column(c) for c in foreign.iter_columns()}
            )
    else:
        values = check_array(X, dtype=None, ensure_all_finite=False, input_name=what)
        if np.ma.isMaskedArray(X):
            values = np.where(np.ma.getmaskarray(X), np.nan, values)
        frame = pd.DataFrame(values, copy=False)
    if frame.columns.nlevels > 1:
        if "cohort" in frame.columns.names:
            raise ValueError(
                f"{what} has its cohorts in the columns. Samples go in rows: pass {what}.T."
            )
        frame = frame.set_axis(frame.columns.to_flat_index(), axis=1)
    if 0 in frame.shape:
        raise ValueError(f"{what} is empty: its shape is {frame.shape}.")
    if not frame.columns.is_unique:
        repeated = frame.columns[frame.columns.duplicated()].unique()
        raise ValueError(
            f"{what} has duplicate column names: {examples(repeated, 20)}. Rename, "
            "average or drop the repeats."
        )
    return frame


def like_input(
    result: Array | pd.DataFrame, columns: pd.Index, X: TableLike
) -> TableLike:
    """`result` as the kind of table that `X` is, with its index."""
    if not is_frame(X):
        return np.asarray(result)
    if not isinstance(result, pd.DataFrame):
        index = X.index if isinstance(X, pd.DataFrame) else None
        result = pd.DataFrame(result, index=index, columns=columns, copy=False)
    if isinstance(X, pd.DataFrame):
        return result
    foreign = nw.from_native(X, eager_only=True)
    backend = foreign.implementation
    names = [str(name) for name in columns]
    if (result.dtypes == np.float64).all():
        return nw.from_numpy(result.to_numpy(), names, backend=backend).to_native()
    # Only selectors give other dtypes, and they pass columns on unchanged.
    return foreign.select(
        nw.col(name) if name in foreign.schema else nw.lit(None, nw.Float64).alias(name)
        for name in names
    ).to_native()
