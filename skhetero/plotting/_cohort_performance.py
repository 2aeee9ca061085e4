"""Sensitivity and specificity by cohort."""

from collections.abc import Hashable
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .._core.checks import check_number, check_option, examples
from .._core.cohorts import cohort_columns, find_cohorts
from .._core.frames import to_pandas
from .._core.targets import read_target
from .._core.typing import TableLike
from .._stats.intervals import wilson
from ._base import NEGATIVE, POSITIVE, Display, label_ticks


class CohortPerformanceDisplay(Display):
    """Sensitivity and specificity in each cohort, with Wilson's intervals.

    A threshold can fail at a new site where the ranking holds, which an AUC hides.

    Parameters
    ----------
    rates : DataFrame
        Indexed by cohort and by "sensitivity" or "specificity", with `rate`, `low`,
        `high`, and the counts `correct` and `n`.
    """

    _size = (6.4, 3.6)

    def __init__(self, rates: pd.DataFrame) -> None:
        self.rates = rates

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: TableLike,
        y: Any,
        *,
        cohort: Hashable = "auto",
        pos_label: Any = None,
        confidence: float = 0.95,
        ax: Axes | None = None,
    ) -> Self:
        """Draw any fitted classifier's results on samples that it has not seen.

        Parameters
        ----------
        estimator : classifier
        X : DataFrame or array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        cohort : "auto", name, position or None, default="auto"
        pos_label : label, default=None
            The class of cases, set against the rest. By default the last of `classes_`.
        confidence : float, default=0.95
        ax : matplotlib Axes, default=None

        Returns
        -------
        display : CohortPerformanceDisplay
        """
        table = to_pandas(X, cohort=cohort)
        cohorts = find_cohorts(table, cohort, cohort_columns(table, cohort))
        pos_label = estimator.classes_[-1] if pos_label is None else pos_label
        check_option("pos_label", pos_label, estimator.classes_.tolist())
        rates = _rates(
            y,
            estimator.predict(X),
            cohorts.labels[cohorts.codes],
            pos_label,
            confidence,
        )
        return cls(rates).plot(ax)

    @classmethod
    def from_predictions(
        cls,
        y_true: Any,
        y_pred: Any,
        cohorts: Any = None,
        *,
        pos_label: Any = None,
        confidence: float = 0.95,
        ax: Axes | None = None,
    ) -> Self:
        """Draw held-out predictions, such as those of `cross_val_predict`.

        Parameters
        ----------
        y_true, y_pred : array-like of shape (n_samples,)
            Class labels.
        cohorts : array-like of shape (n_samples,), default=None
        pos_label : label, default=None
            The class of cases, set against the rest. By default the last in sorted order.
        confidence : float, default=0.95
        ax : matplotlib Axes, default=None

        Returns
        -------
        display : CohortPerformanceDisplay
        """
        from sklearn.utils.multiclass import unique_labels

        labels = unique_labels(y_true, y_pred).tolist()
        pos_label = labels[-1] if pos_label is None else pos_label
        check_option("pos_label", pos_label, labels)
        cohorts = [None] * len(y_pred) if cohorts is None else cohorts
        return cls(_rates(y_true, y_pred, cohorts, pos_label, confidence)).plot(ax)

    def _draw(self, ax: Axes) -> None:
        cohorts = self.rates.index.unique(0)
        styles = {"sensitivity": (POSITIVE, -0.15), "specificity": (NEGATIVE, 0.15)}
        for measure, own in self.rates.groupby(level=1):
            colour, shift = styles[measure]
            rows = cohorts.get_indexer(own.index.get_level_values(0)) + shift
            ax.hlines(rows, own["low"], own["high"], colour)
            ax.plot(own["rate"], rows, "o", color=colour, label=measure, clip_on=False)
            for row, correct, n in zip(rows, own["correct"], own["n"], strict=True):
                ax.text(1.03, row, f"{correct}/{n}", color=colour, va="center")
        label_ticks(ax.yaxis, cohorts)
        ax.set(xlabel="share correct", xlim=(0, 1), ylim=(len(cohorts) - 0.5, -0.5))
        ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False)


def _rates(
    y_true: Any, y_pred: Any, cohorts: Any, pos_label: Any, confidence: float
) -> pd.DataFrame:
    check_number("confidence", confidence, 0, 1, strict=True)
    truth = read_target(y_true, len(y_pred))
    if len(cohorts) != len(truth):
        raise ValueError(f"cohorts has {len(cohorts)} labels for {len(truth)} samples.")
    if truth.isna().any():
        rows = examples(np.flatnonzero(truth.isna()))
        raise ValueError(
            f"y has no label at positions {rows}. Leave those samples out."
        )
    is_case, names = (
        (truth == pos_label).to_numpy(),
        pd.Series(list(cohorts), dtype=object),
    )
    samples = pd.DataFrame(
        {
            "cohort": names.where(
                names.notna(), "all" if names.isna().all() else "none"
            ),
            "measure": np.where(is_case, "sensitivity", "specificity"),
            "right": is_case == (np.asarray(y_pred) == pos_label),
        }
    )
    by_cell = samples.groupby(["cohort", "measure"], sort=False)["right"]
    rates = by_cell.agg(rate="mean", correct="sum", n="size")
    low, high = wilson(rates["rate"].to_numpy(), rates["n"].to_numpy(), confidence)
    return rates.assign(low=low, high=high)
