"""Learned graphs with the user's names: networkx graphs and the table of edges."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .._core.typing import Array
from ._search.learn import Network

if TYPE_CHECKING:
    import networkx as nx


def _arcs(network: Network) -> Array:
    return network.graph | network.undecided.T


def edge_table(
    names: pd.Index, network: Network, resampled: list[Network]
) -> pd.DataFrame:
    """The pairs that the network or any of the `resampled` joins, from the strongest."""
    graph, votes = network.graph, np.zeros(network.graph.shape)
    for other in resampled:
        arcs = _arcs(other)
        votes += np.where(arcs.T, 0.5 * arcs, arcs)
    gains = np.full(graph.shape, np.nan)
    gains[graph] = network.gains
    favoured = (votes > votes.T) | (np.tri(len(graph), dtype=bool) & (votes == votes.T))
    child, parent = at = np.nonzero(graph | (favoured & (votes > 0) & ~graph.T))
    joined = (votes + votes.T)[at]
    order = np.lexsort((-gains[at], -joined))
    columns = {
        "source": names[parent],
        "target": names[child],
        "strength": joined / (len(resampled) or np.nan),
        "direction": votes[at] / np.where(joined > 0, joined, np.nan),
        "in_graph": graph[at],
        "decided": (graph & ~network.undecided)[at],
        "gain": gains[at],
    }
    return pd.DataFrame({name: column[order] for name, column in columns.items()})


def named_graphs(
    names: pd.Index, network: Network
) -> tuple["nx.DiGraph", "nx.DiGraph"]:
    """The graph, and its class with two arcs for each undecided edge."""
    import networkx as nx

    labels, graphs = names.tolist(), (nx.DiGraph(), nx.DiGraph())
    for named, arcs in zip(graphs, (network.graph, _arcs(network)), strict=True):
        named.add_nodes_from(labels)
        named.add_edges_from(
            (labels[p], labels[c]) for c, p in np.argwhere(arcs).tolist()
        )
    return graphs
