"""Best-order score search (Andrews et al. 2023).

Each node in turn moves to its best place in an ordering. Given an ordering, a node's
parents come from the nodes before it, by the best single change until none gains.
"""

import numpy as np

from ..._core.jit import kernel, subroutine
from ..._core.parallel import slices
from ..._core.typing import Array
from .._graphs import topological_order
from .score_cache import TOLERANCE, SearchSpace, evaluate, family_key, find_slot

# Ties are broken at random, so a sweep that gains nothing may lead to one that does.
_IDLE_SWEEPS = 2
_SHAKEN_NODES = 8


@subroutine
def _choose_parents(
    space: SearchSpace,
    child: int,
    key: int,
    place: Array,
    limit: int,
    is_parent: Array,
    consulted: Array,
) -> float:
    """Mark the parents among the nodes placed below `limit`, and return their score.

    The choice stands until one of the `consulted` nodes crosses the limit.
    """
    salts, slots, keys, scores, gains, ranked, _ = space.cache
    required = space.rules.required
    for node in range(len(is_parent)):
        is_parent[node], consulted[node] = required[child, node], False
    # A change that loses is made on trial, and kept if the next two make up for it.
    # That swaps a proxy for the true parent, and finds parents that act only together.
    at, on_trial, follower, trial_at, to_beat = 0, -1, -1, 0, -np.inf
    while True:
        # The call to evaluate costs far more than this look.
        row = slots[find_slot(slots, keys, key)] - 1
        if row < 0:
            row = evaluate(space, child, is_parent, key)
        node = ranked[row, at]
        while node >= 0:
            consulted[node] = True
            if place[node] < limit and node != on_trial:
                break
            at += 1
            node = ranked[row, at]
        gain = gains[row, node] if node >= 0 else -np.inf
        if on_trial < 0:
            if node < 0:
                return scores[row]
            if gain <= TOLERANCE:
                on_trial, trial_at, to_beat = node, at, scores[row]
            at = 0
        elif scores[row] + gain > to_beat + TOLERANCE:
            at, on_trial, follower = 0, -1, -1
        elif follower < 0 and gain > TOLERANCE:
            at, follower = 0, node
        else:
            if follower >= 0:
                is_parent[follower] = not is_parent[follower]
                key ^= salts[1, follower]
            node, at, on_trial, follower = on_trial, trial_at + 1, -1, -1
        is_parent[node] = not is_parent[node]
        key ^= salts[1, node]


@subroutine
def _pick_best(totals: Array, draw: float) -> int:
    """The place of a largest total; `draw`, from 0 to 1, settles ties."""
    best, n_ties = -np.inf, 0
    for total in totals:
        best = max(best, total)
    for total in totals:
        n_ties += total >= best - TOLERANCE
    chosen, ties_left = -1, int(draw * n_ties)
    while ties_left >= 0:
        chosen += 1
        ties_left -= totals[chosen] >= best - TOLERANCE
    return chosen


@kernel
def _move_nodes(
    space: SearchSpace,
    order: Array,
    movers: Array,
    draws: Array,
    scores: Array,
    graph: Array,
) -> None:
    """Move each of `movers` to a best place, and write the scores and the graph."""
    n_nodes, required = len(order), space.rules.required
    place, keys = np.empty(n_nodes, np.int64), np.empty(n_nodes, np.int64)
    totals, consulted = np.empty(n_nodes), np.empty((n_nodes + 2, n_nodes), np.bool_)
    trial_parents, trial_consulted = consulted[n_nodes], consulted[n_nodes + 1]
    for i in range(n_nodes):
        place[order[i]] = i
        keys[i] = family_key(space.cache.salts, i, required[i])
    for i in range(n_nodes):
        scores[i] = _choose_parents(
            space, i, keys[i], place, place[i], graph[i], consulted[i]
        )
    for turn in range(len(movers)):
        mover = movers[turn]
        origin = place[mover]
        for i in range(origin, n_nodes - 1):
            order[i] = order[i + 1]
            place[order[i]] = i

        # totals[i] is the score, up to a constant, with the mover before order[i].
        own, others, first, last = 0.0, 0.0, 0, n_nodes - 1
        for i in range(n_nodes):
            if i == 0 or consulted[mover, order[i - 1]]:
                own = _choose_parents(
                    space,
                    mover,
                    keys[mover],
                    place,
                    i,
                    graph[mover],
                    consulted[mover],
                )
            totals[i] = own + others
            if i == n_nodes - 1:
                break
            node = order[i]
            first = i + 1 if required[mover, node] else first
            last = min(last, i) if required[node, mover] else last
            if consulted[node, mover]:
                place[mover] = -1 if i < origin else n_nodes
                crossed = _choose_parents(
                    space, node, keys[node], place, i, trial_parents, trial_consulted
                )
                others += (
                    scores[node] - crossed if i < origin else crossed - scores[node]
                )
        chosen = first + _pick_best(totals[first : last + 1], draws[turn])

        for i in range(n_nodes - 1, chosen, -1):
            order[i] = order[i - 1]
            place[order[i]] = i
        order[chosen], place[mover] = mover, chosen
        for i in range(min(origin, chosen), max(origin, chosen) + 1):
            node = order[i]
            if node == mover or consulted[node, mover]:
                scores[node] = _choose_parents(
                    space, node, keys[node], place, i, graph[node], consulted[node]
                )


class _Ordering:
    """An ordering of the nodes, with its graph and score once it has moved."""

    def __init__(self, space: SearchSpace, order: Array, rng: np.random.Generator):
        self.space, self.order, self.rng = space, order, rng
        self.graph = np.empty((len(order), len(order)), bool)
        self.scores = np.full(len(order), -np.inf)

    def move(self, movers: Array) -> None:
        # Few moves to a call on large tables, so that Ctrl-C is heard.
        work = len(self.order) ** 2 + self.space.counts.by_word.size
        for part in slices(len(movers), 2**21 // work):
            draws = self.rng.random(len(movers[part]))
            _move_nodes(
                self.space, self.order, movers[part], draws, self.scores, self.graph
            )

    def sweep_until_idle(self, nodes: Array) -> None:
        n_idle = 0
        while n_idle < _IDLE_SWEEPS:
            before = self.scores.sum()
            self.move(self.rng.permutation(nodes))
            n_idle = 0 if self.scores.sum() > before + TOLERANCE else n_idle + 1

    def shaken(self, centre: int) -> "_Ordering":
        """With the nodes around `centre` shuffled, and then they and theirs moved."""
        linked, region = self.graph | self.graph.T, [centre]
        for node in region:
            near = [n for n in np.flatnonzero(linked[node]).tolist() if n not in region]
            self.rng.shuffle(near)
            region += near[: _SHAKEN_NODES - len(region)]
        required = self.space.rules.required
        free = ~(required[region].any(axis=1) | required[:, region].any(axis=0))
        places = np.argsort(self.order)[region][free]
        trial = _Ordering(self.space, self.order.copy(), self.rng)
        trial.order[places] = self.rng.permutation(trial.order[places])
        movers = np.flatnonzero(linked[region].any(axis=0))
        trial.move(self.rng.permuted([movers, movers], axis=1).ravel())
        return trial


def order_search(space: SearchSpace, start: Array, rng: np.random.Generator) -> Array:
    """The best graph found from the ordering of `start`."""
    best = _Ordering(space, topological_order(start), rng)
    nodes = np.arange(len(start))
    best.sweep_until_idle(nodes)
    # What is left after single moves is local, such as a family the wrong way round.
    hubs = np.flatnonzero(best.graph.sum(axis=0) + best.graph.sum(axis=1) > 1)
    n_shakes = max(8, len(hubs) // 2 - 6) if len(hubs) else 0
    for centre in np.resize(rng.permutation(hubs), n_shakes):
        trial = best.shaken(centre)
        best = trial if trial.scores.sum() > best.scores.sum() - TOLERANCE else best
    best.sweep_until_idle(nodes)
    return best.graph
