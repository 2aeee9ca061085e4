"""What the package's classifiers share."""

import numpy as np
from sklearn.base import ClassifierMixin

from .._core.estimator import TableEstimator
from .._core.typing import Array, TableLike


class PosteriorClassifier(ClassifierMixin, TableEstimator):
    """Predicts the most probable class."""

    classes_: Array

    def predict_proba(self, X: TableLike) -> Array:
        raise NotImplementedError

    def predict(self, X: TableLike) -> Array:
        """Predict the most probable class.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)

        Returns
        -------
        y : ndarray of shape (n_samples,)
        """
        best = np.argmax(self.predict_proba(X), axis=1)
        return self.classes_[best]
