"""The header of MaxQuant's protein groups, and the lines below it that are groups."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice

from .._core.checks import examples, warn
from ._cells import FilePath, find_separator, split_lines
from ._matrix_layout import Layout
from ._maxquant_columns import position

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
        "proteinGroups.txt, or give the ids' column as index_col= or the separator as sep=."
    )


def with_corner(
    names: list[str], lines: Iterator[str], sep: str
) -> tuple[list[str], Iterator[str]]:
    """R writes row numbers without a heading, which would shift every column."""
    seen = []
    for line in lines:
        seen.append(line)
        if row := next(split_lines([line], sep), None):
            cells = row[1]
            if len(cells) == len(names) + 1 and (cells[-1] or cells[0].isdecimal()):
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


def group_lines(lines: Iterator[str], layout: Layout) -> Iterator[str]:
    """`lines`, with blanks in place of overflow so that line numbers hold."""
    width, overflow, trimmed = len(layout.header), [], False
    for number, line in enumerate(lines, layout.first_line):
        if _is_overflow(line, layout):
            overflow.append(number)
            yield "\n"
            continue
        # Flags follow the values, so a row cut between them would pass as unflagged.
        if max(layout.numbers) <= line.count(layout.sep) < width - 1:
            if not (trimmed or line.endswith("\n")):
                raise ValueError(
                    f"{layout.path} is cut short: its last line has "
                    f"{line.count(layout.sep) + 1} of {width} cells."
                )
            trimmed = True
        yield line
    if overflow:
        warn(
            f"{layout.path} has {len(overflow)} line(s) with a list of numbers for an id "
            f"and no values, from line {overflow[0]} on. Excel makes them out of cells "
            "that are too long for it. They are left out."
        )
