"""Graphs as boolean matrices, by child and then parent, and their equivalence classes."""

from collections.abc import Iterable
from graphlib import TopologicalSorter
from itertools import combinations

import numpy as np

from .._core.typing import Array


def parent_lists(graph: Array) -> list[list[int]]:
    """The parents of each node, in order."""
    parents: list[list[int]] = [[] for _ in graph]
    for child, parent in np.argwhere(graph).tolist():
        parents[child].append(parent)
    return parents


def topological_order(graph: Array) -> Array:
    """The nodes, each after its parents. A cycle raises graphlib's CycleError."""
    sorter = TopologicalSorter(dict(enumerate(parent_lists(graph))))
    return np.fromiter(sorter.static_order(), np.int64)


def reachable(links: list[list[int]], nodes: Iterable[int]) -> set[int]:
    """`nodes`, and those that their links lead to."""
    found = set(nodes)
    waiting = list(found)
    for node in waiting:
        waiting += [other for other in links[node] if other not in found]
        found.update(links[node])
    return found


def undecided_edges(graph: Array, known: Array) -> Array:
    """The edges that some equivalent graph reverses, if those in `known` cannot be.

    Colliders fix their edges, and the four rules of Meek (1995) fix the rest.
    """
    parents = [set(own) for own in parent_lists(graph)]
    linked = [set(own) for own in parent_lists(graph | graph.T)]
    fixed = [set(own) for own in parent_lists(graph & known)]
    for child, own in enumerate(parents):
        fixed[child] |= {parent for parent in own if own - linked[parent] - {parent}}

    def follows(parent: int, child: int) -> bool:
        shared = fixed[child] & linked[parent]
        return (
            bool(fixed[parent] - linked[child])
            or any(parent in fixed[other] for other in shared)
            or any(
                a not in linked[b] for a, b in combinations(shared - fixed[parent], 2)
            )
            or any((fixed[other] & linked[parent]) - linked[child] for other in shared)
        )

    still_open = [(p, c) for c, own in enumerate(parents) for p in own - fixed[c]]
    while decided := [edge for edge in still_open if follows(*edge)]:
        for parent, child in decided:
            fixed[child].add(parent)
        still_open = [(p, c) for p, c in still_open if p not in fixed[c]]
    undecided = np.zeros_like(graph)
    for parent, child in still_open:
        undecided[child, parent] = True
    return undecided
