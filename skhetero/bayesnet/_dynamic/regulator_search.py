"""Each variable's parents in the past. No cycle can form, so each is chosen alone."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit

from ..._core.typing import Array
from .._search.discrete_score import make_counts
from .._search.score_cache import (
    TOLERANCE,
    Rules,
    SearchSpace,
    look_up,
    make_search_space,
)
from .rate_model import rate_moments
from .table_model import as_data
from .transitions import Transitions


@dataclass(frozen=True)
class RegulatorSearch:
    """How to choose parents for the first `n_children` nodes."""

    rules: Rules
    n_children: int
    # Zeros for the linear model.
    n_levels: Array
    # BDeu's equivalent sample size; 0 asks for BIC.
    prior: float

    def pose(self, transitions: Transitions) -> SearchSpace:
        if not self.n_levels.any():
            return make_search_space(rate_moments(transitions), self.rules)
        data = as_data(transitions, self.n_levels)
        counts = make_counts(
            data.values, self.n_levels, data.manipulated, 1.0, self.prior
        )
        return make_search_space(counts, self.rules)

    def among(self, nodes: Array) -> Self:
        """The search for the first of `nodes`, with the others as candidates."""
        costs, required, limit = self.rules
        block = np.ix_(nodes, nodes)
        rules = Rules(costs[block], required[block], limit)
        return replace(self, rules=rules, n_children=1, n_levels=self.n_levels[nodes])


def _look_up(space: SearchSpace, graph: Array, children: Array) -> tuple[Array, Array]:
    # The kernel takes the number of nodes from the number of rows.
    square = np.zeros((graph.shape[1],) * 2, bool)
    square[children] = graph[children]
    scores, gains = np.empty(len(square)), np.empty(square.shape)
    look_up(space, square, children, scores, gains)
    # A family with too few samples to be scored gains nothing from any change.
    return scores[children], np.fmax(gains[children], -np.inf)


def _climb(space: SearchSpace, graph: Array, children: Array) -> None:
    """Add or remove each child's best parent, until none gains."""
    while len(children):
        gains = _look_up(space, graph, children)[1]
        gaining = gains.max(axis=1) > TOLERANCE
        children = children[gaining]
        graph[children, gains[gaining].argmax(axis=1)] ^= True


def _change_pairs(space: SearchSpace, graph: Array, children: Array) -> Array:
    """Make each child's best two changes, if they gain, and return those children.

    Neither input of an exclusive or says anything alone.
    """
    best, first_gains = _look_up(space, graph, children)
    start, changed = graph.copy(), np.zeros(len(children), bool)
    for node in np.flatnonzero(np.isfinite(first_gains).any(axis=0)):
        open_ = np.flatnonzero(np.isfinite(first_gains[:, node]))
        trial = start.copy()
        trial[:, node] ^= True
        scores, gains = _look_up(space, trial, children[open_])
        trial[children[open_], gains.argmax(axis=1)] ^= True
        scores += gains.max(axis=1)
        wins = scores > best[open_] + TOLERANCE
        better = open_[wins]
        best[better], changed[better] = scores[wins], True
        graph[children[better]] = trial[children[better]]
    return children[changed]


def _choose(
    transitions: Transitions, search: RegulatorSearch, start: Array | None
) -> tuple[Array, Array]:
    """Parents by child, and what each edge adds to the score given the others."""
    space, everyone = search.pose(transitions), np.arange(search.n_children)
    graph = (search.rules.required[everyone] if start is None else start).copy()
    _climb(space, graph, everyone)
    moving = everyone if start is None and search.n_levels.any() else everyone[:0]
    while len(moving):
        moving = _change_pairs(space, graph, moving)
        _climb(space, graph, moving)
    gains = _look_up(space, graph, everyone)[1]
    return graph, np.where(graph, -gains, gains)


def choose_parents(
    transitions: Transitions, search: RegulatorSearch, start: Array | None = None
) -> tuple[Array, Array]:
    """Parents by child, and each edge's log posterior odds given the child's others."""
    graph, log_odds = _choose(transitions, search, start)
    # A filled gap makes other variables look like parents, since they hint at its true
    # value. So a family with gaps is judged again where it has none.
    gapped = transitions.missing.sum(axis=1) > 0
    for child in np.flatnonzero(gapped[: len(graph)] | (graph & gapped).any(axis=1)):
        parents = np.flatnonzero(graph[child])
        if search.rules.required[child, parents].all():
            continue
        nodes = np.append(child, parents)
        family, among = transitions.family(nodes), search.among(nodes)
        kept, odds = _choose(family, among, (nodes != child)[None])
        graph[child, parents], log_odds[child, parents] = kept[0, 1:], odds[0, 1:]
    return graph, log_odds


def resampled_probabilities(
    transitions: Transitions,
    search: RegulatorSearch,
    graph: Array,
    seed: int,
    number: int,
) -> Array:
    """Each edge's probability in a bootstrap sample."""
    resampled = transitions.resample(np.random.default_rng([seed, number]))
    # Starting from `graph` spares tables the costly search over pairs.
    start = graph if search.n_levels.any() else None
    return expit(choose_parents(resampled, search, start)[1])
