"""One page for one patient."""

import textwrap
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .._core.frames import one_row
from .._core.steps import find_step
from .._core.typing import TableLike
from ..landscape import (
    FrozenPCALandscape,
    LandscapeClassifier,
    NeighborProfile,
    neighbor_profile,
    sample_quality,
)
from ._base import NEGATIVE, UNKNOWN, Display, label_ticks, literal
from ._landscape import LandscapeDisplay, landscape_parts

_MOST_ROWS = 12


class PatientDisplay(Display):
    """A patient's position, neighbours' labels, classes, percentiles and quality.

    Parameters
    ----------
    landscape : LandscapeDisplay
        The reference patients, with this one marked.
    quality : Series
        The patient's row of `sample_quality`.
    profile : NeighborProfile, default=None
    probabilities : Series, default=None
        By class.
    verdict : str, default=""
        The class that is called, or why none is.
    """

    _size = (12.0, 6.5)

    def __init__(
        self,
        landscape: LandscapeDisplay,
        quality: pd.Series,
        profile: NeighborProfile | None = None,
        probabilities: pd.Series | None = None,
        verdict: str = "",
    ) -> None:
        self.landscape = landscape
        self.quality = quality
        self.profile = profile
        self.probabilities = probabilities
        self.verdict = verdict

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        patient: TableLike,
        reference: pd.DataFrame | pd.Series | None = None,
        *,
        patient_scores: pd.DataFrame | pd.Series | None = None,
        n_neighbors: int = 30,
        across_platforms: bool = False,
        ax: Axes | None = None,
    ) -> Self:
        """Draw one patient. One who fails the quality check gets no results.

        Parameters
        ----------
        estimator : LandscapeClassifier or FrozenPCALandscape, or a Pipeline with one
        patient : DataFrame of one row, or Series
            Expression, as `estimator` takes it.
        reference : DataFrame or Series, default=None
            Labels and scores of the training patients, by id. The first column colours
            the landscape.
        patient_scores : DataFrame of one row, or Series, default=None
            As in `neighbor_profile`.
        n_neighbors : int, default=30
        across_platforms : bool, default=False
            As in `neighbor_profile`.
        ax : matplotlib Axes, default=None

        Returns
        -------
        display : PatientDisplay
        """
        patient = one_row(patient, "patient")
        quality = sample_quality(estimator, patient).iloc[0]
        colour = None if reference is None else pd.DataFrame(reference).iloc[:, 0]
        new = patient if quality["ok"] else None
        landscape = LandscapeDisplay(
            **landscape_parts(estimator, None, colour, (0, 1), new)
        )
        display = cls(landscape, quality)
        if quality["ok"] and reference is not None:
            display.profile = neighbor_profile(
                *(estimator, patient, reference),
                patient_scores=patient_scores,
                n_neighbors=n_neighbors,
                across_platforms=across_platforms,
            )
        step: Any
        step, row = find_step(
            estimator, (FrozenPCALandscape, LandscapeClassifier), patient
        )
        if quality["ok"] and isinstance(step, LandscapeClassifier):
            call = step.call(row)
            label, reason = call["label"].iloc[0], call["reason"].iloc[0]
            display.probabilities = pd.Series(step.predict_proba(row)[0], step.classes_)
            display.verdict = f"no call: {reason}" if reason else f"call: {label}"
        return display.plot(ax)

    def _draw(self, ax: Axes) -> None:
        ax.set_axis_off()
        ax.set_title(self._heading(), loc="left", fontsize="medium")
        self.landscape.plot(ax.inset_axes((0.05, 0.08, 0.47, 0.88)))
        panels: list[tuple[Any, int]] = []
        if self.probabilities is not None:
            panels.append((self._draw_classes, len(self.probabilities)))
        if self.profile is not None and len(self.profile.labels):
            panels.append((self._draw_labels, len(self.profile.labels)))
        if self.profile is not None and (n := self.profile.scores["patient"].count()):
            panels.append((self._draw_percentiles, n))
        heights = np.array([min(rows, _MOST_ROWS) + 1.0 for _, rows in panels])
        heights *= min((1.03 - 0.15 * len(panels)) / max(heights.sum(), 1), 0.07)
        top = 0.96
        for (draw, _), height in zip(panels, heights, strict=True):
            draw(ax.inset_axes((0.74, top - height, 0.25, height)))
            top -= height + 0.15

    def _heading(self) -> str:
        quality = self.quality
        name = quality.name[-1] if isinstance(quality.name, tuple) else quality.name
        facts = [f"{quality['coverage']:.0%} of the genes"]
        if not np.isnan(quality["fit"]):
            facts.append(f"fit {quality['fit']:.0f} sd above its shuffles")
        if quality["ok"] and quality["platform"] is not None:
            facts.append(f"most like {quality['platform']}")
        verdict = (
            "passes" if quality["ok"] else f"FAILS ({quality['reason']}), so no results"
        )
        return literal(f"Patient {name}\nQuality {verdict}: {', '.join(facts)}")

    def _draw_classes(self, ax: Axes) -> None:
        assert self.probabilities is not None
        shown = self.probabilities.nlargest(_MOST_ROWS)
        ax.bar_label(ax.barh(range(len(shown)), shown, color=NEGATIVE), fmt=" %.2f")
        _finish(ax, shown.index, "probability, for equally common classes", 1)
        ax.set_title(literal(self.verdict), loc="left", fontsize="medium")

    def _draw_labels(self, ax: Axes) -> None:
        assert self.profile is not None
        shown, n = self.profile.labels[:_MOST_ROWS], len(self.profile.neighbors)
        ax.barh(range(len(shown)), shown["share"], color=NEGATIVE)
        ax.plot(shown["reference_share"], range(len(shown)), "k|", markersize=12)
        names = [f"{column}: {level}" for column, level in shown.index]
        _finish(ax, names, f"share of {n} neighbours (tick: of everyone)", 1)

    def _draw_percentiles(self, ax: Axes) -> None:
        assert self.profile is not None
        scores = self.profile.scores.dropna(subset="patient")[:_MOST_ROWS]
        ax.axvspan(25, 75, color=UNKNOWN, alpha=0.4, linewidth=0)
        ax.plot(
            scores["percentile"], range(len(scores)), "o", color=NEGATIVE, clip_on=False
        )
        for row in np.flatnonzero(scores["percentile"].isna()).tolist():
            ax.text(
                50, row, "not comparable", ha="center", va="center", fontsize="small"
            )
        _finish(ax, scores.index, "percentile among similar patients", 100)


def _finish(ax: Axes, names: Any, label: str, limit: float) -> None:
    label_ticks(ax.yaxis, (textwrap.fill(str(name), 32) for name in names))
    ax.set(xlim=(0, limit), ylim=(len(names) - 0.4, -0.6))
    ax.set_xlabel(label, fontsize="small")
    ax.spines[["top", "right"]].set_visible(False)
