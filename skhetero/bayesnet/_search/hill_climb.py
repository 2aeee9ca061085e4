"""Search by adding, removing and reversing single edges, with or without a tabu list."""

import numpy as np

from ..._core.jit import kernel
from ..._core.typing import Array
from .score_cache import TOLERANCE, SearchSpace, look_up, score_graph

_TABU_TENURE = 15


@kernel
def _find_ancestors(graph: Array, distant: Array, waiting: Array, queue: Array) -> None:
    """Mark in `distant` each node's ancestors by paths of two or more edges."""
    n_nodes, n_queued = len(graph), 0
    for child in range(n_nodes):
        count = 0
        for node in range(n_nodes):
            count += graph[child, node]
            distant[child, node] = False
        waiting[child] = count
        if count == 0:
            queue[n_queued] = child
            n_queued += 1
    for i in range(n_nodes):
        parent = queue[i]
        for child in range(n_nodes):
            if graph[child, parent]:
                for node in range(n_nodes):
                    distant[child, node] |= distant[parent, node] | graph[parent, node]
                waiting[child] -= 1
                if waiting[child] == 0:
                    queue[n_queued] = child
                    n_queued += 1


@kernel
def _best_change(
    graph: Array,
    distant: Array,
    gains: Array,
    frozen_until: Array,
    step: int,
    floor: float,
    record: float,
) -> tuple[int, int, bool]:
    """The child and parent of the best change that gains over `floor`, and if it reverses.

    A pair that changed lately is left alone, unless it would gain over `record`.
    """
    best, choice = floor, (-1, -1, False)
    for child in range(len(graph)):
        for node in range(len(graph)):
            gain, reverses = gains[child, node], False
            if graph[child, node]:
                reverses = gains[node, child] > 0 and not distant[child, node]
                gain += gains[node, child] if reverses else 0.0
            if gain <= best + TOLERANCE:
                continue
            cycle = graph[node, child] or distant[node, child]
            if not cycle and (frozen_until[child, node] <= step or gain > record):
                best, choice = gain, (child, node, reverses)
    return choice


def hill_climb(space: SearchSpace, start: Array, patience: int = 0) -> Array:
    """The best graph met before `patience` steps in a row fail to improve on it."""
    graph, best = start.copy(), start.copy()
    scores, gains = score_graph(space, graph)
    distant, frozen_until = np.empty_like(graph), np.zeros(graph.shape, np.int32)
    waiting, queue = np.empty((2, len(graph)), np.int64)
    best_score, step, last_gain = scores.sum(), 0, 0
    while step - last_gain <= patience:
        _find_ancestors(graph, distant, waiting, queue)
        floor = -np.inf if patience else 0.0
        record = best_score - scores.sum() + TOLERANCE
        child, parent, reverses = _best_change(
            graph, distant, gains, frozen_until, step, floor, record
        )
        if child < 0:
            break
        step += 1
        graph[child, parent] ^= True
        graph[parent, child] = reverses
        if patience:
            until = step + _TABU_TENURE
            frozen_until[child, parent] = frozen_until[parent, child] = until
        look_up(space, graph, np.array([child, parent]), scores, gains)
        if (total := scores.sum()) > best_score + TOLERANCE:
            best[:], best_score, last_gain = graph, total, step
    return best
