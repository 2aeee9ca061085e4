"""Finding the tests whose limiting distribution is too liberal, and mending them."""

from typing import Any

import numpy as np
from scipy import special

from ..moments import divide
from ..parallel import slices
from ..typing import Array
from .closed_form import Tests
from .products import Products
from .saddlepoint import saddlepoint_z, summarise
from .scores import COUNT, GAP, M2, M3, M4, MEAN, CodedFeatures, score_columns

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


def _refine(
    data: CodedFeatures,
    pairs: Array,
    cells: Array,
    total: Array,
    variance: Array,
    step: Array,
) -> Array:
    """The saddlepoint |z| of one cell of each pair."""
    a, b = pairs.T
    shared = np.logical_and(data.codes[a], data.codes[b])
    g, g_moments = score_columns(data, a, b, cells[:, 0])
    h, h_moments = score_columns(data, b, a, cells[:, 1])
    g, h = summarise(g, shared, data.bounds), summarise(h, shared, data.bounds)
    # Resampling the lighter-tailed side is the closer copy of permuting.
    keep_g = (
        g_moments[..., M4] * h_moments[..., M2] ** 2
        >= h_moments[..., M4] * g_moments[..., M2] ** 2
    )[..., None, None]
    fixed, drawn = np.where(keep_g, g, h), np.where(keep_g, h, g)
    n = g[:, :, 1].sum(axis=-1)
    fixed[:, :, 0] *= (np.sign(total)[:, None] * np.sqrt(divide(n, n - 1, 0.0)))[
        ..., None
    ]
    return saddlepoint_z(fixed, drawn, np.abs(total) - step / 3, variance)


def calibrate(
    data: CodedFeatures,
    pairs: Array,
    products: Products,
    tests: Tests,
    rank_sum: bool,
) -> None:
    """Scale `tests.statistic`, in place, to what the doubtful cells' tails imply."""
    critical = special.chdtri(np.arange(tests.df.max() + 1), 0.05)
    chosen = np.flatnonzero(tests.statistic > critical[tests.df.astype(np.intp)])
    shape = products.cross.shape[3:]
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
    cells = np.argwhere(far | (doubtful & (z > _SUSPECT_Z)))
    if not len(cells):
        return
    refined = z.copy()
    for part in slices(len(cells), 2**18 // (data.codes.shape[1] + 200 * len(dof))):
        at = tuple(cells[part].T)
        batch = pairs[chosen[at[2]]]
        refined[at] = _refine(
            data, batch, cells[part], total[at], variance[at], step[at]
        )
    refined = np.where(far, refined, np.minimum(z, refined))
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
