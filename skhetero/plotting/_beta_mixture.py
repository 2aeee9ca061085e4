"""A beta mixture over the histogram that it was fitted to."""

from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy import stats

from .._core.steps import find_step
from .._core.typing import Array
from ..genetics import BetaMixture
from ._base import NEGATIVE, POSITIVE, UNKNOWN, Display


class BetaMixtureDisplay(Display):
    """The three states and their sum, over the histogram of the training values.

    Parameters
    ----------
    histogram : Series
        As `BetaMixture.histogram_`.
    states : DataFrame
        As `BetaMixture.states_`.
    thresholds : ndarray of shape (2,)
    """

    def __init__(
        self, histogram: pd.Series, states: pd.DataFrame, thresholds: Array
    ) -> None:
        self.histogram = histogram
        self.states = states
        self.thresholds = thresholds

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Axes | None = None) -> Self:
        """Draw a fitted mixture.

        Parameters
        ----------
        estimator : BetaMixture, or a Pipeline with one
        ax : matplotlib Axes, default=None

        Returns
        -------
        display : BetaMixtureDisplay
        """
        model, _ = find_step(estimator, BetaMixture)
        return cls(model.histogram_, model.states_, model.thresholds_).plot(ax)

    def _draw(self, ax: Axes) -> None:
        edges = np.append(self.histogram.index.left, 1.0)
        heights = self.histogram.to_numpy() / self.histogram.sum() / np.diff(edges)
        ax.stairs(heights, edges, fill=True, color=UNKNOWN, alpha=0.6, label="values")
        grid = np.linspace(0, 1, 801)[1:-1]
        weights, a, b = self.states[["weight", "a", "b"]].to_numpy().T[..., None]
        curves = weights * stats.beta.pdf(grid, a, b)
        for (name, weight), curve, colour in zip(
            self.states["weight"].items(),
            curves,
            (NEGATIVE, "#e08214", POSITIVE),
            strict=True,
        ):
            ax.plot(grid, curve, color=colour, label=f"{name} ({weight:.0%})")
        ax.plot(grid, curves.sum(axis=0), "k--", linewidth=1, label="mixture")
        # A shape below 1 has no finite peak, so the histogram sets the height.
        top = 1.25 * heights.max()
        ax.vlines(self.thresholds, 0, top, "grey", ":", label="thresholds")
        ax.set(xlim=(0, 1), ylim=(0, top), xlabel="beta value", ylabel="density")
        ax.legend(loc="upper center", frameon=False, fontsize="small")
