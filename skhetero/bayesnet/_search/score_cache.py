"""The cache that all searches share: a family's score, and each change of one parent."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from ..._core.checks import check_memory
from ..._core.jit import kernel, subroutine
from ..._core.typing import Array
from .discrete_score import Counts, discrete_score
from .gaussian_score import Covariances, gaussian_score

# Smaller gains are rounding error, as between equivalent graphs.
TOLERANCE = 1e-6
# The searches make no larger table. BIC stops far earlier, but BDeu need not.
MAX_CELLS = 1e6
_CACHE_BYTES = 2**28


class Rules(NamedTuple):
    """What edges cost, by child and then parent. A forbidden one costs infinity."""

    costs: Array
    required: Array
    max_parents: int


def edge_penalty(n_nodes: int, n_samples: int | None = None) -> float:
    """Minus the log prior odds of an edge, if a node expects four neighbours.

    With few samples BIC is lenient, and the penalty makes it a test at 5% for each node.
    """
    penalty = math.log(max((n_nodes - 1) / 4 - 1, 1))
    if n_samples is None or n_nodes < 3:
        return penalty
    # The share of variance that noise leaves unexplained, beside two other parents.
    left = betaincinv(max(n_samples - 4, 1) / 2, 0.5, 0.05 / (n_nodes - 1))
    return max(penalty, -0.5 * (n_samples * math.log(left) + math.log(n_samples)))


class Cache(NamedTuple):
    """A hash table of families, which starts afresh when it is full."""

    # A family's key is the XOR of its child's salt and its parents' salts.
    salts: Array
    slots: Array
    keys: Array
    scores: Array
    # What adding each non-parent, or removing each parent, adds to the score.
    gains: Array
    # From the best: the changes that gain, the few that lose least, and then -1.
    ranked: Array
    size: Array


def check_cache_fits(n_nodes: int, mend: str = "Select fewer variables.") -> int:
    """The number of families that the cache holds, if there is memory for them."""
    per_family = 10 * n_nodes
    capacity = min(400 * n_nodes, max(16 * n_nodes, _CACHE_BYTES // per_family))
    check_memory(
        (capacity + 4 * n_nodes) * per_family,
        f"A search among {n_nodes:,} variables",
        mend,
    )
    return capacity


def make_cache(n_nodes: int) -> Cache:
    """An empty cache."""
    capacity = check_cache_fits(n_nodes)
    return Cache(
        np.random.default_rng(0).integers(2**63, size=(2, n_nodes)),
        np.zeros(2 << capacity.bit_length(), np.int32),
        np.empty(capacity, np.int64),
        np.empty(capacity),
        np.empty((capacity, n_nodes)),
        np.empty((capacity, n_nodes), np.int16),
        np.zeros(1, np.int64),
    )


def _unused_data() -> tuple[Counts, Covariances]:
    integers, numbers, words = (
        np.empty(0, np.int64),
        np.empty(0),
        np.empty((0, 0), "u8"),
    )
    return (
        Counts(integers, words, integers, words, words, numbers, 1.0, 0.0),
        Covariances(np.empty((0, 0, 0, 0)), numbers, numbers, integers, -1),
    )


class SearchSpace(NamedTuple):
    """All that a search needs. One of `counts` and `moments` is empty."""

    counts: Counts
    moments: Covariances
    rules: Rules
    cache: Cache


def make_search_space(data: Counts | Covariances, rules: Rules) -> SearchSpace:
    """One type for both kinds of data, so that the searches compile once."""
    counts, moments = _unused_data()
    both = (data, moments) if isinstance(data, Counts) else (counts, data)
    return SearchSpace(*both, rules, make_cache(len(rules.costs)))


@subroutine
def _score(
    counts: Counts, moments: Covariances, child: int, parents: Array, out: Array
) -> float:
    if len(counts.n_levels):
        return discrete_score(counts, child, parents, out)
    return gaussian_score(moments, child, parents, out)


@subroutine
def _rank_changes(gains: Array, ranked: Array) -> None:
    # Among few variables, the order search has time to try every change.
    n_ranked, n_gaining, n_losing = 0, 0, max(3, 140 // len(gains))
    for node in range(len(gains)):
        n_gaining += gains[node] > TOLERANCE
        at = n_ranked
        while at and gains[ranked[at - 1]] < gains[node]:
            ranked[at] = ranked[at - 1]
            at -= 1
        ranked[at] = node
        n_ranked = min(n_ranked + (gains[node] > -np.inf), n_gaining + n_losing)
    ranked[n_ranked] = -1


@subroutine
def find_slot(slots: Array, keys: Array, key: int) -> int:
    """The slot that holds a family's row plus 1, or else the empty one where it would."""
    slot = key & (len(slots) - 1)
    while slots[slot] and keys[slots[slot] - 1] != key:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@kernel
def evaluate(space: SearchSpace, child: int, is_parent: Array, key: int) -> int:
    """The cache's row for a family, which is scored if it is not there."""
    counts, moments, rules, cache = space
    slot = find_slot(cache.slots, cache.keys, key)
    if cache.slots[slot]:
        return cache.slots[slot] - 1
    if cache.size[0] == len(cache.keys):
        for slot in range(len(cache.slots)):
            cache.slots[slot] = 0
        cache.size[0], slot = 0, find_slot(cache.slots, cache.keys, key)
    row = cache.size[0]
    cache.size[0] += 1
    cache.slots[slot], cache.keys[row] = row + 1, key

    gains, ranked, costs = cache.gains[row], cache.ranked[row], rules.costs[child]
    n_nodes, discrete = len(gains), len(counts.n_levels) > 0
    parents, depth, cost = np.empty(n_nodes, np.int64), 0, 0.0
    n_cells = float(counts.n_levels[child]) if discrete else 0.0
    for node in range(n_nodes):
        if is_parent[node]:
            parents[depth] = node
            depth += 1
            cost += costs[node]
            n_cells *= counts.n_levels[node] if discrete else 0
    can_grow, nothing = depth < rules.max_parents, gains[:0]
    score = _score(counts, moments, child, parents[:depth], gains[: n_nodes * can_grow])
    if can_grow and moments.cohort >= 0 and not is_parent[moments.cohort]:
        parents[depth] = moments.cohort
        gains[moments.cohort] = _score(
            counts, moments, child, parents[: depth + 1], nothing
        )
    for node in range(n_nodes):
        fits = not discrete or n_cells * counts.n_levels[node] <= MAX_CELLS
        is_open = can_grow and fits and not is_parent[node]
        gains[node] = gains[node] - score - costs[node] if is_open else -np.inf
    for i in range(depth):
        # Each parent in turn stands first, and the rest are scored.
        node, parents[i] = parents[i], parents[0]
        parents[0] = node
        if rules.required[child, node]:
            continue
        known = cache.slots[
            find_slot(cache.slots, cache.keys, key ^ cache.salts[1, node])
        ]
        if known:
            gains[node] = cache.scores[known - 1] - (score - cost)
        else:
            without = _score(counts, moments, child, parents[1:depth], nothing)
            gains[node] = without - score + costs[node]
    cache.scores[row] = score - cost

    _rank_changes(gains, ranked)
    return row


@subroutine
def family_key(salts: Array, child: int, is_parent: Array) -> int:
    """The key of a family in the cache."""
    key = salts[0, child]
    for node in range(len(is_parent)):
        key ^= salts[1, node] * is_parent[node]
    return key


@kernel
def look_up(
    space: SearchSpace, graph: Array, children: Array, scores: Array, gains: Array
) -> None:
    """Write the scores and gains of `children`, given their parents in `graph`."""
    for child in children:
        key = family_key(space.cache.salts, child, graph[child])
        row = evaluate(space, child, graph[child], key)
        scores[child] = space.cache.scores[row]
        for node in range(len(graph)):
            gains[child, node] = space.cache.gains[row, node]


def score_graph(space: SearchSpace, graph: Array) -> tuple[Array, Array]:
    """Each family's score with its edges' costs, and the gain of each change."""
    scores, gains = np.empty(len(graph)), np.empty(graph.shape)
    look_up(space, graph, np.arange(len(graph)), scores, gains)
    return scores, gains
