"""The genotype cells of an MDR model."""

from itertools import product
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch, Rectangle

from .._core.steps import find_step
from ..genetics._mdr.classifier import MDRClassifier
from ._base import NEGATIVE, POSITIVE, Display, literal

_SHADES = {"high": "#f8d7cd", "low": "#dbe9f4", "unknown": "white"}
_BARS = (("cases", POSITIVE, 0.3), ("controls", NEGATIVE, 0.7))
# Between the panels of a third or fourth SNP, in cells.
_GUTTER = 0.25


def _text(level: Any) -> str:
    if isinstance(level, pd.Interval):
        return f"({level.left:.3g}, {level.right:.3g}]"
    return literal(level)


def _lay_out(axis: Any, index: pd.MultiIndex, snps: range) -> np.ndarray:
    """Label an axis with the genotypes of its SNPs, and return each cell's start."""
    cells = index.to_frame(index=False)
    levels = [pd.Index(cells.iloc[:, k].unique()) for k in snps]
    starts, inner = np.zeros(len(index)), len(levels[0]) if levels else 1
    for k, own, step in zip(snps, levels, (1, inner + _GUTTER), strict=False):
        starts += step * own.get_indexer(cells.iloc[:, k])
    joint = "\n" if axis.axis_name == "x" else ", "
    labels = [joint.join(map(_text, cell[::-1])) for cell in product(*levels[::-1])]
    axis.set_ticks(np.unique(starts) + 0.5, labels, fontsize="small")
    axis.set_label_text(joint.join(literal(index.names[k]) for k in snps))
    return starts


class MDRCellsDisplay(Display):
    """A grid of genotype cells shaded by risk, with bars for cases and controls.

    The first and third SNPs run across, and the second and fourth down. Counts are
    pooled over cohorts, whereas the risk is judged within them.

    Parameters
    ----------
    cells : DataFrame
        The `cells_` of an `MDRClassifier`.
    """

    def __init__(self, cells: pd.DataFrame) -> None:
        self.cells = cells
        self._size = {3: (9.0, 4.8), 4: (9.0, 7.5)}.get(cells.index.nlevels, self._size)

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Axes | None = None) -> Self:
        """Draw the cells of the best combination.

        Parameters
        ----------
        estimator : MDRClassifier, or a Pipeline with one
        ax : matplotlib Axes, default=None

        Returns
        -------
        display : MDRCellsDisplay
        """
        return cls(find_step(estimator, MDRClassifier)[0].cells_).plot(ax)

    def _draw(self, ax: Axes) -> None:
        cells, order = self.cells, self.cells.index.nlevels
        lefts = _lay_out(ax.xaxis, cells.index, range(0, order, 2))
        tops = _lay_out(ax.yaxis, cells.index, range(1, order, 2))
        for left, top, risk in zip(lefts, tops, cells["risk"], strict=True):
            ax.add_patch(Rectangle((left, top), 1, 1, fc=_SHADES[risk], ec="grey"))
        scale = 0.7 / max(cells["cases"].max(), cells["controls"].max(), 1)
        size = "small" if order < 3 else "x-small"
        handles: list[Any] = []
        for name, colour, offset in _BARS:
            heights = -scale * cells[name]
            ax.bar(lefts + offset, heights, 0.3, tops + 1, color=colour)
            for x, y, n in zip(
                lefts + offset, tops + 1 + heights, cells[name], strict=True
            ):
                ax.text(x, y, str(n), ha="center", va="bottom", fontsize=size)
            handles.append(Patch(color=colour, label=name))
        handles += [
            Patch(fc=shade, ec="grey", label=f"{risk} risk")
            for risk, shade in _SHADES.items()
            if (cells["risk"] == risk).any()
        ]
        ax.set(xlim=(0, lefts.max() + 1), ylim=(tops.max() + 1, 0))
        ax.spines[:].set_visible(False)
        ax.tick_params(length=0)
        ax.legend(
            handles=handles,
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=5,
            frameon=False,
            fontsize="small",
        )
