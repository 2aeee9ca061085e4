"""The gap curve, and the heat map of subtypes."""

from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .._core.missing import to_numbers
from .._core.steps import find_step
from .._core.typing import Array, TableLike
from ..subtyping import SparseKMeansSubtyper
from ._base import POSITIVE, Display
from ._heatmap import draw_by_class


class GapDisplay(Display):
    """The gap statistic by bound, with standard errors and the numbers of features.

    Parameters
    ----------
    gap : DataFrame
        As `SparseKMeansSubtyper.gap_`.
    l1_bound : float
        The bound that was chosen.
    """

    def __init__(self, gap: pd.DataFrame, l1_bound: float) -> None:
        self.gap = gap
        self.l1_bound = l1_bound

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Axes | None = None) -> Self:
        """Draw the curve of a subtyper that was fitted with `l1_bound="auto"`.

        Parameters
        ----------
        estimator : SparseKMeansSubtyper, or a Pipeline with one
        ax : matplotlib Axes, default=None

        Returns
        -------
        display : GapDisplay
        """
        subtyper, _ = find_step(estimator, SparseKMeansSubtyper)
        if subtyper.gap_ is None:
            raise ValueError(
                f"The subtyper has no gap curve, since l1_bound={subtyper.l1_bound}. "
                "Fit it with l1_bound='auto'."
            )
        return cls(subtyper.gap_, subtyper.l1_bound_).plot(ax)

    def _draw(self, ax: Axes) -> None:
        bounds = self.gap.index
        ax.errorbar(
            bounds, self.gap["gap"], self.gap["standard_error"], marker="o", capsize=3
        )
        ax.axvline(self.l1_bound, color=POSITIVE, linestyle="--", label="chosen")
        ax.set(xscale="log", xlabel="l1_bound (features with weight)", ylabel="gap")
        ticks = [
            f"{bound:.3g}\n({count})" for bound, count in self.gap["n_features"].items()
        ]
        ax.set_xticks(bounds, ticks, fontsize="small")
        ax.minorticks_off()
        ax.legend()


class SubtypeHeatmapDisplay(Display):
    """Standardised features in rows, and samples grouped by subtype in columns.

    Parameters
    ----------
    values : DataFrame of shape (n_samples, n_features)
    labels : ndarray of shape (n_samples,)
    """

    _size = (8.0, 5.5)

    def __init__(self, values: pd.DataFrame, labels: Array) -> None:
        self.values = values
        self.labels = labels

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: TableLike,
        *,
        n_features: int = 30,
        ax: Axes | None = None,
    ) -> Self:
        """Draw the features of most weight.

        Parameters
        ----------
        estimator : SparseKMeansSubtyper, or a Pipeline with one
        X : DataFrame or array-like
            The samples to assign and show.
        n_features : int, default=30
        ax : matplotlib Axes, default=None

        Returns
        -------
        display : SubtypeHeatmapDisplay
        """
        subtyper, X = find_step(estimator, SparseKMeansSubtyper, X)
        weights = subtyper.feature_weights_
        top = np.argsort(-weights, kind="stable")[
            : min(n_features, np.count_nonzero(weights))
        ]
        top = top[
            np.argsort(subtyper.cluster_centers_[:, top].argmax(axis=0), kind="stable")
        ]
        names = subtyper.schema_.columns[top]
        shown = subtyper.schema_.match(X).reindex(columns=names)
        table = pd.DataFrame(to_numbers(shown), shown.index, names, dtype=float)
        return cls(table, subtyper.predict(X)).plot(ax)

    def _draw(self, ax: Axes) -> None:
        self.image_ = draw_by_class(
            ax, self.values.to_numpy(float), self.values.columns, self.labels
        )
