"""Choosing the bound by the gap statistic, and k by prediction strength."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..._core.parallel import map_chunks
from ..._core.typing import Array
from ..._stats.moments import divide
from .kmeans import (
    between_squares,
    cluster_sums,
    hartigan,
    reduced_starts,
    squared_distances,
)
from .solver import Fit, SparseKMeans, prepare

MIN_STRENGTH = 0.8
_N_SPLITS = 5
_KEPT_OBJECTIVE = 0.95


def default_bounds(n_features: int) -> Array:
    """Ten log-spaced bounds from 1.2 to 0.9 sqrt(p), or one for a single feature."""
    return np.unique(
        np.geomspace(1.2, max(0.9 * np.sqrt(n_features), 1.2), 10).round(12)
    )


def _copy(values: Array, seed: int, number: int) -> tuple[Array, np.random.Generator]:
    """The table for number 0, and otherwise its columns' observed values shuffled."""
    rng = np.random.default_rng([seed, number])
    if number == 0:
        return values, rng
    columns = values.T.copy()
    observed = ~np.isnan(columns)
    rng.permuted(columns, axis=1, out=columns)
    if not observed.all():
        # Gaps stay where they are: which samples lack a feature is not a cluster.
        columns[observed] = columns[~np.isnan(columns)]
        columns[~observed] = np.nan
    return np.ascontiguousarray(columns.T), rng


def _log(objectives: Array) -> Array:
    return np.log(np.maximum(objectives, 1e-30))


def _trace(solver: SparseKMeans, bounds: Array, seed: int, number: int) -> list[Fit]:
    values, rng = _copy(solver.values, seed, number)
    solver = replace(solver, values=values)
    return solver.path(bounds, rng)


@dataclass(frozen=True)
class GapCurve:
    """The gap curve, and the bound chosen with its fit."""

    bounds: Array
    gap: Array
    error: Array
    n_features: Array
    bound: float
    fit: Fit


def _choose(
    solver: SparseKMeans, bounds: Array, gap: Array, error: Array, fits: list[Fit]
) -> tuple[float, Fit]:
    """The smallest bound within one standard error of the best gap."""
    best = gap.argmax()
    chosen = np.argmax(gap >= gap[best] - error[best])
    bound, fit = bounds[chosen], fits[chosen]
    if fit.weights.sum() < bound * (1 - 1e-6):
        # Bounds that do not bind all give one fit, in which noise keeps some weight.
        tighter = ((b, solver.weigh(fit.labels, b, fit.gains)) for b in bounds)
        bound, fit = next(
            t for t in tighter if t[1].objective >= _KEPT_OBJECTIVE * fit.objective
        )
        fit = solver.alternate(fit, bound, solver.max_iter)
    return float(bound), fit


def gap_curve(
    solver: SparseKMeans,
    bounds: Array,
    n_permutations: int,
    seed: int,
    n_jobs: int | None,
    verbose: bool,
) -> GapCurve:
    """The log objective less its mean over permuted copies, all searched alike."""
    paths = map_chunks(
        partial(_trace, solver, bounds, seed),
        range(n_permutations + 1),
        n_jobs=n_jobs,
        progress="Gap statistic" if verbose else None,
    )
    fits = next(paths)
    null = _log(np.array([[fit.objective for fit in path] for path in paths]))
    gap = _log(np.array([fit.objective for fit in fits])) - null.mean(axis=0)
    error = null.std(axis=0) * np.sqrt(1 + 1 / n_permutations)
    sizes = np.array([np.count_nonzero(fit.weights) for fit in fits])
    return GapCurve(
        bounds, gap, error, sizes, *_choose(solver, bounds, gap, error, fits)
    )


def _refitted_objective(solver: SparseKMeans, seed: int, number: int) -> float:
    values, rng = _copy(solver.values, seed, number)
    ones, k = np.ones(values.shape[1]), solver.k
    starts = reduced_starts(values, k, solver.n_init, rng)
    best = max(starts, key=lambda labels: between_squares(values, labels, k).sum())
    return float(between_squares(values, hartigan(values, ones, best, k), k).sum())


def frozen_gap(
    solver: SparseKMeans, n_permutations: int, seed: int, n_jobs: int | None
) -> float:
    """The gap of plain k-means on columns that already carry their weights."""
    work = partial(_refitted_objective, solver, seed)
    real, *null = _log(
        np.array(list(map_chunks(work, range(n_permutations + 1), n_jobs=n_jobs)))
    )
    return float(real - np.mean(null))


def centres_of(values: Array, labels: Array, k: int) -> Array:
    """Cluster means; the overall mean where a cluster lacks a feature."""
    sums, counts = cluster_sums(values, labels, k)
    return np.where(
        counts > 0, divide(sums, counts), divide(sums.sum(axis=0), counts.sum(axis=0))
    )


def _strength(
    solver: SparseKMeans, bound: float, seed: int, task: tuple[int, int]
) -> float:
    """How well each half's clusters are predicted by the other's, at worst."""
    k, split = task
    rng = np.random.default_rng([seed, k, split])
    order = np.random.default_rng([seed, split]).permutation(len(solver.values))
    halves = [solver.values[rows] for rows in np.array_split(order, 2)]
    fits = [
        replace(solver, values=prepare(half), k=k).solve(bound, rng) for half in halves
    ]
    worst = []
    for train, test in ((0, 1), (1, 0)):
        centres = centres_of(halves[train], fits[train].labels, k)
        predicted = squared_distances(
            halves[test], centres, fits[train].weights
        ).argmin(axis=1)
        table = np.bincount(fits[test].labels * k + predicted, minlength=k * k).reshape(
            k, k
        )
        sizes = table.sum(axis=1)
        worst.append(
            divide((table * (table - 1)).sum(axis=1), sizes * (sizes - 1), 0.0).min()
        )
    return float(np.mean(worst))


def prediction_strengths(
    solver: SparseKMeans,
    candidates: range,
    bound: float,
    seed: int,
    n_jobs: int | None,
    verbose: bool,
) -> Array:
    """Tibshirani and Walther's (2005) prediction strength of each candidate k."""
    tasks = [(k, split) for k in candidates for split in range(_N_SPLITS)]
    progress = "Prediction strength" if verbose else None
    results = map_chunks(
        partial(_strength, solver, bound, seed),
        tasks,
        n_jobs=n_jobs,
        progress=progress,
    )
    return np.reshape(list(results), (-1, _N_SPLITS)).mean(axis=1)
