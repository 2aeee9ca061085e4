"""Forest plots: an association by cohort, and hazard ratios."""

from collections.abc import Hashable
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

from ..association import MetaAnalysis
from ..subtyping import SurvivalComparison
from ._base import NEGATIVE, POSITIVE, Display, label_ticks, literal


def draw_intervals(
    ax: Axes, rows: Any, estimates: pd.DataFrame, decimals: int = 2, **style: Any
) -> None:
    """Draw columns of (estimate, lower, upper), and write them out on the right."""

    def write(value: float) -> str:
        return f"{value:.2g}" if abs(value) >= 1e7 else f"{value:.{decimals}f}"

    middle, lower, upper = estimates.to_numpy(float).T
    ax.hlines(rows, lower, upper, color=style["color"])
    ax.plot(middle, rows, linestyle="", **style)
    for row, m, low, high in zip(rows, middle, lower, upper, strict=True):
        text = "not estimable" if np.isnan(m) else write(m)
        ax.text(
            1.02,
            row,
            text if np.isnan(low) else f"{text} ({write(low)}, {write(high)})",
            transform=ax.get_yaxis_transform(),
            va="center",
            fontsize="small",
            color=style["color"],
        )


def ratio_axis(ax: Axes) -> None:
    """Make the x axis logarithmic, with plain numbers and a line at 1."""
    ax.axvline(1, color="black", linewidth=0.8)
    ax.set_xscale("log")
    low, high = ax.get_xlim()
    steps = (1, 1.5, 2, 3, 5, 7) if high < 12 * low else (1, 2, 5)
    ax.xaxis.set_major_locator(LogLocator(subs=steps if high < 1000 * low else (1,)))
    ax.xaxis.set_major_formatter(FormatStrFormatter("%g"))
    ax.xaxis.set_minor_formatter(NullFormatter())


class CohortForestDisplay(Display):
    """One association in each cohort, above the random-effects estimate.

    Parameters
    ----------
    cohort_effects : DataFrame
        One pair's rows of `MetaAnalysis.cohort_effects`.
    combined : Series
        Its row of `MetaAnalysis.pairs`.
    """

    _size = (7.0, 3.5)

    def __init__(self, cohort_effects: pd.DataFrame, combined: pd.Series) -> None:
        self.cohort_effects = cohort_effects
        self.combined = combined

    @classmethod
    def from_result(
        cls,
        result: MetaAnalysis,
        feature_a: Hashable,
        feature_b: Hashable,
        *,
        ax: Axes | None = None,
    ) -> Self:
        """Draw one pair of a meta-analysis.

        Parameters
        ----------
        result : MetaAnalysis
        feature_a, feature_b : feature names, in either order
        ax : matplotlib Axes, default=None

        Returns
        -------
        display : CohortForestDisplay
        """
        own, combined = (
            t[t[["feature_a", "feature_b"]].isin([feature_a, feature_b]).all(axis=1)]
            for t in (result.cohort_effects, result.pairs)
        )
        if own.empty:
            raise ValueError(f"No cohort could test {feature_a!r} with {feature_b!r}.")
        return cls(own, combined.iloc[0]).plot(ax)

    def _draw(self, ax: Axes) -> None:
        own, combined, columns = (
            self.cohort_effects,
            self.combined,
            ["effect", "lower", "upper"],
        )
        draw_intervals(ax, range(len(own)), own[columns], color=NEGATIVE, marker="s")
        draw_intervals(
            ax, [len(own)], combined[columns].to_frame().T, color=POSITIVE, marker="D"
        )
        names = [f"{c} (n={n})" for c, n in zip(own["cohort"], own["n"], strict=True)]
        spread = "" if np.isnan(combined["i2"]) else f" (I² {combined['i2']:.0%})"
        label_ticks(ax.yaxis, [*names, f"random effects{spread}"])
        ax.axvline(0, color="black", linewidth=0.8)
        title = literal(f"{combined['feature_a']} with {combined['feature_b']}")
        ax.set(
            ylim=(len(own) + 0.6, -0.6), xlabel="effect, with 95% interval", title=title
        )


class HazardRatioDisplay(Display):
    """Hazard ratios with their intervals, crude beside adjusted.

    Parameters
    ----------
    hazard_ratios : DataFrame
        As `SurvivalComparison.hazard_ratios`.
    reference : object
        The level that they are relative to.
    """

    _size = (7.0, 4.0)

    def __init__(self, hazard_ratios: pd.DataFrame, reference: Any) -> None:
        self.hazard_ratios = hazard_ratios
        self.reference = reference

    @classmethod
    def from_result(cls, result: SurvivalComparison, *, ax: Axes | None = None) -> Self:
        """Draw the result of `compare_survival`.

        Parameters
        ----------
        result : SurvivalComparison
        ax : matplotlib Axes, default=None

        Returns
        -------
        display : HazardRatioDisplay
        """
        return cls(result.hazard_ratios, result.reference).plot(ax)

    def _draw(self, ax: Axes) -> None:
        table = self.hazard_ratios
        models = table.columns.intersection(["crude", "adjusted"])
        for i, model in enumerate(models):
            draw_intervals(
                ax,
                np.arange(len(table)) + 0.36 * (i - (len(models) - 1) / 2),
                table[[model, f"{model}_lower", f"{model}_upper"]],
                color=(NEGATIVE, POSITIVE)[i],
                marker="so"[i],
                label=model,
            )
        arms = table.index.to_frame()
        if arms.shape[1] > 1 and arms.iloc[:, 1].nunique() == 1:
            arms = arms.iloc[:, :1]
        label_ticks(
            ax.yaxis, (", ".join(map(str, arm)) for arm in arms.itertuples(index=False))
        )
        ratio_axis(ax)
        ax.set(
            ylim=(len(table) - 0.4, -0.6),
            xlabel=literal(
                f"hazard ratio against {table.index.names[-1]} = {self.reference}"
            ),
            ylabel=literal(", ".join(map(str, arms.columns))),
        )
        ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False)
