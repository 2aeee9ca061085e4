"""Annealing and sampling of logic models, and their logistic coefficients."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, logit

from ..._core.parallel import slices
from ..._core.typing import Array
from ..._stats.bits import pack_bits
from .._searching import Study
from .._strata import class_sizes
from .kernels import N_DRAWS, fit_cells, walk
from .rules import Condition, Rule, holds, prime_implicants

# At this temperature a score is minus twice a log posterior.
_POSTERIOR = 2.0
_COOL, _FROZEN = 2.5, 0.1
_BLOCK_STEPS, _THINNING = 8192, 128


@dataclass(frozen=True)
class LogicModel:
    """Trees as their prime implicants, each turned so that it raises the risk."""

    trees: list[list[Rule]]
    # The trees' slopes, then one intercept for all cohorts.
    coefficients: Array
    deviance: float

    @property
    def rules(self) -> list[Rule]:
        return list(dict.fromkeys(rule for tree in self.trees for rule in tree))

    def without(self, rule: Rule) -> list[list[Rule]]:
        return [[own for own in tree if own != rule] for tree in self.trees]

    def log_odds(self, genotypes: Any, shape: Any) -> Array:
        total = np.full(shape, self.coefficients[-1])
        for tree, slope in zip(self.trees, self.coefficients, strict=False):
            total += slope * holds(tree, genotypes, shape)
        return total


def _common_intercept(counts: Array, slopes: Array) -> float:
    """The intercept at which the samples of all cohorts expect the cases they have."""
    from scipy.optimize import brentq

    sizes, bits = counts.sum(axis=(0, 1)), np.arange(len(slopes))
    offsets = (np.arange(len(sizes))[:, None] >> bits & 1) @ slopes
    cases = counts[:, 1].sum()
    centre, reach = logit(cases / sizes.sum()), np.abs(slopes).sum() + 1
    return brentq(
        lambda own: sizes @ expit(own + offsets) - cases, centre - reach, centre + reach
    )


def fit_coefficients(
    trees: list[list[Rule]], study: Study, is_case: Array, uses: Array
) -> LogicModel:
    """The logistic model on given trees, where each sample counts `uses` times."""
    shape, k = study.copies.shape[1:], len(trees)
    cells = np.broadcast_to((2 * study.cohorts + is_case) << k, shape)
    for t, tree in enumerate(trees):
        cells = cells + (holds(tree, study.copies, shape) << t)
    n_cells = (study.cohorts.max() + 1) * (2 << k)
    counts = np.bincount(cells.ravel(), np.tile(uses, shape[0]), n_cells) / shape[0]
    counts = counts.reshape(-1, 2, 1 << k)
    mixed = counts[counts.any(axis=2).all(axis=1)]
    work = np.empty((k + len(mixed) + 2, k + len(mixed)))
    deviance = fit_cells(mixed.reshape(-1, 1 << k), work)
    coefficients = work[-1, -k - 1 :].copy()
    if len(counts) > 1:
        coefficients[-1] = _common_intercept(counts, coefficients[:-1])
    return LogicModel(trees, coefficients, deviance)


@dataclass(frozen=True)
class LogicSettings:
    conditions: list[Condition]
    n_trees: int
    max_leaves: int
    penalty: float
    n_iter: int


class LogicSearch:
    """One class against the rest, on samples that each count `uses` times."""

    def __init__(
        self, study: Study, settings: LogicSettings, target: int, uses: Array
    ) -> None:
        self.study, self.settings, self.uses = study, settings, uses
        self.is_case = study.labels == target
        # A cohort of one class has an infinite intercept, and no say in the rules.
        is_mixed = class_sizes(self.is_case, uses, study.cohorts).min(axis=1) > 0
        rows = np.repeat(np.arange(len(uses)), uses * is_mixed[study.cohorts])
        genotypes = study.copies.take(rows, axis=2).reshape(len(study.copies), -1)
        snps, masks = np.array(settings.conditions, np.int64).reshape(-1, 2).T
        self._bits = np.zeros((len(snps), -(-genotypes.shape[1] // 64)), np.uint64)
        for level in range(study.shares.shape[1]):
            allows = np.flatnonzero(masks >> level & 1)
            self._bits[allows] |= pack_bits(genotypes == level)[snps[allows]]
        groups = np.tile(
            (2 * study.cohorts + self.is_case)[rows], study.copies.shape[1]
        )
        self._members = pack_bits(groups == np.unique(groups)[:, None])

    def _walk(
        self, start: Array, temperatures: Array, rng: np.random.Generator
    ) -> tuple[float, Array, Array]:
        """The best score, its trees, and the trees at intervals, the last included."""
        models, best, traces = np.array([start, start]), (np.inf, start), []
        if not len(self._bits):
            return 0.0, start, start[None]
        # The moves treat sizes alike, so a leaf's choice of condition is counted here.
        leaf_costs = self.settings.penalty / temperatures - np.log(len(self._bits))
        for block in slices(len(temperatures), _BLOCK_STEPS):
            own = temperatures[block]
            trace = np.empty((-(-len(own) // _THINNING), *start.shape), np.int64)
            score = walk(
                self._bits,
                self._members,
                self.study.copies.shape[1],
                self.settings.penalty,
                own,
                leaf_costs[block],
                rng.random((len(own), N_DRAWS)),
                models,
                trace,
            )
            best = (score, models[1].copy()) if score < best[0] else best
            traces.append(trace)
        return *best, np.concatenate(traces)

    def anneal(self, rng: np.random.Generator) -> tuple[float, Array]:
        """The best score and trees of one cooling, from no trees at all."""
        settings = self.settings
        empty = np.zeros((settings.n_trees, 2 * settings.max_leaves), np.int64)
        rarer = min(self.uses[self.is_case].sum(), self.uses[~self.is_case].sum())
        # Leaving a strong but wrong rule costs deviance in proportion to the samples.
        hot = max(rarer / 20, settings.penalty / 2, _COOL)
        cooling = np.geomspace(hot, _COOL, settings.n_iter)
        _, trees, _ = self._walk(empty, cooling, rng)
        # The best trees may date from a hot phase, and carry leaves that do nothing.
        return self._walk(trees, np.full(settings.n_iter // 10 + 1, _FROZEN), rng)[:2]

    def sample(self, start: Array, rng: np.random.Generator) -> Array:
        """Trees from the posterior, after a tenth as many steps that are discarded."""
        steps = np.full(self.settings.n_iter, _POSTERIOR)
        burnt = self._walk(start, steps[: len(steps) // 10 + 1], rng)[2][-1]
        return self._walk(burnt, steps, rng)[2]

    def fit(self, trees: list[list[Rule]]) -> LogicModel:
        return fit_coefficients(trees, self.study, self.is_case, self.uses)

    def model(self, trees: Array) -> LogicModel:
        """Trees as rules for the class, with coefficients. Constant trees are dropped."""
        conditions, n_levels = self.settings.conditions, self.study.encoder.n_levels
        rules = [prime_implicants(tree, conditions, n_levels) for tree in trees]
        turned = [
            prime_implicants(tree, conditions, n_levels, True) if slope < 0 else own
            for tree, own, slope in zip(
                trees, rules, self.fit(rules).coefficients[:-1], strict=True
            )
            if own not in ([], [()])
        ]
        return self.fit(turned)
