"""Selection by the Wilcoxon rank-sum and Kruskal-Wallis tests."""

from collections.abc import Hashable
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from .._core.cohorts import check_classes_meet, warn_of_patients
from .._core.estimator import TableSelector, learns
from .._core.missing import to_numbers
from .._core.parallel import map_chunks, slices
from .._core.targets import read_compared_classes
from .._core.typing import TableLike
from .._stats.pvalues import chi_square_to_z, qvalues, z_to_pvalue
from .._stats.rank_sums import rank_sum_tests
from .._stats.ranks import CHUNK_VALUES


class RankSumSelector(TableSelector):
    """Select the features whose ranks differ between classes.

    Two classes get the Wilcoxon rank-sum test and more the Kruskal-Wallis test,
    corrected for ties, without a continuity correction, on observed values only.
    Ranks are taken within cohorts, and their sums added with van Elteren's weights.
    Keep it inside a Pipeline: selecting before cross-validation makes noise look
    predictive.

    Parameters
    ----------
    alpha : float, default=0.05
        The false discovery rate (Benjamini-Hochberg).
    min_features : int, default=1
        Keep at least this many, the strongest, even if none is significant.
    max_features : int, default=None
        Keep at most this many.
    cohort : str, int or None, default="auto"
        The index level or column of the cohorts. None pools them.
    min_coverage : float, default=0.5
        The least share of the selected columns that a later table must have.
    n_jobs : int, default=None
        The number of threads.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features_in_,)
        The chi-square statistic. Like the next two, it is NaN for a feature that
        no cohort can compare: it is constant, or observed in one class.
    pvalues_ : ndarray of shape (n_features_in_,)
    qvalues_ : ndarray of shape (n_features_in_,)
    cohorts_ : ndarray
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
        cohort: Hashable = "auto",
        min_coverage: float = 0.5,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.min_features = min_features
        self.max_features = max_features
        self.cohort = cohort
        self.min_coverage = min_coverage
        self.n_jobs = n_jobs

    @learns
    def fit(self, X: TableLike, y: Any, *, cohorts: Any = None) -> Self:
        """Test every feature.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            Class labels.
        cohorts : array-like of shape (n_samples,), default=None
            Each sample's cohort, in place of any that `X` holds.

        Returns
        -------
        self : RankSumSelector
        """
        self._check_selection()
        table = self._read_training(X, cohorts)
        values, cohorts = to_numbers(table.features), self._cohorts(table)
        classes, codes = read_compared_classes(y, len(values))
        check_classes_meet(codes, cohorts)
        warn_of_patients(table.whole, cohorts)
        work = partial(rank_sum_tests, codes=codes, cohorts=cohorts.rows())
        width = CHUNK_VALUES // max(len(values), len(classes) ** 2)
        chunks = [values[:, part] for part in slices(values.shape[1], width)]
        scores, df = np.vstack(list(map_chunks(work, chunks, n_jobs=self.n_jobs))).T
        z, by_column = chi_square_to_z(scores, df), self.schema_.by_column
        pvalues = z_to_pvalue(z)
        rates = qvalues(pvalues)
        self.scores_, self.pvalues_, self.qvalues_ = map(
            by_column, (scores, pvalues, rates)
        )
        self.cohorts_ = cohorts.labels
        self._select(table, z, rates <= self.alpha)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
