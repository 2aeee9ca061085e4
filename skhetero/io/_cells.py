"""A delimited file or a worksheet as rows of text, and where its table starts."""

import csv
import io
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from gzip import BadGzipFile
from itertools import chain, islice
from lzma import LZMAError
from pathlib import Path
from typing import TextIO, TypeAlias

import pandas as pd

from .._core.checks import check_option

FilePath: TypeAlias = str | os.PathLike[str]
# A row's line number, from 1, and its cells.
Row: TypeAlias = tuple[int, list[str]]

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
# Where two split as many lines, the one that is rarer in prose is the separator.
_SEPARATORS = "\t;|,"
HEAD_LINES = 50


@contextmanager
def open_text(path: FilePath, encoding: str) -> Iterator[TextIO]:
    """Open a file, compressed or not, with any line ends."""
    from xopen import xopen

    name = "utf-8-sig" if encoding.lower() in ("utf-8", "utf8") else encoding
    try:
        with xopen(Path(path).expanduser(), "rt", encoding=name, threads=0) as file:
            yield file
    except UnicodeError as error:
        raise ValueError(
            f"{path} is not {encoding} text. Pass its encoding, such as "
            "encoding='cp1252' for a Windows CSV or 'utf-16' for Excel's Unicode text."
        ) from error
    except (csv.Error, EOFError, BadGzipFile, LZMAError, zlib.error) as error:
        raise ValueError(f"{path} is damaged or cut short: {error}.") from error


def check_marks(sep: str | None, decimal: str | None) -> None:
    """Raise unless the compiled scan can use this separator and decimal mark."""
    check_option("decimal", decimal, [None, ".", ","])
    if sep is not None and not (len(sep) == 1 and sep.isascii()):
        raise ValueError(f"sep must be one ASCII character, such as ' '; got {sep!r}.")


def find_separator(head: list[str]) -> str:
    """The separator that splits the most of the first lines."""
    # Under the wrong separator a wide line is one cell, and csv limits a cell's size.
    starts = [line[:2000] for line in head]
    return max(
        _SEPARATORS,
        key=lambda sep: sum(len(row) > 1 for row in csv.reader(starts, delimiter=sep)),
    )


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


def read_rows(
    path: FilePath, sep: str | None, encoding: str, sheet: str | int
) -> tuple[list[Row], str | None]:
    """Every row that is not blank, and the separator, which a workbook lacks."""
    if Path(path).suffix.lower() in WORKBOOKS:
        grid = pd.read_excel(
            path,
            sheet,
            header=None,
            dtype=str,
            keep_default_na=False,
        )
        cells = ([cell.strip() for cell in row] for row in grid.fillna("").to_numpy())
        return [(n, row) for n, row in enumerate(cells, 1) if any(row)], None
    with open_text(path, encoding) as file:
        head = list(islice(file, HEAD_LINES))
        sep = sep or find_separator(head)
        return list(split_lines(chain(head, file), sep)), sep


@contextmanager
def open_lines(
    path: FilePath, encoding: str, sheet: str | int
) -> Iterator[Iterator[str]]:
    """The lines of a text file, or of a worksheet with tabs between its cells."""
    if Path(path).suffix.lower() not in WORKBOOKS:
        with open_text(path, encoding) as file:
            yield file
        return
    rows, text = dict(read_rows(path, None, encoding, sheet)[0]), io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
        [cell.replace("\n", " ") for cell in rows.get(number, [])]
        for number in range(1, max(rows, default=0) + 1)
    )
    text.seek(0)
    yield text


def find_header(rows: list[Row], path: FilePath) -> int:
    """The position of the header: the first row, past comments, that is about full.

    A title or a note above it fills few cells.
    """
    if not rows:
        raise ValueError(f"{path} is empty.")
    comments = next(
        (i for i, (_, cells) in enumerate(rows) if not cells[0].startswith("#")), 0
    )
    filled = [
        sum(map(bool, cells[1:])) for _, cells in rows[comments : comments + HEAD_LINES]
    ]
    if not max(filled):
        raise ValueError(
            f"{path} has a single column, starting {rows[comments][1][0][:60]!r}. If its "
            "separator is not a tab, comma, semicolon or bar, pass it as sep=."
        )
    # R leaves the corner cell out, which makes the header one short.
    return comments + next(
        i
        for i, n in enumerate(filled)
        if n and n + 1 >= 0.9 * max(filled) and 2 * n >= max(filled)
    )
