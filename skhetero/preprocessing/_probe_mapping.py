"""Reading which probes belong to which genes."""

import re
from collections.abc import Hashable, Mapping
from functools import cache, partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from .._core.checks import examples, warn
from .._core.frames import is_frame, to_pandas
from .._core.missing import is_marker
from .._core.names import as_list
from .._core.typing import Array
from .._core.views import VIEW_SEPARATOR

PROMOTER = ("TSS1500", "TSS200", "5'UTR", "1stExon")
# Ours first, then those of Illumina's manifests and GEO's platform tables.
_HEADINGS = {
    "probe": ("probe", "segment", "ilmnid", "id", "name"),
    "gene": ("gene", "ucsc_refgene_name", "gene symbol", "gene_symbol", "symbol"),
    "region": ("region", "ucsc_refgene_group"),
}
_SEPARATOR = re.compile(";|///")


def _as_table(mapping: Any) -> pd.DataFrame:
    """A frame indexed by probe, with the column "gene" and perhaps "region"."""
    if isinstance(mapping, Mapping):
        mapping = pd.Series(list(mapping.values()), list(mapping), dtype=object)
    if isinstance(mapping, pd.Series):
        return mapping.to_frame("gene")
    if not is_frame(mapping):
        raise TypeError(
            "mapping must be a dict or Series of probe to genes, a table with the "
            f"columns 'probe' and 'gene', or None; got a {type(mapping).__name__}."
        )
    table = to_pandas(mapping, what="mapping")
    headings = {str(column).casefold(): column for column in table.columns}
    found = {
        role: table[headings[known[0]]]
        for role, names in _HEADINGS.items()
        if (known := [name for name in names if name in headings])
    }
    if "gene" not in found:
        raise ValueError(
            f"mapping has no column 'gene'; it has {examples(table.columns, 10)}. Rename "
            "its columns to 'probe', 'gene' and, if it has one, 'region'."
        )
    probes = found.pop("probe", table.index)
    return pd.DataFrame({role: c.array for role, c in found.items()}, pd.Index(probes))


def _cells(column: pd.Series) -> list[Hashable]:
    """The cells, with lists made hashable so that each distinct one is parsed once."""
    cells = column.to_numpy(dtype=object, na_value=None).tolist()
    lists = (list, set, np.ndarray)
    return [tuple(cell) if isinstance(cell, lists) else cell for cell in cells]


def _entries(cell: Any) -> list[Any]:
    if isinstance(cell, str):
        return [entry.strip() for entry in _SEPARATOR.split(cell)]
    return list(cell) if isinstance(cell, tuple) else [cell]


def _gene_name(entry: Any) -> Hashable:
    """None for no gene. A gap in a column of Entrez ids has made floats of the rest."""
    if pd.isna(entry) or is_marker(entry) or entry == "---":
        return None
    return int(entry) if isinstance(entry, float) and entry.is_integer() else entry


def _wanted_regions(regions: Any, table: pd.DataFrame) -> frozenset[str]:
    if "region" not in table:
        raise ValueError(
            f"regions={regions!r} needs a mapping that is a table with a column 'region'."
        )
    present = {
        str(e) for cell in set(_cells(table["region"])) if cell for e in _entries(cell)
    }
    known = {region.casefold() for region in present}
    wanted: set[str] = set()
    for region in as_list(regions):
        name = str(region).casefold()
        meant = {name, *map(str.casefold, PROMOTER if name == "promoter" else ())}
        if not meant & known:
            raise ValueError(
                f"regions has {region!r}, and the mapping has only "
                f"{examples(sorted(present), 12)}."
            )
        wanted |= meant
    return frozenset(wanted)


def _genes_of(
    wanted: frozenset[str] | None, genes: Any, regions: Any
) -> list[Any] | None:
    """The distinct genes of one row, or None if their regions cannot be told apart."""
    entries = _entries(genes)
    if wanted is not None:
        inside = [str(region).casefold() in wanted for region in _entries(regions)]
        if len(entries) == len(inside):
            entries = [e for e, keep in zip(entries, inside, strict=True) if keep]
        elif not any(inside):
            return []
        # Some tables list each gene once, and still a region for each transcript.
        elif len(entries) > 1 and not all(inside):
            return None
    return [g for g in map(_gene_name, dict.fromkeys(entries)) if g is not None]


def _in_views(table: pd.DataFrame, columns: pd.Index) -> tuple[Array, Array, list[str]]:
    """For columns named `view__probe`: rows of `table`, their columns and prefixes."""
    parts = [str(name).partition(VIEW_SEPARATOR) for name in columns]
    own = pd.DataFrame({"probe": [p[2] if p[1] else None for p in parts]}).dropna()
    listed = pd.DataFrame({"probe": table.index.astype(str), "row": range(len(table))})
    links = own.astype(str).reset_index(names="column").merge(listed, on="probe")
    prefixes = [parts[column][0] + VIEW_SEPARATOR for column in links["column"]]
    return links["row"].to_numpy(), links["column"].to_numpy(), prefixes


def link_probes(
    mapping: Any, regions: Any, columns: pd.Index
) -> tuple[Array, Array, pd.Index]:
    """The distinct links, sorted by gene: column positions, gene codes, and the genes."""
    table = pd.DataFrame() if mapping is None else _as_table(mapping)
    wanted = None if regions is None else _wanted_regions(regions, table)
    if mapping is None:
        return np.arange(len(columns)), np.arange(len(columns)), columns

    positions, prefixes = columns.get_indexer(table.index), None
    rows = np.flatnonzero(positions >= 0)
    positions = positions[rows]
    if not len(rows):
        rows, positions, prefixes = _in_views(table, columns)
    if not len(rows):
        raise ValueError(
            f"No column of X is a probe of the mapping. X has {examples(columns)}, and "
            f"the mapping {examples(table.index)}. Probes go in the columns of X, and in "
            "the keys, the index or the column 'probe' of the mapping."
        )
    gene_cells = _cells(table["gene"].iloc[rows])
    region_cells = _cells(table["region"].iloc[rows]) if wanted else [None] * len(rows)
    parsed = list(map(cache(partial(_genes_of, wanted)), gene_cells, region_cells))
    if unclear := [row for row, own in enumerate(parsed) if own is None]:
        warn(
            f"{len(unclear)} probe(s) are left out, since their genes and regions do not "
            f"pair up: {examples(table.index[rows[unclear]])}. The first has "
            f"{gene_cells[unclear[0]]!r} beside {region_cells[unclear[0]]!r}. Give one "
            "region for each gene, as Illumina's manifest does."
        )
    genes = [own or [] for own in parsed]
    if prefixes is not None:
        genes = [
            [f"{prefix}{gene}" for gene in own]
            for prefix, own in zip(prefixes, genes, strict=True)
        ]
    codes, names = pd.factorize(
        np.fromiter(chain.from_iterable(genes), object), sort=True
    )
    if not len(names):
        where = "" if regions is None else f" in regions={regions!r}"
        raise ValueError(
            f"The mapping gives no gene{where} for the {len(rows)} probes that X has."
        )
    links = np.sort(codes * len(columns) + positions.repeat(list(map(len, genes))))
    codes, positions = np.divmod(links[np.diff(links, prepend=-1) > 0], len(columns))
    return positions, codes, pd.Index(names.tolist())
