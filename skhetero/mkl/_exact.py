"""The same dual as a cone program, solved by cvxpy."""

import warnings
from typing import Any

import numpy as np
from scipy import linalg

from .._core.checks import check_memory
from .._core.typing import Array
from ._row_cache import Fill
from ._smo import Solution, conjugate, intercept_of
from ._smo_steps import kernel_weights

_SOLVER_WARNINGS = r"Solution may be inaccurate|pnorm with p=|\s*The problem is either"


def solve_exactly(
    fill: Fill, n_kernels: int, y: Array, costs: Array, p: float
) -> Solution:
    """Maximise the dual for labels `y` of +1 and -1, and any p from 1."""
    import cvxpy as cp

    n = len(y)
    check_memory(
        200 * n_kernels * n * n,
        f"solver='cvxpy' on {n:,} samples and {n_kernels} kernels",
        "Use solver='smo', with p above 1.",
    )
    kernels = np.empty((n, n_kernels, n))
    fill(np.arange(n), kernels)
    lower, upper = np.minimum(y * costs, 0), np.maximum(y * costs, 0)
    beta, lengths, cones = cp.Variable(n), cp.Variable(n_kernels, nonneg=True), []
    for k in range(n_kernels):
        # A pivoted Cholesky factor is triangular and has the kernel's rank.
        factor, pivots, rank, _ = linalg.lapack.dpstrf(kernels[:, k], tol=1e-11)
        root = np.triu(factor)[: max(rank, 1), np.argsort(pivots)] * (rank > 0)
        cones.append(cp.SOC(lengths[k], root @ beta))
    order: Any = "inf" if p == 1 else 2 * conjugate(p)
    norm = cp.pnorm(lengths, order, max_denom=4096)
    problem = cp.Problem(
        cp.Maximize(y @ beta - cp.square(norm) / 2),
        [beta >= lower, beta <= upper, cp.sum(beta) == 0, *cones],
    )
    with warnings.catch_warnings():
        # The status says the same as cvxpy's warnings, and the caller reports it.
        # Threads share the filters, so this one must match nothing else.
        warnings.filterwarnings("ignore", _SOLVER_WARNINGS, UserWarning)
        problem.solve(solver=cp.CLARABEL)
    if beta.value is None:
        raise ValueError(
            f"cvxpy found no solution ({problem.status}). Try a smaller C."
        )

    # An interior-point method stops just short of the bounds.
    found, slack = np.array(beta.value), 1e-6 * np.abs(beta.value).max()
    found = np.where(
        found < lower + slack, lower, np.where(found > upper - slack, upper, found)
    )
    u = (kernels @ found).T
    s, weights = u @ found, np.empty(n_kernels)
    if p == 1:
        duals = np.array([np.ravel(cone.dual_value[0])[0] for cone in cones]).clip(0)
        weights = (
            duals / duals.sum() if duals.any() else np.full(n_kernels, 1 / n_kernels)
        )
        weights[weights < 1e-6] = 0.0
        size = s.max()
    else:
        size = kernel_weights(s, conjugate(p), weights)
    intercept = intercept_of(found, y - weights @ u, lower, upper)
    n_iter, converged = (
        problem.solver_stats.num_iters or 0,
        problem.status == cp.OPTIMAL,
    )
    return Solution(found, weights, intercept, y @ found - size / 2, n_iter, converged)
