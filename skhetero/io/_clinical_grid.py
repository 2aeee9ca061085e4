"""The cells of a clinical table, without the titles, notes and totals around them."""

import pandas as pd

from .._core.checks import examples
from .._core.missing import GDC_HEADER_TAG, is_marker
from ._cells import Row
from ._faults import repeated, warn_of_short_rows
from ._header import find_header, is_prose, is_set_apart, is_total
from ._numbers import is_number
from ._text import FilePath

# From the most specific. GDC's own patient_id is only the end of the barcode.
ID_COLUMNS = (
    *("bcrsamplebarcode", "sampleid", "sampleidentifier", "bcrpatientbarcode"),
    *("patientid", "patientidentifier", "casesubmitterid", "subjectid", "caseid", "id"),
)


def _measured(rows: list[Row], j: int) -> list[str]:
    column = (cells[j] for _, cells in rows[:200] if len(cells) > j)
    return [cell for cell in column if not is_marker(cell)]


def _is_data(row: list[str], below: list[Row]) -> bool:
    """Whether a row is like those below it: a number over numbers, or a value they repeat."""
    signs = []
    for j, cell in enumerate(row):
        if not is_marker(cell) and (column := _measured(below, j)):
            numbers = all(map(is_number, column))
            if numbers or len(set(column)) < len(column):
                signs.append(is_number(cell) if numbers else cell in column)
    return bool(signs) and sum(signs) >= 0.9 * len(signs)


def _is_heading(row: list[str], below: list[Row]) -> bool:
    """Whether a row has words, and not all the same, over every column of numbers."""
    words = [
        cell
        for j, cell in enumerate(row)
        if j
        and not is_marker(cell)
        and len(column := _measured(below, j)) > 1
        and all(map(is_number, column))
    ]
    return len(set(words)) > 1 and all(
        any(map(str.isalpha, w)) and not w[0].isdigit() for w in words
    )


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("# ") and not any(cells[1:])


def _is_footer(body: list[Row]) -> bool:
    """Whether the last row is a total, or a lone cell that is set apart or is a note."""
    first, *rest = body[-1][1]
    is_note = first.startswith("#") or is_prose(first, usual=body[0][1][0])
    return is_total(first) or (
        not any(rest) and (is_note or is_set_apart(body, len(body) - 2, 0))
    )


def _split_header(
    rows: list[Row], header: int | None, path: FilePath
) -> tuple[list[str], list[Row]]:
    """The column names, and the rows of patients."""
    at = find_header(rows, header, ID_COLUMNS, path)
    line, names = rows[at]
    body = [
        row for row in rows[at + 1 :] if row[1] != names and not _is_comment(row[1])
    ]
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
    if header is None and _is_heading(body[0][1], body[1:]):
        raise ValueError(
            f"Line {body[0][0]} of {path} looks like column names or units, not like a "
            f"patient: {examples(body[0][1])}. Delete it, or say where the header is "
            "with header=."
        )
    return names, body


def _check_widths(names: list[str], body: list[Row], path: FilePath) -> None:
    for line, cells in body:
        if any(cells[len(names) :]):
            raise ValueError(
                f"Line {line} of {path} has {len(cells)} cells, and the header has "
                f"{len(names)}. Quote any value that holds the separator."
            )
    width = max(j for j, name in enumerate(names, 1) if name)
    short = [line for line, cells in body if len(cells) < width]
    line, cells = body[-1]
    if short == [line]:
        raise ValueError(
            f"{path} is cut short: line {line}, starting {cells[0][:40]!r}, has "
            f"{len(cells)} of {width} cells. If it is a note, delete it; if it is whole, "
            "add the separators."
        )
    warn_of_short_rows(short, len(body), path)


def find_grid(rows: list[Row], header: int | None, path: FilePath) -> pd.DataFrame:
    """The cells by line and column, without the columns that have no name or content."""
    names, body = _split_header(rows, header, path)
    widths = {len(cells) for _, cells in body}
    if widths == {len(names) + 1} and any(cells[-1] for _, cells in body):
        names = ["", *names]
    _check_widths(names, body, path)
    padded = [(cells + [""] * len(names))[: len(names)] for _, cells in body]
    grid = pd.DataFrame(padded, [line for line, _ in body], names, dtype=object)
    grid = grid.loc[
        :, [bool(name) or any(row[j] for row in padded) for j, name in enumerate(names)]
    ]
    grid.columns = [name or f"Unnamed: {j}" for j, name in enumerate(grid.columns)]
    if repeats := repeated(grid.columns):
        raise ValueError(
            f"{path} has duplicate column names: {examples(repeats, 20)}. Rename them."
        )
    return grid
