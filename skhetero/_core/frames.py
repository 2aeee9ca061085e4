"""Any table in as a pandas frame, and the result out in the caller's kind."""

from collections.abc import Hashable
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn import get_config
from sklearn.utils import check_array

from .annotated import annotated_frame, annotated_index, is_annotated
from .checks import examples
from .dense import check_dense_size, to_dense
from .foreign_frames import (
    arrow_categorical,
    from_foreign,
    is_arrow_dictionary,
    to_foreign,
    to_polars,
)
from .typing import Array, TableLike


def is_frame(X: TableLike) -> bool:
    """Whether `X` has column names."""
    if isinstance(X, np.ndarray):
        return False
    return isinstance(X, pd.DataFrame) or is_annotated(X) or _is_foreign(X)


def _is_foreign(X: TableLike) -> bool:
    return not isinstance(X, pd.DataFrame) and nw.dependencies.is_into_dataframe(X)


def row_index(X: TableLike, cohort: Hashable = "auto") -> pd.Index | None:
    """The labels of the rows of `X`, if it has any. Its values are not read."""
    if isinstance(X, pd.DataFrame):
        return X.index
    return annotated_index(X, cohort) if is_annotated(X) else None


def _with_plain_columns(frame: pd.DataFrame, what: str) -> pd.DataFrame:
    """`frame` with sparse columns dense, and Arrow's dictionaries as categoricals."""
    dtypes = frame.dtypes.tolist()
    # Most wide tables have one dtype, which counting finds far sooner than a set does.
    is_uniform = bool(dtypes) and dtypes.count(dtypes[0]) == len(dtypes)
    kinds = set(map(type, dtypes[:1] if is_uniform else dtypes))
    if pd.SparseDtype in kinds:
        check_dense_size(frame.shape, np.float64, what)
    elif pd.ArrowDtype not in kinds or not any(map(is_arrow_dictionary, dtypes)):
        return frame

    def plain(column: pd.Series) -> Any:
        if isinstance(column.dtype, pd.SparseDtype):
            return column.to_numpy()
        if is_arrow_dictionary(column.dtype):
            return arrow_categorical(column.array.__arrow_array__())
        return column.array

    columns = {j: plain(column) for j, (_, column) in enumerate(frame.items())}
    return pd.DataFrame(columns, frame.index).set_axis(frame.columns, axis=1)


def to_pandas(
    X: TableLike, *, what: str = "X", cohort: Hashable = "auto"
) -> pd.DataFrame:
    """`X` as a dense frame with unique column names. An array's are its positions.

    `cohort` may name a column of an AnnData's `obs`, which then joins the index.
    """
    if issparse(X):
        X = to_dense(X, what)
    if isinstance(X, pd.DataFrame):
        frame = _with_plain_columns(X, what)
    elif type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "biuf":
        # check_array would pass it as it is, and take longer than one row's work.
        frame = pd.DataFrame(X, copy=False)
    elif is_annotated(X):
        frame = annotated_frame(X, cohort, what)
    elif _is_foreign(X):
        frame = from_foreign(X)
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


def output_container(transformer: Any) -> str:
    """What `set_output` asks of `transform`, else what the global setting does."""
    # scikit-learn has no public way to read it, and `clone` copies no other record.
    own = getattr(transformer, "_sklearn_output_config", {})
    return str(own.get("transform", get_config()["transform_output"]))


def like_input(
    result: Array | pd.DataFrame,
    columns: pd.Index,
    X: TableLike,
    *,
    cohort: Hashable = "auto",
    container: str = "default",
    by_name: bool = True,
) -> TableLike:
    """`result` as the kind of table that `X` is, with its index; pandas for an AnnData.

    A `result` that is a frame holds columns of `X`, under their own names if `by_name`.
    Frames are converted to `container` here, since scikit-learn's conversion loses
    their types, and fails on Arrow tables.
    """
    if not is_frame(X):
        return np.asarray(result)
    passed_on = by_name and isinstance(result, pd.DataFrame)
    if not isinstance(result, pd.DataFrame):
        result = pd.DataFrame(result, row_index(X, cohort), columns, copy=False)
    if container == "pandas":
        return result
    table = to_foreign(result, X, passed_on) if _is_foreign(X) else result
    return to_polars(table, result.dtypes.tolist()) if container == "polars" else table


def one_row(table: TableLike, parameter: str) -> TableLike:
    """A table of one row, which may be given as a Series."""
    table = table.to_frame().T if isinstance(table, pd.Series) else table
    if len(table) != 1:
        raise ValueError(f"{parameter} must be one row; it has {len(table)}.")
    return table
