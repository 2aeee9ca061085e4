"""Learning with gaps: search on completed data, and complete it from the graph found."""

import math
from dataclasses import replace

import numpy as np

from ..._core.typing import Array
from ..._stats.groups import row_patterns
from .._data import Data, Gaps
from .._models.discrete import DiscreteModel
from .score_cache import TOLERANCE, Rules, SearchSpace, edge_penalty, score_graph
from .steps import LearningOptions, Model, fit_model, pose, search

# Copies of the data are completed until they have this many samples in all.
_COMPLETED_SAMPLES = 10_000
_MAX_COPIES = 20
_REGRESSION_ROUNDS = 4
_MAX_PATTERNS = 32
_EXPLORING_ROUNDS, _POOLED_ROUNDS = 4, 2
_EAGERNESS = 3


def _fill_at_random(data: Data, missing: Array, rng: np.random.Generator) -> None:
    """Fill gaps with observed values, from the same cohort where it has any."""
    codes = data.cohort_codes
    for cohort in np.unique(codes):
        for node in np.flatnonzero(missing.any(axis=1)):
            values, gaps = data.values[node], missing[node] & (codes == cohort)
            donors = ~missing[node] & (codes == cohort)
            donors = donors if donors.any() else ~missing[node]
            values[gaps] = rng.choice(values[donors] if donors.any() else 1, gaps.sum())


def _rarely_measured(missing: Array) -> Array:
    """The variables with many gaps. Each pattern of gaps costs a pass over the data."""
    nodes, rare = (
        np.flatnonzero(missing.mean(axis=1) > 0.25),
        np.zeros(len(missing), bool),
    )
    for alike in sorted(row_patterns(missing[nodes]), key=len)[-_MAX_PATTERNS:]:
        rare[nodes[alike]] = True
    return rare


def _fill_by_regression(
    data: Data,
    missing: Array,
    settings: LearningOptions,
    together: Array,
    rng: np.random.Generator,
) -> None:
    """Chained equations: draw a variable given the few that predict it where it is seen.

    From random fills, EM would never find the edges of a rarely measured variable.
    """
    nodes, rare = np.arange(len(missing)), _rarely_measured(missing)
    allowed = (together > 0) & rare[:, None] & (nodes[:, None] != nodes)
    if data.cohort >= 0:
        codes = data.cohort_codes
        for cohort in np.unique(codes):
            allowed[missing[:, codes == cohort].all(axis=1), data.cohort] = False
    costs = np.where(allowed, edge_penalty(len(nodes)), np.inf)
    rules = Rules(costs, np.zeros_like(allowed), len(nodes))
    seen = replace(data, manipulated=missing | ~rare[:, None])
    for _ in range(_REGRESSION_ROUNDS):
        space, predictors = pose(seen, settings, rules), np.zeros_like(allowed)
        while (gains := score_graph(space, predictors)[1]).max() > TOLERANCE:
            predictors[nodes, gains.argmax(axis=1)] ^= gains.max(axis=1) > TOLERANCE
        model = fit_model(seen, predictors, settings.prior)
        for node in nodes[rare]:
            gaps = missing[node]
            data.values[node, gaps] = model.draw(node, data.values, rng)[gaps]


def _rules_on_completed(
    data: Data, rules: Rules, graph: Array, together: Array, n_samples: int
) -> Rules:
    """Keep edges from resting on imputed values alone.

    Nodes that are never observed together are not joined. An edge that bypasses a
    variable can be judged only in the share of samples that have that variable, whose
    noise the completed data magnifies. Its penalty is magnified to match.
    """
    share, linked = np.ones(graph.shape), graph | graph.T
    for node in np.flatnonzero((together.diagonal() > 0) & (together.diagonal() < 1)):
        around = np.ix_(linked[node], linked[node])
        share[around] = np.minimum(share[around], together[node, node])
    n_free = np.maximum(data.n_levels - 1, 1.0)
    penalty = 0.5 * math.log(n_samples) * np.outer(n_free, n_free)
    costs = (rules.costs + penalty) / share - penalty
    return rules._replace(
        costs=np.where((together > 0) | rules.required, costs, np.inf)
    )


def _run_em(
    data: Data,
    gaps: Gaps,
    graph: Array,
    prior: float,
    n_steps: int,
    rng: np.random.Generator,
) -> Model:
    """Fit and redraw in turn. The mean of the models has little of the draws' noise."""
    mean = model = fit_model(data, graph, prior)
    for count in range(2, n_steps + 2):
        model.redraw(data, gaps, rng)
        model = fit_model(data, graph, prior)
        mean.approach(model, 1 / count)  # type: ignore[arg-type]
    return mean


def _n_em_steps(together: Array, graph: Array) -> int:
    # An EM step covers about the share of the way that is observed.
    return min(math.ceil(5 / max(together[graph].min(initial=1), 0.01)), 100)


def _first_graph(
    data: Data,
    gaps: Gaps,
    settings: LearningOptions,
    together: Array,
    rng: np.random.Generator,
) -> Array:
    """Fill the gaps, and find a graph to start from.

    Values drawn from a wrong graph confirm it. So where gaps are many, the first rounds
    fill them afresh without the graph, and allow larger tables than the criterion would.
    """
    graph, n_samples = (
        settings.rules.required,
        round(data.weight * data.values.shape[1]),
    )
    _fill_at_random(data, gaps.mask, rng)
    n_exploring = _EXPLORING_ROUNDS * int(_rarely_measured(gaps.mask).any())
    # Rough fills weaken a dependence in one cohort, which looks like the cohort's effect.
    pooled = data.is_discrete and data.cohort >= 0
    for number in range(n_exploring + _POOLED_ROUNDS * pooled):
        factor = _EAGERNESS if number < n_exploring and data.is_discrete else 1
        if number < n_exploring:
            _fill_by_regression(data, gaps.mask, settings, together, rng)
        rules = _rules_on_completed(data, settings.rules, graph, together, n_samples)
        rules.costs[:] *= factor
        if pooled:
            rules.costs[~graph[:, data.cohort], data.cohort] = np.inf
        space = pose(replace(data, weight=factor * data.weight), settings, rules)
        graph = search(space, graph, settings.search, rng)
        _run_em(data, gaps, graph, settings.prior, _n_em_steps(together, graph), rng)
    return graph


def structural_em(
    data: Data, settings: LearningOptions, rng: np.random.Generator
) -> tuple[SearchSpace, Array, Model, int, bool]:
    """The last completed data, the graph, its model, the rounds, and whether it settled."""
    n_nodes, n_samples = data.values.shape
    observed = (~data.missing).astype(np.float32)
    together = (observed @ observed.T).astype(float) / n_samples
    n_copies = min(math.ceil(_COMPLETED_SAMPLES / n_samples), _MAX_COPIES)
    data = data.take(np.tile(np.arange(n_samples), n_copies), 1 / n_copies)
    gaps = Gaps(data)
    graph = _first_graph(data, gaps, settings, together, rng)
    for n_iter in range(1, settings.max_iter + 1):
        rules = _rules_on_completed(data, settings.rules, graph, together, n_samples)
        space = pose(data, settings, rules)
        before = score_graph(space, graph)[0].sum()
        graph = search(space, graph, settings.search, rng)
        # Borderline edges come and go with the draws, for a small gain each.
        gain = score_graph(space, graph)[0].sum() - before
        settled = n_iter > 1 and gain < 1 + 0.05 * n_nodes
        converged = settled or settings.search is None
        n_steps = _n_em_steps(together, graph)
        _run_em(data, gaps, graph, settings.prior, n_steps, rng)
        if converged:
            break
    model = _run_em(data, gaps, graph, settings.prior, 2 * n_steps, rng)
    if isinstance(model, DiscreteModel):
        measured = replace(data, manipulated=data.manipulated | gaps.mask)
        model.unseen = DiscreteModel.fit(measured, graph, settings.prior).unseen
    return pose(data, settings, settings.rules), graph, model, n_iter, converged
