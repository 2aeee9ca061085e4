"""The steps of learning from complete data, for either kind of network."""

from dataclasses import dataclass

import numpy as np

from ..._core.typing import Array
from .._data import Data
from .._models.discrete import DiscreteModel
from .._models.gaussian import GaussianModel
from .discrete_score import make_counts
from .gaussian_score import make_covariances
from .hill_climb import hill_climb
from .order_search import order_search
from .score_cache import Rules, SearchSpace, make_search_space, score_graph

Model = DiscreteModel | GaussianModel


@dataclass(frozen=True)
class LearningOptions:
    """How to learn."""

    rules: Rules
    search: str | None
    criterion: str
    prior: float
    max_iter: int


def pose(data: Data, settings: LearningOptions, rules: Rules) -> SearchSpace:
    """Prepare the data for scoring."""
    if not data.is_discrete:
        moments = make_covariances(
            data.values, data.manipulated, data.weight, data.cohort
        )
        return make_search_space(moments, rules)
    prior = settings.prior if settings.criterion == "bdeu" else 0.0
    counts = make_counts(
        data.values, data.n_levels, data.manipulated, data.weight, prior
    )
    return make_search_space(counts, rules)


def search(
    space: SearchSpace, start: Array, method: str | None, rng: np.random.Generator
) -> Array:
    """The best graph that a method finds, which is no worse than `start`."""
    if method is None:
        return start
    patience = {"hill-climb": 0, "order": 20, "tabu": max(50, len(start))}[method]
    graph = hill_climb(space, start, patience)
    if method != "order":
        return graph
    ordered = hill_climb(space, order_search(space, graph, rng))
    return max(ordered, graph, key=lambda found: score_graph(space, found)[0].sum())


def fit_model(data: Data, graph: Array, prior: float) -> Model:
    """The parameters of a graph."""
    return (DiscreteModel if data.is_discrete else GaussianModel).fit(
        data, graph, prior
    )
