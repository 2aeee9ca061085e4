"""Communities of a weighted graph: Louvain, Girvan-Newman, and their modularity."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .._core.jit import kernel
from .._core.parallel import map_chunks
from .._core.typing import Array

# Girvan-Newman takes about nodes x edges^2 steps; this many is roughly half an hour.
_MAX_GIRVAN_NEWMAN_STEPS = 2e12
# Where each node's links start, their far ends, their weights, and each node's total.
Graph = tuple[Array, Array, Array, Array]


@dataclass(frozen=True)
class Edges:
    """An undirected graph: edge i joins `a[i]` and `b[i]`."""

    n_nodes: int
    a: Array
    b: Array
    weights: Array

    def adjacency(self, values: Array) -> sparse.csr_array:
        """The symmetric matrix that has a value for each edge."""
        ends = np.concatenate([self.a, self.b]), np.concatenate([self.b, self.a])
        return sparse.csr_array(
            (np.tile(values, 2), ends), (self.n_nodes, self.n_nodes)
        )

    def strengths(self) -> Array:
        """Each node's total weight."""
        a, b = (
            np.bincount(end, self.weights, self.n_nodes) for end in (self.a, self.b)
        )
        return a + b

    def subset(self, kept: Array) -> "Edges":
        """The same nodes with some of the edges."""
        return Edges(self.n_nodes, self.a[kept], self.b[kept], self.weights[kept])

    def within(self, labels: Array) -> Array:
        """Which edges lie inside a community."""
        return labels[self.a] == labels[self.b]

    def components(self) -> Array:
        """The connected component of each node."""
        shape = (self.n_nodes, self.n_nodes)
        matrix = sparse.coo_array((np.ones(len(self.a)), (self.a, self.b)), shape)
        return connected_components(matrix, directed=False)[1].astype(np.int64)


def modularity(edges: Edges, labels: Array, resolution: float) -> float:
    """Newman's weighted modularity; 0 for a graph without edges."""
    total = edges.weights.sum()
    if not total:
        return 0.0
    shares = np.bincount(labels, edges.strengths()) / (2 * total)
    inside = np.sum(edges.weights, where=edges.within(labels)) / total
    return float(inside - resolution * np.sum(shares**2))


@kernel
def _move_nodes(
    starts: Array,
    neighbours: Array,
    weights: Array,
    strengths: Array,
    totals: Array,
    order: Array,
    penalty: float,
    labels: Array,
) -> bool:
    """Move single nodes to the neighbouring community that gains most, until none does."""
    links, any_moved, moved = np.zeros(len(labels)), False, True
    while moved:
        moved = False
        for node in order:
            best = own = labels[node]
            for k in range(starts[node], starts[node + 1]):
                links[labels[neighbours[k]]] += weights[k] * (neighbours[k] != node)
            totals[own] -= strengths[node]
            cost = penalty * strengths[node]
            best_gain = links[own] - cost * totals[own] + 1e-12 * strengths[node]
            for k in range(starts[node], starts[node + 1]):
                label = labels[neighbours[k]]
                if links[label] > 0 and links[label] - cost * totals[label] > best_gain:
                    best, best_gain = label, links[label] - cost * totals[label]
                links[label] = 0.0
            labels[node] = best
            totals[best] += strengths[node]
            moved |= best != own
        any_moved |= moved
    return any_moved


@kernel
def _merge_links(
    starts: Array,
    neighbours: Array,
    weights: Array,
    labels: Array,
    by_label: Array,
    keys: Array,
    sums: Array,
) -> int:
    """Sum the links from community c to d under the key c * n + d; count the keys."""
    n, count = len(labels), 0
    place = np.zeros(n, np.int64)
    for node in by_label:
        for k in range(starts[node], starts[node + 1]):
            other = labels[neighbours[k]]
            key = labels[node] * n + other
            if keys[place[other]] != key:
                place[other], keys[count], sums[count] = count, key, 0.0
                count += 1
            sums[place[other]] += weights[k]
    return count


def _merged(graph: Graph, labels: Array) -> Graph:
    """The graph of the communities. On small ones, sparse products are all overhead."""
    starts, neighbours, weights, strengths = graph
    keys, sums = np.empty_like(neighbours), np.empty_like(weights)
    keys[0] = -1
    count = _merge_links(
        starts, neighbours, weights, labels, labels.argsort(), keys, sums
    )
    rows, columns = np.divmod(keys[:count], len(labels))
    strengths = np.bincount(labels, strengths)
    # The transpose is the same graph with its links in order, and small integers sort fast.
    order = columns.astype(np.min_scalar_type(len(strengths))).argsort(kind="stable")
    starts = columns[order].searchsorted(np.arange(len(strengths) + 1))
    return starts, rows[order], sums[order], strengths


def _improve(
    graph: Graph, labels: Array, resolution: float, rng: np.random.Generator
) -> Array:
    """Move nodes, merge each community into a node, and repeat on the smaller graph."""
    n, strengths = len(labels), graph[-1]
    _move_nodes(
        *graph,
        np.bincount(labels, strengths, n),
        rng.permutation(n),
        resolution / strengths.sum(),
        labels,
    )
    communities, labels = np.unique(labels, return_inverse=True)
    if len(communities) == n:
        return labels
    merged = _merged(graph, labels)
    return _improve(merged, np.arange(len(communities)), resolution, rng)[labels]


def louvain(edges: Edges, resolution: float, seed: int) -> Array:
    """The best of several Louvain runs (Blondel et al. 2008), each run twice over."""
    if not edges.weights.any():
        return np.arange(edges.n_nodes)
    matrix, rng = edges.adjacency(edges.weights), np.random.default_rng(seed)
    starts, neighbours = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64)
    graph = starts, neighbours, matrix.data, matrix.sum(axis=1)
    # Small graphs are where one run's luck shows, and where more runs cost nothing.
    n_runs = int(np.clip(100_000 // len(edges.a), 1, 10))
    runs = [
        _improve(
            graph,
            _improve(graph, np.arange(edges.n_nodes), resolution, rng),
            resolution,
            rng,
        )
        for _ in range(n_runs)
    ]
    best = max(runs, key=lambda labels: modularity(edges, labels, resolution))
    # Louvain can leave a community in pieces; parting them never lowers modularity.
    return edges.subset(edges.within(best)).components()


@kernel
def _add_betweenness(
    starts: Array,
    ends: Array,
    arcs: Array,
    sources: Array,
    betweenness: Array,
    labels: Array,
) -> None:
    """Brandes' edge betweenness from `sources`; label nodes by the last to reach them.

    Row k of `arcs` is (tail, head, edge), and a node's are `starts[node]:ends[node]`.
    """
    n = len(labels)
    depth, queue = np.zeros(n, np.int64), np.zeros(n + 1, np.int64)
    shortest = np.zeros(len(arcs) + 1, np.uint32)
    paths, credit = np.zeros(n), np.zeros(n)
    for source in sources:
        queue[0], depth[source], paths[source] = source, 1, 1.0
        head, tail, n_shortest = 0, np.uint64(1), np.uint64(0)
        while head < tail:
            node = queue[head]
            head += 1
            below = depth[node] + 1
            # Written without branches, which would be mispredicted half the time.
            for k in range(np.uint64(starts[node]), np.uint64(ends[node])):
                other = arcs[k, 1]
                new = depth[other] == 0
                queue[tail], shortest[n_shortest] = other, k
                tail += np.uint64(new)
                depth[other] += new * below
                n_shortest += np.uint64(depth[other] == below)
        for arc in shortest[:n_shortest]:
            paths[arcs[arc, 1]] += paths[arcs[arc, 0]]
        for i in range(tail):
            credit[queue[i]] = 1 / paths[queue[i]]
        for arc in shortest[:n_shortest][::-1]:
            betweenness[arcs[arc, 2]] += paths[arcs[arc, 0]] * credit[arcs[arc, 1]]
            credit[arcs[arc, 0]] += credit[arcs[arc, 1]]
        for i in range(tail):
            depth[queue[i]], paths[queue[i]], labels[queue[i]] = 0, 0.0, source


def girvan_newman(edges: Edges, resolution: float, verbose: bool = False) -> Array:
    """Remove the edge on most shortest paths, again and again; keep the best cut.

    Paths are counted in edges, and cuts are judged by weighted modularity.
    """
    n, m = edges.n_nodes, len(edges.a)
    components = edges.components()
    steps = (
        np.bincount(components)
        @ np.bincount(components[edges.a], minlength=components.max() + 1) ** 2.0
    )
    if steps > _MAX_GIRVAN_NEWMAN_STEPS:
        raise ValueError(
            f"Girvan-Newman on {n:,} features and {m:,} edges would take hours or "
            "more. Use method='louvain', or raise min_effect."
        )
    graph = edges.adjacency(np.arange(1, m + 1))
    starts, ends = (x.astype(np.int64) for x in (graph.indptr[:-1], graph.indptr[1:]))
    tails = np.repeat(np.arange(n), ends - starts)
    arcs = np.column_stack([tails, graph.indices, graph.data - 1]).astype(np.uint32)
    betweenness, labels = np.zeros(m), np.arange(n)
    _add_betweenness(starts, ends, arcs, np.arange(n), betweenness, labels)

    def remove_busiest(_: int) -> bool:
        edge = np.argmax(betweenness >= betweenness.max() * (1 - 1e-12))
        a, b = edges.a[edge], edges.b[edge]
        for node in (a, b):
            own = arcs[starts[node] : ends[node]]
            own[own[:, 2] == edge] = own[-1]
            ends[node] -= 1
        affected = labels == labels[a]
        betweenness[affected[edges.a]] = 0.0
        _add_betweenness(
            starts, ends, arcs, np.flatnonzero(affected), betweenness, labels
        )
        return bool(labels[a] != labels[b])

    best, best_score = labels.copy(), modularity(edges, labels, resolution)
    progress = "Removing edges" if verbose else None
    for split in map_chunks(remove_busiest, range(m), n_jobs=1, progress=progress):
        if split and (score := modularity(edges, labels, resolution)) > best_score:
            best, best_score = labels.copy(), score
        # No finer cut can score more than the share of weight that is still uncut.
        if split and modularity(edges, labels, 0.0) <= best_score:
            break
    return best


def find_communities(
    edges: Edges, method: str, resolution: float, seed: int, verbose: bool = False
) -> Array:
    """Each node's community, numbered from 0, by either method."""
    if method == "louvain":
        return louvain(edges, resolution, seed)
    return np.unique(girvan_newman(edges, resolution, verbose), return_inverse=True)[1]
