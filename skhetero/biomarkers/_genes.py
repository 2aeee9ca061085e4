"""The genes behind each column, and what is known of them."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._core.checks import examples
from .._core.typing import Array
from ..genesets import GeneOntology

# For each column, its genes.
Genes = Sequence[tuple[Hashable, ...]]

_ISOFORM = re.compile(r"-\d+$")


def split_names(names: Any) -> list[Any]:
    """The members of "A;B" or of a list. A missing value has none."""
    if isinstance(names, str):
        return [part.strip() for part in names.split(";") if part.strip()]
    if isinstance(names, Iterable):
        return [part for name in names for part in split_names(name)]
    return [] if pd.isna(names) else [names]


def as_mapping(mapping: Any, parameter: str) -> dict[Hashable, list[Any]]:
    """A dict or a Series, whose keys may repeat, as each key's names."""
    if not isinstance(mapping, Mapping | pd.Series):
        raise TypeError(f"{parameter} must be a dict or a Series; got {mapping!r}.")
    table: dict[Hashable, list[Any]] = {}
    for key, names in mapping.items():
        table.setdefault(key, []).extend(split_names(names))
    return table


def column_genes(columns: pd.Index, feature_genes: Any) -> Genes:
    """Look each column up whole, else by member. An unlisted name is its own gene."""
    table = {} if feature_genes is None else as_mapping(feature_genes, "feature_genes")

    def look_up(column: Hashable) -> list[Any]:
        return table.get(column) or [
            gene
            for member in split_names(column)
            for gene in table.get(member)
            or table.get(_ISOFORM.sub("", str(member)), [])
        ]

    found = [look_up(column) if table else [] for column in columns]
    if feature_genes is not None and not any(found):
        raise ValueError(
            f"feature_genes names no column. It has {examples(table)}; the columns are "
            f"{examples(columns)}."
        )
    return [
        tuple(dict.fromkeys(genes or split_names(column)))
        for genes, column in zip(found, columns, strict=True)
    ]


class GeneIndex:
    """Finds columns by their name, or else by a member or gene in any letter case."""

    def __init__(self, columns: pd.Index, genes: Genes) -> None:
        self.by_name = {name: [j] for j, name in enumerate(columns)}
        self.by_gene: dict[str, list[int]] = {}
        for j, (column, own) in enumerate(zip(columns, genes, strict=True)):
            for name in (*own, *split_names(column)):
                self.by_gene.setdefault(str(name).casefold(), []).append(j)

    def find(self, names: Iterable[Hashable]) -> Array:
        """The positions of the columns that any of the names stands for."""
        found = [
            j
            for name in names
            for j in self.by_name.get(name)
            or self.by_gene.get(str(name).casefold(), [])
        ]
        return np.unique(np.array(found, np.intp))


def check_ontology(ontology: Any, genes: Genes) -> None:
    """Raise unless `ontology` is None, or an ontology that knows some of the genes."""
    if ontology is None:
        return
    if not isinstance(ontology, GeneOntology):
        raise TypeError(
            f"ontology must be a GeneOntology, as load_gene_ontology gives; got {ontology!r}."
        )
    names = distinct(genes)
    if not ontology.genes.isin(names).any():
        raise ValueError(
            f"The ontology knows none of the columns' genes ({examples(names)}); it has "
            f"{examples(ontology.genes)}. Map columns to genes with feature_genes."
        )


def distinct(genes: Genes) -> list[Any]:
    """Every gene once, in order of appearance."""
    return list(dict.fromkeys(gene for own in genes for gene in own))


def functional_distances(ontology: GeneOntology, genes: Genes) -> Array:
    """One minus Lin's similarity of two columns' closest genes; NaN if unannotated."""
    names = pd.Index(distinct(genes), dtype=object)
    names = names[names.isin(ontology.genes)]
    if names.empty:
        return np.full((len(genes), len(genes)), np.nan)
    # Position -1, of a gene that is not there, finds the added NaN.
    similarity = ontology.gene_similarity(names).to_numpy()
    similarity = np.pad(similarity, (0, 1), constant_values=np.nan)
    position = {name: i for i, name in enumerate(names)}
    members = [[position.get(gene, -1) for gene in own] or [-1] for own in genes]
    for _ in range(2):
        similarity = np.array([np.fmax.reduce(similarity[own]) for own in members]).T
    return np.clip(1 - similarity, 0, 1)
