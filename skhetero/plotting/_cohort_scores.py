"""A forest plot of held-out scores."""

from typing import Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .._core.checks import check_option
from ..model_selection import CohortValidation
from ._base import NEGATIVE, POSITIVE, UNKNOWN, Display, label_ticks, literal
from ._forest import draw_intervals

_CHANCE = {
    "roc_auc": 0.5,
    "roc_auc_ovr": 0.5,
    "concordance": 0.5,
    "r2": 0,
    "spearman": 0,
}


class CohortScoreDisplay(Display):
    """A forest plot of one metric: each held-out cohort, their mean, and a new cohort.

    Parameters
    ----------
    scores : DataFrame
        One metric's rows of `CohortValidation.scores`.
    confidence : float, default=0.95
        The level of their intervals.
    """

    def __init__(self, scores: pd.DataFrame, confidence: float = 0.95) -> None:
        self.scores = scores
        self.confidence = confidence
        self._size = (7.0, min(1.5 + 0.3 * len(scores), 12))

    @classmethod
    def from_result(
        cls,
        result: CohortValidation,
        *,
        metric: str | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw the result of `cross_validate_cohorts`.

        Parameters
        ----------
        result : CohortValidation
        metric : str, default=None
            By default, the first.
        ax : matplotlib Axes, default=None

        Returns
        -------
        display : CohortScoreDisplay
        """
        metrics = result.scores["metric"]
        metric = metrics.iloc[0] if metric is None else metric
        check_option("metric", metric, metrics.unique().tolist())
        return cls(result.scores[metrics == metric], result.confidence).plot(ax)

    def _draw(self, ax: Axes) -> None:
        is_summary = self.scores["is_summary"]
        own, summary = self.scores[~is_summary], self.scores[is_summary]
        k, metric, i2 = len(own), summary["metric"].iloc[0], summary["i2"].iloc[0]
        size = own["score"].abs().max()
        # An error in small units needs more decimals, and one in large units none.
        decimals = int(np.clip(1 - np.floor(np.log10(size)), 0, 8)) if size > 0 else 2
        decimals = max(decimals, 2 * (size < 10))
        columns = ["score", "lower", "upper"]
        new = summary[["score", "prediction_lower", "prediction_upper"]]
        for rows, table, color, marker in (
            (range(k), own[columns], NEGATIVE, "s"),
            ([k], summary[columns], POSITIVE, "D"),
            ([k + 1], new, "dimgrey", ""),
        ):
            draw_intervals(ax, rows, table, decimals, color=color, marker=marker)
        names = [f"{c} (n={n})" for c, n in zip(own["cohort"], own["n"], strict=True)]
        spread = "" if np.isnan(i2) else f" (I² {i2:.0%})"
        label_ticks(ax.yaxis, [*names, f"random effects{spread}", "a new cohort"])
        ax.axhline(k - 0.5, color=UNKNOWN, linewidth=0.8)
        if metric in _CHANCE:
            ax.axvline(_CHANCE[metric], color="black", linewidth=0.8)
        self._limit(ax, own[columns].to_numpy(float))
        ax.set(
            ylim=(k + 1.6, -0.6),
            xlabel=literal(f"{metric}, with {100 * self.confidence:g}% interval"),
        )

    @staticmethod
    def _limit(ax: Axes, values: np.ndarray) -> None:
        """With few cohorts, the summary's interval could shrink all else to a dot."""
        values = values[np.isfinite(values)]
        if len(values) and (span := np.ptp(values)):
            low, high = ax.get_xlim()
            ax.set_xlim(
                max(low, values.min() - 8 * span), min(high, values.max() + 8 * span)
            )
