"""What the package's classifiers share."""

import numpy as np
from sklearn.base import ClassifierMixin

from .._core.estimator import Table, TableEstimator
from .._core.typing import Array, TableLike


class PosteriorClassifier(ClassifierMixin, TableEstimator):
    """Predicts the most probable class. `fit` sets `_model` last."""

    classes_: Array

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def _read_training(self, X: TableLike, min_samples: int = 1) -> Table:
        # A refit that fails must not leave new columns beside an old model.
        self.__dict__.pop("_model", None)
        return super()._read_training(X, min_samples)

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
