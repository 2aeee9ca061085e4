"""Steps of sequential minimal optimisation on the lp-norm MKL dual.

With beta = y * alpha, u_k = K_k beta and s_k = beta' u_k, the dual is
y' beta - ||s||_q / 2, over lower <= beta <= upper with sum(beta) = 0. Its gradient
is y - sum_k d_k u_k, where d_k = (s_k / ||s||_q)^(q - 1) are the kernel weights.
"""

import numpy as np

from .._core.jit import kernel, subroutine
from .._core.typing import Array

# Rows of the state array, which has a column for each sample.
BETA, LABEL, LOWER, UPPER, GRADIENT, DIAGONAL = range(6)


@kernel
def kernel_weights(s: Array, q: float, d: Array) -> float:
    """Fill the weights `d` that go with `s`, and return ||s||_q."""
    largest = total = 0.0
    for k in range(len(s)):
        largest = s[k] if s[k] > largest else largest
    for k in range(len(s)):
        # Equal weights serve at the start, where s is 0.
        ratio = (s[k] if s[k] > 0 else 0.0) / largest if largest > 0 else 1.0
        d[k] = ratio ** (q - 1)
        total += d[k] * ratio
    norm = total ** (1 / q)
    for k in range(len(s)):
        d[k] *= norm / total
    return norm * largest


@subroutine
def _line_search(
    s: Array, work: Array, q: float, rise: float, slope: float, limit: float
) -> float:
    """The step t <= limit that maximises the dual, by safeguarded Newton steps.

    Along the direction, s_k(t) = s_k + 2 b_k t + c_k t^2. `s` and the weights are
    left at their values for the step.
    """
    d, b, c, moved = work[0], work[1], work[2], work[3]
    t, below, above, derivative, curvature = 0.0, 0.0, np.inf, slope, 0.0
    for k in range(len(s)):
        curvature += d[k] * c[k]
    for _ in range(50):
        t = t + derivative / curvature if curvature > 0 else limit
        t = t if t < limit else limit
        if not below < t < above:
            t = (below + (above if above < limit else limit)) / 2
        for k in range(len(s)):
            moved[k] = s[k] + t * (2 * b[k] + t * c[k])
        norm = kernel_weights(moved, q, d)
        first = second = curvature = 0.0
        for k in range(len(s)):
            e = b[k] + t * c[k]
            first += d[k] * e
            second += d[k] * e * e / moved[k] if moved[k] > 0 else 0.0
            curvature += d[k] * c[k]
        derivative = rise - first
        if -0.01 * slope <= derivative <= 0.01 * slope or (
            t == limit and derivative > 0
        ):
            break
        below, above = (t, above) if derivative > 0 else (below, t)
        curvature += 2 * (q - 1) * (second - first * first / norm)
    for k in range(len(s)):
        s[k] = moved[k]
    return t


@kernel
def take_steps(
    rows: Array,
    slots: Array,
    stamps: Array,
    state: Array,
    u: Array,
    s: Array,
    q: float,
    tol: float,
    now: int,
    until: int,
) -> tuple[int, int, float]:
    """Improve pairs of samples until converged, out of steps, or short of a row.

    Returns the step count, the sample whose row is needed or -1, and the largest
    violation of the optimality conditions.
    """
    beta, y, lower, upper = state[BETA], state[LABEL], state[LOWER], state[UPPER]
    gradient, diagonal = state[GRADIENT], state[DIAGONAL]
    n_kernels, n = u.shape
    work, gains = np.empty((4, n_kernels)), np.empty((1, n))[0]
    d = work[0]
    kernel_weights(s, q, d)
    for m in range(n):
        gradient[m] = y[m]
    for k in range(n_kernels):
        for m in range(n):
            gradient[m] -= d[k] * u[k, m]
    while True:
        i, top, bottom = 0, -np.inf, np.inf
        for m in range(n):
            if (gradient[m] > top) & (beta[m] < upper[m]):
                i, top = m, gradient[m]
            if (gradient[m] < bottom) & (beta[m] > lower[m]):
                bottom = gradient[m]
        if top - bottom < tol or now >= until:
            return now, -1, top - bottom
        if slots[i] < 0:
            return now, i, top - bottom
        row_i, stamps[slots[i]] = rows[slots[i]], now

        # The partner with the largest second-order gain at the current weights.
        total = own = 0.0
        for k in range(n_kernels):
            total += d[k]
            own += d[k] * row_i[k, i]
        for m in range(n):
            gains[m] = own + total * diagonal[m]
        for k in range(n_kernels):
            weight, row = 2 * d[k], row_i[k]
            for m in range(n):
                gains[m] -= weight * row[m]
        for m in range(n):
            slope = (top - gradient[m]) * ((beta[m] > lower[m]) & (gradient[m] < top))
            gains[m] = slope * slope / (gains[m] if gains[m] > 1e-12 else 1e-12)
        j, best = 0, 0.0
        for m in range(n):
            if gains[m] > best:
                j, best = m, gains[m]
        if slots[j] < 0:
            return now, j, top - bottom
        row_j, stamps[slots[j]] = rows[slots[j]], now

        for k in range(n_kernels):
            work[1, k] = u[k, i] - u[k, j]
            c = np.float64(row_i[k, i]) + row_j[k, j] - row_i[k, j] - row_j[k, i]
            work[2, k] = c if c > 0 else 0.0
        room_i, room_j = upper[i] - beta[i], beta[j] - lower[j]
        limit = room_i if room_i < room_j else room_j
        t = _line_search(s, work, q, y[i] - y[j], top - gradient[j], limit)
        beta[i] = upper[i] if t == room_i else beta[i] + t
        beta[j] = lower[j] if t == room_j else beta[j] - t
        for m in range(n):
            gradient[m] = y[m]
        for k in range(n_kernels):
            weight, u_k, plus, minus = d[k], u[k], row_i[k], row_j[k]
            for m in range(n):
                u_k[m] += t * (plus[m] - minus[m])
                gradient[m] -= weight * u_k[m]
        now += 1


@kernel
def add_row(u: Array, factor: float, row: Array) -> None:
    """u += factor * row, in double precision and without a temporary."""
    for m in range(len(u)):
        u[m] += factor * row[m]
