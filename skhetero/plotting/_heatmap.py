"""Heat maps of features by class."""

from collections.abc import Hashable
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from .._core.checks import check_number
from .._core.targets import read_target
from .._core.typing import Array, TableLike
from .._core.views import VIEW_SEPARATOR
from .._stats.moments import Moments
from ._base import Display, label_ticks, literal, signed_image
from ._top_features import top_features


def _centres(sizes: Array) -> Array:
    return sizes.cumsum() - (sizes + 1) / 2


def draw_by_class(ax: Axes, values: Array, names: Any, labels: Any) -> AxesImage:
    """Standardised features in rows, and samples grouped by label in columns."""
    codes, classes = pd.factorize(pd.Series(labels), sort=True)
    values = values[np.argsort(codes, kind="stable")]
    moments = Moments.of(values)
    image = signed_image(ax, ((values - moments.mean) / moments.scale).T, 3, "z-score")
    sizes = np.bincount(codes)
    for end in sizes.cumsum()[:-1]:
        ax.axvline(end - 0.5, color="black", linewidth=1)
    ticks = [f"{literal(c)}\n(n={n})" for c, n in zip(classes, sizes, strict=True)]
    # The names of small neighbouring classes would run into each other.
    crowded = (sizes[1:] + sizes[:-1] < sizes.sum() / 4).any()
    ax.set_xticks(_centres(sizes), ticks, rotation=90 if crowded else 0)
    label_ticks(ax.yaxis, names)
    return image


class FeatureHeatmapDisplay(Display):
    """Each view's top features in rows, standardised, and samples grouped by class.

    Parameters
    ----------
    values : DataFrame of shape (n_samples, n_features)
        Its columns have two levels, the view and the feature.
    labels : array-like of shape (n_samples,)
        Classes are drawn in sorted order, or in that of a categorical's categories.
    """

    _size = (8.0, 6.0)

    def __init__(self, values: pd.DataFrame, labels: Any) -> None:
        self.values = values
        self.labels = labels

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: TableLike,
        y: Any,
        *,
        n_features: int = 10,
        view: Hashable = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw the strongest of the features that an estimator uses.

        Selectors rank by their `pvalues_` and `scores_`. A classifier has a selector
        for each pair of classes, and the pairs take turns to name a feature. Where
        there are no scores or no selectors, rank-sum tests of each pair on `X` and `y`
        rank the features, which makes even noise show a pattern. Columns that `X`
        lacks, or that are not numbers, are passed over.

        Parameters
        ----------
        estimator : selector or multiple kernel classifier, or a Pipeline with one
            Fitted. Of several in a Pipeline, the last is shown.
        X : DataFrame or array-like of shape (n_samples, n_features_in)
        y : array-like of shape (n_samples,)
        n_features : int, default=10
            The most features for each view.
        view : str, default=None
            The one view to show; by default, all.
        ax : matplotlib Axes, default=None

        Returns
        -------
        display : FeatureHeatmapDisplay
        """
        check_number("n_features", n_features, 1, integer=True)
        values = top_features(estimator, X, y, n_features, view)
        labels = read_target(y, len(values)).set_axis(values.index)
        return cls(values, labels).plot(ax)

    def _draw(self, ax: Axes) -> None:
        view_codes, views = pd.factorize(self.values.columns.get_level_values(0))
        class_codes, _ = pd.factorize(pd.Series(self.labels), sort=True)
        # Features that peak in the same class stand together, and form blocks.
        means = self.values.groupby(class_codes).mean().fillna(-np.inf).to_numpy()
        shown = self.values.iloc[:, np.lexsort((means.argmax(axis=0), view_codes))]
        names = [
            str(feature).removeprefix(f"{view}{VIEW_SEPARATOR}")
            for view, feature in shown.columns.tolist()
        ]
        self.image_ = draw_by_class(ax, shown.to_numpy(float), names, self.labels)
        if views.tolist() == ["all"]:
            return
        sizes = np.bincount(view_codes)
        for end in sizes.cumsum()[:-1]:
            ax.axhline(end - 0.5, color="black", linewidth=1)
        side = ax.secondary_yaxis("right")
        side.set_ticks(_centres(sizes), [literal(view) for view in views])
        side.tick_params(length=0)
