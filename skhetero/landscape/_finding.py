"""Finding the landscape in a classifier or a Pipeline."""

from typing import Any

from .._core.steps import find_step
from .._core.typing import TableLike
from ._classifier import LandscapeClassifier, normalised_table
from ._frozen_pca import FrozenPCALandscape


def find_landscape(
    model: Any, X: TableLike = None
) -> tuple[FrozenPCALandscape, TableLike]:
    """The fitted landscape of a model, and `X` as it reaches it."""
    step: Any
    step, X = find_step(model, (FrozenPCALandscape, LandscapeClassifier), X)
    if isinstance(step, FrozenPCALandscape):
        return step, X
    return step.landscape_[-1], None if X is None else normalised_table(step, X)
