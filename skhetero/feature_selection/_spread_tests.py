"""Absolute deviations, compared between classes within cohorts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from .._core.jit import kernel
from .._core.typing import Array
from .._stats.groups import distinct_rows, group_sums, indicators
from .._stats.moments import Moments, divide
from .._stats.within import WithinCohorts


@dataclass(frozen=True)
class Cells:
    """Each class within each cohort, from the smallest to the largest."""

    # The rows of the cells of each size, by cell. A stack is worked on at once.
    stacks: list[Array]
    sizes: Array
    cohorts: Array
    classes: Array

    @classmethod
    def of(cls, cohorts: Array, classes: Array) -> Self:
        """The cells that occur."""
        pairs, cell = distinct_rows(np.column_stack([cohorts, classes]))
        sizes = np.bincount(cell)
        order, rows = np.argsort(sizes, kind="stable"), np.lexsort((cell, sizes[cell]))
        stacks = [
            rows[sizes[cell[rows]] == size].reshape(-1, size)
            for size in np.unique(sizes)
        ]
        return cls(stacks, sizes[order], *pairs[order].T)

    @property
    def n_cohorts(self) -> int:
        return self.cohorts.max() + 1

    def cohort_sums(self, values: Array) -> Array:
        """For each cell, the sum of `values` over the cells of its cohort."""
        return group_sums(values, self.cohorts, self.n_cohorts)[self.cohorts]


class Spreads(NamedTuple):
    """For each feature, an analysis of variance of its deviations."""

    between: Array
    within: Array
    df: Array
    residual_df: Array
    excess: Array
    shuffle_pvalues: Array


def _from_median(values: Array) -> Array:
    """Each row's deviations, less the one that the median itself accounts for.

    The middle value's zero, or the two middle values' tie, would make a small class
    look narrow. The zero is dropped, and the tie becomes one contrast of the two.
    """
    values.sort(axis=1)
    features, count = np.arange(len(values)), (~np.isnan(values)).sum(axis=1)
    lower, upper = (features, (count - 1) // 2), (features, count // 2)
    values -= ((values[lower] + values[upper]) / 2)[:, None]
    np.abs(values, out=values)
    values[upper] *= math.sqrt(2)
    values[lower] = np.nan
    return values


def _from_mean(values: Array) -> Array:
    """Each row's deviations, scaled up for the share that the mean takes."""
    moments = Moments.of(values.T)
    leverage = np.sqrt(divide(moments.count, moments.count - 1))
    return np.abs(values - moments.mean[:, None]) * leverage[:, None]


@kernel
def _saddlepoints(scores: Array, chances: Array, totals: Array, out: Array) -> None:
    """Tilt each row's sum of scores, each drawn with its chance, to have mean `totals`.

    `out` gets the tilt, and the cumulant function and its curvature there. The scores
    are scaled so that the untilted sum has mean 0 and variance 1.
    """
    for row in range(len(scores)):
        low, high, tilt = 0.0, 1e3, totals[row]
        for _ in range(60):
            cumulant, mean, variance = 0.0, 0.0, 0.0
            for i in range(scores.shape[1]):
                score, chance = scores[row, i], chances[row, i]
                if score == 0:
                    continue
                shrink = math.exp(-abs(tilt * score))
                drawn = chance if score > 0 else chance * shrink
                either = drawn + (1 - chance) * (shrink if score > 0 else 1.0)
                cumulant += math.log(either) + max(tilt * score, 0.0)
                mean += score * drawn / either
                variance += score * score * drawn * (either - drawn) / either**2
            out[row, 0], out[row, 1], out[row, 2] = tilt, cumulant, variance
            if abs(mean - totals[row]) < 1e-4:
                break
            low, high = (tilt, high) if mean < totals[row] else (low, tilt)
            tilt += (totals[row] - mean) / variance
            if not low < tilt < high:
                tilt = (low + high) / 2


def _shuffle_tail(scores: Array, chances: Array, z: Array) -> Array:
    """The chance that a class drawn at random has a sum of scores of `z` or more."""
    out = np.empty((len(z), 3))
    _saddlepoints(np.ascontiguousarray(scores), np.ascontiguousarray(chances), z, out)
    tilt, cumulant, variance = out.T
    root = np.sqrt(2 * np.maximum(tilt * z - cumulant, 1e-12))
    curvature = tilt * np.sqrt(np.maximum(variance, 1e-300))
    # At the edge of what is possible the approximation fails; Chernoff's bound holds.
    tail = special.ndtr(-root - np.log(curvature / root) / root)
    return np.minimum(tail, np.exp(-(root**2) / 2))


def _shuffle_pvalues(
    deviations: Sequence[Array],
    cells: Cells,
    counts: Array,
    offsets: Array,
    squares: Array,
) -> Array:
    """Each class against the rest if labels were shuffled in cohorts, with Bonferroni.

    `deviations` are by stack. They and `offsets`, the cells' means, are less their
    cohorts' means, and `squares` are about those.
    """
    totals = cells.cohort_sums(counts)
    # Centring on the cohort's mean took one degree of freedom.
    inflation = np.sqrt(divide(totals, totals - 1, 0.0))
    sizes, n_classes = cells.sizes, cells.classes.max() + 1
    pvalues = []
    for label in range(n_classes if n_classes > 2 else 1):
        own = (cells.classes == label)[:, None]
        chances = divide(cells.cohort_sums(counts * own), totals, 0.0)
        spread = np.sqrt((chances * (1 - chances) * squares * inflation**2).sum(axis=0))
        z = divide((counts * offsets * own).sum(axis=0), spread)
        tail = special.ndtr(-np.abs(z))
        far = np.flatnonzero(np.abs(z) > 1.5)
        mixed = (chances > 0) & (chances < 1)
        scale = (inflation * mixed)[:, far] * np.sign(z[far]) / spread[far]
        scores = np.hstack([own[far] for own in deviations])
        scores *= np.repeat(scale.T, sizes, axis=1)
        tail[far] = _shuffle_tail(
            np.where(np.isnan(scores), 0.0, scores),
            np.repeat(chances[:, far].T, sizes, axis=1),
            np.abs(z[far]),
        )
        pvalues.append(2 * tail)
    n_tests = (~np.isnan(pvalues)).sum(axis=0)
    return np.minimum(np.fmin.reduce(pvalues) * n_tests, 1.0)


def _deviate(values: Array, rows: Array, center: str) -> tuple[Array, Array]:
    """For a stack of cells: deviations by feature and sample, and moments by cell."""
    deviate = _from_median if center == "median" else _from_mean
    own = np.ascontiguousarray(values[rows.ravel()].T, np.float64)
    deviations = deviate(own.reshape(-1, rows.shape[1]))
    moments = Moments.of(deviations.T)
    by_cell = np.reshape(
        [moments.count, moments.mean, moments.squares], (3, len(own), -1)
    )
    return deviations.reshape(own.shape), by_cell.mT


def compare_spreads(values: Array, cells: Cells, center: str, shuffle: bool) -> Spreads:
    """Analyse the columns of `values`, each on its observed samples."""
    stacks = (_deviate(values, rows, center) for rows in cells.stacks)
    deviations, moments = zip(*stacks, strict=True)
    counts, means, squares = np.concatenate(moments, axis=1)
    centres = divide(cells.cohort_sums(counts * means), cells.cohort_sums(counts), 0.0)
    offsets = means - centres
    squares += counts * offsets**2

    classes = indicators(cells.classes)
    _, n_intercepts, between, df = WithinCohorts.of(
        classes[:, 1:], cells.cohorts, cells.n_cohorts, counts, counts * offsets
    ).explain(n_nuisance=0)
    total = squares.sum(axis=0)
    # Deviations that differ by rounding alone are no evidence.
    varies = total > 1e-12 * (counts * means**2).sum(axis=0)
    pvalues = np.zeros(len(total))
    if shuffle:
        ends = np.cumsum([len(rows) for rows in cells.stacks])
        for own, centre in zip(deviations, np.split(centres, ends[:-1]), strict=True):
            own.reshape(len(own), len(centre), -1)[:] -= centre.T[..., None]
        pvalues = _shuffle_pvalues(deviations, cells, counts, offsets, squares)
    return Spreads(
        between,
        np.maximum(total - between, 1e-13 * total),
        df * varies,
        counts.sum(axis=0) - n_intercepts - df,
        divide(classes.T @ (counts * offsets), classes.T @ counts).T,
        pvalues,
    )
