"""Clusters of features, with their scores and enriched terms."""

from textwrap import shorten
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from .._core.steps import find_step
from .._core.typing import Array
from ..biomarkers import KnowledgeAgglomeration
from ..biomarkers._integration import BaseIntegration
from ._base import UNKNOWN, Display, label_ticks, literal, palette


def gene_labels(model: Any, features: Any) -> list[str]:
    """Each feature's first gene, with the feature's own name where genes repeat."""
    known = getattr(model, "feature_genes_", None)
    if known is None:
        return [str(name) for name in features]
    first = pd.Index([str((*known[name], name)[0]) for name in features])
    return [
        f"{gene} ({str(name)[:12]})" if repeated else gene
        for gene, name, repeated in zip(
            first, features, first.duplicated(keep=False), strict=True
        )
    ]


class ClusterDendrogramDisplay(Display):
    """The tree of features, and beside each cluster its score and enriched terms.

    Groups that came from no tree are drawn as bars of their scores.

    Parameters
    ----------
    clusters : DataFrame
        Indexed by cluster, with any of the columns `score`, `model`, `selected` and
        `terms` (lists of text). Selected clusters are in bold.
    linkage : ndarray, default=None
        The tree, in scipy's layout.
    leaves : Series, default=None
        The cluster of each of the tree's leaves, indexed by label.
    """

    _size = (9.5, 6.0)

    def __init__(
        self,
        clusters: pd.DataFrame,
        linkage: Array | None = None,
        leaves: pd.Series | None = None,
    ) -> None:
        self.clusters = clusters
        self.linkage = linkage
        self.leaves = leaves

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        gene_sets: Any = None,
        n_terms: int = 1,
        alpha: float = 0.05,
        ax: Axes | None = None,
    ) -> Self:
        """Draw a fitted estimator's clusters.

        Parameters
        ----------
        estimator : ISICClassifier, KnowledgeAgglomeration or BayesianIntegrationClassifier
            Alone or in a Pipeline.
        gene_sets : mapping of name to genes, default=None
            By default, the terms of the estimator's ontology, if it has one.
        n_terms : int, default=1
            The most terms to show for a cluster. Each comes with its q-value.
        alpha : float, default=0.05
            Show terms with two or more genes and a q-value up to this.
        ax : matplotlib Axes, default=None

        Returns
        -------
        display : ClusterDendrogramDisplay
        """
        model: Any
        try:
            model, _ = find_step(estimator, KnowledgeAgglomeration)
            clusters = pd.DataFrame(index=list(model.clusters_))
            labels = model.schema_.by_feature(model.labels_)
            leaves = pd.Series(clusters.index[labels], model.distances_.index)
        except TypeError:
            model, _ = find_step(estimator, BaseIntegration)
            clusters = model.cluster_results_[["score", "model", "selected"]].copy()
            leaves = getattr(model, "leaves_", None)
        if leaves is not None:
            leaves = leaves.set_axis(gene_labels(model, leaves.index))
        if gene_sets is not None or getattr(model, "ontology", None) is not None:
            table = model.enriched_terms(gene_sets)
            table = table[(table["overlap"] > 1) & (table["qvalue"] <= alpha)]
            terms: dict[Any, list[str]] = {name: [] for name in clusters.index}
            for (name, term), q in table["qvalue"].items():
                text = shorten(str(term).partition(" (GO:")[0], 48, placeholder="...")
                terms[name].append(f"{text}, q = {q:.2g}")
            clusters["terms"] = [own[:n_terms] for own in terms.values()]
        return cls(clusters, getattr(model, "linkage_", None), leaves).plot(ax)

    def _draw(self, ax: Axes) -> None:
        names = self.clusters.index
        colours = dict(zip(names, palette(len(names)), strict=True))
        if self.linkage is None or self.leaves is None:
            places = dict(zip(names, range(len(names)), strict=True))
            ax.barh(
                range(len(names)), self.clusters["score"], color=[*colours.values()]
            )
            label_ticks(ax.yaxis, names)
            ax.set(xlabel="held-out score", xlim=(0, 1), ylim=(len(names) - 0.5, -0.5))
        else:
            places = self._draw_tree(ax, self.linkage, self.leaves, colours)
        ax.spines[["top", "right"]].set_visible(False)
        top, bottom = sorted(ax.get_ylim())
        order = sorted(names, key=places.__getitem__)
        # Notes are spaced evenly, since a cluster of one has no room beside it.
        for k, name in enumerate(order):
            row = self.clusters.iloc[names.get_loc(name)]
            head = [] if self.leaves is None else [str(name)]
            head += [f"{row['score']:.2f} ({row['model']})"] if "score" in row else []
            ax.annotate(
                literal("\n".join([": ".join(head), *row.get("terms", [])])),
                (1, places[name]),
                (1.08, top + (k + 0.5) * (bottom - top) / len(order)),
                xycoords=ax.get_yaxis_transform(),
                color=colours[name],
                fontsize="small",
                fontweight="bold" if row.get("selected") else "normal",
                va="center",
                arrowprops={
                    "arrowstyle": "-",
                    "color": colours[name],
                    "relpos": (0, 0.5),
                },
            )

    def _draw_tree(
        self, ax: Axes, linkage: Array, leaves: pd.Series, colours: dict[Any, Any]
    ) -> dict[Any, Any]:
        """Draw from the root on the left, and return each cluster's middle row."""
        from scipy.cluster.hierarchy import leaves_list

        order = leaves_list(linkage) if len(linkage) else np.zeros(1, np.intp)
        rows, heights = list(np.argsort(order).astype(float)), [0.0] * len(order)
        shades, links = [colours.get(name, UNKNOWN) for name in leaves], []
        for (a, b), height in zip(
            linkage[:, :2].astype(int), linkage[:, 2], strict=True
        ):
            xs, ys = (
                [heights[a], height, height, heights[b]],
                np.repeat([rows[a], rows[b]], 2),
            )
            links.append(np.column_stack([xs, ys]))
            rows.append(ys.mean())
            heights.append(height)
            shades.append(shades[a] if shades[a] is shades[b] else UNKNOWN)
        count = len(order)
        ax.add_collection(LineCollection(links, colors=shades[count:], linewidths=1.2))
        ax.scatter(
            heights[:count], rows[:count], 14, shades[:count], clip_on=False, zorder=3
        )
        label_ticks(ax.yaxis, leaves.index[order])
        limit = 1.03 * max(heights) or 1
        ax.set(xlabel="linkage distance", xlim=(limit, 0), ylim=(count - 0.5, -0.5))
        return pd.Series(rows[:count]).groupby(leaves.to_numpy()).mean().to_dict()
