"""MaxQuant's proteinGroups.txt, as it is written and as it is saved again."""

import re
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from .._core.checks import examples, warn
from .._core.missing import is_marker
from .._core.names import as_list
from .._core.typing import Array
from ._cells import check_marks, open_lines
from ._faults import warn_of_dates
from ._header import heading_key
from ._matrix_layout import Layout
from ._matrix_values import MatrixReader
from ._maxquant_columns import choose_samples, position
from ._maxquant_lines import group_lines, long_cells, read_header, unbroken, with_corner
from ._text import FilePath

_IDS = ("Protein IDs", "Majority protein IDs")
# Each column's headings, the present one first.
_NOTES = (
    ("Reverse", "Decoy"),
    ("Potential contaminant", "Contaminant"),
    ("Only identified by site",),
    ("Gene names", "Gene name"),
    ("Fasta headers",),
)
_ID_PREFIXES = {"Reverse": "REV__", "Potential contaminant": "CON__"}
_FLAGGED = ("+", "'+", "true", "yes", "1")
_NOT_FLAGGED = ("-", "false", "no", "0")


def _flagged(notes: pd.DataFrame, flags: list[str], path: FilePath) -> Array:
    flagged = np.zeros(len(notes), bool)
    for flag in flags:
        if flag in notes:
            marks = notes[flag].str.lower()
            for mark in marks.unique():
                # A spreadsheet takes + for a formula, so its errors are not blanks here.
                is_blank = is_marker(mark) and not mark.endswith("!")
                if mark not in _FLAGGED + _NOT_FLAGGED and not is_blank:
                    cells = notes.loc[marks == mark, flag]
                    raise ValueError(
                        f"{path} has {cells.iloc[0]!r} in column {flag!r}, for "
                        f"{cells.index[0][:40]!r}. A flag is '+' or blank."
                    )
            flagged |= marks.isin(_FLAGGED).to_numpy()
        elif flag in _ID_PREFIXES:
            flagged |= notes.index.str.startswith(_ID_PREFIXES[flag])
    if absent := [flag for flag in flags if flag not in notes]:
        warn(
            f"{path} lacks {examples(absent)}, so flagged groups may remain. Decoys and "
            "contaminants are still known by ids that start with REV__ and CON__."
        )
    return flagged


def _genes(notes: pd.DataFrame, path: FilePath) -> pd.Series:
    if "Gene names" not in notes and "Fasta headers" not in notes:
        raise ValueError(
            f"{path} has neither 'Gene names' nor 'Fasta headers'. Pass return_genes=False."
        )
    named = notes.reindex(columns=["Gene names", "Fasta headers"], fill_value="")
    genes = [
        listed or ";".join(dict.fromkeys(re.findall(r"\bGN=([^\s;]+)", fasta))) or None
        for listed, fasta in named.to_numpy()
    ]
    warn_of_dates(filter(None, genes), path)
    return pd.Series(genes, notes.index, name="genes")


def read_protein_groups(
    path: FilePath,
    *,
    quantity: str = "LFQ intensity",
    return_genes: bool = False,
    keep_contaminants: bool = False,
    index_col: str | None = None,
    ignore: str | Sequence[str] | None = None,
    sep: str | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str = "utf-8",
    sheet: str | int = 0,
) -> Any:
    """Read one quantity of MaxQuant's `proteinGroups.txt`, with samples in rows.

    Decoys, contaminants and groups identified only by a modified site are left out.
    Zeros become NaN. Names stay text, so sample `007` and gene `NA` survive.

    Parameters
    ----------
    path : str or path
        Text, which may be compressed with gzip, bzip2 or xz, or an Excel file.
    quantity : str, default="LFQ intensity"
        The start of the wanted headings, such as "Intensity", "iBAQ" or "Reporter
        intensity corrected". The rest of a heading names the sample.
    return_genes : bool, default=False
        Whether to return each group's genes too.
    keep_contaminants : bool, default=False
        Whether to keep potential contaminants, which include real plasma proteins.
    index_col : str, default=None
        The column that names the groups. By default "Protein IDs", else "Majority
        protein IDs".
    ignore : str or list of str, default=None
        Samples to leave out, by name or by their whole heading.
    sep : str, default=None
        By default a tab, semicolon, bar or comma, whichever splits the header.
    decimal : {".", ","}, default=None
        By default the one that the file's numbers prove.
    encoding : str, default="utf-8"
    sheet : str or int, default=0
        The worksheet of an Excel file.

    Returns
    -------
    table : DataFrame
        Samples by protein groups, as float64 and not logged.
    genes : Series
        With `return_genes`. Each column's genes, joined by ";" and missing where there
        are none. They come from "Gene names", else from `GN=` in "Fasta headers".

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skhetero.io import read_protein_groups
    >>> text = '''Protein IDs,iBAQ a,iBAQ b,Reverse,Contaminant,Only identified by site
    ... P1;P2,1500,0,,,
    ... REV__P3,20,30,+,,
    ... '''
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "proteinGroups.csv")
    ...     _ = path.write_text(text)
    ...     read_protein_groups(path, quantity="iBAQ")
        P1;P2
    a  1500.0
    b     NaN
    """
    check_marks(sep, decimal)
    if not (isinstance(quantity, str) and heading_key(quantity)):
        raise ValueError(f"quantity must be text such as 'iBAQ'; got {quantity!r}.")
    ids = _IDS if index_col is None else (index_col,)
    with (
        long_cells(),
        open_lines(path, encoding, sheet, "read_protein_groups") as lines,
    ):
        names, sep, line = read_header(lines, ids, sep, path)
        names, lines = with_corner(names, unbroken(lines, sep), sep)
        samples = choose_samples(names, quantity, as_list(ignore), path)
        found = {
            headings[0]: j
            for headings in _NOTES
            if (j := position(names, headings)) is not None
        }
        labels = [position(names, ids) or 0]
        layout = Layout(path, sep, names, line + 1, labels, [*samples])
        reader = MatrixReader(layout, decimal, notes=[*found.values()])
        groups, values = reader.read(group_lines(lines, layout))
    notes = pd.DataFrame(reader.notes[: len(groups)], groups, [*found])
    flags = ["Reverse", "Potential contaminant", "Only identified by site"]
    if keep_contaminants:
        flags.remove("Potential contaminant")
    kept = ~_flagged(notes, flags, path)
    notes, values = notes[kept], values[kept]
    if not kept.any():
        raise ValueError(f"Every protein group in {path} is flagged.")
    if not notes.index.is_unique:
        repeats = notes.index[notes.index.duplicated()].unique().str[:40]
        raise ValueError(
            f"{path} repeats the groups {examples(repeats)}. Remove the repeats, or name "
            "the groups by another column with index_col=."
        )
    values[values == 0] = np.nan
    table = pd.DataFrame(values.T, [*samples.values()], notes.index, copy=False)
    return (table, _genes(notes, path)) if return_genes else table
