"""Any scorer's variance, from a bootstrap of predictions that are already made."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags

from .._core.typing import Array
from .._stats.intervals import Estimate
from ._held_out import HeldOut
from ._metrics import Sample

Scores = dict[str, float]


class _NeedsModel(Exception):
    """A scorer wants more of the model than its predictions of the rows at hand."""


class _Replay:
    """Stands in for a model, and answers for the table `X` with stored rows."""

    def __init__(self, held: HeldOut, rows: Array, X: Any) -> None:
        self._held, self._rows, self._X = held, rows, X

    def __sklearn_tags__(self) -> Any:
        return get_tags(self._held.model)

    def __getitem__(self, step: Any) -> Any:
        raise _NeedsModel

    def __getattr__(self, name: str) -> Any:
        model = self._held.model
        attribute = getattr(model, name)
        if name in self._held.outputs:

            def answer(X: Any) -> Array:
                if X is not self._X:
                    raise _NeedsModel
                return self._held.outputs[name][self._rows]

            # scikit-learn tells the methods apart by name.
            answer.__name__ = name
            return answer
        if name in ("classes_", "_estimator_type"):
            return attribute
        if name == "score":
            while isinstance(model, Pipeline):
                model = model[-1]
            if type(model).score in (ClassifierMixin.score, RegressorMixin.score):
                return partial(type(model).score, self)
        raise _NeedsModel


def _resamples(
    patients: Array, count: int, rng: np.random.Generator
) -> Iterator[Array]:
    """The rows of patients who are drawn with replacement."""
    n, rows = patients.max() + 1, np.arange(len(patients))
    for _ in range(count):
        yield rows.repeat(np.bincount(rng.integers(n, size=n), minlength=n)[patients])


def _named(name: str, result: Any) -> Scores:
    """One callable may give several scores."""
    several = result if isinstance(result, dict) else {name: result}
    return {key: float(value) for key, value in several.items()}


def _replayer(own: Sample, name: str, scorer: Any) -> Callable[[Array], Scores]:
    """Scores some rows of the cohort, without the model."""
    # The scorers of make_scorer only hand X on, and copying a wide table is slow.
    reads_X = not isinstance(scorer, type(get_scorer("r2")))

    def score(rows: Array) -> Scores:
        in_table = own.held.rows[rows]
        X = _safe_indexing(own.study.X, in_table) if reads_X else rows
        y = _safe_indexing(own.study.y, in_table)
        return _named(name, scorer(_Replay(own.held, rows, X), X, y))

    return score


def _trials(own: Sample) -> int:
    """The patients that a perfect score rests on: those of the rarest class, if any."""
    patients = own.patients
    if own.study.task != "classification":
        return patients.max() + 1
    return min(
        len(np.unique(patients[codes == code]))
        for codes in (own.truth, own.predicted)
        for code in np.unique(codes)
    )


def bootstrap(
    own: Sample, name: str, scoring: Any, n_resamples: int, seed: list[int]
) -> dict[str, Estimate]:
    """Each score that a scorer gives. One that needs the model itself has no variance."""
    scorer, rows = get_scorer(scoring), own.held.rows
    score = _replayer(own, name, scorer)
    with warnings.catch_warnings():
        if own.has_one_class:
            # scikit-learn warns that a score is undefined, and then calls it 0.
            warnings.simplefilter("error", UserWarning)
        try:
            scores = score(np.arange(len(rows)))
        except Exception:
            # If the fault is not the stand-in's, the real model will show it again.
            X, y = (_safe_indexing(part, rows) for part in (own.study.X, own.study.y))
            scores = _named(name, scorer(own.held.model, X, y))
            return {key: Estimate(value) for key, value in scores.items()}
    draws, truth, patients = [], own.truth, own.patients
    needs_classes = own.study.task == "classification" and not own.has_one_class
    with warnings.catch_warnings(action="ignore"):
        for drawn in _resamples(patients, n_resamples, np.random.default_rng(seed)):
            if not needs_classes or np.ptp(truth[drawn]):
                # A resample may lack what the score needs, such as a class or an event.
                with suppress(ValueError, ZeroDivisionError):
                    draws.append(score(drawn))
    estimates, n, trials = {}, patients.max() + 1, _trials(own)
    for key, value in scores.items():
        values = np.array([draw[key] for draw in draws])
        values = values[np.isfinite(values)]
        if len(values) < 2 or np.ptp(values) <= 1e-14 * abs(value):
            estimates[key] = Estimate(value, trials=trials, steps=n)
            continue
        variance = values.var(ddof=1) * n / (n - 1)
        reached = (
            (values.min(), values.max()) if callable(scoring) else Estimate.reached
        )
        estimates[key] = Estimate(value, variance, n - 1, trials, n, reached=reached)
    return estimates
