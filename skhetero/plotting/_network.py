"""The signed network of modules."""

from collections.abc import Hashable
from typing import Any, Self

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D

from .._core.steps import find_step
from .._core.typing import Array
from ..association import RDNModuleFinder
from ._base import NEGATIVE, POSITIVE, UNKNOWN, Display, literal, palette

_MARKERS = {
    "numeric": "o",
    "ordinal": "^",
    "binary": "s",
    "nominal": "D",
    "survival": "P",
}
_SIGNS = {
    1: (POSITIVE, "positive"),
    -1: (NEGATIVE, "negative"),
    0: (UNKNOWN, "unsigned"),
}
_MAX_LABELS = 80


def _on_a_ring(modules: list[list[Hashable]]) -> dict[Hashable, float]:
    """Each node's angle. A ring keeps labels apart however dense the network is."""
    slots = [
        node for module in modules for node in (*module, *[None] * (len(module) > 1))
    ]
    return {
        node: np.pi / 2 - 2 * np.pi * (i + 0.5) / len(slots)
        for i, node in enumerate(slots)
        if node is not None
    }


def _chord(start: Array, end: Array) -> Array:
    t = np.linspace(0, 1, 20)[:, None]
    return (1 - t) ** 2 * start + t * (1 - t) * 0.6 * (start + end) + t**2 * end


class ModuleNetworkDisplay(Display):
    """Features on a ring, coloured by module and shaped by type, with signed edges.

    Parameters
    ----------
    graph : networkx.Graph
        With the attributes of `RDNModuleFinder.graph_`.
    modules : list of lists of nodes
        Each begins with its pivot, which is named in bold.
    """

    _size = (8.0, 6.5)

    def __init__(self, graph: nx.Graph, modules: list[list[Hashable]]) -> None:
        self.graph = graph
        self.modules = modules

    @classmethod
    def from_estimator(
        cls, estimator: Any, *, singletons: bool = True, ax: Axes | None = None
    ) -> Self:
        """Draw a fitted module finder.

        Parameters
        ----------
        estimator : RDNModuleFinder, or a Pipeline with one
        singletons : bool, default=True
            Whether to show modules of one feature.
        ax : matplotlib Axes, default=None

        Returns
        -------
        display : ModuleNetworkDisplay
        """
        finder, _ = find_step(estimator, RDNModuleFinder)
        modules = [
            module for module in finder.modules_ if singletons or len(module) > 1
        ]
        return cls(finder.graph_.subgraph(n for m in modules for n in m), modules).plot(
            ax
        )

    def _draw(self, ax: Axes) -> None:
        angles = _on_a_ring(self.modules)
        points = {node: np.array([np.cos(a), np.sin(a)]) for node, a in angles.items()}
        edges = sorted(self.graph.edges(data=True), key=lambda edge: edge[2]["weight"])
        lines = LineCollection(
            [_chord(points[a], points[b]) for a, b, _ in edges],
            colors=[
                (_SIGNS[e["sign"]][0], 0.15 + 0.75 * e["weight"]) for *_, e in edges
            ],
            linewidths=[0.3 + 3 * e["weight"] for *_, e in edges],
            zorder=1,
        )
        ax.add_collection(lines)
        colours = palette(sum(len(module) > 1 for module in self.modules))
        fills = {
            n: colours[i] if len(m) > 1 else "white"
            for i, m in enumerate(self.modules)
            for n in m
        }
        handles = []
        for kind, marker in _MARKERS.items():
            if nodes := [n for n in points if self.graph.nodes[n]["type"] == kind]:
                x, y = np.transpose([points[n] for n in nodes])
                size = min(70, 4000 / len(points))
                ax.scatter(
                    x,
                    y,
                    size,
                    [to_rgba(fills[n]) for n in nodes],
                    marker=marker,
                    edgecolors="black",
                    linewidths=0.5,
                )
                handles.append(
                    Line2D(
                        [],
                        [],
                        ls="",
                        marker=marker,
                        color="black",
                        mfc="white",
                        label=kind,
                    )
                )
        pivots = {module[0] for module in self.modules if len(module) > 1}
        for node in points if len(points) <= _MAX_LABELS else pivots:
            right = points[node][0] >= 0
            ax.text(
                1.07 * points[node][0],
                1.07 * points[node][1],
                literal(node),
                rotation=np.degrees(angles[node]) + 180 * (not right),
                rotation_mode="anchor",
                ha="left" if right else "right",
                va="center",
                fontsize="x-small",
                fontweight="bold" if node in pivots else "normal",
            )
        signs = {e["sign"] for *_, e in edges}
        handles += [
            Line2D([], [], color=c, label=name)
            for s, (c, name) in _SIGNS.items()
            if s in signs
        ]
        ax.legend(
            handles=handles,
            loc="upper left",
            bbox_to_anchor=(1, 1),
            frameon=False,
            fontsize="small",
        )
        reach = 1.15 + 0.042 * min(
            max((len(str(node)) for node in points), default=0), 25
        )
        ax.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal")
        ax.set_axis_off()
