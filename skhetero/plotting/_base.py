"""What the displays share."""

from collections.abc import Iterable
from typing import Any, Self

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from .._core.typing import Array

POSITIVE, NEGATIVE, UNKNOWN = "#b2182b", "#2166ac", "#bdbdbd"
_MAX_TICKS = 60


class Display:
    """Subclasses hold their numbers and implement `_draw`."""

    _size: tuple[float, float] = (6.4, 4.8)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw the display, and set `ax_` and `figure_`.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            By default, those of a new figure.

        Returns
        -------
        self : Display
        """
        if ax is None:
            import matplotlib.pyplot as plt

            _, ax = plt.subplots(figsize=self._size, layout="constrained")
        self.ax_, self.figure_ = ax, ax.figure
        self._draw(ax)
        return self

    def _draw(self, ax: Axes) -> None:
        raise NotImplementedError


def literal(name: Any) -> str:
    """A user's text, such that matplotlib neither typesets it nor hides it in legends."""
    text = str(name).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def palette(count: int) -> list[Any]:
    """Colours for categories."""
    if count > 20:
        return list(mpl.colormaps["turbo"](np.linspace(0, 1, count)))
    return list(mpl.colormaps["tab10" if count <= 10 else "tab20"](np.arange(count)))


def label_ticks(axis: Any, names: Iterable[Any], **style: Any) -> None:
    """Name each row or column, unless they are too many to read."""
    labels = [literal(name) for name in names]
    labels = labels if len(labels) <= _MAX_TICKS else []
    size = "small" if len(labels) <= 25 else "xx-small"
    axis.set_ticks(range(len(labels)), labels, fontsize=size, **style)


def signed_image(ax: Axes, values: Array, limit: float, label: str) -> AxesImage:
    """A heat map from blue to red, grey where unknown, with its colour bar."""
    colours = mpl.colormaps["RdBu_r"].with_extremes(bad=UNKNOWN)
    image = ax.imshow(
        values,
        cmap=colours,
        vmin=-limit,
        vmax=limit,
        aspect="auto",
        interpolation="nearest",
    )
    ax.figure.colorbar(image, ax=ax, label=label, shrink=0.7)
    return image
