"""Reading the groups that an expert names."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from .._core.checks import examples, warn
from .._core.typing import Array
from ..genesets import GeneOntology
from ._genes import GeneIndex


def read_expert_groups(
    given: Any, ontology: GeneOntology | None, index: GeneIndex
) -> dict[Hashable, Array]:
    """The columns of each named list or term. Groups with none are left out."""
    if isinstance(given, str) or not np.iterable(given):
        raise TypeError(
            "expert_groups must be a dict of name to genes, a list of ontology terms, "
            f"'enriched' or None; got {given!r}."
        )
    lists = given if isinstance(given, Mapping) else {term: term for term in given}
    groups = {}
    for name, members in lists.items():
        if isinstance(members, str):
            if ontology is None:
                raise ValueError(
                    f"expert_groups has the term {members!r}, which needs an ontology. "
                    "Pass one, or give a dict of name to a list of genes."
                )
            members = ontology.genes_of(members)
        groups[name] = index.find(members)
    empty = [name for name, own in groups.items() if not len(own)]
    if len(empty) == len(groups):
        raise ValueError(
            f"No gene of expert_groups ({examples(empty)}) is among the columns: "
            f"{examples(index.by_name)}. Map columns to genes with feature_genes."
        )
    if empty:
        warn(
            f"No gene of {examples(empty)} is among the columns, so they are left out."
        )
    return {name: own for name, own in groups.items() if len(own)}
