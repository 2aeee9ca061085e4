"""The Gene Ontology with the genes annotated to it."""

from collections.abc import Iterable
from difflib import get_close_matches
from functools import cached_property
from typing import Any, Literal, NoReturn, Self, get_args

import numpy as np
import pandas as pd
from scipy import sparse

from .._core.checks import check_memory, check_number, check_option, examples, warn
from .._core.names import as_list
from .._core.typing import Array
from . import _semantic
from ._ontology_arrays import Annotations, OntologyArrays, ancestors_of, from_graph

Similarity = Literal["lin", "resnik", "xoa"]


class GeneOntology:
    """Terms, their genes, and the similarity of terms and of genes.

    A gene annotated to a term belongs to every term above it, along `is_a` and
    `part_of`, within the term's branch. The object cannot be changed, so clones of
    an estimator share it. Wherever a term is asked for, it may be an id, a former
    id, a name in any letter case, or a key of `gene_sets`.

    Parameters
    ----------
    graph : networkx.DiGraph or MultiDiGraph
        As `read_obo` gives, with edges from child to parent. An edge's relation is
        its `relation` attribute, else its key, else `is_a`. Nodes may have a
        `name`, a `namespace` (their branch) and a list `alt_id`.
    annotations : DataFrame or dict
        Columns `gene` and `term`, as `read_gaf` gives, or each gene's term ids.
        Former ids are updated, and unknown ones are left out with a warning. An
        annotation to a branch's root means that nothing is known, and is left out.

    Examples
    --------
    >>> from skhetero.datasets import load_gene_ontology
    >>> ontology = load_gene_ontology()
    >>> "BRCA1" in ontology.genes_of("DNA repair")
    True
    >>> similarity = ontology.gene_similarity(["MSH2", "MLH1", "HBB", "unheard of"])
    >>> similarity["MSH2"].round(1).tolist()
    [1.0, 0.7, 0.3, nan]
    """

    _arrays: OntologyArrays

    def __init__(self, graph: Any, annotations: Annotations) -> None:
        self.__dict__["_arrays"] = from_graph(graph, annotations)

    def __setattr__(self, name: str, value: Any) -> NoReturn:
        raise AttributeError("A GeneOntology cannot be changed. Make a new one.")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError("A GeneOntology cannot be changed. Make a new one.")

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __getstate__(self) -> dict[str, Any]:
        # Without the caches, use does not alter the hash that joblib.Memory takes.
        return {"_arrays": self._arrays}

    def __repr__(self) -> str:
        n_genes, n_terms = self._arrays.direct.shape
        return f"GeneOntology({n_terms} terms, {n_genes} genes)"

    @property
    def genes(self) -> pd.Index:
        """The annotated genes, sorted."""
        return self._arrays.genes.copy(deep=True)

    @property
    def names(self) -> pd.Series:
        """Each term's name, by id."""
        return self._by_term(self._arrays.names, "name")

    @property
    def information_content(self) -> pd.Series:
        """By id, -ln(a term's share of its branch's genes). NaN if it has none."""
        return self._by_term(self._information, "information_content")

    @property
    def release(self) -> str | None:
        """The graph's `data-version`."""
        return self._arrays.release

    def __contains__(self, term: str) -> bool:
        """Whether a term has this id or name."""
        return bool(self._matches(term))

    def term_id(self, term: str) -> str:
        """The current id of a term."""
        return self._arrays.terms[self._position(term)]

    def genes_of(self, term: str) -> list[str]:
        """The genes of a term and of all the terms below it, sorted."""
        return self._arrays.genes[_row(self._members, self._position(term))].tolist()

    def terms_of(self, gene: str, *, propagate: bool = False) -> list[str]:
        """The ids of a gene's terms, with all those above them if `propagate`."""
        if gene not in self._arrays.genes:
            return []
        terms = _row(self._arrays.direct, self._arrays.genes.get_loc(gene))
        if propagate:
            terms = np.unique(self._ancestors[terms].indices)
        return self._arrays.terms[terms].tolist()

    def gene_sets(
        self,
        *,
        min_size: int = 5,
        max_size: int | None = 500,
        genes: Iterable[str] | None = None,
    ) -> dict[str, list[str]]:
        """The terms as gene sets, for `GeneSetScorer`, `gsea` or `overrepresentation`.

        Parameters
        ----------
        min_size : int, default=5
            The fewest genes of a set.
        max_size : int or None, default=500
            The most genes of a set. None sets no limit.
        genes : list of str, default=None
            The measured genes. Sets are cut down to these before they are sized.

        Returns
        -------
        gene_sets : dict of str to list of str
            `"name (GO:id)"` to the term's genes, sorted.
        """
        check_number("min_size", min_size, 1, integer=True)
        check_number("max_size", max_size, min_size, integer=True, also=[None])
        members, symbols = self._members, self._arrays.genes.to_numpy(object)
        if genes is not None:
            found = self._find_genes(as_list(genes))
            kept = np.unique(found[found >= 0])
            members, symbols = members[:, kept].sorted_indices(), symbols[kept]
        sizes = np.diff(members.indptr)
        fits = (sizes >= min_size) & (sizes <= (max_size or np.inf))
        chosen = np.flatnonzero(fits).tolist()
        return {self._labels[t]: symbols[_row(members, t)].tolist() for t in chosen}

    def term_similarity(
        self,
        terms: Iterable[str],
        *,
        method: Similarity = "lin",
        n_jobs: int | None = None,
    ) -> pd.DataFrame:
        """The similarity of each pair of terms.

        Parameters
        ----------
        terms : list of str
            Ids or names.
        method : {"lin", "resnik", "xoa"}, default="lin"
            Resnik's is the information content of the most informative common
            ancestor. Lin's divides it by the terms' mean, to lie in [0, 1]. Both are
            0 across branches. XOA, in [0, 1], also links terms that share genes.
        n_jobs : int, default=None
            The number of threads.

        Returns
        -------
        similarity : DataFrame of shape (n_terms, n_terms)
            Labelled as given, with NaN for terms that have no genes.
        """
        check_option("method", method, get_args(Similarity))
        labels = as_list(terms)
        positions = np.array([self._position(term) for term in labels], np.int64)
        known = ~np.isnan(self._information[positions])
        used, inverse = np.unique(positions[known], return_inverse=True)
        self._check_memory(len(labels), used, method)
        rows = self._term_rows(used, method, n_jobs)
        values = _semantic.stack(rows, len(used), len(used), n_jobs)
        return _labelled(values, inverse, known, pd.Index(labels, name="term"))

    def gene_similarity(
        self,
        genes: Iterable[str],
        *,
        method: Similarity = "lin",
        n_jobs: int | None = None,
    ) -> pd.DataFrame:
        """The similarity of each pair of genes, by best-match average.

        Each term annotated to either gene is matched with the most similar term of
        the other, and the matches are averaged.

        Parameters
        ----------
        genes : list of str
            Named as in the annotations. A gene may be repeated.
        method : {"lin", "resnik", "xoa"}, default="lin"
            The similarity of terms, as in `term_similarity`.
        n_jobs : int, default=None
            The number of threads.

        Returns
        -------
        similarity : DataFrame of shape (n_genes, n_genes)
            Symmetric, with NaN in the row and column of an unannotated gene. With
            "lin" and "xoa", one minus it is a dissimilarity in [0, 1].
        """
        check_option("method", method, get_args(Similarity))
        labels = as_list(genes)
        positions = self._find_genes(labels)
        known = positions >= 0
        distinct, inverse = np.unique(positions[known], return_inverse=True)
        direct = self._arrays.direct[distinct]
        used = np.unique(direct.indices)
        self._check_memory(len(labels), used, method)
        rows = self._term_rows(used, method, n_jobs)
        values = _semantic.best_match_average(rows, direct[:, used], n_jobs)
        return _labelled(values, inverse, known, pd.Index(labels, name="gene"))

    @cached_property
    def _ancestors(self) -> sparse.csr_array:
        return ancestors_of(self._arrays.parents)

    @cached_property
    def _members(self) -> sparse.csr_array:
        """Terms by genes, after propagation."""
        return (self._arrays.direct @ self._ancestors).T.tocsr().sorted_indices()

    @cached_property
    def _information(self) -> Array:
        branches = self._arrays.branches
        genes, terms = self._arrays.direct.nonzero()
        n_branches = branches.max() + 1
        pairs = np.unique(genes.astype(np.int64) * n_branches + branches[terms])
        totals = np.bincount(pairs % n_branches, minlength=n_branches)
        sizes = np.diff(self._members.indptr)
        return np.log(totals[branches] / np.where(sizes > 0, sizes, np.nan))

    @cached_property
    def _labels(self) -> list[str]:
        pairs = zip(self._arrays.names, self._arrays.terms.tolist(), strict=True)
        return [f"{name} ({term})" for name, term in pairs]

    @cached_property
    def _spellings(self) -> dict[str, list[int]]:
        """The terms that each id, name or label stands for, in lower case."""
        arrays = self._arrays
        found: dict[str, list[int]] = {}
        for position, name in enumerate(arrays.names):
            found.setdefault(_fold(name), []).append(position)
        for spellings in (self._labels, arrays.terms.tolist()):
            found |= {_fold(text): [i] for i, text in enumerate(spellings)}
        current = arrays.terms.get_indexer(list(arrays.aliases.values())).tolist()
        return found | {
            _fold(old): [i] for old, i in zip(arrays.aliases, current, strict=True)
        }

    def _matches(self, term: str) -> list[int]:
        if term in self._arrays.terms:
            return [self._arrays.terms.get_loc(term)]
        found = self._spellings.get(_fold(term), [])
        return [i for i in found if self._arrays.names[i] == term] or found

    def _position(self, term: str) -> int:
        found = self._matches(term)
        if len(found) > 1:
            raise ValueError(
                f"{term!r} names several terms: {examples(self._arrays.terms[found])}. "
                "Pass an id."
            )
        if not found:
            close = get_close_matches(str(term), self._arrays.names, cutoff=0.75)
            raise ValueError(
                f"No current term has the id or name {term!r}. "
                + (f"Close names: {examples(close)}." if close else "See .names.")
            )
        return found[0]

    def _find_genes(self, genes: list[str]) -> Array:
        positions = self._arrays.genes.get_indexer(genes)
        if genes and not (positions >= 0).any():
            warn(
                f"None of the genes is annotated. They are {examples(genes)}, and the "
                f"ontology has {examples(self._arrays.genes)}. Use the same kind of name."
            )
        return positions

    def _by_term(self, values: Array, name: str) -> pd.Series:
        return pd.Series(values.copy(), self._arrays.terms.copy(deep=True), name=name)

    def _term_rows(
        self, terms: Array, method: str, n_jobs: int | None
    ) -> _semantic.Rows:
        graph = self._ancestors, self._information
        if method == "xoa":
            return _semantic.cross_branch(terms, *graph, self._members, n_jobs)
        return _semantic.within_branch(terms, terms, *graph, lin=method == "lin")

    def _check_memory(self, n_labels: int, terms: Array, method: str) -> None:
        n_bytes = 8 * n_labels * (2 * n_labels + len(terms))
        if method == "xoa":
            # A term overlaps no more terms than its genes have between them.
            per_gene = np.bincount(self._members.indices)
            overlaps = np.minimum(
                self._members[terms] @ per_gene, len(self._information)
            )
            n_bytes += 8 * len(terms) ** 2 + 20 * int(overlaps.sum())
        check_memory(
            n_bytes, f"A similarity matrix of {n_labels:,} rows", "Pass fewer."
        )


def _fold(text: Any) -> str:
    return str(text).strip().casefold()


def _row(matrix: sparse.csr_array, row: int) -> Array:
    return matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]


def _labelled(
    values: Array, rows: Array, known: Array, labels: pd.Index
) -> pd.DataFrame:
    """Spread the matrix of the distinct, known items over those that were asked for."""
    out = np.full((len(labels), len(labels)), np.nan)
    positions = np.flatnonzero(known)
    for position, row in zip(positions, rows, strict=True):
        out[position, positions] = values[row, rows]
    return pd.DataFrame(out, labels, labels, copy=False)


def ontology_of(arrays: OntologyArrays) -> GeneOntology:
    """The ontology of ready arrays, which skips building a graph."""
    ontology = GeneOntology.__new__(GeneOntology)
    vars(ontology)["_arrays"] = arrays
    return ontology
