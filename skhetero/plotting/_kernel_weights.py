"""Kernel weights by view."""

from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .._core.steps import find_step
from ..mkl import SMOMKLClassifier
from ._base import Display, label_ticks, literal, palette


class KernelWeightsDisplay(Display):
    """A bar for each view, divided by kernel. Weights are not importances.

    Parameters
    ----------
    weights : DataFrame of shape (n_views, n_kernel_types)
    """

    def __init__(self, weights: pd.DataFrame) -> None:
        self.weights = weights

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Axes | None = None) -> Self:
        """Draw the weights, averaged over the pairs of classes.

        Parameters
        ----------
        estimator : SMOMKLClassifier, or a Pipeline with one
        ax : matplotlib Axes, default=None

        Returns
        -------
        display : KernelWeightsDisplay
        """
        classifier, _ = find_step(estimator, SMOMKLClassifier)
        weights: dict[str, dict[str, float]] = {}
        for name, weight in zip(
            classifier.kernel_names_,
            classifier.kernel_weights_.mean(axis=0),
            strict=True,
        ):
            view, _, kernel = name.rpartition("__")
            weights.setdefault(view, {})[kernel] = weight
        return cls(pd.DataFrame.from_dict(weights, orient="index").fillna(0)).plot(ax)

    def _draw(self, ax: Axes) -> None:
        left, rows = np.zeros(len(self.weights)), np.arange(len(self.weights))
        for colour, (kernel, widths) in zip(
            palette(self.weights.shape[1]), self.weights.items(), strict=True
        ):
            ax.barh(rows, widths, left=left, color=colour, label=literal(kernel))
            left = left + widths.to_numpy()
        label_ticks(ax.yaxis, self.weights.index)
        ax.invert_yaxis()
        ax.set_xlabel("kernel weight")
        ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False)
