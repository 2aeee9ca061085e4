"""Sums of cross-products of scores, for a batch of pairs."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from ..._core.jit import kernel
from ..._core.typing import Array
from ..moments import divide
from .adjust import Adjustment
from .scores import (
    COUNT,
    M2,
    M3,
    M4,
    MEAN,
    N_MOMENTS,
    NOMINAL,
    CodedFeatures,
    score_codes,
    score_columns,
    score_pairs,
    workspace,
)

# This many products of ranks can be added without overflow.
_SAFE_SUM = 1 << 12


@dataclass(frozen=True)
class Side:
    """One side's scores in each of a batch of pairs.

    `moments` is [moment, cohort, column, *pairs], and `gram`, the centred products
    of its columns, [cohort, column, column, *pairs]. The pair axes broadcast.
    With covariates, `profile` is as `Adjustment.residualise` gives it.
    """

    moments: Array
    gram: Array
    profile: Array | None = None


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
    n = g[COUNT].max(axis=1)
    return Products(cross, _side(g), _side(h), np.maximum(n - 1, 0), n.sum(axis=0))


def _residualise(
    data: CodedFeatures,
    adjustment: Adjustment,
    scores: Array,
    shared: Array,
    moments: Array,
) -> tuple[Array, Array]:
    """Adjust scores and their moments, as `score_pairs` shapes them, in place."""
    dof, profiles = adjustment.residualise(scores, shared)
    for c, (low, high) in enumerate(pairwise(data.bounds)):
        x = scores[..., low:high]
        squares, n = x * x, shared[:, low:high].sum(axis=1)
        for moment, factors in ((M2, (x, x)), (M3, (x, squares)), (M4, (squares,) * 2)):
            moments[moment, c] = divide(np.einsum("pki,pki->kp", *factors), n, 0.0)
    return dof, profiles


def adjusted_products(
    data: CodedFeatures, pairs: Array, adjustment: Adjustment
) -> Products:
    """Products of residuals, each pair's covariates fitted on its own samples."""
    scores, moments = score_pairs(data, pairs, adjustment)
    shared = data.both(pairs)
    dof, profiles = _residualise(data, adjustment, scores, shared, moments)
    blocks = (scores[..., low:high] for low, high in pairwise(data.bounds))
    gram = np.moveaxis(np.array([x @ x.swapaxes(1, 2) for x in blocks]), 1, -1)
    width = data.width(pairs[:, 0])
    first, second = slice(width), slice(width, None)
    g, h = (
        Side(moments[:, :, own], gram[:, own, own], profiles[:, own])
        for own in (first, second)
    )
    return Products(gram[:, first, second], g, h, dof, shared.sum(axis=1))


def block_products(
    data: CodedFeatures, rows: Array, columns: Array, adjustment: Adjustment | None
) -> Products:
    """One matrix product for two groups of features that each share their gaps."""
    shared = data.both(np.array([[rows[0], columns[0]]]))
    n = np.add.reduceat(shared[0], data.bounds[:-1], dtype=float)[:, None, None]

    def score(features: Array, partner: int) -> tuple[Array, Array, Array, Any]:
        scores, moments = score_columns(data, features, partner, 0, adjustment)
        moments = moments.T[..., None].copy()
        if adjustment is None:
            return scores, moments, np.maximum(n - 1, 0), None
        dof, profile = _residualise(data, adjustment, scores[None], shared, moments)
        return scores, moments, dof[..., None], profile.swapaxes(1, 2)[:, None]

    def side(moments: Array, profile: Array | None, axis: int) -> Side:
        moments = moments[:, :, None].swapaxes(-2, axis)
        gram = (moments[COUNT] * moments[M2])[:, None]
        return Side(
            moments, gram, None if profile is None else profile.swapaxes(-2, axis)
        )

    g, g_moments, dof, g_profile = first = score(rows, columns[0])
    h, h_moments, _, h_profile = first if rows is columns else score(columns, rows[0])
    return Products(
        (g @ h.T)[None, None, None],
        side(g_moments, g_profile, -2),
        side(h_moments, h_profile, -1),
        dof,
        n.sum(axis=0),
    )
