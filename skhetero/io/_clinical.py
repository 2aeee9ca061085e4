"""Clinical tables as registries, portals and spreadsheets save them."""

import re
from collections import Counter
from typing import Literal

import numpy as np
import pandas as pd

from .._core.checks import examples
from .._core.missing import GDC_HEADER_TAG, is_marker
from ._cells import FilePath, Row, find_header, read_rows
from ._numbers import find_decimal, parse_number, spells_number

# From the most specific. GDC's own patient_id is only the end of the barcode.
_ID_COLUMNS = (
    *("bcrsamplebarcode", "sampleid", "sampleidentifier", "bcrpatientbarcode"),
    *("patientid", "patientidentifier", "casesubmitterid", "subjectid", "caseid", "id"),
)
_ID_LIKE = re.compile(
    r"(?i:unnamed: \d+|sample|patient|subject|case|barcode|.*[\W_]id)|.*I[Dd]"
)
# Leading zeros, or more digits than a float holds, mark a code rather than a number.
_CODE = re.compile(r"0\d+|\d{16,}")
_DASHES = {"-", "\u2013", "\u2014"}


def _is_number(cell: str) -> bool:
    return spells_number(cell, ".") or spells_number(cell, ",")


def _is_data(row: list[str], below: list[Row]) -> bool:
    """Whether a row is like those below it: a number over numbers, or a value they repeat."""
    signs = []
    for j, cell in enumerate(row):
        column = [
            cells[j]
            for _, cells in below[:200]
            if len(cells) > j and not is_marker(cells[j])
        ]
        if column and not is_marker(cell):
            numbers = all(map(_is_number, column))
            if numbers or len(set(column)) < len(column):
                signs.append(_is_number(cell) if numbers else cell in column)
    return bool(signs) and sum(signs) >= 0.9 * len(signs)


def _is_footer(body: list[Row]) -> bool:
    """Whether the last row is a total, or a lone cell that is set apart or is a sentence."""
    line, (first, *rest) = body[-1]
    set_apart = line > body[-2][0] + 1 and body[1][0] == body[0][0] + 1
    is_prose = first.startswith("#") or first.count(" ") > body[0][1][0].count(" ") + 1
    is_total = first.lower() in ("total", "sum", "mean", "average")
    return is_total or (not any(rest) and (set_apart or is_prose))


def _split_header(
    rows: list[Row], header: int | None, path: FilePath
) -> tuple[list[str], list[Row]]:
    """The column names, and the rows of patients."""
    if header is None:
        at = find_header(rows, path)
    else:
        at = next((i for i, (line, _) in enumerate(rows) if line == header + 1), -1)
        if at < 0:
            raise ValueError(
                f"header={header}, but line {header + 1} of {path} is blank or absent."
            )
    (line, names), body = (
        rows[at],
        [row for row in rows[at + 1 :] if row[1] != rows[at][1]],
    )
    if header is None and _is_data(names, body):
        above = rows[at - 1][1] if at else []
        if len(above) != len(names) or not above[0].startswith("#"):
            raise ValueError(
                f"Line {line} of {path} looks like a patient, not like column names: "
                f"{examples(names)}. Add a header, or say where it is with header=."
            )
        names, body = [above[0].lstrip("# "), *above[1:]], rows[at:]
    tagged = [
        i
        for i, (_, cells) in enumerate(body[:2])
        if cells[0].startswith(GDC_HEADER_TAG)
    ]
    body = body[tagged[-1] + 1 :] if tagged else body
    while len(body) > 1 and _is_footer(body):
        body.pop()
    if not body:
        raise ValueError(f"{path} has column names on line {line}, and no rows below.")
    return names, body


def _grid(names: list[str], body: list[Row], path: FilePath) -> pd.DataFrame:
    """The cells by line and column, without the columns that have no name or content."""
    widths = {len(cells) for _, cells in body}
    if widths == {len(names) + 1} and any(cells[-1] for _, cells in body):
        names = ["", *names]
    for line, cells in body:
        if any(cells[len(names) :]):
            raise ValueError(
                f"Line {line} of {path} has {len(cells)} cells, and the header has "
                f"{len(names)}. Quote any value that holds the separator."
            )
    padded = [(cells + [""] * len(names))[: len(names)] for _, cells in body]
    grid = pd.DataFrame(padded, [line for line, _ in body], names, dtype=object)
    grid = grid.loc[
        :, [bool(name) or any(row[j] for row in padded) for j, name in enumerate(names)]
    ]
    grid.columns = [name or f"Unnamed: {j}" for j, name in enumerate(grid.columns)]
    if repeated := [name for name, count in Counter(grid.columns).items() if count > 1]:
        raise ValueError(
            f"{path} has duplicate column names: {examples(repeated, 20)}. Rename them."
        )
    return grid


def _id_column(grid: pd.DataFrame) -> str | None:
    keys = {re.sub(r"[\W_]", "", name.lower()): name for name in grid.columns[::-1]}
    known = next((keys[key] for key in _ID_COLUMNS if key in keys), None)
    first = grid.iloc[:, 0]
    named_as_id = _ID_LIKE.fullmatch(first.name)
    is_text = not any(_is_number(cell) and not _CODE.fullmatch(cell) for cell in first)
    return known or (
        first.name if first.is_unique and (named_as_id or is_text) else None
    )


def _index(ids: pd.Series, path: FilePath) -> pd.Index:
    mend = (
        "Pick another column with index_col=, or number the rows with index_col=False."
    )
    if (ids == "").any():
        raise ValueError(
            f"Line {ids.index[ids == ''][0]} of {path} has no {ids.name!r}. {mend}"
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


def _measured(cells: pd.Series) -> list[str]:
    """A column's distinct values. A dash among many numbers is a gap, not a level."""
    values = [cell for cell in cells.unique() if not is_marker(cell)]
    others = [cell for cell in values if cell not in _DASHES]
    return others if len(others) >= 10 and all(map(_is_number, others)) else values


def _typed(cells: pd.Series, values: list[str], decimal: str) -> pd.Series:
    if values and {value.lower() for value in values} <= {"true", "false"}:
        flags = cells.map({value: value.lower() == "true" for value in values})
        return flags.astype("boolean" if flags.isna().any() else bool)
    if not all(spells_number(v, decimal) and not _CODE.fullmatch(v) for v in values):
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
    decimal: str | None = None,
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
    rows, sep = read_rows(path, sep, encoding, sheet)
    grid = _grid(*_split_header(rows, header, path), path)
    id_column = _id_column(grid) if index_col is None else index_col
    if id_column is None or id_column is False:
        index = pd.RangeIndex(len(grid))
    elif id_column in grid.columns:
        index = _index(grid.pop(id_column), path)
    else:
        raise ValueError(
            f"index_col is {index_col!r}, but {path} has the columns {examples(grid.columns, 20)}."
        )
    values = {name: _measured(cells) for name, cells in grid.items()}
    decimal = find_decimal(values, sep, decimal)
    columns = {
        name: _typed(cells, values[name], decimal) for name, cells in grid.items()
    }
    return pd.DataFrame(columns, grid.index).set_axis(index)
