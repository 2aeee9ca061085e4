"""A network from data or from a bootstrap sample of it."""

from dataclasses import dataclass

import numpy as np

from ..._core.typing import Array
from .._data import Data
from .._graphs import undecided_edges
from .score_cache import score_graph
from .steps import LearningOptions, Model, fit_model, pose, search
from .structural_em import structural_em


@dataclass(frozen=True)
class Network:
    """What was learned. `scores`, by node, and `gains`, by edge, leave out edge costs."""

    graph: Array
    undecided: Array
    model: Model
    scores: Array
    gains: Array
    n_iter: int
    converged: bool


def _learn(data: Data, settings: LearningOptions, rng: np.random.Generator) -> Network:
    """Find the graph, fit its parameters, and see which directions are decided."""
    rules = settings.rules
    if data.missing.any():
        space, graph, model, n_iter, converged = structural_em(data, settings, rng)
    else:
        space, n_iter, converged = pose(data, settings, rules), 1, True
        graph = search(space, rules.required, settings.search, rng)
        model = fit_model(data, graph, settings.prior)
    scores, gains = score_graph(space, graph)
    costs = np.where(graph, rules.costs, 0)
    known = rules.required | np.isinf(rules.costs.T)
    if data.manipulated.any():
        # Setting one end of an edge, and not the other, tells its direction.
        for child, parent in np.argwhere(graph):
            known[child, parent] |= (
                data.manipulated[child] != data.manipulated[parent]
            ).any()
    return Network(
        graph,
        undecided_edges(graph, known),
        model,
        scores + costs.sum(axis=1),
        np.where(rules.required, np.nan, costs - gains)[graph],
        n_iter,
        converged,
    )


def learn_resampled(
    data: Data, settings: LearningOptions, seed: int, number: int
) -> Network:
    """Learn from a bootstrap sample that keeps the cohorts' sizes. Number 0 is the data."""
    rng, codes = np.random.default_rng([seed, number]), data.cohort_codes
    if number:
        cohorts = [np.flatnonzero(codes == cohort) for cohort in np.unique(codes)]
        data = data.take(np.concatenate([rng.choice(own, len(own)) for own in cohorts]))
    return _learn(data, settings, rng)
