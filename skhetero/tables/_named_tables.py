"""Reading a collection of named tables."""

from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd

from .._core.frames import is_frame, to_pandas
from .._core.typing import TableLike


def read_tables(
    tables: Mapping[Any, TableLike], noun: str
) -> dict[Hashable, pd.DataFrame]:
    """Each table as a pandas frame. `noun` says what a table is, for messages."""
    if not isinstance(tables, Mapping):
        raise TypeError(
            f"Give a dict of {noun} name to DataFrame; got a {type(tables).__name__}."
        )
    if not tables:
        raise ValueError(f"Give at least one {noun}; the dict is empty.")
    for name, table in tables.items():
        if not is_frame(table):
            raise TypeError(
                f"The {noun} {name!r} is a {type(table).__name__}. Give a DataFrame, "
                "with samples in rows and named columns."
            )
    return {
        name: to_pandas(t, what=f"The {noun} {name!r}") for name, t in tables.items()
    }
