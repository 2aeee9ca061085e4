"""The Kruskal-Wallis test within cohorts, with van Elteren's weights."""

import numpy as np

from .._core.jit import kernel
from .._core.parallel import slices
from .._core.typing import Array
from .linear import whiten
from .ranks import CACHED_VALUES, rank_rows


@kernel
def _add_cohort(ranks: Array, bounds: Array, sums: Array, covariances: Array) -> None:
    """Add each class's centred rank sum, and their covariance under permutation.

    `bounds` cuts the samples into classes. The last class follows from the others.
    """
    counts, totals = np.empty(len(bounds) - 1), np.empty(len(bounds) - 1)
    for feature in range(len(ranks)):
        n = squares = 0.0
        for c in range(len(counts)):
            own, count, total = ranks[feature, bounds[c] : bounds[c + 1]], 0.0, 0.0
            for i in range(len(own)):
                rank = own[i] if own[i] > 0 else 0.0
                count += 1.0 if rank > 0 else 0.0
                total += rank
                squares += rank * rank
            counts[c], totals[c] = count, total
            n += count
        centre = n * (n + 1) ** 2 / 4
        if squares - centre <= 1e-12 * centre:
            continue
        variance = (squares - centre) / (n * (n - 1) * (n + 1) ** 2)
        for a in range(len(counts) - 1):
            sums[feature, a] += totals[a] / (n + 1) - counts[a] / 2
            for b in range(a + 1):
                covariances[feature, a, b] += (
                    variance * counts[a] * (n * (a == b) - counts[b])
                )


def rank_sum_tests(values: Array, codes: Array, cohorts: list[Array]) -> Array:
    """For each column, the chi-square statistic and its degrees of freedom, or NaN."""
    n_classes, width = codes.max() + 1, values.shape[1]
    sums = np.zeros((width, n_classes - 1))
    covariances = np.zeros((width, n_classes - 1, n_classes - 1))
    for rows in cohorts:
        rows = rows[np.argsort(codes[rows], kind="stable")]
        bounds = np.searchsorted(codes[rows], np.arange(n_classes + 1))
        for part in slices(width, CACHED_VALUES // len(rows)):
            ranks = rank_rows(values[rows, part].T)
            _add_cohort(ranks, bounds, sums[part], covariances[part])
    white, df = whiten(covariances, sums)
    return np.where(df > 0, [np.square(white).sum(axis=1), df], np.nan).T
