"""Whether the columns of a GMT file are a name, a description and genes."""

import re
from collections.abc import Iterable

from .._core.checks import examples, warn
from .._core.missing import is_marker
from ._cells import Row
from ._header import heading_key
from ._numbers import is_number
from ._orientation import is_gene
from ._text import FilePath

_ROWS_TRIED = 200


def is_header(cells: list[str]) -> bool:
    """Whether a row is headings, which the format lacks and people add."""
    keys = [heading_key(cell) for cell in cells[1:3]]
    return len(keys) == 2 and keys[0].startswith("desc") and keys[1].startswith("gene")


def check_columns(rows: list[Row], path: FilePath) -> None:
    """Raise, or warn, at signs of a matrix or of a column too few or too many."""
    full = [cells for _, cells in rows[:_ROWS_TRIED] if len(cells) > 2]
    if not full:
        return
    names, descriptions, firsts = ([cells[j] for cells in full] for j in range(3))

    def most(signs: Iterable[bool]) -> bool:
        return 2 * sum(signs) > len(full)

    is_grid = len(set(map(len, full))) == 1 and not is_number(descriptions[0])
    if most(is_number(cell) and not cell.isdecimal() for cell in firsts) or (
        is_grid
        and not is_number(firsts[0])
        and most(map(is_number, firsts))
        and most(map(is_number, descriptions))
    ):
        raise ValueError(
            f"{path} holds numbers where genes belong: {examples(firsts[1:] or firsts)}. "
            "For a matrix, use read_expression."
        )
    # A set of a factor's targets may well be described by that factor.
    seconds = [
        cell
        for name, cell in zip(names, descriptions, strict=True)
        if cell not in name
        and re.fullmatch(r"[A-Z\d][\w.-]*", cell)
        and not is_marker(cell)
    ]
    mend = (
        "If the file lacks its column of names or of descriptions, insert it. If it has "
        "a set to a column, transpose it."
    )
    if 2 * sum(map(is_gene, seconds)) >= len(full):
        raise ValueError(
            f"The second column of {path} is the description, but holds genes: "
            f"{examples(seconds)}. {mend}"
        )
    members = {gene for cells in full for gene in cells[2:]}
    are_entrez = most(map(str.isdecimal, firsts)) and most(
        cells[1].isdecimal() and int(cells[1]) != sum(map(bool, cells[2:]))
        for cells in full
    )
    recurring = members.intersection(seconds)
    if are_entrez or 2 * len(recurring) >= len(set(descriptions)):
        warn(
            f"The second column of {path} is skipped as the description, but seems to "
            f"hold genes: {examples(sorted(recurring) or descriptions)}. {mend}"
        )
    if all(map(str.isdecimal, names)) and most(
        " " in c or is_marker(c) for c in firsts
    ):
        raise ValueError(
            f"{path} starts with row numbers, which puts descriptions among its genes: "
            f"{examples(firsts, 3)}. Delete the first column."
        )
