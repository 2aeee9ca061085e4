"""Kaplan-Meier curves with a table of the numbers at risk."""

from collections.abc import Hashable
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .._core.checks import examples
from ..subtyping import SurvivalComparison
from ._base import Display, literal, palette

_LINE_STYLES = ("-", "--", ":", "-.")


class KaplanMeierDisplay(Display):
    """Survival curves with their bands and censoring marks, above a risk table.

    Parameters
    ----------
    curves : DataFrame
        As `SurvivalComparison.curves`.
    time : str
        The label of the time axis.
    logrank_pvalue : float

    Attributes
    ----------
    at_risk : DataFrame of shape (n_arms, n_ticks)
        The table that is drawn.
    """

    _size = (7.0, 5.5)

    def __init__(
        self, curves: pd.DataFrame, time: Hashable, logrank_pvalue: float
    ) -> None:
        self.curves = curves
        self.time = time
        self.logrank_pvalue = logrank_pvalue
        end = curves.index.get_level_values(-1).max()
        ticks = [t for t in MaxNLocator(6).tick_values(0, end) if 0 <= t <= end]
        self.at_risk = pd.DataFrame(
            [
                np.append(curve["at_risk"], 0)[np.searchsorted(curve.index, ticks)]
                for curve in self._arms().values()
            ],
            [", ".join(map(str, arm)) for arm in self._arms()],
            ticks,
        )

    @classmethod
    def from_result(
        cls, result: SurvivalComparison, *, group: Any = None, ax: Axes | None = None
    ) -> Self:
        """Draw the result of `compare_survival`.

        Parameters
        ----------
        result : SurvivalComparison
        group : object, default=None
            Where treatments were compared, the one group to show.
        ax : matplotlib Axes, default=None

        Returns
        -------
        display : KaplanMeierDisplay
        """
        if group is None:
            return cls(result.curves, result.time, result.logrank_pvalue).plot(ax)
        index = result.arms.index
        groups = index.unique(0) if index.nlevels > 1 else []
        if group not in groups:
            raise ValueError(
                f"group is {group!r}; treatments were compared in {examples(groups, 20) or 'none'}."
            )
        pvalue = result.hazard_ratios.xs(group)["logrank_pvalue"].iloc[0]
        return cls(result.curves.xs(group), result.time, pvalue).plot(ax)

    def _arms(self) -> dict[tuple[Any, ...], pd.DataFrame]:
        index = self.curves.index
        keys = [index.get_level_values(i) for i in range(index.nlevels - 1)]
        return {
            arm: curve.droplevel(list(range(len(keys))))
            for arm, curve in self.curves.groupby(keys, sort=False)
        }

    def _draw(self, ax: Axes) -> None:
        arms = self._arms()
        groups, treatments = (
            list(dict.fromkeys(arm[i] for arm in arms)) for i in (0, -1)
        )
        for row, (arm, curve) in enumerate(arms.items()):
            colour = palette(len(groups))[groups.index(arm[0])]
            style = _LINE_STYLES[treatments.index(arm[1]) % 4] if len(arm) > 1 else "-"
            label = literal(self.at_risk.index[row])
            ax.step(
                curve.index,
                curve["survival"],
                where="post",
                color=colour,
                ls=style,
                label=label,
            )
            if len(arms) <= 4:
                band = curve.index, curve["lower"], curve["upper"]
                ax.fill_between(
                    *band, step="post", color=colour, alpha=0.15, linewidth=0
                )
            censored = curve["survival"][curve["censored"] > 0]
            ax.plot(
                censored.index,
                censored,
                "|",
                color=colour,
                markersize=3,
                markeredgewidth=0.5,
            )
            self._write_row(ax, row + 1, label, self.at_risk.iloc[row], colour)
        self._write_row(ax, 0, "at risk", pd.Series(), "black")
        ax.set_xticks(self.at_risk.columns)
        ax.set(
            xlim=(0, None), ylim=(0, 1.02), xlabel=literal(self.time), ylabel="survival"
        )
        title = ", ".join(map(str, self.curves.index.names[:-1]))
        ax.legend(
            title=literal(f"{title}\nlog-rank p = {self.logrank_pvalue:.2g}"),
            fontsize="small",
            title_fontsize="small",
            frameon=False,
        )

    @staticmethod
    def _write_row(
        ax: Axes, row: int, label: str, counts: pd.Series, colour: Any
    ) -> None:
        """Rows hang a fixed distance below the axes, which layout engines allow for."""
        cells = [
            (0, -18, label, "right"),
            *((t, 0, str(n), "center") for t, n in counts.items()),
        ]
        for time, shift, text, align in cells:
            ax.annotate(
                text,
                (time, 0),
                (shift, -38 - 12 * row),
                xycoords=ax.get_xaxis_transform(),
                textcoords="offset points",
                ha=align,
                va="center",
                color=colour,
                fontsize="small",
                annotation_clip=False,
            )
