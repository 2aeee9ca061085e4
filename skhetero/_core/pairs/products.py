"""Sums of cross-products of scores, for a batch of pairs."""

from dataclasses import dataclass

import numpy as np

from ..jit import kernel
from ..typing import Array
from .scores import (
    COUNT,
    M2,
    MEAN,
    N_MOMENTS,
    NOMINAL,
    CodedFeatures,
    score_codes,
    score_columns,
    workspace,
)

# This many products of ranks can be added without overflow.
_SAFE_SUM = 1 << 12


@dataclass(frozen=True)
class Side:
    """One side's scores in each of a batch of pairs.

    `moments` is [moment, cohort, column, *pairs], and `gram`, the centred products
    of its columns, [cohort, column, column, *pairs]. The pair axes broadcast.
    """

    moments: Array
    gram: Array


@dataclass(frozen=True)
class Products:
    """Centred cross-products as [cohort, g column, h column, *pairs].

    Within a cohort, their covariance under permutation is the Kronecker product of
    the sides' Gram matrices over `dof`, which is [cohort, *pairs]. With one column
    a side, the cohort axis of `cross` may already be summed to length 1.
    """

    cross: Array
    g: Side
    h: Side
    dof: Array
    n_samples: Array


def _side(moments: Array) -> Side:
    n, means = moments[COUNT], moments[MEAN]
    gram = -(n * means)[:, :, None] * means[:, None]
    diagonal = np.arange(means.shape[1])
    gram[:, diagonal, diagonal] = n * moments[M2]
    return Side(moments, gram)


def _assemble(cross: Array, g: Array, h: Array) -> Products:
    n = g[COUNT].max(axis=1)
    return Products(cross, _side(g), _side(h), np.maximum(n - 1, 0), n.sum(axis=0))


@kernel
def _tabulate(
    data: CodedFeatures,
    pairs: Array,
    work: Array,
    table: Array,
    cross: Array,
    g: Array,
    h: Array,
) -> None:
    counts, g_scores, h_scores = work[0], work[1], work[2]
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        for c in range(len(data.bounds) - 1):
            low, high = data.bounds[c], data.bounds[c + 1]
            scale = score_codes(data, a, b, c, counts, g_scores, g[pair, c])
            scale *= score_codes(data, b, a, c, counts, h_scores, h[pair, c])
            a_codes, b_codes = data.codes[a, low:high], data.codes[b, low:high]
            if data.kinds[b] != NOMINAL:
                for start in range(0, high - low, _SAFE_SUM):
                    total, x, y = 0, a_codes[start : start + _SAFE_SUM], b_codes[start:]
                    for i in range(len(x)):
                        total += g_scores[x[i]] * h_scores[y[i]]
                    cross[pair, c, 0, 0] += scale * total
                continue
            nominal = np.uint64(data.kinds[a] == NOMINAL)
            rows, columns = data.sizes[a, c, 0] if nominal else 1, data.sizes[b, c, 0]
            for k in range(rows + 1):
                for m in range(columns + 1):
                    table[k, m] = 0
            for i in range(high - low):
                table[a_codes[i] * nominal, b_codes[i]] += g_scores[a_codes[i]]
            for k in range(rows):
                row = np.int64(data.distinct[a, low + k]) if nominal else 0
                for m in range(columns):
                    column = np.int64(data.distinct[b, low + m])
                    cross[pair, c, row, column] = (
                        scale * table[k + 1 if nominal else 0, m + 1]
                    )


def pairwise_products(data: CodedFeatures, pairs: Array) -> Products:
    """Re-rank both sides for each pair. If one side is nominal, it is the second."""
    batch = (len(pairs), len(data.bounds) - 1)
    rows, columns = data.width(pairs[:, 0]), data.width(pairs[:, 1])
    cross = np.zeros((*batch, rows, columns))
    g, h = np.zeros((*batch, rows, N_MOMENTS)), np.zeros((*batch, columns, N_MOMENTS))
    table = np.empty((rows + 1, columns + 1), np.int64)
    _tabulate(data, pairs, workspace(data, 3), table, cross, g, h)
    cross = np.moveaxis(cross, 0, -1).copy()
    g, h = g.swapaxes(0, 3).copy(), h.swapaxes(0, 3).copy()
    cross -= (g[COUNT] * g[MEAN])[:, :, None] * h[MEAN][:, None]
    return _assemble(cross, g, h)


def block_products(data: CodedFeatures, rows: Array, columns: Array) -> Products:
    """One matrix product for two groups of features that each share their gaps."""
    g, g_moments = score_columns(data, rows, columns[0], 0)
    h, h_moments = (
        (g, g_moments) if rows is columns else score_columns(data, columns, rows[0], 0)
    )
    return _assemble(
        (g @ h.T)[None, None, None],
        g_moments.T[:, :, None, :, None].copy(),
        h_moments.T[:, :, None, None, :].copy(),
    )
