"""A delimited file or a worksheet as rows of text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import TypeAlias
from zipfile import BadZipFile

import pandas as pd

from .._core.checks import check_option
from ._text import FilePath, open_text

# A row's line number, from 1, and its cells.
Row: TypeAlias = tuple[int, list[str]]

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
# Where two split as many lines, the one that is rarer in prose is the separator.
_SEPARATORS = "\t;|,"
HEAD_LINES = 50
# Exports write ="007" so that a spreadsheet keeps the zeros.
_TEXT_FORMULA = re.compile(r'(?<![^\t;|,])=("[^"]*")(?![^\t;|,\n])')


def check_marks(sep: str | None, decimal: str | None) -> None:
    """Raise unless the compiled scan can use this separator and decimal mark."""
    check_option("decimal", decimal, [None, ".", ","])
    if sep is not None and not (len(sep) == 1 and sep.isascii()):
        raise ValueError(f"sep must be one ASCII character, such as ' '; got {sep!r}.")


def find_separator(head: list[str]) -> str:
    """The separator that splits the most of the first lines."""
    # Under the wrong separator a wide line is one cell, and csv limits a cell's size.
    starts = [line[:2000] for line in head]
    widths = {
        sep: [len(row) for row in csv.reader(starts, delimiter=sep) if row]
        for sep in _SEPARATORS + " "
    }
    best = max(_SEPARATORS, key=lambda sep: sum(n > 1 for n in widths[sep]))
    # Between spaces, commas are decimal marks: leave the lines whole, to be refused.
    is_spaced = len(set(widths[" "])) == 1 and widths[" "][0] > widths[","][0] == 1
    return "\t" if best == "," and is_spaced else best


def split_lines(lines: Iterable[str], sep: str, first_line: int = 1) -> Iterator[Row]:
    """The rows that are not blank, without the spaces around their cells."""
    reader = csv.reader(lines, delimiter=sep, skipinitialspace=True)
    number, width = first_line, 0
    for cells in reader:
        stripped = [cell.strip() for cell in cells]
        # A quote that never closes would swallow the rows below it.
        inner = (
            line for cell in cells if "\n" in cell for line in cell.split("\n")[1:]
        )
        if width > 1 and any(line.count(sep) == width - 1 for line in inner):
            raise ValueError(f"Line {number} opens a quote that it does not close.")
        if any(stripped):
            yield number, stripped
        number, width = first_line + reader.line_num, max(width, len(cells))


def _sheet_rows(path: FilePath, sheet: str | int) -> list[Row]:
    try:
        book = pd.ExcelFile(Path(path).expanduser())
    except (BadZipFile, KeyError, ValueError) as error:
        raise ValueError(
            f"{path} is not a workbook, or is damaged or cut short. If it is text, "
            "rename it to .txt."
        ) from error
    with book:
        grid = pd.read_excel(book, sheet, header=None, dtype=str, keep_default_na=False)
    cells = ([cell.strip() for cell in row] for row in grid.fillna("").to_numpy())
    return [(n, row) for n, row in enumerate(cells, 1) if any(row)]


def _is_workbook(path: FilePath) -> bool:
    return Path(path).suffix.lower() in _WORKBOOKS


@contextmanager
def open_lines(
    path: FilePath, encoding: str, sheet: str | int, reader: str
) -> Iterator[Iterator[str]]:
    """The lines of a text file, or of a worksheet with tabs between its cells."""
    if not _is_workbook(path):
        with open_text(path, encoding, reader) as lines:
            yield (_TEXT_FORMULA.sub(r"\1", x) if "=" in x else x for x in lines)
        return
    rows, text = dict(_sheet_rows(path, sheet)), io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
        [cell.replace("\n", " ") for cell in rows.get(number, [])]
        for number in range(1, max(rows, default=0) + 1)
    )
    text.seek(0)
    yield text


def read_rows(
    path: FilePath, sep: str | None, encoding: str, sheet: str | int, reader: str
) -> tuple[list[Row], str | None]:
    """Every row that is not blank, and the separator, which a workbook lacks."""
    if _is_workbook(path):
        return _sheet_rows(path, sheet), None
    with open_lines(path, encoding, sheet, reader) as lines:
        head = list(islice(lines, HEAD_LINES))
        sep = sep or find_separator(head)
        return list(split_lines(chain(head, lines), sep)), sep
