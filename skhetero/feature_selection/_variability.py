"""Selection by differences in spread."""

from collections.abc import Hashable
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy import special
from sklearn.utils import Tags

from .._core.checks import warn
from .._core.cohorts import warn_of_patients
from .._core.estimator import TableSelector, learns
from .._core.missing import to_numbers
from .._core.parallel import map_chunks, slices
from .._core.targets import read_compared_classes
from .._core.typing import Array, TableLike
from .._stats.abundance import strength
from .._stats.pvalues import qvalues
from .._stats.within import values_per_response
from ._moderation import moderate, variance_prior
from ._spread_tests import Cells, Spreads, compare_spreads

_CHUNK_VALUES = 2**18


class VariabilitySelector(TableSelector):
    """Select the features whose spread differs between classes.

    Each value's absolute deviation from the centre of its class and cohort is
    compared between classes, within cohorts, by a moderated t test (F for more than
    two classes). Only observed values count. The spread of beta values depends on
    their mean, so test M-values to find differences in spread alone.

    Parameters
    ----------
    alpha : float, default=0.05
        The false discovery rate (Benjamini-Hochberg).
    center : {"median", "mean"}, default="median"
        Deviations from the mean give too many small p-values on skewed values.
    null : {"guarded", "moderated"}, default="guarded"
        "moderated" takes p-values from the F distribution, whose tail is far too
        thin when classes differ in size. "guarded" lets no p-value fall below what
        shuffling the deviations within cohorts would give, by a saddlepoint
        approximation.
    cohort : str, int or None, default="auto"
        The index level or column of the cohorts. None pools them.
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
        The moderated F, which for two classes is t squared. Like the next two, it is
        NaN for a feature that has no spread or too few values to compare.
    pvalues_ : ndarray of shape (n_features_in_,)
    qvalues_ : ndarray of shape (n_features_in_,)
    excess_spread_ : DataFrame of shape (n_features, n_classes)
        Each class's mean absolute deviation, less that of its cohorts. The more
        variable class has the larger value.
    prior_df_, prior_variance_ : float
        What the features together say of each one's residual variance.
    cohorts_ : ndarray
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> import numpy as np
    >>> from skhetero import VariabilitySelector
    >>> X = np.random.default_rng(0).normal(size=(120, 50))
    >>> y = np.arange(120) % 2
    >>> X[y == 1, 3] *= 4
    >>> X[y == 1, 7] += 4
    >>> VariabilitySelector(cohort=None).fit(X, y).get_support(indices=True)
    array([3])
    """

    def __init__(
        self,
        *,
        alpha: float = 0.05,
        center: Literal["median", "mean"] = "median",
        null: Literal["guarded", "moderated"] = "guarded",
        cohort: Hashable = "auto",
        min_features: int = 1,
        max_features: int | None = None,
        min_coverage: float = 0.5,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.center = center
        self.null = null
        self.cohort = cohort
        self.min_features = min_features
        self.max_features = max_features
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
        self : VariabilitySelector
        """
        self._check_selection()
        table = self._read_training(X, cohorts)
        frame, cohorts = table.features, self._cohorts(table)
        classes, codes = read_compared_classes(y, len(frame))
        warn_of_patients(table.whole, cohorts)
        cells = Cells.of(cohorts.codes, codes)

        def analyse(part: slice) -> Spreads:
            values = to_numbers(frame.iloc[:, part])
            return compare_spreads(values, cells, self.center, self.null == "guarded")

        width = _CHUNK_VALUES // values_per_response(
            len(frame), len(classes), cells.n_cohorts
        )
        parts = map_chunks(analyse, slices(frame.shape[1], width), n_jobs=self.n_jobs)
        spreads = Spreads(*map(np.concatenate, zip(*parts, strict=True)))
        scores, pvalues = self._test(spreads)
        rates, by_column = qvalues(pvalues), self.schema_.by_column
        self.scores_, self.pvalues_, self.qvalues_ = map(
            by_column, (scores, pvalues, rates)
        )
        self.cohorts_ = cohorts.labels
        self.excess_spread_ = pd.DataFrame(spreads.excess, self._features, classes)
        self._select(table, strength(pvalues), rates <= self.alpha)
        return self

    def _test(self, spreads: Spreads) -> tuple[Array, Array]:
        """Each feature's F and p-value."""
        tested = (spreads.df > 0) & (spreads.residual_df > 0)
        if not tested.any():
            warn(
                "No feature could be tested, so the selection is arbitrary. A test "
                "needs two classes in one cohort, with three values that vary in each. "
                "If the cohorts are the classes, cohort=None compares them."
            )
        df, residual_df = spreads.df[tested], spreads.residual_df[tested]
        variances = spreads.within[tested] / residual_df
        prior = self.prior_df_, self.prior_variance_ = variance_prior(
            variances, residual_df
        )
        variances, residual_df = moderate(variances, residual_df, *prior)
        scores, pvalues = np.full((2, len(tested)), np.nan)
        scores[tested] = f = spreads.between[tested] / df / variances
        pvalues[tested] = np.fmax(
            special.fdtrc(df, residual_df, f), spreads.shuffle_pvalues[tested]
        )
        return scores, pvalues

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
