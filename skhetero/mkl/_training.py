"""Fitting pairs of classes under several settings, on shared Gram matrices."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._core.typing import Array
from ._custom import Kernel
from ._kernels import TrainingKernels, View
from ._machines import Machines, SolverOptions, Task, solve_path
from ._smo import Solution


class Hyperparameters(NamedTuple):
    """The parameters that can be tuned."""

    C: float
    p: float
    gamma: float | str


@dataclass(frozen=True)
class TrainingSet:
    """The encoded training table, its views, and a task for each pair with a C of 1.

    `select` takes a task and its rows of `values`, and gives each view's fitted
    selector and columns.
    """

    values: Array
    codes: Array
    weights: Array
    tasks: Sequence[Task]
    columns: Sequence[Array]
    owners: Array
    kernels: Sequence[Sequence[Kernel]]
    degree: int
    settings: SolverOptions
    select: Callable[[Array, Task], tuple[dict[Hashable, Any], list[Array]]] | None


@dataclass(frozen=True)
class Trained:
    """Machines, one for each gamma. `order` puts their tasks as they were asked for."""

    machines: Sequence[Machines]
    order: Array
    selectors: dict[Hashable, Any]

    @property
    def solutions(self) -> list[Solution]:
        """A solution for each job and choice."""
        solutions = [s for machines in self.machines for s in machines.solutions]
        return [solutions[i] for i in self.order]

    def decide(self, values: Array) -> Array:
        """Decision values as [sample, job and choice]."""
        return np.hstack([m.decide(values) for m in self.machines])[:, self.order]

    def swap_effects(self, values: Array, donors: Sequence[Array]) -> Iterator[Array]:
        """As `Machines.swap_effects`."""
        effects = (machines.swap_effects(values, donors) for machines in self.machines)
        for parts in zip(*effects, strict=True):
            yield np.dstack(parts)[..., self.order]


def train(
    training_set: TrainingSet,
    jobs: Sequence[tuple[Task, Sequence[Hyperparameters]]],
    run: Callable[..., Iterable[Any]] = map,
) -> Trained:
    """Scale, and with one job select, on the jobs' samples alone; then solve each choice."""
    rows = np.unique(np.concatenate([task.samples for task, _ in jobs]))
    values = (
        training_set.values
        if len(rows) == len(training_set.values)
        else training_set.values[rows]
    )
    selectors, columns = (
        training_set.select(values, jobs[0][0])
        if training_set.select
        else ({}, training_set.columns)
    )
    weights, settings = training_set.weights[rows], training_set.settings
    views = [
        View.fit(
            values, own, weights, kernels, training_set.degree, training_set.owners
        )
        for own, kernels in zip(columns, training_set.kernels, strict=True)
    ]
    points = [view.embed(values, settings.dtype) for view in views]
    shared = TrainingKernels(views, points, settings.budget)

    wanted = [(j, choice) for j, (_, own) in enumerate(jobs) for choice in own]
    by_gamma: dict[float | str, dict[int, list[int]]] = {}
    for position, (j, choice) in enumerate(wanted):
        by_gamma.setdefault(choice.gamma, {}).setdefault(j, []).append(position)

    def task_at(position: int) -> Task:
        j, (C, p, _) = wanted[position]
        task = jobs[j][0]
        return Task(rows.searchsorted(task.samples), task.y, C * task.costs, float(p))

    machines, positions = [], []
    for gamma, by_job in by_gamma.items():
        kernels = shared.with_gamma(gamma)
        paths = [[task_at(i) for i in own] for own in by_job.values()]
        solved = run(partial(solve_path, kernels, settings), paths)
        tasks = [task for path in paths for task in path]
        solutions = [solution for path in solved for solution in path]
        machines.append(Machines(kernels.views, points, tasks, solutions, settings))
        positions += [i for own in by_job.values() for i in own]
    return Trained(machines, np.argsort(positions), selectors)


def decide_pairs(groups: Sequence[Trained], values: Array) -> Array:
    """The decisions of encoded samples, as [sample, pair of classes]."""
    return np.hstack([group.decide(values) for group in groups])
