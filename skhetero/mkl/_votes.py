"""From one decision for each pair of classes to predictions."""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from .._core.typing import Array


class Votes(ClassifierMixin, BaseEstimator):
    """A classifier whose input is the pairs' decisions, so that any scorer can judge them."""

    def __init__(self, classes: Array) -> None:
        self.classes = classes

    @property
    def classes_(self) -> Array:
        """The classes."""
        return self.classes

    def decision_function(self, decisions: Array) -> Array:
        """Each class's wins, with its summed margins as a tie-break below 1/3."""
        n_classes = len(self.classes)
        if n_classes == 2:
            return decisions[:, 0]
        first, second = np.eye(n_classes)[np.array(np.triu_indices(n_classes, 1))]
        margins = decisions @ (first - second)
        wins = (decisions >= 0) @ first + (decisions < 0) @ second
        return wins + margins / (3 * (np.abs(margins) + 1))

    def predict(self, decisions: Array) -> Array:
        """The class that wins most pairs."""
        votes = self.decision_function(decisions)
        return self.classes[
            (votes > 0).astype(np.intp) if votes.ndim == 1 else votes.argmax(axis=1)
        ]
