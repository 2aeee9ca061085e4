"""The fuzzy k-nearest neighbours classifier."""

from typing import Any, Literal, Self

from .._core.checks import check_number
from .._core.classifiers import TableClassifierMixin
from .._core.estimator import TableEstimator, learns
from .._core.missing import to_numbers
from .._core.targets import read_classes
from .._core.typing import Array, TableLike
from ._fuzzy import FuzzyNeighbours


class FuzzyKNeighborsClassifier(TableClassifierMixin, TableEstimator):
    """Class memberships from the nearest samples, weighted by distance (Keller 1985).

    Distances are Euclidean, averaged over the columns that both samples have. Put
    the columns on one scale first. A sample with no value gets the class frequencies.

    Parameters
    ----------
    n_neighbors : int, default=5
        Samples tied with the last neighbour count too.
    m : float, default=2.0
        The fuzzifier, above 1. Weights are distance^(-2/(m-1)), so a large m weighs
        the neighbours alike.
    memberships : {"soft", "crisp"}, default="soft"
        With "soft", a training sample belongs 51% to its class, and its neighbours'
        classes share the rest. That weakens a mislabelled sample.
    min_coverage : float, default=0.5
        The least share of the columns that a later table must have.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    memberships_ : ndarray of shape (n_samples, n_classes)
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> from skhetero import FuzzyKNeighborsClassifier
    >>> model = FuzzyKNeighborsClassifier(n_neighbors=2, memberships="crisp")
    >>> model.fit([[0], [3], [9]], ["low", "high", "high"]).predict_proba([[1]])
    array([[0.2, 0.8]])
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        m: float = 2.0,
        memberships: Literal["soft", "crisp"] = "soft",
        min_coverage: float = 0.5,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.m = m
        self.memberships = memberships
        self.min_coverage = min_coverage

    @learns
    def fit(self, X: TableLike, y: Any) -> Self:
        """Store the samples, and work out their memberships.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)

        Returns
        -------
        self : FuzzyKNeighborsClassifier
        """
        check_number("n_neighbors", self.n_neighbors, 1, integer=True)
        check_number("m", self.m, 1, strict=True)
        values = to_numbers(self._read_training(X).features)
        self.classes_, codes = read_classes(y, len(values))
        self._model = FuzzyNeighbours.fit(
            values, codes, self.n_neighbors, self.m, self.memberships == "soft"
        )
        self.memberships_ = self._model.memberships
        return self

    def predict_proba(self, X: TableLike) -> Array:
        """Get each sample's membership of each class.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)

        Returns
        -------
        memberships : ndarray of shape (n_samples, n_classes)
        """
        values = to_numbers(self._read(X).features)
        return self._model(values)

    def predict(self, X: TableLike) -> Array:
        """Predict the class of the largest membership.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)

        Returns
        -------
        y : ndarray of shape (n_samples,)
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]
