"""Expression matrices as GEO, GenePattern, cBioPortal, R and spreadsheets save them."""

from collections.abc import Sequence
from typing import Literal, get_args

import pandas as pd

from .._core.checks import check_option, examples, warn
from .._core.genes.copies import Duplicates, combine_copies, number_copies
from .._core.names import as_list
from ._cells import check_marks, open_lines
from ._faults import check_samples, repeated, warn_of_dates
from ._matrix_layout import read_layout
from ._matrix_values import MatrixReader
from ._orientation import find_genes
from ._text import FilePath


def _treat_duplicates(table: pd.DataFrame, how: str, path: FilePath) -> pd.DataFrame:
    names = table.columns.tolist()
    if not (repeats := repeated(names)):
        return table
    if how in ("mean", "sum"):
        return combine_copies(table, how)
    problem = f"{path} repeats {len(repeats)} of its genes: {examples(repeats)}."
    mend = "Pass duplicates='mean' or 'sum' to combine them"
    if how == "error":
        raise ValueError(f"{problem} {mend}, or 'keep'.")
    warn(f"{problem} All are kept, later ones named like '{repeats[0]}#2'. {mend}.")
    table.columns = pd.Index(number_copies(names))
    return table


def read_expression(
    path: FilePath,
    *,
    genes: Literal["rows", "columns"] | None = None,
    index_col: str | None = None,
    ignore: str | Sequence[str] | None = None,
    duplicates: Duplicates = "keep",
    header: int | None = None,
    sep: str | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str = "utf-8",
    sheet: str | int = 0,
) -> pd.DataFrame:
    """Read an expression matrix: CSV, TSV, Excel, GCT or a GEO series matrix.

    Annotation columns, such as cBioPortal's `Entrez_Gene_Id`, are left out. Names stay
    text, so sample `007` and gene `NA` survive. A file that is cut short is an error.

    Parameters
    ----------
    path : str or path
        Text files may be compressed with gzip, bzip2 or xz.
    genes : {"rows", "columns"}, default=None
        Where the file has its genes. By default the format, the names and the corner
        cell settle it. If they do not, that is an error: the shape is no evidence.
    index_col : str, default=None
        The column that names the file's rows. By default `Hugo_Symbol`, else the first.
    ignore : str or list of str, default=None
        Further columns of the file to leave out.
    duplicates : {"keep", "mean", "sum", "error"}, default="keep"
        For a gene that occurs twice. "keep" names the second `TP53#2`, and warns.
    header : int, default=None
        The line of column names in a plain table, counted from 0. By default it is found.
    sep : str, default=None
        By default a tab, semicolon, bar or comma, whichever splits the lines.
    decimal : {".", ","}, default=None
        By default the one that the file's numbers prove.
    encoding : str, default="utf-8"
    sheet : str or int, default=0
        The worksheet of an Excel file.

    Returns
    -------
    table : DataFrame
        Samples in rows and genes in columns, as float64.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skhetero.io import read_expression
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "tumours.csv")
    ...     _ = path.write_text(",007,008\\nESR1,9.5,4.25\\nERBB2,7.0,NA\\n")
    ...     read_expression(path)
         ESR1  ERBB2
    007  9.50    7.0
    008  4.25    NaN
    """
    check_option("genes", genes, [None, "rows", "columns"])
    check_option("duplicates", duplicates, get_args(Duplicates))
    check_marks(sep, decimal)
    with open_lines(path, encoding, sheet, "read_expression") as file:
        layout, lines = read_layout(file, path, sep, header, index_col, as_list(ignore))
        rows, values = MatrixReader(layout, decimal).read(lines)
    columns = [layout.header[j] for j in layout.numbers]
    corner = layout.header[layout.labels[0]] if layout.labels else ""
    if genes is None:
        named_rows = rows if layout.labels else []
        genes = "rows" if layout.kind else find_genes(corner, named_rows, columns, path)
    if genes == "rows":
        if not layout.labels:
            raise ValueError(
                f"{path} has no column of gene names. Name it with index_col=."
            )
        samples, features, values = columns, rows, values.T
    else:
        samples, features = rows if layout.labels else [], columns
    check_samples(samples, path)
    warn_of_dates(features, path)
    if layout.unexpected_text:
        warn(
            f"These columns of {path} hold text, and are left out: "
            f"{examples(layout.unexpected_text)}. Name them in ignore= to confirm it."
        )
    table = pd.DataFrame(values, samples or None, features, copy=False)
    return _treat_duplicates(table, duplicates, path)
