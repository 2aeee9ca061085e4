"""Samples on the landscape, and its components against clinical columns."""

from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Ellipse, Patch

from .._core.checks import check_option
from .._core.feature_types import encode, infer_type
from .._core.frames import to_pandas
from .._core.kinds import Kind
from .._core.names import align_rows
from .._core.targets import read_target
from .._core.typing import Array, TableLike
from ..landscape._finding import find_landscape
from ..landscape._placing import reference_patients
from ._base import UNKNOWN, Display, label_ticks, literal, palette, signed_image

# The radius, in standard deviations, that holds 95% of a normal in two dimensions.
_RADIUS_95 = 2.448
_MAX_NAMED = 10


def landscape_parts(
    estimator: Any,
    X: TableLike,
    color: Any,
    components: tuple[int, int],
    new: TableLike,
) -> dict[str, Any]:
    """The arguments of a `LandscapeDisplay`, from those of its `from_estimator`."""
    landscape, X = find_landscape(estimator, X)
    if max(components) >= landscape.n_components_:
        raise ValueError(
            f"components is {components}, but the landscape has "
            f"{landscape.n_components_}, numbered from 0."
        )
    shown, shares = list(components), landscape.explained_variance_ratio_
    placed = (
        reference_patients(landscape)
        if X is None
        else to_pandas(landscape.transform(X))
    )
    coordinates = placed.iloc[:, shown].set_axis(
        [f"component {c} ({shares[c]:.1%})" for c in shown], axis=1
    )
    has_ids = isinstance(color, pd.Series) and not any(
        isinstance(index, pd.RangeIndex) for index in (color.index, placed.index)
    )
    color = align_rows(color, placed.index, "color") if has_ids else color
    color = None if color is None else read_target(color, len(placed))
    covariances = None
    if new is not None:
        _, new = find_landscape(estimator, new)
        covariances = landscape.uncertainty(new, return_cov=True)[:, shown][..., shown]
        new = to_pandas(landscape.transform(new)).iloc[:, shown]
    return {
        "coordinates": coordinates,
        "color": color,
        "new": new,
        "covariances": covariances,
    }


class LandscapeDisplay(Display):
    """Two components as points or hexagons, with new patients marked.

    Parameters
    ----------
    coordinates : DataFrame of shape (n_samples, 2)
        The column names label the axes.
    color : Series of shape (n_samples,), default=None
        Numbers get a colour bar, and levels a legend. Missing values are grey.
    kind : {"points", "hexagons"}, default="points"
        A hexagon shows its samples' mean, their commonest level, or their number.
    new : DataFrame of shape (n_new, 2), default=None
        Patients to mark with stars.
    covariances : ndarray of shape (n_new, 2, 2), default=None
        Their uncertainty from missing genes, drawn as 95% ellipses.
    """

    def __init__(
        self,
        coordinates: pd.DataFrame,
        color: pd.Series | None = None,
        *,
        kind: Literal["points", "hexagons"] = "points",
        new: pd.DataFrame | None = None,
        covariances: Array | None = None,
    ) -> None:
        check_option("kind", kind, ["points", "hexagons"])
        self.coordinates = coordinates
        self.color = color
        self.kind = kind
        self.new = new
        self.covariances = covariances

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: TableLike = None,
        *,
        color: Any = None,
        components: tuple[int, int] = (0, 1),
        kind: Literal["points", "hexagons"] = "points",
        new: TableLike = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw the training samples, or others.

        Parameters
        ----------
        estimator : FrozenPCALandscape or LandscapeClassifier, or a Pipeline with one
        X : DataFrame or array-like, default=None
            Samples to place. By default, those of `fit`.
        color : Series or array-like of shape (n_samples,), default=None
            Any column or score. A Series with ids is matched by them, and anything
            else by position.
        components : pair of int, default=(0, 1)
        kind : {"points", "hexagons"}, default="points"
        new : DataFrame or array-like, default=None
            The expression of patients to mark, with their uncertainty.
        ax : matplotlib Axes, default=None

        Returns
        -------
        display : LandscapeDisplay
        """
        return cls(
            **landscape_parts(estimator, X, color, components, new), kind=kind
        ).plot(ax)

    def _draw(self, ax: Axes) -> None:
        ax.set(xlabel=self.coordinates.columns[0], ylabel=self.coordinates.columns[1])
        values, levels, title = None, (), None
        if self.color is not None:
            feature = infer_type(self.color)
            if feature.kind == Kind.identifier:
                raise ValueError(
                    f"color cannot be drawn ({feature.reason}). Give numbers or a few levels."
                )
            values, levels = (
                encode(self.color.to_frame(), [feature])[:, 0],
                feature.levels,
            )
            title = None if self.color.name is None else literal(self.color.name)
        colours = palette(len(levels))
        style: dict[str, Any] = (
            {"cmap": ListedColormap(colours), "vmin": -0.5, "vmax": len(levels) - 0.5}
            if levels
            else {}
        )
        marks = self._draw_samples(ax, values, bool(levels), style)
        if levels:
            handles = [
                Patch(color=c, label=literal(v))
                for c, v in zip(colours, levels, strict=True)
            ]
            ax.legend(handles=handles, title=title, fontsize="small")
        elif values is not None or self.kind == "hexagons":
            ax.figure.colorbar(
                marks, ax=ax, label="samples" if values is None else title
            )
        if self.new is not None:
            self._draw_new(ax, self.new)

    def _draw_samples(
        self, ax: Axes, values: Array | None, discrete: bool, style: dict[str, Any]
    ) -> Any:
        x, y = self.coordinates.to_numpy().T
        known = ~np.isnan(x if values is None else x + values)
        shade = None if values is None else values[known]
        ax.scatter(x[~known], y[~known], s=14, linewidths=0, color=UNKNOWN)
        if self.kind == "points":
            return ax.scatter(
                x[known], y[known], 14, shade, linewidths=0, alpha=0.85, **style
            )

        def summary(inside: Any) -> Any:
            return (
                np.bincount(np.array(inside, int)).argmax()
                if discrete
                else np.mean(inside)
            )

        size = int(np.clip(np.sqrt(known.sum()) * 0.7, 5, 40))
        return ax.hexbin(
            x[known],
            y[known],
            shade,
            gridsize=size,
            mincnt=1,
            reduce_C_function=summary,
            edgecolors="white",
            **style,
        )

    def _draw_new(self, ax: Axes, new: pd.DataFrame) -> None:
        points = new.to_numpy()
        ax.plot(
            *points.T,
            "*",
            color="red",
            markeredgecolor="black",
            markersize=10,
            zorder=4,
        )
        for i in np.flatnonzero(~np.isnan(points[:, 0])):
            if self.covariances is not None:
                variances, axes = np.linalg.eigh(self.covariances[i])
                width, height = 2 * _RADIUS_95 * np.sqrt(variances.clip(0))
                angle = np.degrees(np.arctan2(axes[1, 0], axes[0, 0]))
                ax.add_patch(
                    Ellipse(points[i], width, height, angle=angle, fill=False, zorder=5)
                )
            if len(new) <= _MAX_NAMED:
                name = literal(new.index.get_level_values(-1)[i])
                box = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 1}
                ax.annotate(
                    name,
                    points[i],
                    (9, 9),
                    textcoords="offset points",
                    fontsize="small",
                    bbox=box,
                )


class ComponentAssociationDisplay(Display):
    """Components against clinical columns. Significant pairs are dotted.

    Parameters
    ----------
    effects : DataFrame of shape (n_columns, n_components)
    significant : DataFrame of bool, of the same shape
    """

    def __init__(self, effects: pd.DataFrame, significant: pd.DataFrame) -> None:
        self.effects = effects
        self.significant = significant

    @classmethod
    def from_result(
        cls, associations: pd.DataFrame, *, alpha: float = 0.01, ax: Axes | None = None
    ) -> Self:
        """Draw the table of `component_associations`.

        Parameters
        ----------
        associations : DataFrame
        alpha : float, default=0.01
            The false discovery rate of the dots.
        ax : matplotlib Axes, default=None

        Returns
        -------
        display : ComponentAssociationDisplay
        """
        effects, qvalues = (
            associations.pivot_table(key, "column", "component", sort=False)
            for key in ("effect", "qvalue")
        )
        return cls(effects, qvalues <= alpha).plot(ax)

    def _draw(self, ax: Axes) -> None:
        self.image_ = signed_image(
            ax, self.effects.to_numpy(), 1, "effect (dot: significant)"
        )
        rows, columns = np.nonzero(self.significant.to_numpy())
        ax.scatter(columns, rows, s=8, color="black", linewidths=0)
        label_ticks(
            ax.xaxis, (name.removeprefix("component_") for name in self.effects.columns)
        )
        label_ticks(ax.yaxis, self.effects.index)
        ax.set_xlabel("component")
