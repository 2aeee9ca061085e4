"""A score for each gene set from the ranks within one sample."""

from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from .._core.checks import check_memory, check_number, check_option
from .._core.estimator import TableTransformer, learns
from .._core.jit import kernel
from .._core.missing import to_numbers
from .._core.parallel import map_chunks, slices
from .._core.typing import Array, TableLike, TableOf, TableT
from .._stats.ranks import CHUNK_VALUES, rank_rows
from ._membership import GeneSets, Membership


@kernel
def _rank_gaps(
    ranks: Array, starts: Array, positions: Array, powers: Array, needed: Array
) -> Array:
    """Each set's weighted mean rank, less the mean rank of the other measured genes.

    A rank r weighs `powers[2 r]`, since ties give halves.
    """
    gaps = np.empty((len(ranks), len(needed)))
    terms = np.empty((ranks.shape[1], 4))
    for row in range(len(ranks)):
        n = 0.0
        for gene in range(len(terms)):
            rank = 0.0 if np.isnan(ranks[row, gene]) else ranks[row, gene]
            weight = powers[np.uint64(2 * rank)]
            terms[gene, 0], terms[gene, 1] = rank > 0, rank
            terms[gene, 2], terms[gene, 3] = weight, weight * rank
            n += rank > 0
        for i in range(len(needed)):
            count = total = weights = weighted = 0.0
            for entry in range(starts[i], starts[i + 1]):
                member = np.uint64(positions[np.uint64(entry)])
                count += terms[member, 0]
                total += terms[member, 1]
                weights += terms[member, 2]
                weighted += terms[member, 3]
            if count < needed[i]:
                gaps[row, i] = np.nan
            elif count == n:
                gaps[row, i] = 0.0
            else:
                others = (n * (n + 1) / 2 - total) / (n - count)
                gaps[row, i] = weighted / weights - others
    return gaps


class GeneSetScorer(TableTransformer):
    """Score gene sets by where their genes rank within each sample.

    A sample is ranked on the genes that it has, among those seen in `fit`. Tied
    genes share their mean rank, so the order of columns makes no difference.

    Parameters
    ----------
    gene_sets : mapping of name to genes
        The columns of an array are named x0, x1, and so on.
    method : {"singscore", "ssgsea"}, default="singscore"
        singscore is the set's mean rank, from -0.5 (the lowest possible) to 0.5.
        ssGSEA is the area under the weighted running sum.
    min_size : int, default=5
        A set with fewer genes among the columns of `fit` gets no score column.
    min_coverage : float, default=0.3
        The least share of the fitted columns that a later table must have, and of
        a set's fitted genes that a sample must have for its score not to be NaN.
    weight : float, default=0.25
        The power of the ranks that weighs genes in ssGSEA.
    scale : bool, default=True
        Whether to divide ssGSEA scores by the sample's number of measured genes, and
        then by the range that this gives in `fit`. Unscaled scores grow with the
        number of genes, so they do not compare between samples with different gaps.
    n_jobs : int, default=None
        The number of threads.

    Attributes
    ----------
    set_sizes_ : Series
        For each scored set, its number of genes among the columns.
    scale_ : float
        The range learned for scaled ssGSEA, and otherwise 1.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> import pandas as pd
    >>> from skhetero.genesets import GeneSetScorer
    >>> X = pd.DataFrame([[1, 2, 3, 4, 5], [9, None, 3, 2, 1]], columns=list("ABCDE"))
    >>> GeneSetScorer({"first": ["A", "B"]}, min_size=2).fit_transform(X)
       first
    0   -0.5
    1    0.5
    """

    def __init__(
        self,
        gene_sets: GeneSets,
        *,
        method: Literal["singscore", "ssgsea"] = "singscore",
        min_size: int = 5,
        min_coverage: float = 0.3,
        weight: float = 0.25,
        scale: bool = True,
        n_jobs: int | None = None,
    ) -> None:
        self.gene_sets = gene_sets
        self.method = method
        self.min_size = min_size
        self.min_coverage = min_coverage
        self.weight = weight
        self.scale = scale
        self.n_jobs = n_jobs

    def fit(self, X: TableLike, y: Any = None) -> Self:
        """Find the sets' genes among the columns, and learn the scale of ssGSEA.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_genes)
        y : ignored

        Returns
        -------
        self : GeneSetScorer
        """
        self._fit(X, y, wants_scores=False)
        return self

    def fit_transform(self, X: TableOf[TableT], y: Any = None, **params: Any) -> TableT:
        """Fit and score, ranking once.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_genes)
        y : ignored

        Returns
        -------
        scores : DataFrame or ndarray of shape (n_samples, n_sets)
        """
        return self._output(self._fit(X, y, True, **params) / self.scale_, X)

    def transform(self, X: TableOf[TableT]) -> TableT:
        """Score each sample on each set.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_genes)

        Returns
        -------
        scores : DataFrame or ndarray of shape (n_samples, n_sets)
            A set that holds every measured gene scores 0.
        """
        values = to_numbers(self._read(X).features)
        return self._output(self._score(values) / self.scale_, X)

    @learns
    def _fit(self, X: TableLike, y: Any, wants_scores: bool) -> Array:
        check_option("scale", self.scale, [True, False])
        check_number("weight", self.weight, 0, 10)
        values = to_numbers(self._read_training(X).features)
        n, is_ssgsea = values.shape[1], self.method == "ssgsea"
        what = f"X (n_features={n})"
        self._sets = Membership.of(self.gene_sets, self._features, what, self.min_size)
        self.set_sizes_ = pd.Series(self._sets.sizes, self._sets.names, name="size")
        self._needed = np.maximum(self.min_coverage * self._sets.sizes - 1e-9, 1)
        # With equal weights, the gap in mean rank over n is singscore.
        self._powers = np.linspace(0, 1, 2 * n + 1) ** (self.weight * is_ssgsea)
        self._powers[0] = 0.0
        self._per_gene = self.scale or not is_ssgsea
        learns_scale = is_ssgsea and self.scale
        scores = self._score(values) if wants_scores or learns_scale else np.empty(0)
        self.scale_ = 1.0
        if learns_scale and not np.isnan(scores).all():
            spread = float(np.nanmax(scores) - np.nanmin(scores))
            self.scale_ = spread if spread > 1e-12 else 1.0
        self._names_out = self._sets.names.rename(None)
        return scores

    def _score(self, values: Array) -> Array:
        sets = self._sets
        check_memory(
            16 * len(values) * len(sets.names),
            f"Scoring {len(values):,} samples on {len(sets.names):,} gene sets",
            "Use fewer sets, or fewer samples at a time.",
        )

        def score(rows: slice) -> Array:
            ranks = rank_rows(values[rows])
            gaps = _rank_gaps(
                ranks, sets.starts, sets.positions, self._powers, self._needed
            )
            if self._per_gene:
                gaps /= np.count_nonzero(ranks > 0, axis=1, keepdims=True).clip(1)
            return gaps

        tasks = slices(len(values), CHUNK_VALUES // values.shape[1])
        return np.concatenate(list(map_chunks(score, tasks, n_jobs=self.n_jobs)))
