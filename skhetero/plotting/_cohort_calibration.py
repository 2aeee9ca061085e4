"""Observed against predicted, in each held-out cohort."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy import special

from .._core.checks import check_number, check_option
from .._core.typing import Array
from .._stats.intervals import wilson
from ..model_selection import CohortValidation
from ._base import Display, literal, palette

Observed = tuple[Any, Any, Any]
_LEAST_GROUP = 10
# With more cohorts, their intervals would hide the curves.
_MOST_WITH_INTERVALS = 6


class CohortCalibrationDisplay(Display):
    """What happened against what was predicted, in groups of each held-out cohort.

    A model can rank well at a new site and still predict too high or too low there. For
    classes and numbers, calibrated curves follow the diagonal. A survival model's risk
    score is no probability, so its curves should rise, but have no diagonal to follow.

    Parameters
    ----------
    curves : DataFrame
        A row for each group: `cohort`, `n`, the mean `predicted`, and `observed` with its
        `lower` and `upper` limits. These take rows for independent.
    xlabel, ylabel : str
    diagonal : bool, default=True
        Whether the predictions are in the units of what is observed.
    """

    _size = (6.4, 4.6)

    def __init__(
        self, curves: pd.DataFrame, xlabel: str, ylabel: str, diagonal: bool = True
    ) -> None:
        self.curves = curves
        self.xlabel = xlabel
        self.ylabel = ylabel
        self.diagonal = diagonal

    @classmethod
    def from_result(
        cls,
        result: CohortValidation,
        *,
        n_bins: int = 5,
        pos_label: Any = None,
        time: float | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw the result of `cross_validate_cohorts`.

        Parameters
        ----------
        result : CohortValidation
        n_bins : int, default=5
            The groups of each cohort, by quantiles of the prediction. A cohort gets fewer
            if they would average under 10 rows, and equal predictions stay together.
        pos_label : label, default=None
            For classes, the one that is set against the rest. By default the last.
        time : float, default=None
            For survival, when the Kaplan-Meier risk is read. By default the median time
            of the events. A group that was not followed so long has no point.
        ax : matplotlib Axes, default=None

        Returns
        -------
        display : CohortCalibrationDisplay
        """
        check_number("n_bins", n_bins, 1, integer=True)
        table = result.predictions.reset_index(drop=True).dropna(subset="y_pred")
        observe: Callable[[pd.DataFrame, float], Observed]
        if result.task == "classification":
            label = result.classes[-1] if pos_label is None else pos_label
            check_option("pos_label", label, result.classes.tolist())
            # The column is named after the class, which True or 1.0 may stand for.
            label = result.classes[result.classes.tolist().index(label)]
            column, observe = f"proba_{label}", partial(_share, label)
            if column not in table:
                raise ValueError(
                    "Calibration needs probabilities, and the classifier has no "
                    "predict_proba. Wrap it in CalibratedClassifierCV."
                )
            labels = f"predicted probability of {label}", "observed share"
        elif result.task == "regression":
            column, observe, labels = "y_pred", _mean, ("predicted", "observed mean")
        else:
            check_number("time", time, 0, also=[None])
            time = table["time"][table["event"]].median() if time is None else time
            column, observe = "y_pred", partial(_risk, time)
            labels = "predicted risk score", f"observed risk by time {time:.4g}"
        by_cohort = table.groupby("held_out_cohort")
        curves = pd.DataFrame(
            [
                (
                    cohort,
                    len(rows),
                    rows[column].mean(),
                    *observe(rows, result.confidence),
                )
                for cohort in result.estimators
                for own in [by_cohort.get_group(cohort)]
                for _, rows in own.groupby(_groups(own[column].to_numpy(float), n_bins))
            ],
            columns=["cohort", "n", "predicted", "observed", "lower", "upper"],
        )
        return cls(curves, *labels, diagonal=result.task != "survival").plot(ax)

    def _draw(self, ax: Axes) -> None:
        cohorts = self.curves.groupby("cohort", sort=False)
        for (cohort, own), color in zip(cohorts, palette(len(cohorts)), strict=True):
            x, label = own["predicted"], literal(cohort)
            ax.plot(x, own["observed"], "o-", color=color, markersize=4, label=label)
            if len(cohorts) <= _MOST_WITH_INTERVALS:
                ax.vlines(x, own["lower"], own["upper"], color=color, alpha=0.4)
        if self.diagonal:
            ends = [*ax.get_xlim(), *ax.get_ylim()]
            limits = min(ends), max(ends)
            ax.plot(limits, limits, "k--", linewidth=0.8, zorder=1)
            ax.set(xlim=limits, ylim=limits)
        ax.set(xlabel=literal(self.xlabel), ylabel=literal(self.ylabel))
        if len(cohorts) <= 20:
            ax.legend(
                loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small"
            )


def _groups(predicted: Array, n_bins: int) -> Array:
    n_bins = max(min(n_bins, len(predicted) // _LEAST_GROUP), 1)
    return np.searchsorted(
        np.quantile(predicted, np.arange(1, n_bins) / n_bins), predicted
    )


def _share(label: Any, rows: pd.DataFrame, confidence: float) -> Observed:
    share = (rows["y_true"] == label).mean()
    return share, *wilson(share, np.array(len(rows)), confidence)


def _mean(rows: pd.DataFrame, confidence: float) -> Observed:
    mean = rows["y_true"].mean()
    reach = special.stdtrit(len(rows) - 1, (1 + confidence) / 2) * rows["y_true"].sem()
    return mean, mean - reach, mean + reach


def _risk(time: float, rows: pd.DataFrame, confidence: float) -> Observed:
    from lifelines import KaplanMeierFitter

    curve = KaplanMeierFitter(alpha=1 - confidence).fit(rows["time"], rows["event"])
    risk, n_followed = 1 - curve.predict(time), (rows["time"] >= time).sum()
    if not n_followed and risk < 1:
        return np.nan, np.nan, np.nan
    if risk in (0, 1):
        # Greenwood's variance is 0 at either end.
        return risk, *wilson(risk, n_followed or rows["event"].sum(), confidence)
    lower, upper = np.sort(1 - curve.confidence_interval_.loc[:time].iloc[-1])
    return risk, lower, upper
