"""Faults that several readers look for, and what they say of them."""

import re
from collections import Counter
from collections.abc import Iterable

from .._core.checks import examples, warn
from ._text import FilePath

# 7-Sep, Sep-07, 07.09.2020 and 2020-09-07. Oct-4 is a name that people do write.
_DATE = re.compile(
    r"\d\d?[-. ]+(jan|feb|m[aä]r|mrz|apr|may|jun|jul|aug|sep|o[ck]t|nov|de[cz])t?(-\d+)?"
    r"|(mar|sep|oct|dec)-0\d|\d\d?[./]\d\d?[./]\d{4}|\d{4}-\d\d-\d\d( 00:00:00)?",
    re.IGNORECASE,
)


def repeated(names: Iterable[str]) -> list[str]:
    """The names that occur more than once."""
    return [name for name, count in Counter(names).items() if count > 1]


def check_samples(samples: Iterable[str], path: FilePath) -> None:
    """Raise if two samples have one name."""
    if repeats := repeated(samples):
        raise ValueError(
            f"{path} repeats the samples {examples(repeats)}. Rename them."
        )


def warn_of_dates(genes: Iterable[str], path: FilePath) -> None:
    """Warn of genes such as SEPT7 that a spreadsheet has turned into dates."""
    if dates := sorted(filter(_DATE.fullmatch, set(genes))):
        warn(
            f"{path} has dates among its genes, as a spreadsheet makes of SEPT7: "
            f"{examples(dates)}. Go back to the original file, or mend a table's "
            "columns with harmonize_genes."
        )


def warn_of_short_rows(lines: list[int], n_rows: int, path: FilePath) -> None:
    """Warn of rows that either had their blank ends trimmed or lost a cell.

    Where most rows are short, trimming is the habit of whatever saved the file.
    """
    if 0 < 2 * len(lines) <= n_rows:
        warn(
            f"Line {lines[0]} of {path} has fewer cells than the header ({len(lines)} "
            "such in all). The last cells count as blank. If a cell was lost instead, "
            "those after it are in the wrong columns."
        )
