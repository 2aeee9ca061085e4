"""The limit of a permutation test: a normal z, or a chi-square quadratic form."""

from dataclasses import dataclass

import numpy as np

from ..._core.typing import Array
from ..linear import whiten
from ..moments import divide
from .products import Products

# Factorising the covariance of a larger table takes too long for every pair.
MAX_JOINT_CELLS = 400


@dataclass(frozen=True)
class Tests:
    """Results by pair. `df` is 0, and `statistic` NaN, where nothing can be tested."""

    statistic: Array
    df: Array
    effect: Array
    n_cohorts: Array


def quadratic_forms(products: Products, cross: Array) -> tuple[Array, Array]:
    """Chi-square statistics as [pair, draw], and each pair's degrees of freedom.

    `cross` is `products.cross` with a last axis of draws. Cohorts are added before
    the form is taken, unless the table is too large: then their forms are added.
    """
    n_cohorts, rows, columns, n_pairs, n_draws = cross.shape
    cross = np.moveaxis(cross, 3, 0)
    g = np.moveaxis(
        products.g.gram * divide(np.ones(1), products.dof, 0.0)[:, None, None], 3, 0
    )
    h = np.moveaxis(products.h.gram, 3, 0)
    if n_cohorts > 1 and rows * columns <= MAX_JOINT_CELLS:
        sums = g.reshape(n_pairs, n_cohorts, -1).swapaxes(1, 2) @ h.reshape(
            n_pairs, n_cohorts, -1
        )
        covariance = sums.reshape(n_pairs, rows, rows, columns, columns).swapaxes(2, 3)
        white, df = whiten(
            covariance.reshape(n_pairs, rows * columns, -1),
            cross.sum(axis=1).reshape(n_pairs, -1, n_draws),
        )
    else:
        white, g_rank = whiten(
            g.reshape(-1, rows, rows), cross.reshape(-1, rows, columns, n_draws)
        )
        white, h_rank = whiten(h.reshape(-1, columns, columns), white.swapaxes(1, 2))
        df = (g_rank * h_rank).reshape(n_pairs, n_cohorts).sum(axis=1)
    return np.square(white).reshape(n_pairs, -1, n_draws).sum(axis=1), df


def _over_cohorts(x: Array, y: Array) -> Array:
    """The sum over axis 0 of `x * y`; for a block of pairs, a matrix product."""
    if x.ndim == 3:
        return x[:, :, 0].T.astype(float) @ y[:, 0].astype(float)
    return (x * y).sum(axis=0)


def closed_form(products: Products, nominal: bool) -> Tests:
    """Test a batch of pairs, and flatten it."""
    g, h = (np.einsum("ckk...->ck...", side.gram) for side in (products.g, products.h))
    g_squares, h_squares = g.sum(axis=1), h.sum(axis=1)
    g_varies, h_varies = g_squares > 0, h_squares > 0
    n_cohorts = _over_cohorts(g_varies, h_varies)
    if nominal:
        forms, df = quadratic_forms(products, products.cross[..., None])
        statistic = np.where(df > 0, forms[:, 0], np.nan)
        informative = g_varies & h_varies
        levels = [(x * informative[:, None]).any(axis=0).sum(axis=0) for x in (g, h)]
        most = _over_cohorts(products.dof, informative) * np.maximum(
            np.minimum(*levels) - 1, 1
        )
        # The correlation ratio, or Cramer's V.
        effect = np.sqrt(divide(statistic, most))
    else:
        total = products.cross.sum(axis=(0, 1, 2))
        variance = _over_cohorts(divide(g_squares, products.dof, 0.0), h_squares)
        statistic, df = divide(total * total, variance), variance > 0
        squares = _over_cohorts(g_squares, h_varies) * _over_cohorts(
            g_varies, h_squares
        )
        effect = divide(total, np.sqrt(squares))
    return Tests(statistic.ravel(), df.ravel(), effect.ravel(), n_cohorts.ravel())
