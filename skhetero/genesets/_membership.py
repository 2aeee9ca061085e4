"""Gene sets as a sparse matrix over the genes at hand."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from .._core.checks import check_number, examples
from .._core.typing import Array
from .._stats.pvalues import qvalues

GeneSets: TypeAlias = Mapping[Any, Iterable[Hashable]]


def gene_list(genes: Any, what: str) -> list[Hashable]:
    """A collection of genes as a list. Text would otherwise be read as its letters."""
    if isinstance(genes, str) or not isinstance(genes, Iterable):
        raise TypeError(f"{what} must be a list of genes; got {genes!r}.")
    return list(genes)


@dataclass(frozen=True)
class Membership:
    """Set i holds the genes at `positions[starts[i]:starts[i + 1]]`, ascending."""

    names: pd.Index
    starts: Array
    positions: Array
    n_genes: int

    @classmethod
    def of(
        cls,
        gene_sets: GeneSets,
        genes: pd.Index,
        what: str,
        min_size: int,
        max_size: int | None = None,
    ) -> Self:
        """The sets with `min_size` to `max_size` of the `genes`, which `what` names."""
        check_number("min_size", min_size, 1, integer=True)
        check_number("max_size", max_size, min_size, integer=True, also=[None])
        if not isinstance(gene_sets, Mapping):
            raise TypeError(
                "gene_sets must be a mapping of name to genes, as read_gmt returns; got "
                f"a {type(gene_sets).__name__}."
            )
        lists = [gene_list(v, f"gene_sets[{k!r}]") for k, v in gene_sets.items()]
        listed = pd.Index(np.fromiter(chain.from_iterable(lists), object), dtype=object)
        if listed.empty:
            raise ValueError("gene_sets holds no genes.")
        columns = genes.astype(object).get_indexer(listed)
        found = columns >= 0
        if not found.any():
            raise ValueError(
                f"No gene of gene_sets is in {what}. gene_sets has "
                f"{examples(listed.unique())}; {what} has {examples(genes)}. Use the "
                "same kind of name in both, as harmonize_genes does."
            )
        rows = np.repeat(np.arange(len(lists)), list(map(len, lists)))
        # The conversion sorts each row, and merges a gene that is listed twice.
        matrix = sparse.csr_array(
            (found[found], (rows[found], columns[found])), (len(lists), len(genes))
        )
        names = pd.Index(list(gene_sets), name="gene_set", tupleize_cols=False)
        every = cls._from_matrix(names, matrix)
        kept, sizes = every.sized(min_size, max_size or len(genes)), every.sizes
        if kept.names.empty:
            most = "" if max_size is None else f" and at most max_size={max_size}"
            raise ValueError(
                f"No gene set has at least min_size={min_size}{most} genes in {what}: "
                f"they have {sizes.min()} to {sizes.max()}. Change the limits, or check "
                f"the names: gene_sets has {examples(listed.unique())}; {what} has "
                f"{examples(genes)}."
            )
        return kept

    @classmethod
    def _from_matrix(cls, names: pd.Index, matrix: sparse.csr_array) -> Self:
        starts, positions = (
            a.astype(np.int64) for a in (matrix.indptr, matrix.indices)
        )
        return cls(names, starts, positions, matrix.shape[1])

    @property
    def sizes(self) -> Array:
        """The number of genes in each set."""
        return np.diff(self.starts)

    @property
    def matrix(self) -> sparse.csr_array:
        """Ones at [set, gene]."""
        return sparse.csr_array(
            (np.ones(len(self.positions)), self.positions, self.starts),
            (len(self.names), self.n_genes),
        )

    def reordered(self, order: Array) -> Self:
        """The same sets over `genes[order]`, which may leave genes out."""
        return self._from_matrix(self.names, self.matrix[:, order].sorted_indices())

    def sized(self, min_size: int, max_size: int) -> Self:
        """The sets with `min_size` to `max_size` genes."""
        kept = np.flatnonzero((self.sizes >= min_size) & (self.sizes <= max_size))
        return self._from_matrix(self.names[kept], self.matrix[kept])

    def members(self, genes: pd.Index) -> list[list[Hashable]]:
        """The names of each set's genes."""
        names = genes.to_numpy(dtype=object)[self.positions].tolist()
        return [names[start:end] for start, end in pairwise(self.starts.tolist())]


def result_table(
    names: pd.Index,
    effects: dict[str, Any],
    pvalues: Array,
    strength: Array,
    **genes: Any,
) -> pd.DataFrame:
    """A row for each set, by p-value and then by `strength`."""
    columns = {**effects, "pvalue": pvalues, "qvalue": qvalues(pvalues), **genes}
    return pd.DataFrame(columns, index=names).iloc[np.lexsort((-strength, pvalues))]
