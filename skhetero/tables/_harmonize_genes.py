"""Renaming a table's genes to their current symbols."""

import logging
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, get_args

import pandas as pd

from .._core.checks import check_option, examples
from .._core.frames import is_frame, to_pandas
from .._core.genes.copies import COPY_NUMBER, Duplicates, combine_copies, number_copies
from .._core.genes.names import Match, match_gene
from .._core.names import as_list
from .._core.typing import TableLike

_LOGGER = logging.getLogger("skhetero")
# From the strongest claim to a symbol.
_KINDS = (
    "mapping",
    "symbol",
    "spelling",
    "ensembl",
    "entrez",
    "number",
    "alias",
    "date",
)
# Aliases of some gene that, as column names, nearly always mean something else.
_OTHER_MEANINGS = {
    *("ID", "NA", "NAN", "OS", "RFS", "DFS", "PFS", "DSS", "DFI", "PFI", "PCR", "ER"),
    *("PR", "PSA", "CEA", "CA125", "KI67", "KI-67", "NPI", "BMI", "PC1", "PC2", "PC3"),
    *("PC4", "PC5", "PC6", "PC7", "PC8", "PC9"),
}
# Genes, unless they hold a pathologist's score.
_SCORES = {"HER2", "HER-2", "T"}
_NO_GENE = Match("", ())


def _match_column(table: pd.DataFrame, position: int, name: Hashable) -> Match:
    text = COPY_NUMBER.sub("", str(name))
    is_score = text.upper() in _SCORES and (
        table.iloc[:, position].dropna().isin(range(5)).all()
    )
    return _NO_GENE if is_score or text.upper() in _OTHER_MEANINGS else match_gene(text)


def _drop_coincidences(names: list[Hashable], matches: list[Match]) -> list[Match]:
    """Forget the matches that the rest of the table does not bear out."""
    pairs = [(str(name), match) for name, match in zip(names, matches, strict=True)]
    numbers = {
        int(float(COPY_NUMBER.sub("", text))): bool(match.genes)
        for text, match in pairs
        if match.kind == "number"
    }
    counts_up = len(numbers) > 1 and max(numbers) - min(numbers) == len(numbers) - 1
    doubted = set()
    # Column numbers and probe ids are integers too.
    if counts_up or "0" in dict(pairs) or 2 * sum(numbers.values()) <= len(numbers):
        doubted.add("number")
    if not any(match.genes and match.kind != "date" for match in matches):
        doubted.add("date")
    worded = [
        t for t, m in pairs if m.genes and m.kind in ("symbol", "spelling", "alias")
    ]
    in_capitals = 2 * sum(text.isupper() for text in worded) > len(worded)
    # Among capitals, "met", "rest" and "eGFR" are words.
    return [
        _NO_GENE
        if match.kind in doubted
        or (
            in_capitals
            and match.kind != "mapping"
            and text.isalpha()
            and not text.isupper()
        )
        else match
        for text, match in pairs
    ]


def _settle_dates(matches: list[Match]) -> list[Match]:
    """A lone 1-Mar beside MTARC1 is MARCHF1."""
    present = {match.genes[0] for match in matches if len(match.genes) == 1}
    counts, settled = Counter(matches), []
    for match in matches:
        if match.kind == "date" and counts[match] == 1:
            absent = tuple(gene for gene in match.genes if gene not in present)
            match = Match("date", absent) if len(absent) == 1 else match
        settled.append(match)
    return settled


def _match_columns(
    table: pd.DataFrame, mapping: Mapping[Any, Any], keep: set[Hashable]
) -> list[Match]:
    names, matches = table.columns.tolist(), []
    for position, (name, dtype) in enumerate(zip(names, table.dtypes, strict=True)):
        own = mapping.get(COPY_NUMBER.sub("", str(name)))
        if name in keep:
            matches.append(_NO_GENE)
        elif own:
            matches.append(Match("mapping", own))
        elif dtype.kind in "iuf":
            matches.append(_match_column(table, position, name))
        else:
            matches.append(_NO_GENE)
    return _settle_dates(_drop_coincidences(names, matches))


def _read_mapping(mapping: Any) -> dict[str, tuple[str, ...]]:
    if mapping is None:
        return {}
    if not isinstance(mapping, Mapping | pd.Series):
        raise TypeError(
            "mapping must be a dict or a Series of old name to new name; got a "
            f"{type(mapping).__name__}. From a table, use table.set_index(old)[new]."
        )
    targets = defaultdict(set)
    for old, new in mapping.items():
        if isinstance(new, str) and new.strip():
            targets[str(old)].add(new.strip())
        elif not isinstance(new, str) and pd.isna(new) is not True:
            raise TypeError(
                f"mapping gives {new!r} for {old!r}. Give one name, as text."
            )
    return {old: tuple(sorted(new)) for old, new in targets.items()}


def _rename(
    names: list[Hashable], matches: list[Match], numeric: list[bool], duplicates: str
) -> tuple[list[Hashable], list[str]]:
    """Each column's new name, and what became of it."""
    claims = defaultdict(list)
    for position, match in enumerate(matches):
        if len(match.genes) == 1:
            claims[match.genes[0]].append(position)
    passing = {n for n, m in zip(names, matches, strict=True) if len(m.genes) != 1}
    renamed = list(names)
    outcomes = ["ambiguous" if match.genes else "unknown" for match in matches]
    for gene, positions in claims.items():
        if duplicates == "error" and len(positions) + (gene in passing) > 1:
            raise ValueError(
                f"More than one column would be named {gene!r}: "
                f"{examples(names[p] for p in positions)}. Pass duplicates='keep', "
                "'mean' or 'sum'."
            )
        # Ties go by name, so that the order of the columns does not matter.
        positions.sort(
            key=lambda p: (
                names[p] != gene,
                _KINDS.index(matches[p].kind),
                str(names[p]),
            )
        )
        combine = duplicates != "keep" and len(positions) > 1
        combine = combine and all(numeric[p] for p in positions)
        for rank, position in enumerate(positions):
            if gene in passing or (rank and not combine):
                outcomes[position] = "duplicate"
                if names[position] != gene and names[position] in claims:
                    renamed[position] = f"{gene}#{rank + 1}"
            else:
                renamed[position] = gene
                changed = "renamed" if names[position] != gene else "current"
                outcomes[position] = "combined" if combine else changed
    return renamed, outcomes


def harmonize_genes(
    table: TableLike,
    *,
    mapping: Mapping[Any, str] | pd.Series | None = None,
    keep: Hashable | Iterable[Hashable] | None = None,
    duplicates: Duplicates = "keep",
    return_report: bool = False,
) -> pd.DataFrame | tuple[pd.DataFrame, pd.DataFrame]:
    """Rename human genes to their current symbols, so that cohorts line up.

    It knows old symbols and aliases, `HLA_A`, other letter case, symbols that a
    spreadsheet made dates, and Ensembl and Entrez ids. A current symbol is never taken
    for another gene's alias, and a name that could be several genes is left as it is.
    So are unknown names and columns that are not numeric. A summary is logged at level
    INFO to the logger "skhetero".

    Parameters
    ----------
    table : DataFrame
        Samples in rows.
    mapping : dict or Series, default=None
        Your own old name to new name, such as probe to symbol. It comes before the
        bundled map, and its new names are taken as they are.
    keep : str or list of str, default=None
        Columns to leave alone.
    duplicates : {"keep", "mean", "sum", "error"}, default="keep"
        For columns of one gene. With "keep", the best claim gets the symbol and the
        others keep their names, so no value changes.
    return_report : bool, default=False

    Returns
    -------
    table : DataFrame
    report : DataFrame
        If asked for. A row for each column that did not simply have a current symbol:
        `old`, `new`, `outcome` (renamed, combined, duplicate, ambiguous or unknown),
        `matched_by` and `candidates`.

    Examples
    --------
    >>> import pandas as pd
    >>> from skhetero.tables import harmonize_genes
    >>> table = pd.DataFrame([[1.0] * 5], columns=["HNRPK", "HLA_A", "7-Sep", "1-Mar", "age"])
    >>> harmonize_genes(table).columns.tolist()
    ['HNRNPK', 'HLA-A', 'SEPTIN7', '1-Mar', 'age']
    """
    check_option("duplicates", duplicates, get_args(Duplicates))
    if not is_frame(table):
        raise TypeError(
            f"table is a {type(table).__name__}. Give a DataFrame, with samples in rows "
            "and genes as column names."
        )
    frame = table if isinstance(table, pd.DataFrame) else to_pandas(table, what="table")
    if frame.columns.nlevels > 1:
        raise ValueError(
            "The columns have several levels. Harmonize each view before merge_views."
        )
    names, kept = frame.columns.tolist(), set(as_list(keep))
    if absent := kept.difference(names):
        raise ValueError(f"keep names {examples(absent)}, which the table lacks.")
    matches = _match_columns(frame, _read_mapping(mapping), kept)
    numeric = [dtype.kind in "iufb" for dtype in frame.dtypes]
    renamed, outcomes = _rename(names, matches, numeric, duplicates)

    # Only the columns to be combined may go on sharing a name.
    apart = [p for p, outcome in enumerate(outcomes) if outcome != "combined"]
    for position, name in zip(
        apart, number_copies([renamed[p] for p in apart]), strict=True
    ):
        renamed[position] = name
    result = frame.set_axis(pd.Index(renamed, name=frame.columns.name), axis=1)
    result = combine_copies(result, duplicates)
    _LOGGER.info("harmonize_genes: %s", dict(Counter(outcomes)))
    if not return_report:
        return result
    kinds = {"number": "entrez"}
    rows = [
        (old, new, outcome, kinds.get(kind, kind) if genes else "", genes)
        for old, new, outcome, (kind, genes) in zip(
            names, renamed, outcomes, matches, strict=True
        )
        if outcome != "current"
    ]
    columns = ["old", "new", "outcome", "matched_by", "candidates"]
    return result, pd.DataFrame(rows, columns=columns)
