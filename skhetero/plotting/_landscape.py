"""Samples on the landscape."""

from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .._core.feature_types import Kind, encode, infer_type
from .._core.steps import find_step
from .._core.targets import read_target
from .._core.typing import Array, TableLike
from ..landscape import FrozenPCALandscape
from ._base import UNKNOWN, Display, literal, palette


class LandscapeDisplay(Display):
    """A scatter plot of two components.

    Parameters
    ----------
    coordinates : DataFrame of shape (n_samples, 2)
        The column names label the axes.
    color : Series of shape (n_samples,), default=None
        Numbers get a colour bar, and levels a legend. Missing values are grey.
    """

    def __init__(
        self, coordinates: pd.DataFrame, color: pd.Series | None = None
    ) -> None:
        self.coordinates = coordinates
        self.color = color

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: TableLike = None,
        *,
        color: Any = None,
        components: tuple[int, int] = (0, 1),
        ax: Axes | None = None,
    ) -> Self:
        """Draw the training samples, or others.

        Parameters
        ----------
        estimator : FrozenPCALandscape, or a Pipeline with one
        X : DataFrame or array-like, default=None
            Samples to place. By default, those of `fit`.
        color : array-like of shape (n_samples,), default=None
            In the order of the samples.
        components : pair of int, default=(0, 1)
        ax : matplotlib Axes, default=None

        Returns
        -------
        display : LandscapeDisplay
        """
        landscape, X = find_step(estimator, FrozenPCALandscape, X)
        if max(components) >= landscape.n_components_:
            raise ValueError(
                f"components is {components}, but the landscape has "
                f"{landscape.n_components_}, numbered from 0."
            )
        placed = np.asarray(
            landscape.embedding_ if X is None else landscape.transform(X)
        )
        shares = landscape.explained_variance_ratio_
        coordinates = pd.DataFrame(
            {f"component {c} ({shares[c]:.1%})": placed[:, c] for c in components}
        )
        return cls(
            coordinates, None if color is None else read_target(color, len(placed))
        ).plot(ax)

    def _draw(self, ax: Axes) -> None:
        x, y = self.coordinates.to_numpy().T
        ax.set(xlabel=self.coordinates.columns[0], ylabel=self.coordinates.columns[1])

        def scatter(rows: Array, **style: Any) -> Any:
            return ax.scatter(x[rows], y[rows], s=14, linewidths=0, alpha=0.85, **style)

        if self.color is None:
            scatter(np.arange(len(x)))
            return
        feature = infer_type(self.color)
        if feature.kind == Kind.identifier:
            raise ValueError(
                f"color cannot be drawn ({feature.reason}). Give numbers or a few levels."
            )
        values = encode(self.color.to_frame(), [feature])[:, 0]
        title = None if self.color.name is None else literal(self.color.name)
        if np.isnan(values).any():
            scatter(np.isnan(values), color=UNKNOWN, label="missing")
        if feature.kind == Kind.numeric:
            known = ~np.isnan(values)
            ax.figure.colorbar(scatter(known, c=values[known]), ax=ax, label=title)
            return
        for code, colour in enumerate(palette(len(feature.levels))):
            scatter(values == code, color=colour, label=literal(feature.levels[code]))
        ax.legend(title=title, fontsize="small")
