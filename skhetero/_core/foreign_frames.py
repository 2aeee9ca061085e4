"""Polars and Arrow tables to pandas and back, with the order of their levels."""

from typing import Any

import narwhals.stable.v2 as nw
import pandas as pd

from .typing import TableLike


def is_arrow_dictionary(dtype: Any) -> bool:
    """Whether a pandas column holds one of Arrow's dictionaries."""
    return isinstance(dtype, pd.ArrowDtype) and hasattr(dtype.pyarrow_dtype, "ordered")


def arrow_categorical(column: Any) -> pd.Categorical:
    """A chunked dictionary array, whose chunks may each have their own levels."""
    levels = [v for chunk in column.chunks for v in chunk.dictionary.to_pylist()]
    # A null may be stored as a level.
    known = pd.Index(levels).dropna().unique()
    return pd.Categorical(column.to_pylist(), known, ordered=column.type.ordered)


def _pandas_column(column: Any) -> Any:
    if column.dtype == nw.Enum:
        return pd.Categorical(column.to_list(), column.dtype.categories, ordered=True)
    if column.dtype != nw.Categorical:
        return column.to_numpy()
    if column.implementation.is_pyarrow():
        return arrow_categorical(column.to_native())
    return pd.Categorical(column.to_list())


def from_foreign(X: TableLike) -> pd.DataFrame:
    """A table that narwhals reads, as a pandas frame."""
    foreign = nw.from_native(X, eager_only=True)
    if all(dtype.is_float() for dtype in foreign.schema.values()):
        return pd.DataFrame(foreign.to_numpy(), columns=foreign.columns)
    return pd.DataFrame({c.name: _pandas_column(c) for c in foreign.iter_columns()})


def to_foreign(result: pd.DataFrame, X: TableLike, passed_on: bool) -> TableLike:
    """`result` in the library of `X`. Columns that are `passed_on` are taken from `X`."""
    foreign = nw.from_native(X, eager_only=True)
    names = [str(name) for name in result.columns]
    if passed_on:
        present = set(foreign.columns)
        if absent := [name for name in names if name not in present]:
            foreign = foreign.with_columns(
                nw.lit(None, nw.Float64).alias(name) for name in absent
            )
        return foreign.select(names).to_native()
    backend = foreign.implementation
    return nw.from_numpy(result.to_numpy(), names, backend=backend).to_native()


def to_polars(table: TableLike, dtypes: list[Any]) -> TableLike:
    """Any table as a Polars frame. `dtypes` are its columns' types in pandas."""
    import polars as pl

    frame = pl.DataFrame(table)
    return frame.with_columns(
        frame[name].cast(pl.String).cast(pl.Enum(dtype.categories.tolist()))
        for name, dtype in zip(frame.columns, dtypes, strict=True)
        if getattr(dtype, "ordered", False)
        and dtype.categories.inferred_type == "string"
    )
