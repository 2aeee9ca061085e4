"""A forest plot of odds ratios."""

from typing import Any, Self

import pandas as pd
from matplotlib.axes import Axes

from .._core.steps import find_step
from ..genetics import ConditionalLogisticRegression
from ._base import NEGATIVE, Display, label_ticks
from ._forest import draw_intervals, ratio_axis


class OddsRatioDisplay(Display):
    """Odds ratios with their intervals.

    Parameters
    ----------
    summary : DataFrame
        As `ConditionalLogisticRegression.summary_`.
    """

    _size = (7.5, 4.0)

    def __init__(self, summary: pd.DataFrame) -> None:
        self.summary = summary

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Axes | None = None) -> Self:
        """Draw every term of a fitted model.

        Parameters
        ----------
        estimator : ConditionalLogisticRegression, or a Pipeline with one
        ax : matplotlib Axes, default=None

        Returns
        -------
        display : OddsRatioDisplay
        """
        model, _ = find_step(estimator, ConditionalLogisticRegression)
        return cls(model.summary_).plot(ax)

    def _draw(self, ax: Axes) -> None:
        table = self.summary
        estimates = table[["odds_ratio", "lower", "upper"]]
        draw_intervals(ax, range(len(table)), estimates, color=NEGATIVE, marker="s")
        label_ticks(ax.yaxis, (f"{k} ({v})" for k, v in table["contrast"].items()))
        ratio_axis(ax)
        ax.set(ylim=(len(table) - 0.4, -0.6), xlabel="odds ratio")
