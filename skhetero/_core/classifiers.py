"""What classifiers share: a score that minds the order of `y`, and cohorts."""

from typing import Any

from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score

from .row_order import check_row_order
from .typing import Array, TableLike


class TableClassifierMixin(ClassifierMixin):
    """For classifiers whose predictions do not depend on the cohort."""

    def score(self, X: TableLike, y: Any, sample_weight: Any = None) -> float:
        """Compute the accuracy of `predict`.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), default=None

        Returns
        -------
        accuracy : float
        """
        check_row_order(X, y=y, sample_weight=sample_weight)
        return super().score(X, y, sample_weight)


class CohortClassifierMixin(ClassifierMixin):
    """For classifiers whose `predict_proba` takes cohorts."""

    def predict(self, X: TableLike, *, cohorts: Any = None) -> Array:
        """Predict the most probable class.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
        cohorts : array-like of shape (n_samples,), default=None
            Each sample's cohort, in place of any that `X` holds.

        Returns
        -------
        y : ndarray of shape (n_samples,)
        """
        # Rounding error, which differs between batches, must not settle a tie.
        best = self.predict_proba(X, cohorts=cohorts).round(12).argmax(axis=1)
        return self.classes_[best]

    def score(
        self, X: TableLike, y: Any, sample_weight: Any = None, *, cohorts: Any = None
    ) -> float:
        """Compute the accuracy of `predict`.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), default=None
        cohorts : array-like of shape (n_samples,), default=None
            Each sample's cohort, in place of any that `X` holds.

        Returns
        -------
        accuracy : float
        """
        check_row_order(X, y=y, sample_weight=sample_weight)
        called = self.predict(X, cohorts=cohorts)
        return float(accuracy_score(y, called, sample_weight=sample_weight))
