"""Finding an estimator inside a Pipeline."""

from typing import Any, TypeVar

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .typing import TableLike

Estimator = TypeVar("Estimator")


def unwrap(estimator: Any) -> Any:
    """What a `FrozenEstimator` or a fitted search holds; anything else as it is."""
    if isinstance(estimator, FrozenEstimator):
        return unwrap(estimator.estimator)
    return getattr(estimator, "best_estimator_", estimator)


def find_step(
    estimator: Any,
    kind: type[Estimator] | tuple[type[Estimator], ...],
    X: TableLike = None,
) -> tuple[Estimator, TableLike]:
    """The fitted estimator of a kind, alone or in a Pipeline, and `X` as it reaches it."""
    estimator = unwrap(estimator)
    is_pipeline = isinstance(estimator, Pipeline)
    steps = (
        [unwrap(step) for _, step in estimator.steps] if is_pipeline else [estimator]
    )
    position = next((i for i, step in enumerate(steps) if isinstance(step, kind)), None)
    if position is None:
        kinds = kind if isinstance(kind, tuple) else [kind]
        name = " or ".join(
            k.__name__ for own in kinds for k in own.__subclasses__() or [own]
        )
        raise TypeError(f"Give a {name}, or a Pipeline with one; got {estimator!r}.")
    check_is_fitted(steps[position])
    if position and X is not None:
        X = estimator[:position].transform(X)
    return steps[position], X
