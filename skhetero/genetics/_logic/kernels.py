"""The deviance of a logistic model on Boolean trees, and a walk among such models.

With k trees the samples fall into 2^k cells, where bit t of a cell's number says
whether tree t holds. `counts` has a column for each cell, and two rows for each cohort:
its controls, then its cases.
"""

import math

import numpy as np

from ..._core.jit import kernel, subroutine
from ..._core.typing import Array
from ..._stats.bits import popcount
from .trees import LEAVES, evaluate, propose

# Added to the deviance for each squared slope, so that a perfect rule has a finite one.
RIDGE = 0.01
N_DRAWS = 6


@kernel
def fit_cells(counts: Array, work: Array) -> float:
    """Leave the coefficients in `work[-1]`, and return the ridged deviance.

    Newton's method. With m trees and cohorts in all, `work` has the shape (m + 2, m).
    The first cohort's intercept comes last, after the slopes. The others come first,
    since eliminating them early leaves the zeros between cohorts in place.
    """
    size, n_cohorts, n_cells = work.shape[1], len(counts) // 2, counts.shape[1]
    step, beta = work[size], work[size + 1]
    first, k = n_cohorts - 1, size - n_cohorts
    deviance, last, descent = 0.0, np.inf, 0.0
    for a in range(size):
        beta[a] = step[a] = 0.0
    for _ in range(100):
        deviance = 0.0
        for a in range(first, size - 1):
            deviance += RIDGE * beta[a] * beta[a]
        for cohort in range(n_cohorts):
            for cell in range(n_cells):
                eta, cases = beta[cohort - 1], counts[2 * cohort + 1, cell]
                for t in range(k):
                    eta += beta[first + t] * (cell >> t & 1)
                total = counts[2 * cohort, cell] + cases
                if total:
                    deviance += 2 * total * math.log1p(math.exp(eta))
                    deviance -= 2 * cases * eta
        if deviance > last + 1e-9:
            # The step overshot, so half of it is taken back.
            for a in range(size):
                step[a] /= 2
                beta[a] -= step[a]
            continue
        last = deviance
        for a in range(size):
            ridge = RIDGE if first <= a < size - 1 else 0.0
            step[a] = -ridge * beta[a]
            for b in range(size):
                work[a, b] = ridge * (a == b)
        for cohort in range(n_cohorts):
            intercept = (cohort - 1) % size
            for cell in range(n_cells):
                eta, bits, cases = 0.0, cell + n_cells, counts[2 * cohort + 1, cell]
                for t in range(k + 1):
                    eta += beta[first + t if t < k else intercept] * (bits >> t & 1)
                total, risk = counts[2 * cohort, cell] + cases, 1 / (1 + math.exp(-eta))
                for t in range(k + 1):
                    if bits >> t & 1:
                        a = first + t if t < k else intercept
                        step[a] += cases - total * risk
                        for u in range(k + 1):
                            b = first + u if u < k else intercept
                            work[a, b] += total * risk * (1 - risk) * (bits >> u & 1)
        # Gauss-Jordan elimination, which also gives the fall that the step promises.
        descent = 0.0
        for a in range(size):
            descent += step[a] * step[a] / work[a, a]
            for b in range(size):
                if b != a and work[b, a]:
                    factor = work[b, a] / work[a, a]
                    step[b] -= factor * step[a]
                    for c in range(a, size):
                        work[b, c] -= factor * work[a, c]
        if descent < 1e-8:
            break
        for a in range(size):
            step[a] /= work[a, a]
            beta[a] += step[a]
    return deviance


@subroutine
def _count_cells(truth: Array, members: Array, n_copies: int, counts: Array) -> float:
    """Fill `counts`; return the deviance with a risk for each cell, which none beats.

    `members` marks the bits that belong to each row of `counts`.
    """
    deviance = 0.0
    for low in range(0, len(counts), 2):
        for cell in range(counts.shape[1]):
            controls = cases = 0
            for w in range(truth.shape[1]):
                word = members[low, w] | members[low + 1, w]
                for t in range(len(truth)):
                    word &= truth[t, w] if cell >> t & 1 else ~truth[t, w]
                controls += popcount(word & members[low, w])
                cases += popcount(word & members[low + 1, w])
            counts[low, cell] = controls / n_copies
            counts[low + 1, cell] = cases / n_copies
            if controls and cases:
                risk = cases / (controls + cases)
                deviance -= 2 * (cases * math.log(risk) + controls * math.log(1 - risk))
    return deviance / n_copies


@kernel
def walk(
    conditions: Array,
    members: Array,
    n_copies: int,
    penalty: float,
    temperatures: Array,
    leaf_costs: Array,
    draws: Array,
    models: Array,
    trace: Array,
) -> float:
    """Take Metropolis steps from `models[0]`, and return the best score on the way.

    The score is the deviance plus `penalty` for each leaf. `leaf_costs` are the log odds
    against one more leaf at each step. `models[0]` follows the walk, `models[1]` gets
    the best model, and `trace` gets evenly spaced ones.
    """
    trees, n_trees, width = models[0], models.shape[1], models.shape[2]
    n_words, n_steps = conditions.shape[1], len(temperatures)
    truth = np.empty((n_trees, n_words), np.uint64)
    stack = np.empty((width, n_words), np.uint64)
    size = n_trees + len(members) // 2
    counts, work = np.empty((len(members), 1 << n_trees)), np.empty((size + 2, size))
    # One tree in one cohort has a coefficient for each cell, and needs no fit.
    needs_fit = size > 2
    proposal = np.empty((1, width), np.int64)[0]
    leaves, recorded = 0, 0
    for t in range(n_trees):
        evaluate(trees[t], conditions, stack)
        leaves += trees[t, LEAVES]
        for w in range(n_words):
            truth[t, w] = stack[0, w]
    deviance = _count_cells(truth, members, n_copies, counts)
    deviance = fit_cells(counts, work) if needs_fit else deviance
    best = np.inf
    for i in range(n_steps + 1):
        improved = deviance + penalty * leaves < best
        best = deviance + penalty * leaves if improved else best
        is_due = i * len(trace) >= (recorded + 1) * n_steps
        if improved or is_due:
            for t in range(n_trees):
                for k in range(width):
                    if improved:
                        models[1, t, k] = trees[t, k]
                    if is_due:
                        trace[recorded, t, k] = trees[t, k]
            recorded += is_due
        if i == n_steps:
            break
        t = int(draws[i, 4] * n_trees)
        has_room = 2 * leaves < width
        if not propose(trees[t], draws[i], len(conditions), has_room, proposal):
            continue
        grown = proposal[LEAVES] - trees[t, LEAVES]
        # The highest deviance that is accepted. Knowing it spares most of the fits.
        allowance = -math.log(draws[i, 5]) - grown * leaf_costs[i]
        limit = deviance + temperatures[i] * allowance
        if limit < 0:
            continue
        evaluate(proposal, conditions, stack)
        changed = False
        for w in range(n_words):
            changed |= truth[t, w] != stack[0, w]
            truth[t, w], stack[0, w] = stack[0, w], truth[t, w]
        new = _count_cells(truth, members, n_copies, counts) if changed else deviance
        if changed and needs_fit and new <= limit:
            new = fit_cells(counts, work)
        if new <= limit:
            deviance, leaves = new, leaves + grown
            for k in range(width):
                trees[t, k] = proposal[k]
        else:
            for w in range(n_words):
                truth[t, w] = stack[0, w]
    return best
