"""A Bayesian network, drawn in layers."""

import textwrap
from collections.abc import Hashable
from typing import Any, Self

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from .._core.checks import check_number, examples
from .._core.names import as_list, locate
from .._core.steps import find_step
from .._core.typing import Array
from ..bayesnet import DynamicBayesianNetwork
from ..bayesnet._base import BaseNetwork
from ._base import Display, literal, palette
from ._layered_layout import layered_layout

_FONT_SIZE, _LINE_LENGTH, _MAX_INCHES = 10.0, 20, 22.0
_DECIDED, _UNDECIDED, _DASHES = "#404040", "#d95f02", (0, (2.5, 1.5))


class _Label(Text):
    """Text sized in the data's units, so that it fits its box in axes of any size."""

    def draw(self, renderer: RendererBase) -> None:
        pixels = self.get_transform().get_affine().get_matrix()[0, 0]
        self.set_fontsize(max(_FONT_SIZE * pixels / renderer.points_to_pixels(1), 1))
        super().draw(renderer)


def _wrap(name: Hashable) -> list[str]:
    """Lines of a name, broken after underscores too."""
    # textwrap breaks at a tab and drops it, which marks a break without showing one.
    text = " ".join(str(name).split()).replace("_", "_\t")
    lines = textwrap.wrap(
        text, _LINE_LENGTH, expand_tabs=False, replace_whitespace=False
    )
    return [line.replace("\t", "") for line in lines] or [" "]


def _box_size(lines: list[str]) -> tuple[float, float]:
    font, measure = (
        FontProperties(size=_FONT_SIZE),
        text_to_path.get_text_width_height_descent,
    )
    width = max(measure(line, font, ismath=False)[0] for line in lines)
    return 1.08 * width + 10, _FONT_SIZE * (1.2 * len(lines) + 0.8)


def _edge_table(graph: nx.DiGraph) -> pd.DataFrame:
    """One row for each joined pair, the decided ones first."""
    two_way = nx.empty_graph(graph)
    two_way.add_edges_from((a, b) for a, b in graph.edges if graph.has_edge(b, a))
    # Listing undecided edges away from one end makes a chain look like a chain.
    found = {node: i for i, node in enumerate(nx.dfs_preorder_nodes(two_way))}
    rows = []
    for a, b, own in graph.edges(data=True):
        decided = not two_way.has_edge(a, b)
        if decided or found[a] < found[b]:
            known = graph.get_edge_data(b, a, {}) | own
            rows.append((a, b, decided, known.get("strength"), known.get("gain")))
    columns = ["source", "target", "decided", "strength", "gain"]
    table = pd.DataFrame(rows, columns=columns, dtype=object)
    table = table.astype({"decided": bool, "strength": float, "gain": float})
    return table.sort_values(
        "decided", ascending=False, kind="stable", ignore_index=True
    )


def _line_widths(edges: pd.DataFrame) -> tuple[Array, dict[str, float]]:
    """The width of each edge, and labelled widths for the legend."""
    if edges["strength"].notna().any():
        shares = edges["strength"].fillna(0).clip(0, 1).to_numpy()
        key = {f"strength {share:.0%}": share for share in (0.25, 0.5, 1)}
    elif (top := edges["gain"].max()) > 0:
        # Gains span orders of magnitude.
        shares = np.sqrt(edges["gain"].fillna(0).clip(0).to_numpy() / top)
        key = {f"score gain {top * share**2:.4g}": share for share in (0.1, 1)}
    else:
        shares, key = np.full(len(edges), 0.3), {}
    return 0.4 + 2.6 * shares, {
        label: 0.4 + 2.6 * share for label, share in key.items()
    }


def _time_slices(graph: nx.DiGraph, min_strength: float) -> tuple[nx.DiGraph, Any]:
    """The strong edges of an unrolled graph, and their nodes from the earliest time."""
    weak = [(a, b) for a, b, own in graph.edges(data="strength") if own < min_strength]
    graph = graph.copy()
    graph.remove_edges_from(weak)
    graph.remove_nodes_from(list(nx.isolates(graph)))
    lags = dict(graph.nodes(data="lag"))
    times = sorted(set(lags.values()), reverse=True)
    return graph, [[node for node in graph if lags[node] == lag] for lag in times]


def _arrowhead(route: Array, width: float) -> Array:
    """Every route ends level."""
    back, half = 7 * np.sign(route[-2, 0] - route[-1, 0]), 2 + width / 2
    return route[-1] + np.array([[0, 0], [back, half], [back, -half]])


class BayesianNetworkDisplay(Display):
    """A graph in layers from left to right, with wider lines for stronger edges.

    An edge whose direction is undecided is dashed and has no arrowhead.

    Parameters
    ----------
    graph : networkx.DiGraph
        An undecided edge is two arcs. Widths follow the edges' `strength`, from 0 to 1,
        or failing that the square root of their `gain`.
    layers : list of lists of nodes, default=None
        From the earliest. Each has a colour, and as many columns as its own edges need.
        Nodes that are not listed are white, and go where their edges are shortest.

    Attributes
    ----------
    edges : DataFrame
        The `source`, `target`, `strength` and `gain` of each line, and if it is `decided`.
    positions : dict
        The centre of each node, in the coordinates of `ax_`.

    Examples
    --------
    >>> import networkx as nx
    >>> from skhetero.plotting import BayesianNetworkDisplay
    >>> graph = nx.DiGraph([("age", "size"), ("size", "nodes"), ("nodes", "size")])
    >>> BayesianNetworkDisplay(graph).edges["decided"].tolist()
    [True, False]
    """

    def __init__(self, graph: nx.DiGraph, layers: Any = None) -> None:
        if not isinstance(graph, nx.DiGraph) or graph.is_multigraph():
            raise TypeError(
                f"graph must be a networkx DiGraph; got {type(graph).__name__}."
            )
        if loops := list(nx.nodes_with_selfloops(graph)):
            raise ValueError(
                f"graph joins {examples(loops)} to itself. Remove such edges."
            )
        self.graph, self.layers, self.edges = graph, layers, _edge_table(graph)
        names = pd.Index(list(graph), tupleize_cols=False)
        self._tiers = [
            sorted({locate(names, node, "layers") for node in as_list(layer)})
            for layer in as_list(layers)
        ]
        listed = names[[node for tier in self._tiers for node in tier]]
        if listed.has_duplicates:
            twice = examples(listed[listed.duplicated()])
            raise ValueError(f"layers holds {twice} twice. Keep one.")
        self._lines = [_wrap(node) for node in graph]
        self._boxes = np.reshape([_box_size(own) for own in self._lines], (-1, 2))
        number = {node: i for i, node in enumerate(graph)}
        pairs = [(number[a], number[b]) for a, b, *_ in self.edges.to_numpy()]
        centres, self._routes = layered_layout(self._boxes, pairs, self._tiers)
        self.positions = dict(zip(graph, centres, strict=True))
        points = np.vstack(
            [centres - self._boxes / 2, centres + self._boxes / 2, *self._routes]
        )
        points = points if len(points) else np.zeros((1, 2))
        self._limits = np.column_stack([points.min(axis=0) - 8, points.max(axis=0) + 8])
        inches = np.ptp(self._limits, axis=1) / 72
        inches *= min(1, _MAX_INCHES / inches.max())
        self._size = (max(inches[0], 6.4), max(inches[1] + 0.8, 2.4))

    @classmethod
    def from_estimator(
        cls, estimator: Any, *, min_strength: float = 0.0, ax: Axes | None = None
    ) -> Self:
        """Draw a fitted network's `cpdag_`, with its tiers as layers.

        A dynamic network has a layer for each time, and nodes with no edge are left out.

        Parameters
        ----------
        estimator : a Bayesian network of any kind, or a Pipeline with one
        min_strength : float, default=0.0
            Hide the edges that a smaller share of the bootstraps have.
        ax : matplotlib Axes, default=None
            By default, those of a new figure that is as large as the graph needs.

        Returns
        -------
        display : BayesianNetworkDisplay
        """
        network, _ = find_step(estimator, (BaseNetwork, DynamicBayesianNetwork))
        check_number("min_strength", min_strength, 0, 1)
        if isinstance(network, DynamicBayesianNetwork):
            return cls(*_time_slices(network.unrolled_graph_, min_strength)).plot(ax)
        if min_strength and not network.n_bootstraps:
            raise ValueError(
                "min_strength needs bootstraps. Fit with n_bootstraps=200, say."
            )
        graph, table = network.cpdag_.copy(), network.edge_strengths_
        for edge in table[table["in_graph"]].itertuples():
            a, b = edge.source, edge.target
            graph[a][b].update(strength=edge.strength, gain=edge.gain)
            if edge.strength < min_strength:
                graph.remove_edges_from([(a, b), (b, a)])
        return cls(graph, network.tiers_).plot(ax)

    def _draw(self, ax: Axes) -> None:
        self._draw_nodes(ax)
        self._draw_edges(ax)
        ax.set(xlim=self._limits[0], ylim=self._limits[1], aspect="equal")
        ax.set_axis_off()

    def _draw_nodes(self, ax: Axes) -> None:
        colours = zip(self._tiers, palette(len(self._tiers)), strict=True)
        fills = {node: (colour, 0.25) for tier, colour in colours for node in tier}
        for node, centre in enumerate(self.positions.values()):
            size, fill = self._boxes[node], fills.get(node, "white")
            ax.add_patch(
                Rectangle(centre - size / 2, *size, fc=fill, ec=_DECIDED, lw=0.6)
            )
            text = literal("\n".join(self._lines[node]))
            ax.add_artist(
                _Label(
                    centre[0],
                    centre[1],
                    text,
                    ha="center",
                    va="center",
                    in_layout=False,
                )
            )

    def _draw_edges(self, ax: Axes) -> None:
        widths, key = _line_widths(self.edges)
        decided = self.edges["decided"].tolist()
        routes, heads = [route.copy() for route in self._routes], []
        for i in np.flatnonzero(decided):
            heads.append(_arrowhead(routes[i], widths[i]))
            # A wide line would blunt the tip.
            routes[i][-1, 0] = (heads[-1][0, 0] + 2 * heads[-1][1, 0]) / 3
        lines = LineCollection(
            routes,
            colors=[_DECIDED if own else _UNDECIDED for own in decided],
            linestyles=["solid" if own else _DASHES for own in decided] or "solid",
            linewidths=widths,
        )
        ax.add_collection(lines)
        ax.add_collection(PolyCollection(heads, facecolors=_DECIDED, zorder=2))
        handles = [
            Line2D([], [], c=_DECIDED, lw=w, label=text) for text, w in key.items()
        ]
        if not all(decided):
            label = "direction undecided"
            handles.append(Line2D([], [], c=_UNDECIDED, ls=_DASHES, label=label))
        if handles:
            ax.legend(
                handles=handles,
                loc="upper center",
                bbox_to_anchor=(0.5, 0),
                ncols=len(handles),
                frameon=False,
                fontsize="small",
            )
