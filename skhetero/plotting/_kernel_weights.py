"""Kernel weights by view."""

from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from mpl_toolkits.axes_grid1 import make_axes_locatable

from .._core.steps import find_step
from ..mkl._base import BaseMKL
from ..mkl._custom import kernel_name
from ._base import UNKNOWN, Display, label_ticks, literal, palette

_MAX_VIEWS = 30


class KernelWeightsDisplay(Display):
    """A bar for each view, divided by kernel. Weights are not importances.

    Parameters
    ----------
    weights : DataFrame of shape (n_views, n_kernel_types)
    importance : DataFrame, default=None
        The table of `view_importance`, drawn beside the weights. Of many views, the
        30 most important are shown, or without this the 30 heaviest.
    """

    def __init__(
        self, weights: pd.DataFrame, importance: pd.DataFrame | None = None
    ) -> None:
        self.weights = weights
        self.importance = importance

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        importance: pd.DataFrame | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw the weights, averaged over the pairs of classes.

        Parameters
        ----------
        estimator : SMOMKLClassifier or SMOMKLClassifierCV, or a Pipeline with one
        importance : DataFrame, default=None
            The table of `view_importance`.
        ax : matplotlib Axes, default=None

        Returns
        -------
        display : KernelWeightsDisplay
        """
        classifier, _ = find_step(estimator, BaseMKL)
        means = iter(classifier.kernel_weights_.mean(axis=0))
        weights = [
            {kernel_name(own, k): next(means) for k in range(len(own))}
            for own in classifier.layout_.kernels
        ]
        table = pd.DataFrame(weights, list(classifier.views_)).fillna(0)
        return cls(table, importance).plot(ax)

    def _draw(self, ax: Axes) -> None:
        weights, importance = self.weights, self.importance
        if len(weights) > _MAX_VIEWS:
            order = (
                weights.sum(axis=1) if importance is None else importance["importance"]
            )
            weights = weights.loc[order.nlargest(_MAX_VIEWS).index]
        left, rows = np.zeros(len(weights)), np.arange(len(weights))
        for colour, (kernel, widths) in zip(
            palette(weights.shape[1]), weights.items(), strict=True
        ):
            ax.barh(rows, widths, left=left, color=colour, label=literal(kernel))
            left = left + widths.to_numpy()
        label_ticks(ax.yaxis, weights.index)
        ax.set(xlabel="kernel weight", ylim=(len(rows) - 0.5, -0.5))
        ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False)
        if importance is not None:
            shown = importance.loc[weights.index]
            side = make_axes_locatable(ax).append_axes("right", "100%", 0.2, sharey=ax)
            self.importance_ax_ = side
            side.barh(rows, shown["importance"], xerr=shown["std"], color=UNKNOWN)
            side.axvline(0, color="black", linewidth=0.8)
            side.tick_params(labelleft=False)
            side.set_xlabel("fall in score when shuffled")
