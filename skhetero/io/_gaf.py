"""Gene Ontology annotations in the GAF format."""

import re
from collections.abc import Collection, Iterator
from typing import Literal

import pandas as pd

from .._core.checks import check_option
from .._core.names import as_list
from ._faults import warn_of_dates
from ._tab_lines import tab_lines
from ._text import FilePath, open_text

_BRANCHES = {
    "P": "biological_process",
    "F": "molecular_function",
    "C": "cellular_component",
}
_EVIDENCE = (
    *("EXP", "IDA", "IPI", "IMP", "IGI", "IEP", "HTP", "HDA", "HMP", "HGI", "HEP"),
    *("IBA", "IBD", "IKR", "IRD", "ISS", "ISO", "ISA", "ISM", "IGC", "RCA"),
    *("TAS", "NAS", "IC", "ND", "IEA", "NR"),
)
_TERM = re.compile(r"GO:\d{7}")
_TAXON = re.compile(r"(?:NCBI)?taxon:\d+", re.IGNORECASE)
_NOT = re.compile(r"(?<![A-Z])NOT(?![A-Z])", re.IGNORECASE)
# Version 2 adds two columns, which may be blank and are then often trimmed.
_N_REQUIRED = 15


def read_gaf(
    path: FilePath,
    *,
    gene_names: Literal["symbol", "id"] = "symbol",
    aspect: str | Collection[str] | None = None,
    evidence: str | Collection[str] | None = None,
    exclude_evidence: str | Collection[str] | None = "ND",
    encoding: str = "utf-8",
) -> pd.DataFrame:
    r"""Read a GO annotation file (GAF 1.0 to 2.2), compressed or not.

    Lines with the qualifier `NOT` deny an annotation, and are always left out.

    Parameters
    ----------
    path : str or path
        The file.
    gene_names : {"symbol", "id"}, default="symbol"
        Whether genes go by their symbol or by the database's id, such as a UniProt
        accession. A gene with no symbol goes by its id.
    aspect : str or list of str, default=None
        The branches to keep: "P", "F" or "C", or in full "biological_process",
        "molecular_function" or "cellular_component". None keeps all.
    evidence : str or list of str, default=None
        The evidence codes to keep. None keeps all that are not excluded.
    exclude_evidence : str or list of str, default="ND"
        The evidence codes to leave out. "ND" records that nothing is known.
        `["ND", "IEA"]` also leaves out what was inferred electronically.
    encoding : str, default="utf-8"
        The file's encoding.

    Returns
    -------
    annotations : DataFrame
        The distinct rows of `gene`, `term`, `evidence`, `aspect` and `taxon`, as
        `GeneOntology` takes them.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skhetero.io import read_gaf
    >>> line = "UniProtKB P04637 TP53 {} {} PMID:1 IDA  P   protein taxon:9606 20200101 X\n"
    >>> text = line.format("", "GO:0006915") + line.format("NOT", "GO:0007601")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "human.gaf")
    ...     _ = path.write_text(text.replace(" ", "\t"))
    ...     read_gaf(path)
       gene        term evidence aspect       taxon
    0  TP53  GO:0006915      IDA      P  taxon:9606
    """
    check_option("gene_names", gene_names, ["symbol", "id"])
    aspects = _chosen("aspect", aspect, [*_BRANCHES, *_BRANCHES.values()])
    wanted = _chosen("evidence", evidence, _EVIDENCE)
    excluded = _chosen("exclude_evidence", exclude_evidence, _EVIDENCE)

    rows, n_lines = {}, 0
    for cells in _annotations(path, encoding):
        n_lines += 1
        code, letter = cells[6].upper(), cells[8].upper()
        if (
            not _NOT.search(cells[3])
            and code not in excluded
            and (evidence is None or code in wanted)
            and (aspect is None or letter in aspects or _BRANCHES[letter] in aspects)
        ):
            gene = (cells[2] or cells[1]) if gene_names == "symbol" else cells[1]
            # A second taxon is the organism that the gene's owner interacts with.
            taxon = "taxon:" + cells[12].partition("|")[0].partition(":")[2]
            rows[gene, cells[4].upper(), code, letter, taxon] = True
    if not n_lines:
        raise ValueError(f"{path} has no annotations.")
    if not rows:
        raise ValueError(
            f"None of the {n_lines} annotations in {path} is left without NOT and with "
            f"{aspect=}, {evidence=} and {exclude_evidence=}. Widen the filters."
        )
    columns = ["gene", "term", "evidence", "aspect", "taxon"]
    warn_of_dates((gene for gene, *_ in rows), path)
    return pd.DataFrame(list(rows), columns=columns)


def _annotations(path: FilePath, encoding: str) -> Iterator[list[str]]:
    with open_text(path, encoding, "read_gaf") as lines:
        for number, cells in tab_lines(lines, comment="!"):
            if problem := _problem(cells):
                raise ValueError(
                    f"Line {number} of {path} is not a GAF annotation: {problem}. Mend "
                    "it, or put ! before a line that is a heading or a comment."
                )
            yield cells


def _chosen(
    name: str, values: str | Collection[str] | None, options: Collection[str]
) -> set[str]:
    chosen = as_list(values)
    for value in chosen:
        check_option(name, value, options)
    return set(chosen)


def _problem(cells: list[str]) -> str | None:
    if len(cells) < _N_REQUIRED:
        return (
            f"it needs {_N_REQUIRED} columns or more, with tabs between them, and has "
            f"{len(cells)}, starting {cells[0][:40]!r}"
        )
    if not _TERM.fullmatch(cells[4].upper()):
        return f"column 5 is {cells[4]!r}, not a term such as 'GO:0006915'"
    if not cells[1]:
        return "column 2, the gene's id, is blank"
    if not cells[6].isalpha():
        return f"column 7 is {cells[6]!r}, not an evidence code such as 'IDA'"
    if cells[8].upper() not in _BRANCHES:
        return f"column 9 is {cells[8]!r}, not P, F or C"
    if not _TAXON.match(cells[12]):
        return f"column 13 is {cells[12]!r}, not a taxon such as 'taxon:9606'"
    return None
