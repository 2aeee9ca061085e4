"""One score for each module: the sign-aligned mean of its standardised members."""

from dataclasses import dataclass, field
from functools import reduce
from operator import add
from typing import Self

import numpy as np
from scipy import sparse

from .._core.typing import Array
from .._stats.moments import Moments, divide

# Rounds of scoring levels by samples and samples by levels, where all members are nominal.
_RECIPROCAL_ROUNDS = 20


def align_signs(effects: sparse.csr_array, labels: Array, pivots: Array) -> Array:
    """The signs that best agree with the signed edges inside modules, pivots positive.

    They are those of each module's leading eigenvector, by power iteration.
    """
    vector = np.zeros(len(labels))
    vector[pivots] = 1.0
    # The shift makes the largest eigenvalue the dominant one on bipartite modules too.
    shift = (
        np.bincount(labels, abs(effects).sum(axis=1)) / np.bincount(labels) / 2 + 1e-9
    )
    for _ in range(max(100, 2 * int(np.bincount(labels).max() ** 0.5))):
        previous, vector = vector, effects @ vector + shift[labels] * vector
        vector /= np.sqrt(np.bincount(labels, vector**2))[labels].clip(1e-300)
        if np.array_equal(vector != 0, previous != 0) and np.allclose(
            vector, previous, atol=1e-4
        ):
            break
    signs = np.where(vector < 0, -1.0, 1.0)
    return signs * signs[pivots][labels]


def _level_means(codes: Array, score: Array, n_levels: int) -> Array:
    known = ~np.isnan(codes + score)
    levels = codes[known].astype(np.intp)
    return divide(
        np.bincount(levels, score[known], n_levels),
        np.bincount(levels, minlength=n_levels),
    )


def _look_up(codes: Array, table: Array) -> Array:
    return np.append(table, np.nan)[np.nan_to_num(codes, nan=-1).astype(np.intp)]


def _mean_of_observed(values: Array) -> Array:
    return divide(np.nansum(values, axis=1), (~np.isnan(values)).sum(axis=1))


@dataclass
class ModuleScorer:
    """Scores encoded tables. `means` and `scales` have a row a cohort, then the pool."""

    modules: list[Array]
    signs: Array
    means: Array
    scales: Array
    level_scores: dict[int, Array] = field(default_factory=dict)

    @classmethod
    def fit(
        cls,
        values: Array,
        cohorts: Array,
        modules: list[Array],
        signs: Array,
        nominal_levels: dict[int, int],
    ) -> Self:
        """Learn the scales. Each module lists its members from the strongest."""
        parts = [Moments.of(values[cohorts == c]) for c in range(cohorts.max() + 1)]
        pool = reduce(add, parts)
        # One value has no spread, so a cohort with fewer than two borrows the pool's.
        means = [np.where(m.count > 1, m.mean, pool.observed_mean) for m in parts]
        scales = [np.where(m.count > 1, m.scale, pool.scale) for m in parts]
        scorer = cls(
            modules,
            signs,
            np.array([*means, pool.observed_mean]),
            np.array([*scales, pool.scale]),
        )
        for members in modules:
            nominal = [int(f) for f in members if f in nominal_levels]
            ordered = np.setdiff1d(members, nominal)
            if not nominal:
                continue
            seeds = ordered if len(ordered) else members[:1]
            score = _mean_of_observed(scorer._standardise(values, cohorts, seeds))
            for _ in range(1 if len(ordered) else _RECIPROCAL_ROUNDS):
                for f in nominal:
                    scorer.level_scores[f] = _level_means(
                        values[:, f], score, nominal_levels[f]
                    )
                score = _mean_of_observed(
                    scorer._standardise(values, cohorts, np.array(nominal))
                )
                moments = Moments.of(score[:, None])
                score = (score - moments.mean) / moments.scale
        return scorer

    def _standardise(self, values: Array, cohorts: Array, members: Array) -> Array:
        result = values[:, members] - self.means[:, members][cohorts]
        result *= (self.signs[members] / self.scales[:, members])[cohorts]
        for i in np.flatnonzero(np.isin(members, list(self.level_scores))):
            result[:, i] = _look_up(
                values[:, members[i]], self.level_scores[members[i]]
            )
        return result

    def score(self, values: Array, cohorts: Array) -> Array:
        """Scores as [sample, module]. Cohort -1 is the pool."""
        members = np.concatenate(self.modules)
        starts = np.cumsum([0, *map(len, self.modules[:-1])])
        standardised = self._standardise(values, cohorts, members)
        observed = ~np.isnan(standardised)
        sums = np.add.reduceat(np.where(observed, standardised, 0.0), starts, axis=1)
        return divide(sums, np.add.reduceat(observed, starts, axis=1, dtype=np.intp))
