"""Support vector machines on genotype cells.

Samples with the same genotypes are one point, with a weight of cases P and a weight of
controls N. Their signed multipliers sum to one variable b in [-N, P], and the dual is
to maximise sum(P + N - |b - (P - N)|) - b'Kb / 2 with sum(b) = 0. That is the usual
dual, with a kink at P - N. Two SNPs thus need nine variables, however many samples.
"""

import numpy as np

from ..._core.jit import kernel, subroutine
from ..._core.typing import Array

# Rows of the state array, which has a column for each cell.
CASES, CONTROLS, MULTIPLIER, DECISION = range(4)
_TOLERANCE = 1e-3
_STEPS_PER_CELL = 10_000


@kernel
def solve(gram: Array, state: Array, n: int) -> bool:
    """Fill the multipliers and decisions of the first `n` cells; say if it converged."""
    cases, controls = state[CASES], state[CONTROLS]
    b, f = state[MULTIPLIER], state[DECISION]
    for c in range(n):
        b[c] = f[c] = 0.0
    top = bottom = 0.0
    for _ in range(_STEPS_PER_CELL * n):
        up, top = 0, -np.inf
        for c in range(n):
            slope = (1.0 if b[c] < cases[c] - controls[c] else -1.0) - f[c]
            if (slope > top) & (b[c] < cases[c]):
                up, top = c, slope
        # The partner is the cell whose fall gains most, to second order.
        down, bottom, best, step = 0, np.inf, 0.0, 0.0
        for c in range(n):
            if b[c] > -controls[c]:
                slope = (-1.0 if b[c] > cases[c] - controls[c] else 1.0) - f[c]
                bottom = slope if slope < bottom else bottom
                rise, curvature = top - slope, 2 * (1 - gram[up, c]) + 1e-12
                if rise > 0 and rise * rise > best * curvature:
                    down, best, step = c, rise * rise / curvature, rise / curvature
        if top - bottom < _TOLERANCE:
            break
        kink = cases[up] - controls[up]
        ceiling = kink if b[up] < kink else cases[up]
        kink = cases[down] - controls[down]
        floor = kink if b[down] > kink else -controls[down]
        headroom, legroom = ceiling - b[up], b[down] - floor
        step = headroom if headroom < step else step
        step = legroom if legroom < step else step
        b[up] = ceiling if step > headroom - 1e-12 else b[up] + step
        b[down] = floor if step > legroom - 1e-12 else b[down] - step
        for c in range(n):
            f[c] += step * (gram[up, c] - gram[down, c])
    # With one class alone there is no boundary, and every decision stays 0.
    if top > -np.inf and bottom < np.inf:
        for c in range(n):
            f[c] += (top + bottom) / 2
    return top - bottom < _TOLERANCE


@subroutine
def _find_cells(codes: Array, subset: Array, n_levels: int, work: Array) -> int:
    """Fill `work` with each row's cell, and one row of each cell; count the cells."""
    cell, example, numbers = work[0], work[1], work[2]
    n_cells = 1
    for row in range(codes.shape[1]):
        cell[row] = 0
    for s in range(len(subset)):
        for slot in range(n_cells * n_levels):
            numbers[slot] = -1
        n_cells, genotypes = 0, codes[subset[s]]
        for row in range(len(genotypes)):
            key = np.uint64(cell[row] * n_levels + genotypes[row])
            if numbers[key] < 0:
                numbers[key], example[n_cells] = n_cells, row
                n_cells += 1
            cell[row] = numbers[key]
    return n_cells


@kernel
def score_subsets(
    codes: Array,
    subsets: Array,
    strata: Array,
    weights: Array,
    n_levels: int,
    similarity: Array,
    gram: Array,
    scores: Array,
) -> bool:
    """Fill each subset's held-out score, and say whether all its machines converged.

    Rows in one of `strata` have the same class, cohort and folds. `weights[machine]`
    holds each stratum's signed weight in training and in testing, and `similarity[d]` is
    the kernel of cells that differ at d SNPs. `gram` has room for the most cells.
    """
    room, n_strata, converged = len(gram), weights.shape[2], True
    work = np.empty((3, codes.shape[1] + room * n_levels), np.int64)
    counts, state = np.empty((n_strata, room)), np.empty((4, room))
    cell, example = work[0], work[1]
    for s in range(len(subsets)):
        subset = subsets[s]
        n = _find_cells(codes, subset, n_levels, work)
        for c in range(n):
            for k in range(n_strata):
                counts[k, c] = 0.0
            for other in range(c + 1):
                distance = 0
                for j in range(len(subset)):
                    snp = subset[j]
                    distance += codes[snp, example[c]] != codes[snp, example[other]]
                gram[c, other] = gram[other, c] = similarity[distance]
        for row in range(len(strata)):
            counts[np.uint64(strata[row]), np.uint64(cell[row])] += 1.0
        scores[s] = 0.5
        for machine in range(len(weights)):
            for c in range(n):
                state[CASES, c] = state[CONTROLS, c] = 0.0
            for k in range(n_strata):
                weight = weights[machine, 0, k]
                side, size = (CASES, weight) if weight > 0 else (CONTROLS, -weight)
                for c in range(n):
                    state[side, c] += size * counts[k, c]
            converged &= solve(gram, state, n)
            for c in range(n):
                decision, lead = state[DECISION, c], 0.0
                for k in range(n_strata):
                    lead += weights[machine, 1, k] * counts[k, c]
                # A decision within the solver's tolerance of 0 is a coin toss.
                if decision > _TOLERANCE or decision < -_TOLERANCE:
                    scores[s] += lead if decision > 0 else -lead
    return converged
