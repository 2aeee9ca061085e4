"""Clinical tables as registries, portals and spreadsheets save them."""

import re
from typing import Literal

import numpy as np
import pandas as pd

from .._core.checks import examples, warn
from .._core.missing import is_marker
from ._cells import check_marks, read_rows
from ._clinical_grid import ID_COLUMNS, find_grid
from ._header import heading_key
from ._numbers import DASHES, find_decimal, is_number, parse_number, spells_number
from ._text import FilePath

_ID_LIKE = re.compile(
    r"(?i:unnamed: \d+|sample|patient|subject|case|barcode|.*[\W_]id)|.*I[Dd]"
)
# Leading zeros, or more digits than a float holds, mark a code rather than a number.
_CODE = re.compile(r"0\d+|\d{16,}")
# What a spreadsheet shows for a value that is too wide, or for text such as +ve.
_LOST = re.compile(r"#{3,}|#NAME\?|#ERROR!")


def _id_column(grid: pd.DataFrame) -> str | None:
    keys = {heading_key(name): name for name in grid.columns[::-1]}
    known = next((keys[key] for key in ID_COLUMNS if key in keys), None)
    first = grid.iloc[:, 0]
    named_as_id = _ID_LIKE.fullmatch(first.name)
    is_text = not any(is_number(cell) and not _CODE.fullmatch(cell) for cell in first)
    return known or (
        first.name if first.is_unique and (named_as_id or is_text) else None
    )


def _index(ids: pd.Series, path: FilePath) -> pd.Index:
    mend = (
        "Pick another column with index_col=, or number the rows with index_col=False."
    )
    if (ids == "").any():
        raise ValueError(
            f"Line {ids.index[ids == ''][0]} of {path} has no {ids.name!r}. Delete "
            f"it if it is a row of units or totals. {mend}"
        )
    if not ids.is_unique:
        repeats = ids[ids.duplicated()]
        raise ValueError(
            f"Column {ids.name!r} of {path} repeats {examples(repeats.unique())}, first on "
            f"line {repeats.index[0]}. {mend}"
        )
    return pd.Index(
        ids.tolist(), name=None if ids.name.startswith("Unnamed: ") else ids.name
    )


def _measured(cells: pd.Series, path: FilePath) -> list[str]:
    """A column's distinct values. A dash among many numbers is a gap, not a level."""
    values = [cell for cell in cells.unique() if not is_marker(cell)]
    if lost := [cell for cell in values if cell[0] == "#" and _LOST.fullmatch(cell)]:
        warn(
            f"Column {cells.name!r} of {path} holds {examples(lost)}, where a spreadsheet "
            "lost the value. It counts as missing."
        )
        values = [cell for cell in values if cell not in lost]
    others = [cell for cell in values if cell not in DASHES]
    return others if len(others) >= 10 and all(map(is_number, others)) else values


def _typed(cells: pd.Series, values: list[str], decimal: str) -> pd.Series:
    if values and {value.lower() for value in values} <= {"true", "false"}:
        flags = cells.map({value: value.lower() == "true" for value in values})
        return flags.astype("boolean" if flags.isna().any() else bool)
    if not all(spells_number(v, decimal) and not _CODE.fullmatch(v) for v in values):
        odd = [value for value in values if not spells_number(value, decimal)]
        if 0 < len(odd) < len(values) and all(map(is_number, values)):
            warn(
                f"Column {cells.name!r} stays text: it holds {examples(odd)}, and the "
                f"decimal mark is {decimal!r}. Mend those cells."
            )
        return cells.where(cells.isin(values)).infer_objects()
    numbers = cells.map(
        {value: parse_number(value, decimal) for value in values}
    ).astype(float)
    whole = not any(decimal in value or "e" in value.lower() for value in values)
    return numbers.astype(np.int64) if whole and numbers.notna().all() else numbers


def read_clinical(
    path: FilePath,
    *,
    index_col: str | Literal[False] | None = None,
    header: int | None = None,
    sep: str | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str = "utf-8",
    sheet: str | int = 0,
) -> pd.DataFrame:
    """Read a clinical table: CSV, TSV or Excel, from cBioPortal, GDC or a spreadsheet.

    Comments, titles, blank rows, a total and GDC's extra header rows are passed over.
    Markers such as `[Not Available]` become NaN, and a column that is otherwise all
    numbers becomes numeric. Ids stay text, so `007` is not 7.

    Parameters
    ----------
    path : str or path
        Text files may be compressed with gzip, bzip2 or xz.
    index_col : str or False, default=None
        The column of ids. By default the sample id, else the patient id, else a
        first column of distinct labels. False numbers the rows.
    header : int, default=None
        The line of column names, counted from 0. By default it is found.
    sep : str, default=None
        By default a tab, semicolon, bar or comma, whichever splits the lines.
    decimal : {".", ","}, default=None
        By default the one that the file's numbers prove. If they prove neither, as
        with `1,234` alone, that is an error.
    encoding : str, default="utf-8"
    sheet : str or int, default=0
        The worksheet of an Excel file.

    Returns
    -------
    table : DataFrame
        Patients or samples in rows.
    """
    check_marks(sep, decimal)
    rows, sep = read_rows(path, sep, encoding, sheet, "read_clinical")
    grid = find_grid(rows, header, path)
    id_column = _id_column(grid) if index_col is None else index_col
    if id_column is None or id_column is False:
        index = pd.RangeIndex(len(grid))
    elif id_column in grid.columns:
        index = _index(grid.pop(id_column), path)
    else:
        raise ValueError(
            f"index_col is {index_col!r}, but {path} has the columns {examples(grid.columns, 20)}."
        )
    values = {name: _measured(cells, path) for name, cells in grid.items()}
    mark = find_decimal(values, sep, decimal)
    columns = {name: _typed(cells, values[name], mark) for name, cells in grid.items()}
    return pd.DataFrame(columns, grid.index).set_axis(index)
