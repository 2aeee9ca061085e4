"""Where a table starts and ends, among titles, notes and totals."""

import re
from collections.abc import Collection

from ._cells import HEAD_LINES, Row
from ._text import FilePath

_TOTALS = ("total", "grandtotal", "sum", "mean", "average")
_TITLE_ROWS = 5


def heading_key(name: str) -> str:
    """A heading without case, spaces or punctuation, which R turns into dots."""
    return re.sub(r"[\W_]", "", name.lower())


def is_total(label: str) -> bool:
    """Whether a row's label says that it sums up the others."""
    return heading_key(label) in _TOTALS


def is_prose(label: str, usual: str = "") -> bool:
    """Whether a row's label is a note, beside the `usual` label of a row of data."""
    return label.count(" ") > usual.count(" ") + 1 or (
        ": " in label and ": " not in usual
    )


def is_set_apart(rows: list[Row], at: int, beside: int) -> bool:
    """Whether blank lines follow the row `at`, and none the row `beside`."""
    return (
        max(at, beside) + 1 < len(rows)
        and rows[at + 1][0] > rows[at][0] + 1
        and rows[beside + 1][0] == rows[beside][0] + 1
    )


def _first_full_row(rows: list[Row], path: FilePath) -> int:
    """A title or a note above the header fills few cells."""
    filled = [sum(map(bool, cells[1:])) for _, cells in rows]
    if not (most := max(filled)):
        raise ValueError(
            f"{path} has a single column, starting {rows[0][1][0][:60]!r}. If its "
            "separator is not a tab, comma, semicolon or bar, pass it as sep=. For "
            "another sheet of a workbook, pass sheet=."
        )
    # R leaves the corner cell out, which makes the header one short.
    return next(
        i
        for i, n in enumerate(filled)
        if n + 1 >= 0.9 * most
        and 2 * n >= most
        and not (is_set_apart(rows, i, i + 1) and n < filled[i + 1])
    )


def _starts_with(cells: list[str], id_headings: Collection[str]) -> bool:
    """Whether a row is an id column's heading and then distinct names."""
    first, *names = filter(None, cells)
    return heading_key(first) in id_headings and len(set(names)) == len(names) > 1


def find_header(
    rows: list[Row], header: int | None, id_headings: Collection[str], path: FilePath
) -> int:
    """The position of the header: the first row, past comments, that is about full.

    A row nearby takes its place if that one alone has a heading of ids.
    """
    if header is not None:
        for at, (line, _) in enumerate(rows):
            if line == header + 1:
                return at
        raise ValueError(
            f"header={header}, but line {header + 1} of {path} is blank or absent."
        )
    if not rows:
        raise ValueError(f"{path} is empty.")
    comments = next(
        (i for i, (_, cells) in enumerate(rows) if not cells[0].startswith("#")), 0
    )
    at = comments + _first_full_row(rows[comments : comments + HEAD_LINES], path)
    if any(heading_key(name) in id_headings for name in rows[at][1]):
        return at
    nearby = range(max(at - 1, comments), min(at + _TITLE_ROWS, len(rows)))
    return next((i for i in nearby if _starts_with(rows[i][1], id_headings)), at)
