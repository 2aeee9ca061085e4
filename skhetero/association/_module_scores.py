"""One score for each module: the sign-aligned mean of its standardised members."""

from dataclasses import dataclass, field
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
    """Scores encoded tables, given the same standardised within cohorts."""

    modules: list[Array]
    signs: Array
    level_scores: dict[int, Array] = field(default_factory=dict)

    @classmethod
    def fit(
        cls,
        values: Array,
        standard: Array,
        modules: list[Array],
        signs: Array,
        nominal_levels: dict[int, int],
    ) -> Self:
        """Score the nominal levels. Each module lists its members from the strongest."""
        scorer = cls(modules, signs)
        for members in modules:
            nominal = [int(f) for f in members if f in nominal_levels]
            ordered = np.setdiff1d(members, nominal)
            if not nominal:
                continue
            seeds = ordered if len(ordered) else members[:1]
            score = _mean_of_observed(scorer._signed(values, standard, seeds))
            for _ in range(1 if len(ordered) else _RECIPROCAL_ROUNDS):
                for f in nominal:
                    scorer.level_scores[f] = _level_means(
                        values[:, f], score, nominal_levels[f]
                    )
                score = _mean_of_observed(
                    scorer._signed(values, standard, np.array(nominal))
                )
                moments = Moments.of(score[:, None])
                score = (score - moments.mean) / moments.scale
        return scorer

    def _signed(self, values: Array, standard: Array, members: Array) -> Array:
        result = standard[:, members] * self.signs[members]
        for i in np.flatnonzero(np.isin(members, list(self.level_scores))):
            result[:, i] = _look_up(
                values[:, members[i]], self.level_scores[members[i]]
            )
        return result

    def score(self, values: Array, standard: Array) -> Array:
        """Scores as [sample, module]."""
        members = np.concatenate(self.modules)
        starts = np.cumsum([0, *map(len, self.modules[:-1])])
        standardised = self._signed(values, standard, members)
        observed = ~np.isnan(standardised)
        sums = np.add.reduceat(np.where(observed, standardised, 0.0), starts, axis=1)
        return divide(sums, np.add.reduceat(observed, starts, axis=1, dtype=np.intp))
