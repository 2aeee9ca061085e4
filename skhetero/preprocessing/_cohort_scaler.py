"""Standardising within cohorts."""

from collections.abc import Hashable
from typing import Any, Self

from .._core.cohorts import is_nameless, nameless_array
from .._core.estimator import TableTransformer, learns
from .._core.missing import to_numbers
from .._core.scaling import CohortScales
from .._core.schema import Table
from .._core.typing import TableLike, TableOf, TableT


class CohortScaler(TableTransformer):
    """Centre and scale each feature within each cohort.

    This removes platform differences, and with them any true difference between
    the cohorts' averages. The spread of a cohort with fewer than 10 values is shrunk
    towards that within all cohorts. A cohort that `fit` did not see is scaled as
    itself if 10 rows or more bear its name, so there a sample's result depends on
    the others in the call; with fewer it is an error.

    Parameters
    ----------
    cohort : str, int or None, default="auto"
        The index level or column that holds the cohorts. "auto" finds them by
        name, and refuses an array without `cohorts=`. None pools all samples.
    min_coverage : float, default=0.5
        The least share of the fitted columns that a later table must have.

    Attributes
    ----------
    cohorts_ : ndarray of shape (n_cohorts,)
        The cohorts seen so far. None stands for rows without a label.
    mean_ : ndarray of shape (n_cohorts, n_features_in_)
        NaN where a cohort has under two values of a feature; `transform` then gives NaN.
    scale_ : ndarray of shape (n_cohorts, n_features_in_)
        Standard deviations, and 1 for a feature that is constant in a cohort.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> import pandas as pd
    >>> from skhetero import CohortScaler, merge_cohorts
    >>> X = merge_cohorts({"array": pd.DataFrame({"ESR1": [6.0, 8.0] * 5}),
    ...                    "counts": pd.DataFrame({"ESR1": [900.0, 100.0] * 5})})
    >>> CohortScaler().fit_transform(X)["ESR1"].iloc[8:12].tolist()
    [-1.0, 1.0, 1.0, -1.0]
    """

    def __init__(self, *, cohort: Hashable = "auto", min_coverage: float = 0.5) -> None:
        self.cohort = cohort
        self.min_coverage = min_coverage

    @learns
    def fit(self, X: TableLike, y: Any = None, *, cohorts: Any = None) -> Self:
        """Learn each cohort's means and standard deviations.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
        y : ignored
        cohorts : array-like of shape (n_samples,), default=None
            Each sample's cohort, in place of any that `X` holds.

        Returns
        -------
        self : CohortScaler
        """
        table = self._read_training(X, cohorts)
        if is_nameless(X, self.cohort, cohorts):
            raise ValueError(nameless_array(type(self).__name__))
        return self._update(table, None)

    def partial_fit(self, X: TableLike, y: Any = None, *, cohorts: Any = None) -> Self:
        """Add a new cohort, or more samples of a known one.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
        y : ignored
        cohorts : array-like of shape (n_samples,), default=None
            Each sample's cohort, in place of any that `X` holds.

        Returns
        -------
        self : CohortScaler
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(X, cohorts=cohorts)
        return self._update(self._read(X, cohorts=cohorts), self._scales)

    def _update(self, table: Table, earlier: CohortScales | None) -> Self:
        values = to_numbers(table.features)
        self._scales = CohortScales.learn(values, self._cohorts(table), earlier)
        self.cohorts_ = self._scales.labels
        self.mean_ = self.schema_.by_column(self._scales.means)
        self.scale_ = self.schema_.by_column(self._scales.scales)
        self._names_out = self._features
        return self

    def _minds_lost_cohorts(self) -> bool:
        return False

    def transform(self, X: TableOf[TableT], *, cohorts: Any = None) -> TableT:
        """Standardise each sample by its own cohort.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
        cohorts : array-like of shape (n_samples,), default=None
            Each sample's cohort, in place of any that `X` holds.

        Returns
        -------
        X_scaled : DataFrame or ndarray of shape (n_samples, n_features)
        """
        table = self._read(X, cohorts=cohorts)
        scaled = self._scales.standardise(
            to_numbers(table.features), self._cohorts(table), ", or call partial_fit"
        )
        return self._output(scaled, X)
