"""Regularized EM for a Gaussian table with gaps, on standardized arrays.

With Z the completed and centred table, EM's scatter matrix is Z'Z + diag(d), where
d = ridge + (gaps in the column) * (variance of a gap, given the rest of its row). Its
fixed points are the stationary points of

    log det(Z'Z + diag(d)) - sum(log variance of each gap) / n,

which quasi-Newton steps reach in far fewer passes than EM's own.
"""

from collections import deque
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from .._core.typing import Array
from .._stats.groups import row_patterns

# As shares of a column's variance.
RIDGES = np.logspace(-4, 3, 22)
_REMEMBERED_STEPS = 6


@dataclass(frozen=True)
class Gaussian:
    """Precision diag(1/unit) (I - basis basis') diag(1/unit), up to a factor."""

    mean: Array
    unit: Array
    basis: Array


def gcv_scores(values: Array, observed: Array) -> Array:
    """For each of `RIDGES`, the GCV error of every column's regression on the rest.

    Gaps hold the mean, zero. Imputed values would leak a row's targets into its
    predictors, and so favour too small a ridge.
    """
    n, p = values.shape
    squares, vectors = np.linalg.eigh(values @ values.T if p > n else values.T @ values)
    squares = squares.clip(0)
    # Either way, left @ right is the table.
    left, right = (
        (vectors, vectors.T @ values) if p > n else (values @ vectors, vectors.T)
    )
    loadings = right**2 if p > n else squares[:, None] * right**2
    scores = np.empty(len(RIDGES))
    for k, ridge in enumerate(n * RIDGES):
        inverse = 1 / (squares + ridge)
        precision = (1 - inverse @ loadings) / ridge
        residuals = left @ (inverse[:, None] * right)
        residuals *= observed
        freedom = n - 1 - squares @ inverse + inverse**2 @ loadings / precision
        errors = np.einsum("ij,ij->j", residuals, residuals)
        scores[k] = errors @ (n / (precision * freedom)) ** 2
    return scores / observed.sum()


def _inverse_root(gram: Array) -> Array:
    """The triangular R with R'R = inv(I + gram). It overwrites `gram`."""
    gram.flat[:: len(gram) + 1] += 1
    factor, _ = lapack.dpotrf(gram.T, lower=True, overwrite_a=True)
    return lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]


class _Objective:
    """A function of the gaps' values, then the log of each gappy column's variance."""

    def __init__(self, values: Array, observed: Array, ridge: float) -> None:
        self.values, self.ridge = values.copy(), float(len(values) * ridge)
        self.gaps = np.flatnonzero(~observed)
        self.rows, self.columns = np.divmod(self.gaps, values.shape[1])
        counts = len(values) - observed.sum(axis=0)
        self.gappy = np.flatnonzero(counts)
        self.counts = counts[self.gappy]

    def complete(self, point: Array) -> tuple[Array, Array, Array]:
        """The columns' means, the root of d, and the centred table in those units."""
        self.values.ravel()[self.gaps] = point[: len(self.gaps)]
        diagonal = np.full(self.values.shape[1], self.ridge)
        diagonal[self.gappy] += self.counts * np.exp(point[len(self.gaps) :])
        mean, unit = self.values.mean(axis=0), np.sqrt(diagonal)
        return mean, unit, (self.values - mean) / unit

    def __call__(self, point: Array) -> tuple[float, Array, Array]:
        """Half the objective, its gradient, and about the diagonal of its Hessian."""
        _, unit, table = self.complete(point)
        n, p = table.shape
        root = _inverse_root(table @ table.T if p > n else table.T @ table)
        inverse = root.T @ root
        if p > n:
            slopes = inverse @ table
            by_column = 1 - np.einsum("ij,ij->j", table, slopes)
            by_row = inverse.diagonal() - 1 / n
        else:
            slopes = table @ inverse
            by_column = inverse.diagonal()
            by_row = 1 - 1 / n - np.einsum("ij,ij->i", table, slopes)
        logs, shares = point[len(self.gaps) :], self.counts / (2 * n)
        value = np.log(unit).sum() - np.log(root.diagonal()).sum() - shares @ logs
        precision = by_column / unit**2
        slope = slopes.take(self.gaps) / unit[self.columns]
        curvature = precision[self.columns] * by_row[self.rows] + slope**2
        fitted = n * precision[self.gappy] * np.exp(logs)
        return (
            value,
            np.concatenate([slope, shares * (fitted - 1)]),
            np.concatenate([curvature, shares * np.maximum(fitted, 1)]),
        )


def _direction(gradient: Array, curvature: Array, history: deque) -> Array:
    """The L-BFGS step, which starts from the Hessian's diagonal."""
    step, weights = -gradient, []
    for moved, change, product in reversed(history):
        weights.append(moved @ step / product)
        step -= weights[-1] * change
    step /= curvature
    if history:
        _, change, product = history[-1]
        step *= product / (change @ (change / curvature))
    for moved, change, product in history:
        step += (weights.pop() - change @ step / product) * moved
    return step


def _minimize(
    objective: _Objective, point: Array, tol: float, max_iter: int
) -> tuple[Array, int, bool]:
    """scipy's L-BFGS takes no diagonal, and its overhead exceeds a small table's work."""
    value, gradient, curvature = objective(point)
    history: deque = deque(maxlen=_REMEMBERED_STEPS)
    for n_iter in range(1, max_iter + 1):
        step = _direction(gradient, curvature, history)
        # Far from the answer the objective is not convex, and a step can be huge.
        step /= max(1, np.abs(step).max() / 3)
        while True:
            trial, new_gradient, curvature = objective(point + step)
            # The slack is for rounding, and it ends the halving.
            if trial <= value + 1e-4 * (gradient @ step) + 1e-9 * (1 + abs(value)):
                break
            step /= 2
        change = new_gradient - gradient
        if (product := step @ change) > 0:
            history.append((step, change, product))
        point, value, gradient = point + step, trial, new_gradient
        if np.mean((gradient / curvature) ** 2) <= tol**2:
            return point, n_iter, True
    return point, max_iter, False


def fit_gaussian(
    values: Array, observed: Array, ridge: float, tol: float, max_iter: int
) -> tuple[Gaussian, int, bool]:
    """The model, the number of steps, and whether it converged. Gaps hold zero."""
    objective = _Objective(values, observed, ridge)
    point = np.zeros(len(objective.gaps) + len(objective.gappy))
    n_iter, converged = 1, True
    if len(point):
        point[len(objective.gaps) :] = np.log1p(ridge)
        point, n_iter, converged = _minimize(objective, point, tol, max_iter)
    mean, unit, table = objective.complete(point)
    if len(table) > len(mean):
        table = np.asarray(np.linalg.qr(table, mode="r"))
    basis = table.T @ _inverse_root(table @ table.T).T
    return Gaussian(mean, unit, basis), n_iter, converged


def conditional_means(model: Gaussian, values: Array) -> Array:
    """`values` with each NaN replaced by its ridge regression on the rest of its row."""
    missing = np.isnan(values)
    result = np.where(missing, 0, (values - model.mean) / model.unit)
    scores = result @ model.basis
    for rows in row_patterns(missing):
        gaps = np.flatnonzero(missing[rows[0]])
        if not 0 < len(gaps) < len(model.mean):
            continue
        basis = model.basis[gaps]
        # The same regression, as the smaller of two systems.
        if len(gaps) <= basis.shape[1]:
            filled = _solve_complement(basis @ basis.T, basis @ scores[rows].T)
        else:
            filled = basis @ _solve_complement(basis.T @ basis, scores[rows].T)
        result[rows[:, None], gaps] = filled.T
    return result * model.unit + model.mean


def _solve_complement(gram: Array, right: Array) -> Array:
    """inv(I - gram) @ right. It overwrites `gram`."""
    gram *= -1
    gram.flat[:: len(gram) + 1] += 1
    return lapack.dposv(gram.T, right, lower=True, overwrite_a=True)[1]
