"""The metrics that have a formula for their variance, and the range of each name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import check_scoring, get_scorer_names

from .._core.checks import examples
from .._core.typing import Array
from .._stats import performance
from .._stats.groups import indicators
from .._stats.intervals import Estimate, Scale
from ._held_out import HeldOut, class_codes
from ._study import Study


@dataclass(frozen=True)
class Sample:
    """One held-out cohort as arrays."""

    study: Study
    held: HeldOut

    @property
    def truth(self) -> Array:
        return self.study.truth[self.held.rows]

    @property
    def patients(self) -> Array:
        return pd.factorize(self.study.patients[self.held.rows])[0]

    @property
    def predicted(self) -> Array:
        predicted = self.held.outputs["predict"]
        if self.study.task == "classification":
            return class_codes(predicted, self.study.classes)
        return predicted.astype(np.float64)

    @property
    def has_one_class(self) -> bool:
        return self.study.task == "classification" and not np.ptp(self.truth)

    def by_class(self, *methods: str) -> Array:
        """The output of the first of `methods` that the model has."""
        for method in methods:
            if (values := self.held.by_class(method, self.study.classes)) is not None:
                return values
        raise ValueError(
            f"This scoring needs {' or '.join(methods)} with a value for each class, "
            f"which {type(self.held.model).__name__} does not give. Wrap it in "
            "CalibratedClassifierCV, or choose another scoring."
        )


def _accuracy(own: Sample) -> Estimate:
    correct = own.truth == own.predicted
    return performance.share_correct(correct, np.zeros(len(correct)), own.patients)


def _balanced_accuracy(own: Sample) -> Estimate:
    if own.has_one_class:
        return Estimate()
    return performance.share_correct(
        own.truth == own.predicted, own.truth, own.patients
    )


def _auc(own: Sample) -> Estimate:
    # This is the order of preference of scikit-learn's roc_auc and roc_auc_ovr.
    if len(own.study.classes) == 2:
        scores = own.by_class("decision_function", "predict_proba")[:, 1:] * [-1, 1]
    else:
        scores = own.by_class("predict_proba", "decision_function")
    # A class that training lacked ties all samples.
    scores = np.nan_to_num(scores)
    return performance.area_under_curve(own.truth, scores, own.patients)


def _brier(own: Sample) -> Estimate:
    errors = own.by_class("predict_proba") - indicators(
        own.truth, np.arange(len(own.study.classes))
    )
    losses = errors[:, 1] ** 2 if errors.shape[1] == 2 else (errors**2).sum(axis=1)
    return performance.negative_loss(losses, own.patients)


def _log_loss(own: Sample) -> Estimate:
    given = own.by_class("predict_proba")[np.arange(len(own.truth)), own.truth]
    least = np.finfo(np.result_type(own.held.outputs["predict_proba"], np.float32)).eps
    return performance.negative_loss(
        -np.log(given.clip(least, 1 - least)), own.patients
    )


def _error(exponent: int, power: float = 1) -> Callable[[Sample], Estimate]:
    return lambda own: performance.negative_loss(
        np.abs(own.truth - own.predicted) ** exponent, own.patients, power
    )


def _concordance(own: Sample) -> Estimate:
    events = own.study.events[own.held.rows]
    return performance.concordance(own.truth, events, own.predicted, own.patients)


FORMULAS: dict[str, dict[str, Callable[[Sample], Estimate]]] = {
    "classification": {
        "accuracy": _accuracy,
        "balanced_accuracy": _balanced_accuracy,
        "roc_auc": _auc,
        "roc_auc_ovr": _auc,
        "neg_brier_score": _brier,
        "neg_log_loss": _log_loss,
    },
    "regression": {
        "r2": lambda own: performance.r_squared(own.truth, own.predicted, own.patients),
        "neg_mean_absolute_error": _error(1),
        "neg_mean_squared_error": _error(2),
        "neg_root_mean_squared_error": _error(2, 0.5),
        "spearman": lambda own: performance.rank_correlation(
            own.truth, own.predicted, own.patients
        ),
    },
    "survival": {"concordance": _concordance},
}
_SHARES = ("accuracy", "roc_auc", "concordance", "precision", "recall", "f1", "jaccard")


def scale_of(scoring: Any, study: Study) -> Scale:
    """The range of a scorer, as far as its name tells."""
    name = scoring if isinstance(scoring, str) else ""
    if name == "neg_brier_score":
        return Scale(-1 if len(study.classes) == 2 else -2, 0)
    if name in ("spearman", "matthews_corrcoef"):
        return Scale(-1, 1)
    if name.startswith("neg_"):
        return Scale(high=0)
    if name.startswith(("r2", "d2_", "explained_variance")):
        return Scale(high=1)
    if name == "positive_likelihood_ratio":
        return Scale(low=0)
    return Scale(0, 1) if any(word in name for word in _SHARES) else Scale()


def default_scoring(study: Study, folds: list[HeldOut]) -> dict[str, Any]:
    """The usual metrics of the task, of those that every model can give."""

    def given(method: str) -> bool:
        fitted = (held for held in folds if held.outputs)
        return all(held.by_class(method, study.classes) is not None for held in fitted)

    if study.task == "survival":
        names = ["concordance"]
    elif study.task == "regression":
        names = ["r2", "neg_mean_absolute_error", "spearman"]
    else:
        area = "roc_auc" if len(study.classes) == 2 else "roc_auc_ovr"
        names = [area] * (given("predict_proba") or given("decision_function"))
        names += ["balanced_accuracy"] + ["neg_brier_score"] * given("predict_proba")
    return dict(zip(names, names, strict=True))


def read_scoring(scoring: Any, study: Study) -> dict[str, Any]:
    """Each metric's scorer or scorer's name. It is checked before anything is fitted."""
    if isinstance(scoring, dict):
        scorers = scoring
    elif isinstance(scoring, list | tuple | set):
        names = sorted(scoring, key=str) if isinstance(scoring, set) else scoring
        scorers = dict(zip(names, names, strict=True))
    else:
        scorers = {scoring if isinstance(scoring, str) else "score": scoring}
    if not scorers or not all(isinstance(name, str) for name in scorers):
        raise ValueError(
            "scoring must be a name, a callable, a list of names, or a dict from names "
            f"to either; got {scoring!r}."
        )
    own = FORMULAS[study.task]
    for scorer in scorers.values():
        if callable(scorer):
            check_scoring(scoring=scorer)
        elif scorer not in [*own, *get_scorer_names()]:
            raise ValueError(
                f"{scorer!r} is not a scoring for {study.task}. Use {examples(own, 9)}, "
                "a name from sklearn.metrics.get_scorer_names(), or a callable."
            )
        elif scorer == "roc_auc" and len(study.classes) > 2:
            raise ValueError(
                f"'roc_auc' is for two classes, and y has {len(study.classes)}. Use "
                "'roc_auc_ovr'."
            )
    return scorers
