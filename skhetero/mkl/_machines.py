"""Two-class machines that share their views, and serve samples that lack some."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from .._core.missing import row_patterns
from .._core.parallel import slices
from .._core.typing import Array
from ._exact import solve_exactly
from ._kernels import Points, TrainingKernels, View, kernel_spans
from ._row_cache import Fill, RowCache
from ._smo import Solution, solve_smo

_MAX_PATTERNS_KEPT = 256


@dataclass(frozen=True)
class Settings:
    """How duals are solved. `budget` is in bytes."""

    p: float
    exact: bool
    tol: float
    max_iter: int | None
    budget: float

    @property
    def dtype(self) -> type:
        """Single precision is as good as double down to this tolerance."""
        return np.float32 if self.tol >= 1e-4 and not self.exact else np.float64


@dataclass(frozen=True)
class Task:
    """One pair of classes: its samples, ascending, with labels of +1 and -1, and costs."""

    samples: Array
    y: Array
    costs: Array


def solve_task(kernels: TrainingKernels, settings: Settings, task: Task) -> Solution:
    """Learn a task's coefficients and kernel weights."""
    fill = partial(kernels.fill, task.samples)
    if settings.exact:
        return solve_exactly(fill, kernels.n_kernels, task.y, task.costs, settings.p)
    diagonal = np.mean(
        [points.present[task.samples] for points in kernels.points], axis=0
    )
    return _solve(fill, kernels.n_kernels, diagonal, task, settings)


def _solve(
    fill: Fill, n_kernels: int, diagonal: Array, task: Task, settings: Settings
) -> Solution:
    cache = RowCache(
        fill, len(task.y), n_kernels, np.dtype(settings.dtype), settings.budget
    )
    p = settings.p if n_kernels > 1 else 2.0
    return solve_smo(
        cache, task.y, task.costs, diagonal, p, settings.tol, settings.max_iter
    )


@dataclass(frozen=True)
class Expansion:
    """Decision functions: [task, training sample], [task, kernel] and [task]."""

    beta: Array
    weights: Array
    intercepts: Array

    @property
    def support(self) -> Array:
        """The training samples that any task uses."""
        return np.flatnonzero(self.beta.any(axis=0))


@dataclass
class Machines:
    """The tasks that share a set of standardised views, with their solutions."""

    views: Sequence[View]
    points: Sequence[Points]
    tasks: Sequence[Task]
    solutions: Sequence[Solution]
    settings: Settings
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
        weights /= np.linalg.norm(weights, self.settings.p, axis=1, keepdims=True)
        has_any = np.any([points.present for points in kernels.points], axis=0)
        tasks = [_among(task, has_any[task.samples]) for task in self.tasks]
        solutions = []
        for task, d in zip(tasks, weights[:, used], strict=True):

            def fill(rows: Array, out: Array, task: Task = task, d: Array = d) -> None:
                separate = np.empty((len(rows), len(d), len(task.y)), out.dtype)
                kernels.fill(task.samples, rows, separate)
                np.einsum("k,rkn->rn", d.astype(out.dtype), separate, out=out[:, 0])

            solutions.append(
                _solve(fill, 1, np.full(len(task.y), d.sum()), task, self.settings)
            )
        return self._expand(tasks, solutions, weights)

    def _expansion_for(self, present: Array) -> Expansion:
        key = present.tobytes()
        expansion = self._by_pattern.get(key) or self._without_views(present)
        if len(self._by_pattern) < _MAX_PATTERNS_KEPT:
            self._by_pattern[key] = expansion
        return expansion

    def decide(self, values: Array) -> Array:
        """Decision values as [sample, task]."""
        embedded = [view.embed(values, np.float64) for view in self.views]
        present = np.column_stack([points.present for points in embedded])
        trained = np.array([points.present.any() for points in self.points])
        decisions = np.empty((len(values), len(self.tasks)))
        for rows in row_patterns(present):
            pattern = present[rows[0]]
            if not pattern.any():
                decisions[rows] = [t.y @ t.costs / t.costs.sum() for t in self.tasks]
                continue
            complete = pattern[trained].all()
            expansion = self.expansion if complete else self._expansion_for(pattern)
            support = expansion.support
            beta = expansion.beta[:, support].T
            decisions[rows] = expansion.intercepts
            for v, span in enumerate(kernel_spans(self.views)):
                if not pattern[v]:
                    continue
                known = (
                    self._support_points[v]
                    if complete
                    else self.points[v].take(support, np.float64)
                )
                for part in slices(len(rows), 2**20 // max(len(support), 1)):
                    new = embedded[v].take(rows[part])
                    block = np.empty(
                        (len(new.norms), span.stop - span.start, len(support))
                    )
                    self.views[v].fill(
                        new.values @ known.values.T, new.norms, known.norms, block, 0
                    )
                    by_kernel = (block.reshape(-1, len(support)) @ beta).reshape(
                        *block.shape[:2], -1
                    )
                    decisions[rows[part]] += np.einsum(
                        "rkt,tk->rt", by_kernel, expansion.weights[:, span]
                    )
        return decisions


def _among(task: Task, kept: Array) -> Task:
    """A task on some of its samples, each class keeping its total cost."""
    sides = (task.y > 0).astype(np.intp)
    totals, left = np.bincount(sides, task.costs), np.bincount(sides, task.costs * kept)
    if not left.all():
        return task
    costs = task.costs * (totals / left * left.sum() / totals.sum())[sides]
    return Task(task.samples[kept], task.y[kept], costs[kept])
