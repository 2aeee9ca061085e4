"""Gene sets in the GMT format."""

import re
from pathlib import Path

from .._core.checks import examples, warn
from ._faults import warn_of_dates
from ._gmt_columns import check_columns, is_header
from ._tab_lines import tab_lines
from ._text import FilePath, open_text

# Enrichr writes a gene and its weight as "TP53,1.0".
_WEIGHT = re.compile(r",-?\d+\.\d+$")


def read_gmt(path: FilePath, *, encoding: str = "utf-8") -> dict[str, list[str]]:
    r"""Read gene sets from a GMT file, compressed or not.

    Each line has a name, a description and the genes, with tabs between them.

    Parameters
    ----------
    path : str or path
        The file. Blank lines, lines that start with `#` and a header are skipped.
    encoding : str, default="utf-8"
        The file's encoding.

    Returns
    -------
    gene_sets : dict of str to list of str
        Each set's genes, once each, in the file's order. Enrichr's weights
        (`TP53,1.0`) are dropped. A set with no genes is left out, with a warning.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skhetero.io import read_gmt
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "sets.gmt")
    ...     _ = path.write_text("repair\tna\tBRCA1\tATM\nluminal\t\tESR1\n")
    ...     read_gmt(path)
    {'repair': ['BRCA1', 'ATM'], 'luminal': ['ESR1']}
    """
    if ".gmx" in Path(path).name.lower():
        raise ValueError(
            f"{path} is named as a GMX file, with a set to a column. Transpose it, so "
            "that each set has a line, and save it as .gmt."
        )
    with open_text(path, encoding, "read_gmt") as lines:
        rows = list(tab_lines(lines, comment="#"))
    if rows and is_header(rows[0][1]):
        del rows[0]
    check_columns(rows, path)
    sets: dict[str, list[str]] = {}
    empty = []
    for number, cells in rows:
        where = f"Line {number} of {path}"
        if len(cells) < 2 or not cells[0]:
            raise ValueError(
                f"{where} is not a name, a description and genes with tabs between "
                f"them: {' '.join(cells)[:60]!r}. Save the file with tabs, or put # "
                "before a line that is not a set."
            )
        name, genes = cells[0], _genes(cells[2:], where)
        if not genes:
            empty.append(name)
        elif set(sets.setdefault(name, genes)) != set(genes):
            raise ValueError(
                f"{where} repeats the name {name!r} with other genes. Rename one set."
            )
    if not sets:
        raise ValueError(f"{path} has no gene sets: genes start in the third column.")
    if empty:
        warn(f"Sets with no genes in {path} are left out: {examples(empty)}.")
    warn_of_dates(set().union(*sets.values()), path)
    return sets


def _genes(cells: list[str], where: str) -> list[str]:
    genes = [_WEIGHT.sub("", cell) if "," in cell else cell for cell in cells if cell]
    if len(genes) == 1 and re.search("[,; ]", genes[0]):
        raise ValueError(
            f"{where} seems to have several genes in one cell: {genes[0][:60]!r}. Put "
            "tabs between them."
        )
    if link := next((gene for gene in genes if "://" in gene), None):
        raise ValueError(
            f"{where} has the link {link[:60]!r} among its genes. Only the name and "
            "one description may come before them, with no tab inside either."
        )
    return list(dict.fromkeys(genes))
