"""The heat map of pairwise associations."""

from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.cluster import hierarchy

from .._core.steps import find_step
from ..association import BUFAMAssociator
from ._base import Display, label_ticks, signed_image


class AssociationDisplay(Display):
    """A heat map of effects. Untestable pairs are grey, and significant ones dotted.

    Parameters
    ----------
    effects : DataFrame of shape (n_features, n_features)
    significant : DataFrame of bool, of the same shape
    """

    _size = (7.5, 6.5)

    def __init__(self, effects: pd.DataFrame, significant: pd.DataFrame) -> None:
        self.effects = effects
        self.significant = significant

    @classmethod
    def from_estimator(
        cls, estimator: Any, *, max_features: int = 60, ax: Axes | None = None
    ) -> Self:
        """Draw a fitted associator, with related features next to each other.

        Parameters
        ----------
        estimator : BUFAMAssociator, or a Pipeline with one
        max_features : int, default=60
            Of more features, those in the strongest pairs are shown.
        ax : matplotlib Axes, default=None

        Returns
        -------
        display : AssociationDisplay
        """
        associator, _ = find_step(estimator, BUFAMAssociator)
        strongest = associator.associations_[["feature_a", "feature_b"]].head(
            max_features**2
        )
        usable = [
            name
            for name, kind in associator.feature_types_.items()
            if kind != "identifier"
        ]
        names = list(dict.fromkeys([*strongest.to_numpy().ravel(), *usable]))[
            :max_features
        ]
        effects = associator.to_matrix("effect", features=names)
        if len(names) > 2:
            distances = (
                1 - effects.abs().fillna(0).to_numpy()[np.triu_indices(len(names), 1)]
            )
            tree = hierarchy.linkage(distances, "average", optimal_ordering=True)
            names = [names[i] for i in hierarchy.leaves_list(tree)]
        significant = associator.to_matrix("qvalue", features=names) <= associator.alpha
        return cls(effects.loc[names, names], significant).plot(ax)

    def _draw(self, ax: Axes) -> None:
        values = self.effects.to_numpy(copy=True)
        np.fill_diagonal(values, 1.0)
        self.image_ = signed_image(
            ax, values, 1, "effect (dot: significant; grey: not tested)"
        )
        rows, columns = np.nonzero(self.significant.to_numpy())
        ax.scatter(columns, rows, s=3, color="black", linewidths=0)
        label_ticks(ax.xaxis, self.effects.columns, rotation=90)
        label_ticks(ax.yaxis, self.effects.index)
