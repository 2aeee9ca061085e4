"""Fitting without a cohort, and what the model then says of it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from .._core.typing import Array
from ._study import Study


def class_codes(labels: Array, classes: Array) -> Array:
    """Each label's position in `classes`, or -1."""
    # scikit-learn turns nullable booleans into floats, which a pandas Index would not match.
    code = {label: k for k, label in enumerate(classes.tolist())}
    return np.array([code.get(label, -1) for label in np.asarray(labels).tolist()])


@dataclass(frozen=True)
class HeldOut:
    """One cohort's rows, the model that never saw them, and each method's output."""

    label: Any
    rows: Array
    # None, with no outputs, if the other cohorts have one class.
    model: Any
    outputs: dict[str, Array]

    def by_class(self, method: str, classes: Array) -> Array | None:
        """A method's output with a column for each of `classes`, if it has that form.

        A class that training lacked has the probability 0, and no decision value.
        """
        if (values := self.outputs.get(method)) is None:
            return None
        if values.ndim == 1:
            values = np.column_stack([-values, values])
        elif method == "decision_function" and _decides_pairs(self.model):
            return None
        absent = 0.0 if method == "predict_proba" else np.nan
        columns = np.full((len(values), len(classes)), absent)
        columns[:, class_codes(self.model.classes_, classes)] = values
        return columns


def _decides_pairs(model: Any) -> bool:
    return any(
        name.endswith("decision_function_shape") and value == "ovo"
        for name, value in getattr(model, "best_estimator_", model).get_params().items()
    )


def hold_out(estimator: Any, study: Study, fold: tuple[Array, Array]) -> HeldOut:
    """Fit a clone on the training rows, and predict the cohort as a whole."""
    train, test = fold
    label = study.cohorts.labels[study.cohorts.codes[test[0]]]
    methods = ["predict"]
    if study.task == "classification":
        if not np.ptp(study.truth[train]):
            return HeldOut(label, test, None, {})
        methods += ["predict_proba", "decision_function"]
    model, outputs = clone(estimator), {}
    try:
        model.fit(_safe_indexing(study.X, train), _safe_indexing(study.y, train))
        X = _safe_indexing(study.X, test)
        for method in methods:
            if method == "predict" or hasattr(model, method):
                outputs[method] = np.asarray(getattr(model, method)(X))
        outputs["predict"] = outputs["predict"].reshape(len(test))
    except Exception as error:
        error.add_note(f"This happened with the cohort {label!r} held out.")
        raise
    for method, values in outputs.items():
        if (count := pd.isna(values).reshape(len(test), -1).any(axis=1).sum()) > 0:
            raise ValueError(
                f"{method} gave NaN for {count} of the {len(test)} rows of the cohort "
                f"{label!r}. Leave those samples out, or fill their gaps in a Pipeline."
            )
    return HeldOut(label, test, model, outputs)


def _predicted_columns(study: Study, held: HeldOut) -> pd.DataFrame:
    columns = {"y_pred": held.outputs["predict"]}
    for method, name in ("predict_proba", "proba"), ("decision_function", "decision"):
        if (values := held.by_class(method, study.classes)) is None:
            continue
        if name == "decision" and len(study.classes) == 2:
            columns[name] = values[:, 1]
        else:
            names = (f"{name}_{label}" for label in study.classes)
            columns.update(zip(names, values.T, strict=True))
    return pd.DataFrame(columns, held.rows)


def prediction_table(study: Study, folds: list[HeldOut]) -> pd.DataFrame:
    """The truth and the predictions, in the order of the table and with its index."""
    # A column named cohort, beside an index level of that name, would break groupby.
    known = {"held_out_cohort": study.cohorts.labels[study.cohorts.codes]}
    if study.task == "survival":
        known |= {"time": study.truth, "event": study.events == 1}
    elif study.task == "regression":
        known["y_true"] = study.truth
    else:
        known["y_true"] = study.classes[study.truth]
    parts = [_predicted_columns(study, held) for held in folds if held.outputs]
    return pd.DataFrame(known).join(pd.concat(parts)).set_axis(study.row_labels)
