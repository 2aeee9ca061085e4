"""The rules, or subsets of SNPs, that matter most."""

from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .._core.checks import check_number
from .._core.steps import find_step
from ..genetics import (
    LogicFSSelector,
    LogicRegressionClassifier,
    SVMInteractionSelector,
)
from ._base import POSITIVE, UNKNOWN, Display, label_ticks

_LABEL_WIDTH = 40
_SEARCHES = LogicFSSelector, LogicRegressionClassifier, SVMInteractionSelector


def _ranking(search: Any) -> tuple[pd.DataFrame, str, str, float]:
    """A table of interactions, the column to draw, its title, and what chance gives."""
    if isinstance(search, SVMInteractionSelector):
        return search.interactions_, "fitness", "penalised balanced accuracy", 0.5
    if isinstance(search, LogicFSSelector):
        title = "out-of-bag balanced accuracy added"
        return search.interactions_, "importance", title, 0.0
    if hasattr(search, "interactions_"):
        return search.interactions_, "frequency", "share of sampled models", 0.0
    rules = search.rules_.drop_duplicates(["class", "rule"])
    return rules, "deviance_explained", "deviance explained", 0.0


def _wrap(label: Any) -> str:
    """Break a long rule between its conditions."""
    lines, *conditions = str(label).split(" and ")
    for condition in conditions:
        fits = len(lines.rsplit("\n")[-1] + condition) < _LABEL_WIDTH
        lines += (" and " if fits else "\nand ") + condition
    return lines


class InteractionImportanceDisplay(Display):
    """A bar for each rule or subset of SNPs, the most important on top.

    Parameters
    ----------
    importance : Series
        Indexed by the interactions' labels. Its name titles the axis.
    baseline : float, default=0.0
        Where the bars start: the value of an interaction that is worth nothing.
    """

    def __init__(self, importance: pd.Series, baseline: float = 0.0) -> None:
        self.importance = importance
        self.baseline = baseline
        self._size = (7.5, 1.5 + 0.35 * min(len(importance), 60))

    @classmethod
    def from_estimator(
        cls, estimator: Any, *, top: int = 10, ax: Axes | None = None
    ) -> Self:
        """Draw the measure by which the estimator ranks its interactions.

        That is the fitness of an SVM's subsets, the out-of-bag importance of LogicFS,
        and for logic regression the deviance explained, or the frequency under MCMC.

        Parameters
        ----------
        estimator : estimator, or a Pipeline with one
            `SVMInteractionSelector`, `LogicRegressionClassifier` or `LogicFSSelector`.
        top : int, default=10
            The most interactions to show.
        ax : matplotlib Axes, default=None

        Returns
        -------
        display : InteractionImportanceDisplay
        """
        check_number("top", top, 1, integer=True)
        search: Any = find_step(estimator, _SEARCHES)[0]
        table, column, title, baseline = _ranking(search)
        if "rule" not in table:
            labels = [", ".join(map(str, own)) for own in table["features"]]
        elif len(search.classes_) > 2:
            labels = [f"{k}: {own}" for k, own in table[["class", "rule"]].to_numpy()]
        else:
            labels = table["rule"].tolist()
        importance = pd.Series(table[column].to_numpy(float), labels, name=title)
        return cls(importance.nlargest(top), baseline).plot(ax)

    def _draw(self, ax: Axes) -> None:
        gains = self.importance.to_numpy() - self.baseline
        colours = [POSITIVE if gain > 0 else UNKNOWN for gain in gains]
        ax.barh(np.arange(len(gains)), gains, left=self.baseline, color=colours)
        ax.axvline(self.baseline, color="black", linewidth=0.8)
        label_ticks(ax.yaxis, map(_wrap, self.importance.index))
        ax.set(xlabel=self.importance.name, ylim=(max(len(gains), 1) - 0.5, -0.5))
        if not len(gains):
            ax.set_xlim(self.baseline, self.baseline + 1)
            ax.text(0.5, 0.5, "No rule was found", ha="center", transform=ax.transAxes)
