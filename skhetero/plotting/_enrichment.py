"""Enriched gene sets as dots, and the running sum of one set."""

import textwrap
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .._core.checks import check_number, examples
from .._core.names import locate
from .._core.typing import Array
from ..genesets._membership import Membership
from ..genesets._running_sum import RankedGenes
from ._base import NEGATIVE, POSITIVE, UNKNOWN, Display, label_ticks, literal

# The effect column of each test's table, its label, and its value with no enrichment.
_EFFECTS = {
    "nes": ("normalised enrichment score", 0),
    "fold_enrichment": ("fold enrichment", 1),
    "effect": ("mean correlation, less that of all genes", 0),
}
_LONGEST_NAME = 60


def _short(name: Hashable) -> str:
    """Cut the middle of a long name, since its end often holds the id."""
    text = str(name)
    if len(text) <= _LONGEST_NAME:
        return text
    return f"{text[: _LONGEST_NAME - 16]}…{text[-15:]}"


class EnrichmentDisplay(Display):
    """A dot for each gene set: at its effect, sized by its genes, coloured by q.

    Parameters
    ----------
    table : DataFrame
        The rows to draw, from `gsea`, `overrepresentation` or `annotate_modules`.
    alpha : float, default=0.05
        Sets with a larger q-value are hollow.
    """

    def __init__(self, table: pd.DataFrame, alpha: float = 0.05) -> None:
        self.table = table
        self.alpha = alpha
        self._size = (9.0, min(max(3.2, 1.4 + 0.26 * len(table)), 16.0))

    @classmethod
    def from_result(
        cls,
        result: pd.DataFrame,
        *,
        top: int = 15,
        module: Hashable | None = None,
        alpha: float = 0.05,
        ax: Axes | None = None,
    ) -> Self:
        """Draw the sets with the smallest p-values.

        Parameters
        ----------
        result : DataFrame
            From `gsea`, `overrepresentation` or `annotate_modules`.
        top : int, default=15
            The number of sets. Several modules share it, with at least one each.
        module : name, default=None
            The one module to draw. By default all.
        alpha : float, default=0.05
            Sets with a larger q-value are hollow.
        ax : matplotlib Axes, default=None

        Returns
        -------
        display : EnrichmentDisplay
        """
        check_number("top", top, 1, integer=True)
        check_number("alpha", alpha, 0, 1, strict=True)
        columns = set(getattr(result, "columns", ()))
        if not ({"size", "pvalue", "qvalue"} <= columns and columns & set(_EFFECTS)):
            raise ValueError(
                "result must be the table of gsea, overrepresentation or "
                f"annotate_modules; its columns are {examples(sorted(map(str, columns)))}."
            )
        if result.empty:
            raise ValueError("result has no rows. Pass it before filtering by q-value.")
        if result.index.nlevels == 1:
            if module is not None:
                raise ValueError(f"module is {module!r}, but result has no modules.")
            return cls(result.nsmallest(top, "pvalue"), alpha).plot(ax)
        names = result.index.unique(0)
        names = names if module is None else names[[locate(names, module, "module")]]
        each = max(top // len(names), 1)
        parts = [result.loc[[name]].nsmallest(each, "pvalue") for name in names]
        return cls(pd.concat(parts), alpha).plot(ax)

    def _draw(self, ax: Axes) -> None:
        table = self.table
        column = next(name for name in _EFFECTS if name in table)
        label, neutral = _EFFECTS[column]
        effect, rows = table[column].to_numpy(float), np.arange(len(table))
        counted = "overlap" if "overlap" in table else "size"
        per_gene = 180 / max(table[counted].max(), 1)
        areas = 15 + per_gene * table[counted].to_numpy(float)
        evidence = -np.log10(table["qvalue"].to_numpy(float).clip(1e-300))
        found, least = table["qvalue"].to_numpy() <= self.alpha, -np.log10(self.alpha)

        ax.axvline(neutral, color="black", linewidth=0.8)
        ax.hlines(rows, neutral, effect, color=UNKNOWN, linewidth=0.8, zorder=1)
        hollow = ax.scatter(effect, rows, areas, color="white", edgecolors="grey")
        dots = ax.scatter(
            effect[found],
            rows[found],
            areas[found],
            c=evidence[found],
            vmin=least,
            vmax=max(evidence.max(), least + 1),
        )
        ax.figure.colorbar(dots, ax=ax, label="-log10 q", shrink=0.7)
        sizes: dict[str, Any] = {
            "num": MaxNLocator(4, integer=True) if np.ptp(areas) else None,
            "func": lambda area: np.round((area - 15) / per_gene, 6),
        }
        handles, counts = hollow.legend_elements("sizes", color="grey", **sizes)
        ax.legend(
            handles,
            counts,
            title=f"genes ({counted}); hollow if q > {self.alpha:g}",
            loc="lower center",
            bbox_to_anchor=(0.5, 1),
            ncols=5,
            frameon=False,
            fontsize="small",
            title_fontsize="small",
        )
        names = [_short(name) for name in table.index.get_level_values(-1)]
        if table.index.nlevels > 1:
            modules = table.index.get_level_values(0)
            if modules.nunique() == 1:
                ax.set_ylabel(literal(modules[0]))
            else:
                names = [f"{n} | {m}" for n, m in zip(names, modules, strict=True)]
            for row in np.flatnonzero(modules[1:] != modules[:-1]):
                ax.axhline(row + 0.5, color="black", linewidth=0.5)
        label_ticks(ax.yaxis, names)
        ax.margins(x=0.1)
        ax.set(ylim=(len(table) - 0.3, -0.7), xlabel=label)


class RunningSumDisplay(Display):
    """The running sum of one gene set down a ranking, above a tick for each member.

    Parameters
    ----------
    running_sum : Series
        The sum after each gene, from the top of the ranking.
    members : ndarray
        The positions of the set's genes.
    name : object
        The title.
    """

    _size = (6.4, 4.0)

    def __init__(self, running_sum: pd.Series, members: Array, name: Any) -> None:
        self.running_sum = running_sum
        self.members = members
        self.name = name

    @classmethod
    def from_ranking(
        cls,
        ranking: pd.Series | Mapping[Hashable, float],
        genes: Iterable[Hashable],
        *,
        name: Any = "",
        weight: float = 1.0,
        ax: Axes | None = None,
    ) -> Self:
        """Draw the sum that `gsea` takes its score from.

        Parameters
        ----------
        ranking : Series or dict
            A signed statistic for each gene.
        genes : list of gene names
            One gene set.
        name : object, default=""
            The title.
        weight : float, default=1.0
            As in `gsea`.
        ax : matplotlib Axes, default=None

        Returns
        -------
        display : RunningSumDisplay
        """
        ranked = RankedGenes.of(ranking, weight)
        index = ranked.statistics.index
        members = Membership.of({name: genes}, index, "ranking", 1).positions
        if len(members) == len(index):
            raise ValueError(
                "The set holds every gene of ranking. Rank the others too."
            )
        return cls(pd.Series(ranked.running_sum(members), index), members, name).plot(
            ax
        )

    def _draw(self, ax: Axes) -> None:
        curve, ranks = np.append(0.0, self.running_sum), self.members + 1
        upward = curve.max() >= -curve.min()
        peak = curve.argmax() if upward else curve.argmin()
        colour = POSITIVE if upward else NEGATIVE
        leading = ranks <= peak if upward else ranks > peak
        ax.axhline(0, color="black", linewidth=0.8)
        ax.plot(curve, color=colour, label=f"enrichment score {curve[peak]:.2f}")
        ax.vlines(peak, 0, curve[peak], color=colour, linestyle=":")
        height = 0.1 * np.ptp(curve)
        band = curve.min() - 1.5 * height, curve.min() - 0.5 * height
        ax.vlines(ranks[~leading], *band, color="grey", linewidth=0.7)
        label = f"leading edge: {leading.sum()} of {len(ranks)} genes"
        ax.vlines(ranks[leading], *band, color=colour, linewidth=0.7, label=label)
        ax.legend(
            loc="upper right" if upward else "lower left",
            bbox_to_anchor=(0, 0.14, 1, 0.86),  # Clear of the ticks.
            frameon=False,
            fontsize="small",
        )
        ax.set(
            xlabel="rank, from the highest statistic",
            ylabel="running sum",
            title=literal(textwrap.fill(str(self.name), _LONGEST_NAME)),
        )
