"""Selection by the Wilcoxon rank-sum and Kruskal-Wallis tests."""

from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from .._core.estimator import TableSelector, learns
from .._core.jit import kernel
from .._core.missing import to_numbers
from .._core.parallel import map_chunks, slices
from .._core.targets import read_classes
from .._core.typing import Array, TableLike
from .._stats.pvalues import chi_square_to_z, qvalues, z_to_pvalue
from .._stats.ranks import CACHED_VALUES, CHUNK_VALUES, rank_rows


@kernel
def _kruskal_wallis(ranks: Array, by_class: Array, bounds: Array, out: Array) -> None:
    """Each row's statistic and degrees of freedom; `bounds` cuts `by_class`."""
    for feature in range(len(ranks)):
        n, n_classes, squares, between = 0.0, 0, 0.0, 0.0
        for c in range(len(bounds) - 1):
            members, row = by_class[bounds[c] : bounds[c + 1]], ranks[feature]
            count, total = 0.0, 0.0
            for i in range(len(members)):
                rank = row[members[i]] if row[members[i]] > 0 else 0.0
                count += 1.0 if rank > 0 else 0.0
                total += rank
                squares += rank * rank
            if count:
                n += count
                n_classes += 1
                between += total * total / count
        centre = n * (n + 1) ** 2 / 4
        if n_classes > 1 and squares - centre > 1e-12 * centre:
            out[feature, 0] = (n - 1) * max(between - centre, 0.0) / (squares - centre)
            out[feature, 1] = n_classes - 1


def _test_chunk(by_class: Array, bounds: Array, values: Array) -> Array:
    out = np.full((values.shape[1], 2), np.nan)
    for part in slices(len(out), CACHED_VALUES // len(values)):
        _kruskal_wallis(rank_rows(values[:, part].T), by_class, bounds, out[part])
    return out


class RankSumSelector(TableSelector):
    """Select the features whose ranks differ between classes.

    Two classes get the Wilcoxon rank-sum test and more the Kruskal-Wallis test,
    corrected for ties, without a continuity correction, on observed values only.
    Keep it inside a Pipeline: selecting before cross-validation makes noise look
    predictive. Cohorts are pooled; `BUFAMAssociator` selects within them.

    Parameters
    ----------
    alpha : float, default=0.05
        The false discovery rate (Benjamini-Hochberg).
    min_features : int, default=1
        Keep at least this many, the strongest, even if none is significant.
    max_features : int, default=None
        Keep at most this many.
    min_coverage : float, default=0.5
        The least share of the selected columns that a later table must have.
    n_jobs : int, default=None
        The number of threads.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features_in_,)
        The chi-square statistic. Like the next two, it is NaN for a feature that
        is constant or observed in fewer than two classes.
    pvalues_ : ndarray of shape (n_features_in_,)
    qvalues_ : ndarray of shape (n_features_in_,)
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> from skhetero import RankSumSelector
    >>> from skhetero.datasets import load_breast_cohorts
    >>> X, y = load_breast_cohorts(return_X_y=True)
    >>> selector = RankSumSelector(max_features=5).fit(X.loc["gse1992"], y["gse1992"])
    >>> "ESR1" in selector.get_feature_names_out()
    True
    """

    def __init__(
        self,
        *,
        alpha: float = 0.05,
        min_features: int = 1,
        max_features: int | None = None,
        min_coverage: float = 0.5,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.min_features = min_features
        self.max_features = max_features
        self.min_coverage = min_coverage
        self.n_jobs = n_jobs

    @learns
    def fit(self, X: TableLike, y: Any) -> Self:
        """Test every feature.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            Class labels.

        Returns
        -------
        self : RankSumSelector
        """
        self._check_selection()
        values = to_numbers(self._read_training(X).features)
        _, codes = read_classes(y, len(values))
        bounds = np.append(0, np.bincount(codes).cumsum())
        work = partial(_test_chunk, np.argsort(codes).astype(np.uint32), bounds)
        chunks = [
            values[:, s] for s in slices(values.shape[1], CHUNK_VALUES // len(values))
        ]
        self.scores_, df = np.vstack(
            list(map_chunks(work, chunks, n_jobs=self.n_jobs))
        ).T
        z = chi_square_to_z(self.scores_, df)
        self.pvalues_ = z_to_pvalue(z)
        self.qvalues_ = qvalues(self.pvalues_)
        self._select(z, self.qvalues_ <= self.alpha)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
