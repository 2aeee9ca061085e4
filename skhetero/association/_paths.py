"""Paths between features that were not measured together."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse.csgraph import dijkstra

from .._core.typing import Array
from ._communities import Edges


def strongest_paths(
    edges: Edges, observed: Array, min_samples: int, through: Array
) -> Iterator[list[int]]:
    """For each pair with too few shared samples, the path of greatest weight product.

    `observed` is [feature, sample] packed into bits. Only the nodes in the mask
    `through` may lie inside a path.
    """
    graph = edges.adjacency(1e-9 - np.log(edges.weights.clip(1e-300)))
    # Before scipy 1.15, shortest paths take no other index type.
    graph.indices, graph.indptr = graph.indices.astype("i4"), graph.indptr.astype("i4")
    connected = np.flatnonzero(np.diff(graph.indptr))
    lengths, tails = (
        graph.data.copy(),
        np.repeat(np.arange(edges.n_nodes), np.diff(graph.indptr)),
    )
    patterns, pattern = np.unique(observed, axis=0, return_inverse=True)
    for source in connected:
        shared = np.bitwise_count(patterns & observed[source]).sum(axis=1)[
            pattern.ravel()
        ]
        targets = connected[(shared[connected] < min_samples) & (connected > source)]
        if not len(targets):
            continue
        graph.data = np.where(through[tails] | (tails == source), lengths, np.inf)
        _, previous = dijkstra(graph, indices=source, return_predecessors=True)
        for target in targets[previous[targets] >= 0]:
            path = [int(target)]
            while path[-1] != source:
                path.append(int(previous[path[-1]]))
            yield path[::-1]
