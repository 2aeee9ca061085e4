"""A table of conditional probabilities for each node."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ..._core.checks import check_memory
from ..._core.jit import kernel, subroutine
from ..._core.typing import Array
from .._data import Data, Gaps
from .._graphs import parent_lists
from .contraction import log_joint


@subroutine
def _locate_cells(values: Array, strides: Array, start: int, cells: Array) -> None:
    """Each sample's cell in one table."""
    for sample in range(len(cells)):
        cells[sample] = start
    for node in range(len(values)):
        stride = strides[node]
        for sample in range(len(cells) if stride else 0):
            cells[sample] += stride * values[node, sample]


@kernel
def _count_cells(
    values: Array, manipulated: Array, strides: Array, starts: Array, out: Array
) -> None:
    """Count all tables, which lie flat in `out` from their `starts`."""
    cells = np.empty(values.shape[1], np.int64)
    for child in range(len(values)):
        _locate_cells(values, strides[child], starts[child], cells)
        for sample in range(len(cells)):
            out[cells[sample]] += not manipulated[child, sample]


@kernel
def _gibbs_sweep(
    values: Array,
    missing: Array,
    manipulated: Array,
    strides: Array,
    starts: Array,
    n_levels: Array,
    probabilities: Array,
    draws: Array,
) -> None:
    """Draw each missing value in turn, given its Markov blanket."""
    n_nodes, n_samples = values.shape
    cells, families = (
        np.empty((n_nodes, n_samples), np.int64),
        np.empty(n_nodes, np.int64),
    )
    for child in range(n_nodes):
        _locate_cells(values, strides[child], starts[child], cells[child])
    n_drawn = 0
    for node in range(n_nodes):
        n_families, odds = 0, np.empty(n_levels[node])
        for child in range(n_nodes):
            families[n_families] = child
            n_families += strides[child, node] > 0
        for sample in range(n_samples):
            if not missing[node, sample]:
                continue
            old, total = values[node, sample], float(len(odds))
            for level in range(len(odds)):
                odds[level] = 1.0
            for i in range(n_families):
                child = families[i]
                if not manipulated[child, sample]:
                    stride, scale, total = strides[child, node], 1 / total, 0.0
                    first = cells[child, sample] - old * stride
                    for level in range(len(odds)):
                        odds[level] *= scale * probabilities[first + level * stride]
                        total += odds[level]
            new, left = 0, draws[n_drawn] * total - odds[0]
            while left > 0 and new < len(odds) - 1:
                new += 1
                left -= odds[new]
            n_drawn += 1
            values[node, sample] = new
            for i in range(n_families):
                cells[families[i], sample] += (new - old) * strides[families[i], node]


def check_tables_fit(graph: Array, n_levels: Array, names: list[object]) -> None:
    """Refuse a graph with a table that is too large for memory."""
    sizes = n_levels.tolist()
    for child, parents in enumerate(parent_lists(graph)):
        n_cells = math.prod(sizes[node] for node in (*parents, child))
        check_memory(
            4 * 8 * n_cells,
            f"The table of {names[child]!r} given its {len(parents)} parents, with "
            f"{n_cells:,} cells,",
            "Require fewer parents, or merge levels.",
        )


def _layout(shapes: list[list[int]], parents: list[list[int]]) -> tuple[Array, Array]:
    """Each node's stride in each table, and the tables' starts, when all lie flat."""
    strides, starts = np.zeros((len(shapes), len(shapes)), np.int64), [0]
    for child, shape in enumerate(shapes):
        stride = 1
        for node, size in zip([child, *parents[child][::-1]], shape[::-1], strict=True):
            strides[child, node] = stride
            stride *= size
        starts.append(starts[-1] + stride)
    return strides, np.array(starts)


@dataclass
class DiscreteModel:
    """Each table has an axis for each parent, and last for the node itself."""

    parents: list[list[int]]
    tables: list[Array]
    # For each node, the configurations of its parents that no sample has.
    unseen: list[Array]

    @classmethod
    def fit(cls, data: Data, graph: Array, prior: float) -> Self:
        """Posterior means, with `prior` samples spread evenly over each table."""
        parents, sizes = parent_lists(graph), data.n_levels.tolist()
        shapes = [[sizes[n] for n in (*own, c)] for c, own in enumerate(parents)]
        strides, starts = _layout(shapes, parents)
        counts = np.zeros(starts[-1], np.int64)
        _count_cells(data.values, data.manipulated, strides, starts, counts)
        tables, unseen = [], []
        for flat, shape in zip(np.split(counts, starts[1:-1]), shapes, strict=True):
            table = data.weight * flat.reshape(shape) + prior / len(flat)
            tables.append(table / table.sum(axis=-1, keepdims=True))
            unseen.append(flat.reshape(shape).sum(axis=-1, keepdims=True) == 0)
        return cls(parents, tables, unseen)

    @cached_property
    def extremes(self) -> list[Self]:
        """The model with nearly all weight on the first, or the last, level where unseen."""
        models = []
        for level in (0, -1):
            tables = []
            for table, unseen in zip(self.tables, self.unseen, strict=True):
                extreme = np.full(table.shape[-1], 1e-3)
                extreme[level] = 1
                tables.append(np.where(unseen, extreme / extreme.sum(), table))
            models.append(replace(self, tables=tables))
        return models

    def approach(self, other: Self, share: float) -> None:
        """Move the parameters a share of the way to those of `other`."""
        for own, theirs in zip(self.tables, other.tables, strict=True):
            own += share * (theirs - own)

    def redraw(self, data: Data, gaps: Gaps, rng: np.random.Generator) -> None:
        """Fill the `gaps` in `data` with new draws."""
        shapes = [list(table.shape) for table in self.tables]
        _gibbs_sweep(
            data.values,
            gaps.mask,
            data.manipulated,
            *_layout(shapes, self.parents),
            data.n_levels,
            np.concatenate([table.ravel() for table in self.tables]),
            rng.random(np.count_nonzero(gaps.mask)),
        )

    def draw(self, node: int, values: Array, rng: np.random.Generator) -> Array:
        """A node's level in each sample, given its parents' `values`."""
        below = self.tables[node].cumsum(axis=-1)[..., :-1]
        below = below[tuple(values[self.parents[node]])]
        return (rng.random((values.shape[1], 1)) >= below).sum(axis=1)

    def log_likelihood(self, values: Array, cohort: int) -> Array:
        """Of each sample's observed values, given its cohort if that is known."""
        joint = log_joint(self.parents, self.tables, values)
        if cohort < 0:
            return joint
        return joint - np.log(np.append(self.tables[cohort], 1))[values[cohort]]

    def posterior(self, values: Array, target: int, do: Collection[int] = ()) -> Array:
        """The probability of each level of `target`, with a row for each sample."""
        joint = log_joint(self.parents, self.tables, values, target, do).T
        odds = np.exp(joint - joint.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)
