"""Finding the tests whose limiting distribution is too liberal, and mending them."""

from typing import Any

import numpy as np
from scipy import special

from ..._core.parallel import slices
from ..._core.typing import Array
from ..moments import divide
from .adjust import Adjustment
from .closed_form import Tests
from .follow_up import log_rank_variances
from .products import Products
from .saddlepoint import saddlepoint_z, summarise
from .scores import COUNT, GAP, M2, M3, M4, MEAN, SURVIVAL, CodedFeatures, score_columns

# Only a pair with p < 0.05, and in it a cell past this |z|, can be a false positive.
_SUSPECT_Z = 1.96
# The |z| of p = 1e-5. Past it, a normal tail understates a small group's extreme ranks.
_FAR_Z = 4.417


def _select(array: Array, shape: tuple[int, ...], chosen: Array) -> Array:
    """The chosen pairs of an array whose last axes broadcast to `shape`."""
    full = np.broadcast_to(array, array.shape[: -len(shape)] + shape)
    at: tuple[Any, ...] = (..., *np.unravel_index(chosen, shape))
    return full[at]


def _shape_terms(moments: Array) -> Array:
    """A side's factors in the cumulants of a cell, and in its lattice step."""
    second = moments[M2]
    excess = moments[M4] - 3 * second**2
    terms = (second, moments[M3], excess, second**2, moments[GAP])
    return np.stack(terms) * (second > 0)


def _doubt(g: Array, h: Array, dof: Array, coarse: Array) -> tuple[Array, Array, Array]:
    """By cell: whether it is far from normal, its variance, and its lattice step."""
    n = g[COUNT][:, :, None]
    g, h = _shape_terms(g)[:, :, :, None], _shape_terms(h)[:, :, None]
    variance = (divide(n * n, dof[:, None, None], 0.0) * g[0] * h[0]).sum(axis=0)
    third = (n * g[1] * h[1]).sum(axis=0)
    fourth = (n * g[2] * h[2] - 6 * n * g[3] * h[3]).sum(axis=0)
    step = (g[4] * h[4]).max(axis=0) * coarse
    skewed = third * third > 0.01 * variance * variance * variance
    heavy = fourth > 0.01 * variance * variance
    return skewed | heavy | (variance < 25 * step * step), variance, step


def _cell_scores(
    data: CodedFeatures, adjustment: Adjustment | None, pairs: Array, cells: Array
) -> tuple[Array, Array]:
    """One column of each side as [pair, side, sample], and moments before adjusting."""
    scores, moments = score_columns(
        data, pairs.ravel(), pairs[:, ::-1].ravel(), cells[:, :2].ravel(), adjustment
    )
    scores = scores.reshape(len(pairs), 2, -1)
    if adjustment:
        adjustment.residualise(scores, data.both(pairs))
    return scores, moments.reshape(len(pairs), 2, -1, moments.shape[-1])


def _refine(
    data: CodedFeatures,
    pairs: Array,
    scores: Array,
    moments: Array,
    dof: Array,
    total: Array,
    variance: Array,
    step: Array,
) -> Array:
    """The saddlepoint |z| of one cell of each pair."""
    shared = data.both(pairs)
    g, h = (summarise(scores[:, side].copy(), shared, data.bounds) for side in (0, 1))
    # Resampling the lighter-tailed side is the closer copy of permuting.
    heaviness = moments[..., M4] * moments[:, ::-1, :, M2] ** 2
    keep_g = (heaviness[:, 0] >= heaviness[:, 1])[..., None, None]
    fixed, drawn = np.where(keep_g, g, h), np.where(keep_g, h, g)
    inflation = np.sqrt(divide(g[:, :, 1].sum(axis=-1), dof, 0.0))
    fixed[:, :, 0] *= (np.sign(total)[:, None] * inflation)[..., None]
    return saddlepoint_z(fixed, drawn, np.abs(total) - step / 3, variance)


def _covariate_excess(products: Products, chosen: Array, g: Array, h: Array) -> Array:
    """By cell, the variance over its value if spreads did not move with covariates."""
    shape = products.cross.shape[3:]
    if products.g.profile is None or products.h.profile is None:
        return np.ones((g.shape[2], h.shape[2], len(chosen)))
    profiles = (
        _select(p, shape, chosen) for p in (products.g.profile, products.h.profile)
    )
    even = np.einsum("ckp,cmp->kmp", g[COUNT] * g[M2], h[M2])
    return divide(np.einsum("ckqp,cmqp->kmp", *profiles), even, 1.0)


def calibrate(
    data: CodedFeatures,
    pairs: Array,
    products: Products,
    tests: Tests,
    rank_sum: bool,
    adjustment: Adjustment | None,
) -> None:
    """Scale `tests.statistic`, in place, to what the doubtful cells' tails imply.

    Permuting also understates a cell's variance if follow-up depends on the other
    feature, or both spreads depend on covariates. The larger variance is then used.
    """
    critical = special.chdtri(np.arange(tests.df.max() + 1), 0.05)
    chosen = np.flatnonzero(tests.statistic > critical[tests.df.astype(np.intp)])
    shape = products.cross.shape[3:]
    censored = np.flatnonzero(data.kinds[pairs[0]] == SURVIVAL)
    only_if_doubtful = not (rank_sum or adjustment or len(censored))
    if only_if_doubtful and len(shape) == 2 and 5 * len(chosen) > len(pairs):
        # Judging a whole block by broadcasting costs less than picking out its pairs.
        sides = products.g.moments, products.h.moments
        doubtful = _doubt(*sides, products.dof, np.ones(1))[0]
        chosen = chosen[doubtful.ravel()[chosen]]
    g, h, dof, cross = (
        _select(array, shape, chosen)
        for array in (
            products.g.moments,
            products.h.moments,
            products.dof,
            products.cross,
        )
    )
    doubtful, variance, step = _doubt(g, h, dof, tests.df[chosen] == 1)
    total = cross.sum(axis=0)
    z = divide(np.abs(total), np.sqrt(variance), 0.0)
    far = (z > _FAR_Z) & rank_sum
    excess = _covariate_excess(products, chosen, g, h)
    refine = far | (doubtful & (z > _SUSPECT_Z))
    cells = np.argwhere(refine | ((z > 0) & bool(len(censored))))
    if not len(cells) and not adjustment:
        return
    refined = z.copy()
    for part in slices(len(cells), 2**18 // (data.codes.shape[1] + 200 * len(dof))):
        at = tuple(cells[part].T)
        batch = pairs[chosen[at[2]]]
        scores, moments = _cell_scores(data, adjustment, batch, cells[part])
        if len(censored):
            other = scores[:, 1 - censored[0]]
            at_risk = log_rank_variances(data, batch, censored[0], other, adjustment)
            excess[at] = np.maximum(excess[at], at_risk / variance[at])
        if (own := refine[at]).any():
            at = tuple(cells[part][own].T)
            terms = (dof.T[at[2]], total[at], variance[at], step[at])
            refined[at] = _refine(data, batch[own], scores[own], moments[own], *terms)
    refined = np.where(far, refined, np.minimum(z, refined))
    refined /= np.sqrt(np.maximum(excess, 1))
    g_rest, h_rest = (
        1 - (m[COUNT] * m[MEAN]).sum(axis=0) / m[COUNT].max(axis=1).sum(axis=0)
        if m.shape[2] > 1
        else np.ones((1, 1))
        for m in (g, h)
    )
    weights = g_rest[:, None] * h_rest
    tests.statistic[chosen] *= divide(
        (weights * refined**2).sum(axis=(0, 1)), (weights * z**2).sum(axis=(0, 1)), 1.0
    )
