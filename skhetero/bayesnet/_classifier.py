"""The Bayesian network as a classifier."""

from typing import Any, Self

from .._core.classifiers import CohortClassifierMixin
from .._core.estimator import learns
from .._core.index_levels import COHORT_LEVEL
from .._core.targets import read_classes
from .._core.typing import Array, TableLike
from ._base import SHARED_DOC
from ._questions import QueriedNetwork


class BayesianNetworkClassifier(CohortClassifierMixin, QueriedNetwork):
    __doc__ = f"""Predict a class from whatever a row has, by exact inference.

    The class is one more node of a discrete network, in which numeric columns are
    binned. The node has the name of `y`, or else "target", for `tiers` and `query`.

    {SHARED_DOC}
    classes_ : ndarray of shape (n_classes,)
    target_name_ : str

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skhetero import BayesianNetworkClassifier
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> classifier = BayesianNetworkClassifier(min_coverage=0.25, random_state=0)
    >>> classifier = classifier.fit(X, y)
    >>> classifier.score(X.assign(**dict.fromkeys(X.columns[:3])), y) > 0.9
    True
    """

    @learns
    def fit(
        self, X: TableLike, y: Any, *, interventions: Any = None, cohorts: Any = None
    ) -> Self:
        """Learn a network over the features and the class.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        interventions : table of bool, or a sequence of column names, default=None
            As in `BayesianNetwork.fit`.
        cohorts : array-like of shape (n_samples,), default=None
            Each sample's cohort, in place of any that `X` holds.

        Returns
        -------
        self : BayesianNetworkClassifier
        """
        table = self._read_training(X, cohorts)
        self.classes_, codes = read_classes(y, len(table.features))
        name = getattr(y, "name", None)
        name = name if isinstance(name, str) and name else "target"
        while name in table.whole.columns or name == COHORT_LEVEL:
            name += "_"
        self.target_name_ = name
        self._fit(table, interventions, (name, self.classes_, codes))
        return self

    def predict_proba(self, X: TableLike, *, cohorts: Any = None) -> Array:
        """Compute each class's probability, summing out whatever a row lacks.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
        cohorts : array-like of shape (n_samples,), default=None
            Each sample's cohort, in place of any that `X` holds.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
        """
        values = self._encode(X, cohorts)
        return self._network.model.posterior(values, len(self._variables.types))
