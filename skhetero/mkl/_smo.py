"""The SMO solver: rows fetched as steps need them, and shrinking."""

from dataclasses import dataclass

import numpy as np

from .._core.typing import Array
from ._row_cache import RowCache
from ._smo_steps import (
    BETA,
    GRADIENT,
    LOWER,
    UPPER,
    add_row,
    kernel_weights,
    take_steps,
)

_SHRINK_FROM = 200


@dataclass(frozen=True)
class Solution:
    """The decision function is sum_k weights[k] K_k beta + intercept."""

    beta: Array
    weights: Array
    intercept: float
    objective: float
    n_iter: int
    converged: bool


def conjugate(p: float) -> float:
    """The q with 1 / p + 1 / q = 1."""
    return p / (p - 1)


def _violators(state: Array) -> Array:
    """The samples that could gain from a step, worst first, rising and falling in turn."""
    rising = np.where(state[BETA] < state[UPPER], state[GRADIENT], -np.inf)
    falling = np.where(state[BETA] > state[LOWER], state[GRADIENT], np.inf)
    up, down = rising - falling.min(), rising.max() - falling
    sides = [
        np.flatnonzero((up > 0) & (up >= down)),
        np.flatnonzero((down > 0) & (down > up)),
    ]
    ranked = [
        side[np.argsort(-gain[side])]
        for side, gain in zip(sides, (up, down), strict=True)
    ]
    turns = np.concatenate([np.arange(len(side)) for side in sides])
    return np.concatenate(ranked)[np.argsort(turns, kind="stable")]


def _iterate(
    cache: RowCache,
    state: Array,
    u: Array,
    s: Array,
    q: float,
    tol: float,
    now: int,
    limit: int,
) -> tuple[int, bool]:
    """Step until the violation is below `tol`; return the count, and whether it is."""
    n, capacity = state.shape[1], len(cache.rows)
    # Rounds are short, so that shrinking starts early and Ctrl-C is heard.
    steps_in_round = min(
        n // 2 if n > _SHRINK_FROM else limit, 10**8 // u.size + 20, 10**5
    )
    until = now + steps_in_round
    while True:
        now, needed, violation = take_steps(
            cache.rows,
            cache.slots,
            cache.stamps,
            state,
            u,
            s,
            q,
            tol,
            now,
            min(until, limit),
        )
        if violation < tol or now >= limit:
            return now, violation < tol
        active = _violators(state)
        if needed >= 0 and cache.used < capacity:
            wanted = np.append(
                needed, active[(cache.slots[active] < 0) & (active != needed)]
            )
            cache.load(wanted[: min(cache.batch, capacity - cache.used)], now)
            continue
        if capacity < len(active) <= n // 2:
            # Rows among the violators alone cost less, and more of them fit. Catching
            # the others up is then the dear part, so it is put off.
            narrowed, gain = cache.hand_over, 1000
        elif needed >= 0:
            # The rows do not all fit: use those of the worst violators to the full.
            active = active[: min(capacity, cache.largest_subproblem)]
            cache.load(active, now)
            narrowed, gain = cache.restricted, 5
        else:
            narrowed, gain = cache.restricted, 30
        if needed >= 0 or (n > _SHRINK_FROM and len(active) <= n // 2):
            # Solve among these samples alone, then catch the others up.
            active = np.sort(active)
            part, u_part = state.take(active, axis=1), u.take(active, axis=1)
            inner_tol = max(tol, violation / gain)
            now, _ = _iterate(
                narrowed(active), part, u_part, s, q, inner_tol, now, limit
            )
            _move(cache, state, u, active, part[BETA])
        until = now + steps_in_round


def _move(cache: RowCache, state: Array, u: Array, samples: Array, beta: Array) -> None:
    """Give some samples new coefficients, and update `u` to match."""
    change = beta - state[BETA, samples]
    moved = np.flatnonzero(change)
    for position, row in cache.each(samples[moved]):
        add_row(u.ravel(), change[moved[position]], row.ravel())
    state[BETA, samples] = beta


def intercept_of(beta: Array, gradient: Array, lower: Array, upper: Array) -> float:
    """The offset that the optimality conditions imply."""
    can_rise, can_fall = beta < upper, beta > lower
    if (can_rise & can_fall).any():
        return float(gradient[can_rise & can_fall].mean())
    return float(gradient[can_rise].max() + gradient[can_fall].min()) / 2


def solve_smo(
    cache: RowCache,
    y: Array,
    costs: Array,
    diagonal: Array,
    p: float,
    tol: float,
    max_iter: int | None,
    start: Array | None = None,
) -> Solution:
    """Maximise the dual for labels `y` of +1 and -1.

    `diagonal` is each sample's mean K_ii, which guides the choice of pairs. `start`
    is a feasible beta.
    """
    n, n_kernels, q = len(y), cache.rows.shape[1], conjugate(p)
    lower, upper = np.minimum(y * costs, 0), np.maximum(y * costs, 0)
    state = np.array([np.zeros(n), y, lower, upper, y, diagonal])
    u, weights = np.zeros((n_kernels, n)), np.empty(n_kernels)
    if start is not None:
        _move(cache, state, u, np.arange(n), start)
    s = u @ state[BETA]
    limit = max(10**7, 100 * n) if max_iter is None else max_iter
    n_iter, converged = _iterate(cache, state, u, s, q, tol, 0, limit)
    beta = state[BETA].copy()
    objective = y @ beta - kernel_weights(s, q, weights) / 2
    intercept = intercept_of(beta, state[GRADIENT], lower, upper)
    return Solution(beta, weights, intercept, objective, n_iter, converged)
