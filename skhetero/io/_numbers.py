"""Numbers as tables spell them, with either decimal mark."""

import re
from collections.abc import Hashable, Mapping, Sequence

DASHES = ("-", "\u2013", "\u2014")
_SPACES = " \u00a0\u202f'\u2019"
_SPELLINGS = {
    decimal: re.compile(
        rf"[-+\u2212]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{grouping}{_SPACES}]\d{{3}})+)"
        rf"(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?"
    )
    for decimal, grouping in (".,", ",.")
}
_CLEANING = {
    decimal: str.maketrans(decimal + "\u2212", ".-", grouping + _SPACES)
    for decimal, grouping in (".,", ",.")
}


def spells_number(cell: str, decimal: str) -> bool:
    """Whether a cell is a number, perhaps with its thousands grouped."""
    return _SPELLINGS[decimal].fullmatch(cell) is not None


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    return spells_number(cell, ".") or spells_number(cell, ",")


def parse_number(cell: str, decimal: str) -> float:
    """The value of a cell that `spells_number`."""
    return float(cell.translate(_CLEANING[decimal]))


def find_decimal(
    columns: Mapping[Hashable, Sequence[str]], sep: str | None, decimal: str | None
) -> str:
    """The decimal mark, from the measured cells of the columns that are all numbers."""
    if decimal:
        return decimal
    proofs, unclear = {}, {}
    for name, cells in columns.items():
        fits = [d for d in ".," if all(spells_number(cell, d) for cell in cells)]
        for mark in ".," if fits else "":
            cell = next((c for c in cells if mark in c), None)
            if cell and fits == [mark]:
                proofs[mark] = f"column {name!r} holds {cell!r}"
            elif cell and len(fits) == 1 and sep != ",":
                proofs.setdefault(fits[0], f"column {name!r} holds {cell!r}")
            elif cell and len(fits) == 2 and (mark == "," or sep == ";"):
                unclear[mark] = f"Column {name!r} holds {cell!r}"
    if len(proofs) == 2:
        problem = f"The decimal marks disagree: {proofs['.']}, and {proofs[',']}."
    elif unclear and not proofs:
        problem = f"{[*unclear.values()][-1]}, in which the mark may part decimals or thousands."
    else:
        return next(iter(proofs), ".")
    raise ValueError(f"{problem} Pass decimal='.' or decimal=','.")
