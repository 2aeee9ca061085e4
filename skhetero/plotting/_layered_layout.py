"""Lay a directed graph out in columns, after Sugiyama, Tagawa and Toda.

Nodes are numbered. An edge gets a slot of its own in each column that it passes, so it
never meets a node.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import networkx as nx
import numpy as np
from scipy import sparse
from scipy.optimize import linprog
from sklearn.isotonic import isotonic_regression

from .._core.typing import Array

Pair = tuple[int, int]
_COLUMN_GAP, _NODE_GAP, _PASSAGE_HEIGHT = 42.0, 10.0, 7.0
_N_SWEEPS = 12


class GraphLayout(NamedTuple):
    """The centre of each node, and the points of each edge from source to target."""

    centres: Array
    routes: list[Array]


def _precedence(n_nodes: int, edges: list[Pair], tiers: list[list[int]]) -> nx.DiGraph:
    """What lies left of what. An edge that would close a cycle is turned round."""
    before = nx.empty_graph(n_nodes, nx.DiGraph)
    for border, (early, late) in enumerate(pairwise(filter(None, tiers)), n_nodes):
        before.add_edges_from(((node, border) for node in early), gap=1, pull=0)
        before.add_edges_from(((border, node) for node in late), gap=0, pull=0)
    for a, b in edges:
        before.add_edge(
            *((b, a) if nx.has_path(before, b, a) else (a, b)), gap=1, pull=1
        )
    return before


def _ranks(n_nodes: int, edges: list[Pair], tiers: list[list[int]]) -> Array:
    """The column of each node, such that the edges are shortest in total."""
    before = _precedence(n_nodes, edges, tiers)
    ranks = np.zeros(n_nodes, int)
    if before.number_of_edges():
        lengths = sparse.csr_array(nx.incidence_matrix(before, oriented=True).T)
        gaps, pulls = np.transpose(
            [(edge["gap"], edge["pull"]) for *_, edge in before.edges(data=True)]
        )
        # The constraints are totally unimodular, so the optimum is whole numbers.
        # The small cost of each rank settles ties towards the left.
        costs = lengths.T @ pulls + 0.1 / len(before)
        ranks = linprog(costs, -lengths, -gaps).x[:n_nodes].round().astype(int)
    loose = np.setdiff1d(range(n_nodes), [n for own in (*edges, *tiers) for n in own])
    placed = np.delete(ranks, loose)
    height = max(int(np.bincount(placed).max(initial=0)), math.isqrt(3 * len(loose)), 1)
    ranks[loose] = placed.max(initial=-1) + 1 + np.arange(len(loose)) // height
    return ranks


def _count_crossings(links: list[Array], places: Array) -> int:
    total = 0
    for own in links:
        left, right = places[own].T
        total += ((left[:, None] < left) & (right[:, None] > right)).sum()
    return total


def _swap_neighbours(
    column: list[int], sides: list[list[list[int]]], places: Array
) -> None:
    """Exchange adjacent slots where that removes crossings."""
    ends = {slot: [places[side[slot]].tolist() for side in sides] for slot in column}
    for i in [*range(len(column) - 1), *range(len(column) - 3, -1, -1)]:
        facing = zip(ends[column[i]], ends[column[i + 1]], strict=True)
        if (
            sum((a > b) - (a < b) for low, high in facing for a in low for b in high)
            > 0
        ):
            column[i], column[i + 1] = column[i + 1], column[i]
    places[column] = range(len(column))


def _untangle(ranks: Array, links: Array) -> list[list[int]]:
    """The slots of each column, in the order with the fewest crossings found."""
    graph = nx.empty_graph(len(ranks), nx.DiGraph)
    graph.add_edges_from(links.tolist())
    sides = [[list(side[slot]) for slot in graph] for side in (graph.pred, graph.succ)]
    columns: list[list[int]] = [[] for _ in range(ranks.max() + 1)]
    places = np.zeros(len(ranks))
    # A depth-first start keeps components apart, and a tree free of crossings.
    for slot in nx.dfs_preorder_nodes(graph.to_undirected()):
        places[slot] = len(columns[ranks[slot]])
        columns[ranks[slot]].append(slot)
    between = [links[ranks[links[:, 0]] == rank] for rank in range(len(columns))]
    found = [(_count_crossings(between, places), [own.copy() for own in columns])]
    for sweep in range(_N_SWEEPS):
        side = sides[sweep % 2]
        for column in columns[:: -1 if sweep % 2 else 1]:
            linked = [slot for slot in column if side[slot]]
            moved = iter(
                sorted(linked, key=lambda s: places[side[s]].sum() / len(side[s]))
            )
            column[:] = [next(moved) if side[slot] else slot for slot in column]
            places[column] = range(len(column))
        for column in columns:
            _swap_neighbours(column, sides, places)
        found.append(
            (_count_crossings(between, places), [own.copy() for own in columns])
        )
    return min(found)[1]


def _levels(columns: list[list[int]], links: Array, heights: Array) -> Array:
    """Each slot's y: near its neighbours', in its column's order, with no overlap."""
    stacked = [heights[own].cumsum() - heights[own] / 2 for own in columns]
    half = max(heights[own].sum() for own in columns) * 0.6
    y, (ends, others) = np.zeros(len(heights)), np.vstack([links, links[:, ::-1]]).T
    weights = np.bincount(ends, minlength=len(y)) + 0.5
    for own, offsets in zip(columns, stacked, strict=True):
        y[own] = offsets - heights[own].sum() / 2
    for _ in range(4 * _N_SWEEPS):
        wanted = (np.bincount(ends, y[others], len(y)) + 0.5 * y) / weights
        for own, offsets in zip(columns, stacked, strict=True):
            shifts = isotonic_regression(
                wanted[own] - offsets, sample_weight=weights[own]
            )
            y[own] = offsets + shifts.clip(-half, half - heights[own].sum())
    return -y


def _ports(paths: list[list[int]], y: Array, heights: Array) -> dict[Pair, float]:
    """Where a node meets the edge to each slot, spread so that arrowheads stay apart."""
    meeting: dict[Pair, list[int]] = {}
    for path in paths:
        meeting.setdefault((path[0], 1), []).append(path[1])
        meeting.setdefault((path[-1], -1), []).append(path[-2])
    return {
        (node, slot): y[node] + heights[node] * ((i + 0.5) / len(slots) - 0.5)
        for (node, _), slots in meeting.items()
        for i, slot in enumerate(sorted(slots, key=y.__getitem__))
    }


def _curve(start: tuple[float, float], end: tuple[float, float]) -> Array:
    t = np.linspace(0, 1, 16)
    eased = np.column_stack([t, t * t * (3 - 2 * t)])
    return np.add(start, eased * np.subtract(end, start))


def layered_layout(
    sizes: Array, edges: list[Pair], tiers: list[list[int]]
) -> GraphLayout:
    """Place boxes of given widths and heights, in points, from left to right.

    Each tier lies left of the next. Where edges conflict, the earlier one points right.
    """
    n_nodes = len(sizes)
    if not n_nodes:
        return GraphLayout(np.empty((0, 2)), [])
    slot_ranks = np.unique(_ranks(n_nodes, edges, tiers), return_inverse=True)[
        1
    ].tolist()
    paths = []
    for edge in edges:
        left, right = sorted(edge, key=slot_ranks.__getitem__)
        passed = range(slot_ranks[left] + 1, slot_ranks[right])
        paths.append(
            [left, *range(len(slot_ranks), len(slot_ranks) + len(passed)), right]
        )
        slot_ranks += passed
    ranks = np.array(slot_ranks)
    links = np.array([link for path in paths for link in pairwise(path)], int).reshape(
        -1, 2
    )
    columns = _untangle(ranks, links)
    heights = np.full(len(ranks), _PASSAGE_HEIGHT)
    heights[:n_nodes] = sizes[:, 1] + _NODE_GAP
    y = _levels(columns, links, heights)
    widths = np.array(
        [sizes[ranks[:n_nodes] == r, 0].max() for r in range(len(columns))]
    )
    gap = max(_COLUMN_GAP, np.ptp(y) / (len(columns) + 6))
    x = ((widths + gap).cumsum() - widths / 2)[ranks]
    # A long, flat graph has room to hold its edges further apart.
    y *= np.clip(0.25 * np.ptp(x) / max(np.ptp(y), 1), 1, 2.5)
    margins, ports, routes = widths[ranks] / 2, _ports(paths, y, sizes[:, 1]), []
    for (source, _), path in zip(edges, paths, strict=True):
        first, last = path[0], path[-1]
        curves = [
            _curve(
                (x[a] + margins[a] + 7, ports.get((a, b), y[a])),
                (x[b] - margins[b] - 7, ports.get((b, a), y[b])),
            )
            for a, b in pairwise(path)
        ]
        start = x[first] + sizes[first, 0] / 2, ports[first, path[1]]
        end = x[last] - sizes[last, 0] / 2, ports[last, path[-2]]
        routes.append(np.vstack([start, *curves, end])[:: 1 if first == source else -1])
    return GraphLayout(np.column_stack([x, y])[:n_nodes], routes)
