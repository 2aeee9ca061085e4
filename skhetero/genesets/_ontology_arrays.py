"""An ontology and its annotations as arrays."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .._core.checks import examples, warn
from .._core.names import as_list
from .._core.typing import Array

Annotations: TypeAlias = pd.DataFrame | Mapping[Any, Iterable[str]]
# What holds of a child holds of its parent along these, and not along "regulates".
_RELATIONS = ("is_a", "part_of")


@dataclass(frozen=True, eq=False)
class OntologyArrays:
    """All that defines a `GeneOntology`."""

    terms: pd.Index
    names: Array
    branches: Array
    aliases: dict[str, str]  # a former id to the current one
    parents: sparse.csr_array  # terms by terms
    genes: pd.Index
    direct: sparse.csr_array  # genes by terms, before propagation
    release: str | None


def from_graph(graph: Any, annotations: Annotations) -> OntologyArrays:
    """Check what the user gave, and copy it into arrays."""
    import networkx as nx

    if not isinstance(graph, nx.DiGraph):
        raise TypeError(
            "graph must be a directed networkx graph, as read_obo gives; got "
            f"{type(graph).__name__}."
        )
    obsolete = dict(graph.graph.get("obsolete", {}))
    nodes = {}
    for term, tags in graph.nodes(data=True):
        if str(tags.get("is_obsolete")).lower() == "true":
            obsolete[term] = as_list(tags.get("replaced_by"))
        else:
            nodes[term] = tags
    aliases = {
        old: term for term, tags in nodes.items() for old in as_list(tags.get("alt_id"))
    }
    for old, new in obsolete.items():
        if len(new) == 1 and (term := aliases.get(new[0], new[0])) in nodes:
            aliases.setdefault(old, term)
    if graph.is_multigraph():
        # networkx numbers the edges that were given no key.
        edges = (
            (
                child,
                parent,
                tags.get("relation", key if isinstance(key, str) else "is_a"),
            )
            for child, parent, key, tags in graph.edges(keys=True, data=True)
        )
    else:
        edges = graph.edges(data="relation", default="is_a")
    links = [
        (child, parent)
        for child, parent, relation in edges
        if relation in _RELATIONS and child in nodes and parent in nodes
    ]
    return from_tables(
        pd.Index(list(nodes)),
        [tags.get("name", str(term)) for term, tags in nodes.items()],
        [tags.get("namespace", "") for tags in nodes.values()],
        {old: new for old, new in aliases.items() if old not in nodes},
        pd.DataFrame(links, columns=["child", "parent"]),
        _annotation_table(annotations),
        graph.graph.get("data-version"),
    )


def from_tables(
    terms: pd.Index,
    names: Sequence[str],
    namespaces: Sequence[str],
    aliases: dict[str, str],
    links: pd.DataFrame,
    annotations: pd.DataFrame,
    release: str | None,
) -> OntologyArrays:
    """Arrays from tables of (child, parent) and of (gene, term)."""
    n_terms = len(terms)
    branches = pd.factorize(np.asarray(namespaces, object), use_na_sentinel=False)[0]
    child, parent = (terms.get_indexer(links[end]) for end in ("child", "parent"))
    within = branches[child] == branches[parent]
    parents = _incidence(child[within], parent[within], (n_terms, n_terms))
    _check_acyclic(parents, terms)

    positions = _annotated_positions(terms, aliases, annotations["term"])
    # An annotation to a branch's only root records that nothing is known.
    is_root = np.diff(parents.indptr) == 0
    is_root &= np.bincount(branches, is_root)[branches] == 1
    keep = (positions >= 0) & ~is_root[positions]
    if not keep.any():
        raise ValueError(
            "Every annotation is to the root of a branch, which says nothing. Check that "
            "the graph's edges run from child to parent."
        )
    rows, genes = pd.factorize(annotations["gene"][keep], sort=True)
    return OntologyArrays(
        terms.rename("term"),
        np.asarray(names, object),
        branches,
        aliases,
        parents,
        pd.Index(genes.tolist(), name="gene"),
        _incidence(rows, positions[keep], (len(genes), n_terms)),
        release,
    )


def ancestors_of(parents: sparse.csr_array) -> sparse.csr_array:
    """For each term, itself and every term above it."""
    reach = parents + sparse.eye_array(parents.shape[0], dtype=bool, format="csr")
    # Each squaring doubles the length of the paths followed.
    while (further := reach @ reach).nnz > reach.nnz:
        reach = further
    return reach


def _incidence(rows: Array, columns: Array, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape=shape)


def _check_acyclic(parents: sparse.csr_array, terms: pd.Index) -> None:
    labels = connected_components(parents, connection="strong")[1]
    in_cycle = np.bincount(labels)[labels] > 1
    if in_cycle.any():
        raise ValueError(
            f"is_a and part_of form a cycle through {examples(terms[in_cycle])}. Remove "
            "one of its edges, or use go-basic.obo, which has no cycles."
        )


def _annotated_positions(
    terms: pd.Index, aliases: dict[str, str], annotated: pd.Series
) -> Array:
    codes, used = pd.factorize(annotated)
    found = terms.get_indexer([aliases.get(term, term) for term in used.tolist()])
    if not (found >= 0).any():
        raise ValueError(
            f"No annotation is to a term of the graph. They have {examples(used)} and "
            f"it has {examples(terms)}. A dict must map each gene to its terms' ids."
        )
    positions = found[codes]
    if (found < 0).any():
        warn(
            f"{np.sum(positions < 0)} of {len(positions)} annotations are left out, as "
            f"their terms are obsolete or not in the graph: {examples(used[found < 0])}. "
            "Use files of the same release and branches."
        )
    return positions


def _annotation_table(annotations: Annotations) -> pd.DataFrame:
    if isinstance(annotations, Mapping):
        pairs = [(g, t) for g, terms in annotations.items() for t in as_list(terms)]
        annotations = pd.DataFrame(pairs, columns=["gene", "term"])
    if not isinstance(annotations, pd.DataFrame):
        raise TypeError(
            "annotations must be a DataFrame, as read_gaf gives, or a dict of gene to "
            f"terms; got {type(annotations).__name__}."
        )
    for column in ("gene", "term"):
        if column not in annotations:
            raise ValueError(
                f"annotations has no column {column!r}, only "
                f"{examples(annotations.columns)}. Rename one."
            )
        if (blank := annotations[column].isna()).any():
            raise ValueError(
                f"Column {column!r} of annotations is missing in rows "
                f"{examples(annotations.index[blank])}. Drop them, or if a gene is "
                "named NA, read the table with keep_default_na=False."
            )
    if annotations.empty:
        raise ValueError("annotations is empty.")
    return annotations
