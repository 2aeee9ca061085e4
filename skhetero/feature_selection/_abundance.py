"""Selection by differences in level or in presence."""

from collections.abc import Hashable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from .._core.abundances import read_abundances
from .._core.checks import check_option
from .._core.cohorts import check_classes_meet, warn_of_patients
from .._core.estimator import TableSelector, learns
from .._core.targets import read_compared_classes
from .._core.typing import Array, TableLike
from .._stats.abundance import compare_classes, strength


class AbundanceSelector(TableSelector):
    """Select the proteins that differ between classes in level or in presence.

    Level is tested on the observed values, by a t-test or ANOVA. Presence, observed
    against missing, gets a G-test. Both compare within cohorts and adjust for
    covariates, as a linear and a logistic model. Take logs of intensities first, and
    keep the selector inside a Pipeline.

    Parameters
    ----------
    alpha : float, default=0.05
        The false discovery rate (Benjamini-Hochberg) among proteins.
    min_features : int, default=1
        Keep at least this many, the strongest, even if none is significant.
    max_features : int, default=None
        Keep at most this many.
    covariates : list of column names, default=None
        Columns of `X`, numbers or categories, to adjust for. They are never selected,
        and `transform` does not need them.
    correction : bool, default=True
        Cap G at the Cochran-Mantel-Haenszel form of Pearson's statistic. Plain G gives
        p-values that are too small when counts are low.
    cohort : "auto", name, position or None, default="auto"
    min_coverage : float, default=0.5
        The least share of the selected columns that a later table must have.

    Attributes
    ----------
    level_scores_, presence_scores_ : ndarray of shape (n_features_in_,)
        F and G. Like their p-values, they are NaN where there is nothing to compare.
    level_pvalues_, presence_pvalues_ : ndarray of shape (n_features_in_,)
    pvalues_ : ndarray of shape (n_features_in_,)
        The two tests combined by Simes's rule.
    qvalues_ : ndarray of shape (n_features_in_,)
    cohorts_ : ndarray
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from skhetero import AbundanceSelector
    >>> y = np.arange(40) % 2
    >>> noise = np.random.default_rng(0).normal(size=(40, 3))
    >>> X = pd.DataFrame(noise, columns=["raised", "lost", "unchanged"])
    >>> X = X.assign(raised=X["raised"] + 2 * y, lost=X["lost"].where(y == 0))
    >>> AbundanceSelector().fit(X, y).get_feature_names_out().tolist()
    ['raised', 'lost']
    """

    def __init__(
        self,
        *,
        alpha: float = 0.05,
        min_features: int = 1,
        max_features: int | None = None,
        covariates: Sequence[Hashable] | None = None,
        correction: bool = True,
        cohort: Hashable = "auto",
        min_coverage: float = 0.5,
    ) -> None:
        self.alpha = alpha
        self.min_features = min_features
        self.max_features = max_features
        self.covariates = covariates
        self.correction = correction
        self.cohort = cohort
        self.min_coverage = min_coverage

    @learns
    def fit(self, X: TableLike, y: Any, *, cohorts: Any = None) -> Self:
        """Test every protein.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            Class labels.
        cohorts : array-like of shape (n_samples,), default=None
            Each sample's cohort, in place of any that `X` holds.

        Returns
        -------
        self : AbundanceSelector
        """
        self._check_selection()
        check_option("correction", self.correction, [True, False])
        table = self._read_training(X, cohorts)
        values, measured, covariates = read_abundances(table, self.covariates)
        _, codes = read_compared_classes(y, len(values))
        cohorts = self._cohorts(table)
        check_classes_meet(codes, cohorts)
        warn_of_patients(table.whole, cohorts)
        evidence = compare_classes(
            values, codes, cohorts.codes, covariates, correction=self.correction
        )

        def by_feature(result: Array) -> Array:
            spread = np.full(len(measured), np.nan)
            spread[measured] = result
            return spread

        def by_column(result: Array) -> Array:
            return self.schema_.by_column(by_feature(result))

        self.cohorts_ = cohorts.labels
        self.level_scores_ = by_column(evidence.f)
        self.level_pvalues_ = by_column(evidence.level_pvalues)
        self.presence_scores_ = by_column(evidence.g)
        self.presence_pvalues_ = by_column(evidence.presence_pvalues)
        self.pvalues_ = by_column(evidence.pvalues)
        self.qvalues_ = by_column(evidence.qvalues)
        significant = self.schema_.by_feature(self.qvalues_) <= self.alpha
        self._select(table, by_feature(strength(evidence.pvalues)), significant)
        self._support &= measured
        self._names_out = self._features[self._support]
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
