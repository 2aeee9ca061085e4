"""Held-out decisions over a grid, and a choice that leans towards the defaults."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import special

from .._core.folds import Folds
from .._core.parallel import map_chunks
from .._core.typing import Array
from .._stats.moments import Moments, divide
from ._machines import Task
from ._training import Hyperparameters, TrainingSet, train
from ._votes import Votes

# A decision counts as right by a normal curve this many within-class spreads wide.
_SMOOTHING = 0.5


@dataclass(frozen=True)
class HeldOut:
    """One fold of one pair: positions among the task's samples, and [sample, choice]."""

    positions: Array
    decisions: Array
    converged: bool


def make_grid(
    Cs: Sequence[float], ps: Sequence[float], gammas: Sequence[Any]
) -> list[Hyperparameters]:
    """Every combination, with C going up and down in turn so that neighbours are alike."""
    ascending = sorted(set(Cs))
    return [
        Hyperparameters(C, p, gamma)
        for gamma in dict.fromkeys(gammas)
        for turn, p in enumerate(sorted(set(ps)))
        for C in ascending[:: -1 if turn % 2 else 1]
    ]


def cross_decide(
    training_set: TrainingSet,
    grid: Sequence[Hyperparameters],
    folds: Folds,
    n_jobs: int | None,
    progress: str | None,
) -> list[list[HeldOut]]:
    """For each pair, the folds that have both classes to train on and a sample to test."""
    units: list[tuple[Array, dict[int, Task]]] = []
    for training, test in folds:
        usable = {
            pair: part
            for pair, task in enumerate(training_set.tasks)
            if np.isin(task.samples, test).any()
            and (part := task.among(np.isin(task.samples, training)))
        }
        groups = (
            [{p: t} for p, t in usable.items()] if training_set.select else [usable]
        )
        units += [(test, group) for group in groups if group]

    def hold_out(unit: tuple[Array, dict[int, Task]]) -> dict[int, HeldOut]:
        test, tasks = unit
        trained = train(training_set, [(task, grid) for task in tasks.values()])
        test = np.intersect1d(
            test, np.concatenate([training_set.tasks[p].samples for p in tasks])
        )
        decisions = trained.decide(training_set.values[test]).reshape(
            len(test), len(tasks), -1
        )
        converged, results = all(s.converged for s in trained.solutions), {}
        for j, pair in enumerate(tasks):
            _, positions, rows = np.intersect1d(
                training_set.tasks[pair].samples, test, return_indices=True
            )
            results[pair] = HeldOut(positions, decisions[rows, j], converged)
        return results

    done = list(map_chunks(hold_out, units, n_jobs=n_jobs, progress=progress))
    return [
        [d[pair] for d in done if pair in d] for pair in range(len(training_set.tasks))
    ]


@dataclass(frozen=True)
class Scores:
    """Scores as [unit, choice]. A unit stands for `counts` alike, and weighs `weights`."""

    values: Array
    counts: Array
    weights: Array

    @classmethod
    def by_sample(cls, task: Task, counts: Array, folds: Sequence[HeldOut]) -> Self:
        """Accuracy weighted by cost, smoothed so that one sample cannot tip a choice."""
        positions = np.concatenate([fold.positions for fold in folds])
        decisions = np.vstack([fold.decisions for fold in folds])
        y, counts = task.y[positions], counts[task.samples[positions]]
        sides = [Moments.of(decisions[y == s], counts[y == s]) for s in np.unique(y)]
        spread = np.sqrt(np.mean([side.std**2 for side in sides], axis=0))
        right = special.ndtr(y[:, None] * decisions / (_SMOOTHING * spread + 1e-6))
        # Repeated splits test a sample again, but do not add samples.
        repeats = np.bincount(positions)[positions]
        return cls(right, counts / repeats, task.costs[positions] / repeats)

    @classmethod
    def by_fold(
        cls,
        task: Task,
        counts: Array,
        folds: Sequence[HeldOut],
        scorer: Callable[..., float],
    ) -> Self:
        """A scorer's verdict on each fold that has both classes, labelled 0 and 1."""
        votes, rows = Votes(np.arange(2)), []
        # Without such a fold, as in leave-one-out, all decisions are judged together.
        usable = [[f] for f in folds if len(np.unique(task.y[f.positions])) == 2]
        for group in usable or [list(folds)]:
            positions = np.concatenate([fold.positions for fold in group])
            y, own = (
                (task.y[positions] > 0).astype(int),
                counts[task.samples[positions]],
            )
            weights = {} if (own == 1).all() else {"sample_weight": own}
            decisions = np.vstack([fold.decisions for fold in group])
            rows.append([scorer(votes, d[:, None], y, **weights) for d in decisions.T])
        return cls(np.array(rows, float), np.ones(len(rows)), np.ones(len(rows)))

    def compare(self) -> tuple[Array, Array]:
        """Each choice's mean, and the standard error of its difference from the best."""
        shares, n = self.weights / self.weights.sum(), self.counts.sum()
        means = shares @ self.values
        gaps = self.values - means
        gaps = gaps - gaps[:, [np.nan_to_num(means, nan=-np.inf).argmax()]]
        variance = (shares**2 / self.counts) @ gaps**2
        return means, np.sqrt(divide(variance * n, n - 1, 0.0))


def choose(
    grid: Sequence[Hyperparameters], means: Array, errors: Array, typical_gamma: float
) -> int:
    """Of the choices within one standard error of the best, that nearest the defaults."""
    distances = np.array(
        [
            abs(np.log(C))
            + abs(np.log(p / 2))
            + (
                0
                if isinstance(gamma, str)
                else 0.1 + abs(np.log(gamma / typical_gamma))
            )
            for C, p, gamma in grid
        ]
    )
    if np.isnan(means).all():
        return int(distances.argmin())
    close = means + errors >= np.nanmax(means) - 1e-9
    return int(np.where(close, distances, np.inf).argmin())
