"""Standardising within cohorts."""

from collections.abc import Hashable
from typing import Any, Self

import numpy as np

from .._core.checks import examples
from .._core.estimator import TableTransformer, learns
from .._core.missing import to_numbers
from .._core.schema import Table
from .._core.typing import TableLike, TableOf, TableT
from .._stats.moments import Moments


class CohortScaler(TableTransformer):
    """Centre and scale each feature within each cohort.

    This removes platform differences, and with them any true difference between
    the cohorts' averages.

    Parameters
    ----------
    cohort : str, int or None, default="auto"
        The index level or column that holds the cohorts. "auto" looks for one
        named cohort; None pools all samples.
    min_coverage : float, default=0.5
        The least share of the fitted columns that a later table must have.

    Attributes
    ----------
    cohorts_ : ndarray of shape (n_cohorts,)
        The cohorts seen so far. None stands for rows without a label.
    mean_ : ndarray of shape (n_cohorts, n_features_in_)
        NaN where a cohort lacks a feature; `transform` then gives NaN.
    scale_ : ndarray of shape (n_cohorts, n_features_in_)
        Standard deviations, and 1 for a feature that is constant in a cohort.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> import pandas as pd
    >>> from skhetero import CohortScaler, merge_cohorts
    >>> X = merge_cohorts({"array": pd.DataFrame({"ESR1": [6.0, 8.0]}),
    ...                    "counts": pd.DataFrame({"ESR1": [900.0, 100.0]})})
    >>> CohortScaler().fit_transform(X)["ESR1"].tolist()
    [-1.0, 1.0, 1.0, -1.0]
    """

    def __init__(self, *, cohort: Hashable = "auto", min_coverage: float = 0.5) -> None:
        self.cohort = cohort
        self.min_coverage = min_coverage

    @learns
    def fit(self, X: TableLike, y: Any = None) -> Self:
        """Learn each cohort's means and standard deviations.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
        y : ignored

        Returns
        -------
        self : CohortScaler
        """
        return self._update({}, self._read_training(X))

    def partial_fit(self, X: TableLike, y: Any = None) -> Self:
        """Add a new cohort, or more samples of a known one.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
        y : ignored

        Returns
        -------
        self : CohortScaler
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(X)
        return self._update(self._moments, self._read(X))

    def _update(self, moments: dict[Hashable, Moments], table: Table) -> Self:
        values, cohorts = to_numbers(table.features), self._cohorts(table)
        for label, rows in zip(cohorts.labels, cohorts.rows(), strict=True):
            new = Moments.of(values if len(rows) == len(values) else values[rows])
            moments[label] = moments[label] + new if label in moments else new
        self._moments: dict[Hashable, Moments] = moments
        self.cohorts_ = np.fromiter(moments, object)
        self.mean_ = np.array([m.observed_mean for m in moments.values()])
        self.scale_ = np.array([m.scale for m in moments.values()])
        self._names_out = self._features
        return self

    def transform(self, X: TableOf[TableT]) -> TableT:
        """Standardise each sample by its own cohort, which must have been fitted.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)

        Returns
        -------
        X_scaled : DataFrame or ndarray of shape (n_samples, n_features_in_)
        """
        table = self._read(X)
        cohorts = self._cohorts(table)
        known = cohorts.positions_in(self.cohorts_)
        if (known < 0).any():
            unseen = cohorts.labels[np.unique(cohorts.codes[known < 0])]
            raise ValueError(
                f"X has an unseen cohort: {examples(unseen)}. CohortScaler knows "
                f"{examples(self.cohorts_)} (None stands for no label). Call "
                "partial_fit on the new cohort's samples first."
            )
        # One cohort's statistics are broadcast, not copied to each row.
        known = known[:1] if len(cohorts.labels) == 1 else known
        scaled = to_numbers(table.features) - self.mean_[known]
        scaled /= self.scale_[known]
        return self._output(scaled, X)
