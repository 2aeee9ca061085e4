"""Two-class machines that share their views, and serve samples that lack some."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from .._core.parallel import slices
from .._core.typing import Array
from .._stats.groups import row_patterns
from ._exact import solve_exactly
from ._kernels import Points, TrainingKernels, View, kernel_spans
from ._row_cache import Fill, FillAmong, RowCache
from ._smo import Solution, solve_smo

_MAX_PATTERNS_KEPT = 256


@dataclass(frozen=True)
class SolverOptions:
    """How duals are solved. `budget` is in bytes."""

    exact: bool
    dtype: type
    tol: float
    max_iter: int | None
    budget: float


@dataclass(frozen=True)
class Task:
    """One pair of classes: its samples, ascending, with labels of +1 and -1, and costs."""

    samples: Array
    y: Array
    costs: Array
    p: float = 2.0

    def among(self, kept: Array) -> "Task | None":
        """The task on some samples, each class keeping its share of the cost.

        None if a class has none of them.
        """
        sides = (self.y > 0).astype(np.intp)
        totals, left = (
            np.bincount(sides, self.costs),
            np.bincount(sides, self.costs * kept),
        )
        if not left.all():
            return None
        costs = self.costs * (totals / left * left.sum() / totals.sum())[sides]
        return Task(self.samples[kept], self.y[kept], costs[kept], self.p)


def solve_path(
    kernels: TrainingKernels, settings: SolverOptions, tasks: Sequence[Task]
) -> list[Solution]:
    """Solve tasks that differ only in p and the scale of their costs.

    They share kernel rows, and each starts from the one before.
    """
    samples = tasks[0].samples
    solutions: list[Solution] = []
    fill = partial(kernels.fill, samples)
    diagonal = np.mean([points.present[samples] for points in kernels.points], axis=0)
    cache = None
    for i, task in enumerate(tasks):
        if settings.exact or task.p == 1:
            solution = solve_exactly(
                fill, kernels.n_kernels, task.y, task.costs, task.p
            )
        else:
            cache = cache or _cache(kernels.among, samples, kernels.n_kernels, settings)
            start = _warm_start(tasks[i - 1], solutions[-1], task) if i else None
            solution = _solve(cache, diagonal, task, settings, start)
        solutions.append(solution)
    return solutions


def _warm_start(before: Task, solution: Solution, task: Task) -> Array | None:
    """The best feasible multiple of an earlier solution, if it is an exact one of SMO's."""
    total, ratio = solution.beta @ task.y, task.costs[0] / before.costs[0]
    if before.p == 1 or total <= solution.objective:
        return None
    # The dual along the ray is t total - t^2 (total - objective).
    best = total / (total - solution.objective) / 2
    # In this order, a coefficient at its bound lands exactly on the new one.
    return solution.beta / before.costs * task.costs * min(best / ratio, 1.0)


def _cache(
    among: FillAmong, samples: Array, n_kernels: int, settings: SolverOptions
) -> RowCache:
    return RowCache(
        lambda kept: among(samples[kept]),
        len(samples),
        n_kernels,
        np.dtype(settings.dtype),
        settings.budget,
    )


def _summed(kernels: TrainingKernels, weights: Array, samples: Array) -> Fill:
    """Serves the weighted sum of the kernels among some samples, as one kernel."""
    fill_each = kernels.among(samples)

    def fill(rows: Array, out: Array) -> None:
        separate = np.empty((len(rows), len(weights), len(samples)), out.dtype)
        fill_each(rows, separate)
        np.einsum("k,rkn->rn", weights.astype(out.dtype), separate, out=out[:, 0])

    return fill


def _solve(
    cache: RowCache,
    diagonal: Array,
    task: Task,
    settings: SolverOptions,
    start: Array | None = None,
) -> Solution:
    p = task.p if cache.rows.shape[1] > 1 else 2.0
    return solve_smo(
        cache, task.y, task.costs, diagonal, p, settings.tol, settings.max_iter, start
    )


@dataclass(frozen=True)
class Expansion:
    """Decision functions: [task, training sample], [task, kernel] and [task]."""

    beta: Array
    weights: Array
    intercepts: Array

    @cached_property
    def support(self) -> Array:
        """The training samples that any task uses."""
        return np.flatnonzero(self.beta.any(axis=0))

    @cached_property
    def coefficients(self) -> Array:
        """Their coefficients, as [sample, task]."""
        return self.beta[:, self.support].T


@dataclass
class Machines:
    """The tasks that share a set of standardised views, with their solutions."""

    views: Sequence[View]
    points: Sequence[Points]
    tasks: Sequence[Task]
    solutions: Sequence[Solution]
    settings: SolverOptions
    _by_pattern: dict[bytes, Expansion] = field(default_factory=dict)

    @cached_property
    def expansion(self) -> Expansion:
        """The decision functions for samples that have every view."""
        return self._expand(
            self.tasks, self.solutions, np.array([s.weights for s in self.solutions])
        )

    @cached_property
    def _support_points(self) -> list[Points]:
        support = self.expansion.support
        return [points.take(support, np.float64) for points in self.points]

    def _expand(
        self, tasks: Sequence[Task], solutions: Sequence[Solution], weights: Array
    ) -> Expansion:
        beta = np.zeros((len(tasks), len(self.points[0].norms)))
        for row, task, solution in zip(beta, tasks, solutions, strict=True):
            row[task.samples] = solution.beta
        return Expansion(beta, weights, np.array([s.intercept for s in solutions]))

    def _without_views(self, present: Array) -> Expansion:
        """Solve again on the views that are present, with the kernel weights fixed.

        Merely zeroing the others' kernels would leave little but the intercept.
        """
        kept = np.flatnonzero(present).tolist()
        kernels = TrainingKernels(
            [self.views[v] for v in kept],
            [self.points[v] for v in kept],
            self.settings.budget,
        )
        used = np.repeat(present, [len(view.kernels) for view in self.views])
        weights = self.expansion.weights * used
        weights[~weights.any(axis=1)] = used
        for row, task in zip(weights, self.tasks, strict=True):
            row /= np.linalg.norm(row, task.p)
        has_any = np.any([points.present for points in kernels.points], axis=0)
        tasks = [task.among(has_any[task.samples]) or task for task in self.tasks]
        solutions = []
        for task, d in zip(tasks, weights[:, used], strict=True):
            cache = _cache(partial(_summed, kernels, d), task.samples, 1, self.settings)
            diagonal = np.full(len(task.y), d.sum())
            solutions.append(_solve(cache, diagonal, task, self.settings))
        return self._expand(tasks, solutions, weights)

    def _expansion_for(self, present: Array) -> Expansion:
        key = present.tobytes()
        expansion = self._by_pattern.get(key) or self._without_views(present)
        if len(self._by_pattern) < _MAX_PATTERNS_KEPT:
            self._by_pattern[key] = expansion
        return expansion

    @cached_property
    def _spans(self) -> list[slice]:
        return list(kernel_spans(self.views))

    @cached_property
    def _trained(self) -> Array:
        return np.array([points.present.any() for points in self.points])

    def _by_views_present(
        self, embedded: list[Points]
    ) -> Iterator[tuple[Array, Array, Expansion | None]]:
        """The rows of each pattern, its views, and its expansion unless it has none."""
        present = np.column_stack([p.present for p in embedded]) & self._trained
        for rows in row_patterns(present):
            pattern = present[rows[0]]
            if not pattern.any():
                yield rows, pattern, None
            elif pattern[self._trained].all():
                yield rows, pattern, self.expansion
            else:
                yield rows, pattern, self._expansion_for(pattern)

    def _contribution(self, v: int, points: Points, expansion: Expansion) -> Array:
        """What one view adds to the decisions, as [sample, task]."""
        support, weights = expansion.support, expansion.weights[:, self._spans[v]]
        known = (
            self._support_points[v]
            if expansion is self.expansion
            else self.points[v].take(support, np.float64)
        )
        result = np.empty((len(points.norms), len(weights)))
        for part in slices(len(result), 2**20 // max(len(support), 1)):
            new = points.take(part)
            block = np.empty((len(new.norms), weights.shape[1], len(support)))
            self.views[v].fill(new.values @ known.values.T, new, known, block, 0)
            by_kernel = np.tensordot(block, expansion.coefficients, 1)
            result[part] = np.einsum("rkt,tk->rt", by_kernel, weights)
        return result

    def decide(self, values: Array) -> Array:
        """Decision values as [sample, task]."""
        embedded = [view.embed(values, np.float64) for view in self.views]
        decisions = np.empty((len(values), len(self.tasks)))
        for rows, pattern, expansion in self._by_views_present(embedded):
            if expansion is None:
                decisions[rows] = [t.y @ t.costs / t.costs.sum() for t in self.tasks]
                continue
            decisions[rows] = expansion.intercepts + sum(
                self._contribution(v, embedded[v].take(rows), expansion)
                for v in np.flatnonzero(pattern).tolist()
            )
        return decisions

    def swap_effects(self, values: Array, donors: Sequence[Array]) -> Iterator[Array]:
        """For each view, how decisions change when sample i takes it from `donors[v][r, i]`.

        Each is [r, sample, task]. Decisions add up over views, so none is computed again.
        """
        embedded = [view.embed(values, np.float64) for view in self.views]
        patterns = list(self._by_views_present(embedded))
        for v, points in enumerate(embedded):
            change = np.zeros((*donors[v].shape, len(self.tasks)))
            for rows, pattern, expansion in patterns:
                if expansion is not None and pattern[v]:
                    added = self._contribution(v, points, expansion)
                    change[:, rows] = added[donors[v][:, rows]] - added[rows]
            yield change
