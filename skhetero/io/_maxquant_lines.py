"""The header of MaxQuant's protein groups, and the lines below it that are groups."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice

from .._core.checks import examples, warn
from ._cells import find_separator, split_lines
from ._faults import warn_of_short_rows
from ._matrix_layout import Layout
from ._maxquant_columns import position
from ._text import FilePath

_MOST_BREAKS = 10
_NUMBER_LIST = re.compile(r"[\d;]+")


@contextmanager
def long_cells() -> Iterator[None]:
    """An abundant protein's list of spectra outgrows csv's limit on a cell."""
    limit = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(limit)


def read_header(
    lines: Iterator[str], ids: Sequence[str], sep: str | None, path: FilePath
) -> tuple[list[str], str, int]:
    """The column names, the separator, and the header's line number."""
    first: list[str] = []
    for number, line in enumerate(lines, 1):
        mark = sep or find_separator([line])
        for _, names in split_lines([line], mark):
            if sum(map(bool, names)) > 1 and position(names, ids) is not None:
                return names, mark, number
            first = first or [name[:40] for name in names]
    if not first:
        raise ValueError(f"{path} is empty.")
    raise ValueError(
        f"{path} has no column {ids[0]!r}; it starts {examples(first)}. Pass MaxQuant's "
        "proteinGroups.txt, or say where the ids are with index_col=, sep= or sheet=."
    )


def with_corner(
    names: list[str], lines: Iterator[str], sep: str
) -> tuple[list[str], Iterator[str]]:
    """R writes row names without a heading, which would shift every column."""
    seen = []
    for line in lines:
        seen.append(line)
        if row := next(split_lines([line], sep), None):
            cells = row[1]
            is_row_name = cells[0].isdecimal() or cells[0] in cells[1:]
            if len(cells) == len(names) + 1 and is_row_name:
                names = ["", *names]
            break
    return names, chain(seen, lines)


def unbroken(lines: Iterator[str], sep: str) -> Iterator[str]:
    """Each row on one line. Blanks follow a row whose quoted cell had line breaks."""
    opens = re.compile(rf'(?:^|{re.escape(sep)}) *"(?:[^"]|"")*+$')
    for line in lines:
        parts = [line]
        if line.count('"') % 2 and opens.search(line):
            for part in islice(lines, _MOST_BREAKS):
                parts.append(part)
                if part.count('"') % 2:
                    break
            # A separator before the next quote may mean that this one never closed.
            if len(parts) > 1 and sep not in "".join(parts[1:]).split('"')[0].strip():
                joined = " ".join(part.rstrip("\n") for part in parts)
                parts = [f"{joined}\n", *"\n" * (len(parts) - 1)]
        yield from parts


def _is_overflow(line: str, layout: Layout) -> bool:
    """Whether a line is the rest of a list of spectra, which Excel broke off its row."""
    (label,) = layout.labels
    # Splitting every line in full would cost more than reading its numbers.
    start = line.split(layout.sep, label + 1)[label : label + 1]
    if not _NUMBER_LIST.fullmatch("".join(start).strip('" \n')):
        return False
    cells = next(split_lines([line], layout.sep))[1]
    return not any(cells[j] for j in layout.numbers if j < len(cells))


def _count_cells(line: str, sep: str) -> int:
    """A line's cells, or 0 if all are blank. Only quotes and spaces need a full split."""
    if '"' in line or sep == " ":
        return len(next(split_lines([line], sep), (0, []))[1])
    return line.count(sep) + 1 if line.strip(f"{sep} \n") else 0


def group_lines(lines: Iterator[str], layout: Layout) -> Iterator[str]:
    """`lines`, with blanks in place of overflow so that line numbers hold."""
    width = max(j for j, name in enumerate(layout.header, 1) if name)
    overflow: list[int] = []
    short: list[int] = []
    n_rows = 0
    for number, line in enumerate(lines, layout.first_line):
        if _is_overflow(line, layout):
            overflow.append(number)
            if short[-1:] == [number - 1]:
                short.pop()
            yield "\n"
            continue
        count = _count_cells(line, layout.sep)
        n_rows += count > 0
        # Flags follow the values, so a row cut between them would pass as unflagged.
        if max(layout.numbers) < count < width:
            if not (short or line.endswith("\n")):
                raise ValueError(
                    f"{layout.path} is cut short: its last line has {count} of {width} "
                    "cells."
                )
            short.append(number)
        yield line
    warn_of_short_rows(short, n_rows, layout.path)
    if overflow:
        warn(
            f"{layout.path} has {len(overflow)} line(s) with a list of numbers for an id "
            f"and no values, from line {overflow[0]} on. Excel makes them out of cells "
            "that are too long for it. They are left out."
        )
