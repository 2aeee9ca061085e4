"""Permutation tests of a gene set's mean association with a score.

The mean is a sum over samples of score times the set's profile, so all sets and
permutations are one matrix product, and the null's moments have closed forms.
"""

from collections.abc import Sequence

import numpy as np
from scipy import special

from .._core.parallel import slices
from .._core.typing import Array
from .._stats.moments import divide
from .._stats.ranks import rank_rows

# With fewer permutations beyond a statistic than this, the fitted tail is used.
_ENOUGH_BEYOND = 20
_BLOCK = 1000


def standard_ranks(values: Array, cohorts: Sequence[slice]) -> Array:
    """Each row's ranks within cohorts, centred and scaled to length 1. Gaps are 0.

    Products of rows are Spearman correlations, averaged over cohorts by size.
    """
    result = np.empty(values.shape)
    for cohort in cohorts:
        ranks = rank_rows(values[:, cohort])
        count = np.count_nonzero(ranks > 0, axis=1, keepdims=True)
        ranks -= (count + 1) / 2
        ranks[np.isnan(ranks)] = 0.0
        squares = np.einsum("ij,ij->i", ranks, ranks)[:, None]
        result[:, cohort] = ranks * np.sqrt(divide(count, squares, 0.0))
    result *= np.sqrt(divide(np.ones(1), np.einsum("ij,ij->i", result, result), 0.0))[
        :, None
    ]
    return result


def _cumulants(n: int, squares: Array, cubes: Array, other: Array) -> Array:
    """The variance and third moment of a permuted product of two centred vectors."""
    third = n / ((n - 1) * (n - 2)) if n > 2 else 0.0
    return np.array(
        [squares * (other**2).sum() / max(n - 1, 1), cubes * (other**3).sum() * third]
    )


def _two_tails(statistic: Array, variance: Array, third: Array) -> Array:
    """P(|T| >= |statistic|) for the shifted gamma with mean 0 and these moments."""
    z = divide(np.abs(statistic), np.sqrt(variance), 0.0)
    shape = 4 / np.maximum(divide(third**2, variance**3, 0.0), 1e-4)
    reach = z * np.sqrt(shape)
    short_side = special.gammainc(shape, np.maximum(shape - reach, 0))
    return np.minimum(special.gammaincc(shape, shape + reach) + short_side, 1.0)


def against_shuffled_samples(
    profiles: Array,
    score: Array,
    cohorts: Sequence[slice],
    n_permutations: int,
    seed: int,
) -> tuple[Array, Array]:
    """z and p of `profiles @ score`, when the score is permuted within cohorts."""
    statistic, rng = profiles @ score, np.random.default_rng(seed)
    variance, third = np.sum(
        [
            _cumulants(
                part.shape[1],
                np.einsum("ij,ij->i", part, part),
                np.einsum("ij,ij,ij->i", part, part, part),
                score[cohort],
            )
            for cohort in cohorts
            for part in [profiles[:, cohort]]
        ],
        axis=0,
    )
    # Single precision is twice as fast, and the margin counts its near ties as ties.
    bar = (np.abs(statistic) - 1e-4 * np.sqrt(variance)).astype(np.float32)[:, None]
    single, beyond = profiles.astype(np.float32), np.zeros(len(profiles))
    for draws in slices(n_permutations, _BLOCK):
        shuffled = np.tile(score.astype(np.float32), (draws.stop - draws.start, 1))
        for cohort in cohorts:
            shuffled[:, cohort] = rng.permuted(shuffled[:, cohort], axis=1)
        for rows in slices(len(profiles), _BLOCK):
            null = np.abs(single[rows] @ shuffled.T)
            beyond[rows] += np.count_nonzero(null >= bar[rows], axis=1)
    # The fitted tail may not claim less than the permutations have shown to be there.
    least = special.gammaincinv(beyond.clip(1), 0.01) * (beyond > 0) / n_permutations
    fitted = np.maximum(_two_tails(statistic, variance, third), least)
    counted = (beyond + 1) / (n_permutations + 1)
    z = divide(statistic, np.sqrt(variance), 0.0)
    return z, np.where(beyond < _ENOUGH_BEYOND, fitted, counted)


def against_random_sets(excess: Array, sizes: Array, associations: Array) -> Array:
    """p of a set's mean association less that of all genes, among sets of its size."""
    n = len(associations)
    share = sizes / n
    squares = (1 - share) / sizes
    cubes = squares * (1 - 2 * share) / sizes
    centred = associations - associations.mean()
    return _two_tails(excess, *_cumulants(n, squares, cubes, centred))
