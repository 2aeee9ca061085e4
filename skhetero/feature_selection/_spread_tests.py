"""Absolute deviations, compared between classes within cohorts."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from .._core.jit import kernel
from .._core.typing import Array
from .._stats.abundance import grams
from .._stats.groups import indicators
from .._stats.linear import whiten
from .._stats.moments import Moments, divide


@dataclass(frozen=True)
class Cells:
    """The rows of each class within each cohort."""

    rows: list[Array]
    cohorts: Array
    classes: Array

    @classmethod
    def of(cls, cohorts: Array, classes: Array) -> Self:
        """The cells that occur."""
        pairs, cell = np.unique([cohorts, classes], axis=1, return_inverse=True)
        rows = [np.flatnonzero(cell.ravel() == c) for c in range(pairs.shape[1])]
        return cls(rows, *pairs)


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
    deviations: list[Array], cells: Cells, counts: Array, offsets: Array, squares: Array
) -> Array:
    """Each class against the rest if labels were shuffled in cohorts, with Bonferroni.

    `offsets` are the cells' means less their cohorts', and `squares` are about those.
    """
    same_cohort = (cells.cohorts[:, None] == cells.cohorts).astype(float)
    totals = same_cohort @ counts
    # Centring on the cohort's mean took one degree of freedom.
    inflation = np.sqrt(divide(totals, totals - 1, 0.0))
    sizes, n_classes = [len(rows) for rows in cells.rows], cells.classes.max() + 1
    pvalues = []
    for label in range(n_classes if n_classes > 2 else 1):
        own = (cells.classes == label)[:, None]
        chances = divide(same_cohort @ (counts * own), totals, 0.0)
        spread = np.sqrt((chances * (1 - chances) * squares * inflation**2).sum(axis=0))
        z = divide((counts * offsets * own).sum(axis=0), spread)
        tail = special.ndtr(-np.abs(z))
        far = np.flatnonzero(np.abs(z) > 1.5)
        mixed = (chances > 0) & (chances < 1)
        scale = (inflation * mixed)[:, far] * np.sign(z[far]) / spread[far]
        scores = np.hstack(
            [d[far] * s[:, None] for d, s in zip(deviations, scale, strict=True)]
        )
        tail[far] = _shuffle_tail(
            np.where(np.isnan(scores), 0.0, scores),
            np.repeat(chances[:, far].T, sizes, axis=1),
            np.abs(z[far]),
        )
        pvalues.append(2 * tail)
    n_tests = (~np.isnan(pvalues)).sum(axis=0)
    return np.minimum(np.fmin.reduce(pvalues) * n_tests, 1.0)


def compare_spreads(values: Array, cells: Cells, center: str, shuffle: bool) -> Spreads:
    """Analyse the columns of `values`, each on its observed samples."""
    deviate = _from_median if center == "median" else _from_mean
    deviations = [
        deviate(np.ascontiguousarray(values[rows].T, np.float64)) for rows in cells.rows
    ]
    moments = [Moments.of(d.T) for d in deviations]
    counts = np.array([m.count for m in moments])
    means = np.array([m.mean for m in moments])
    cohorts, classes = indicators(cells.cohorts), indicators(cells.classes)
    centres = cohorts @ divide(cohorts.T @ (counts * means), cohorts.T @ counts, 0.0)
    offsets = means - centres
    squares = np.array([m.squares for m in moments]) + counts * offsets**2

    design = np.hstack([cohorts, classes[:, 1:]])
    effects, rank = whiten(grams(design, counts), (counts * offsets).T @ design)
    between, total = np.square(effects).sum(axis=1), squares.sum(axis=0)
    # Deviations that differ by rounding alone are no evidence.
    varies = total > 1e-12 * (counts * means**2).sum(axis=0)
    pvalues = np.zeros(len(total))
    if shuffle:
        for deviation, centre in zip(deviations, centres, strict=True):
            deviation -= centre[:, None]
        pvalues = _shuffle_pvalues(deviations, cells, counts, offsets, squares)
    return Spreads(
        between,
        np.maximum(total - between, 1e-13 * total),
        (rank - (cohorts.T @ counts > 0).sum(axis=0)) * varies,
        counts.sum(axis=0) - rank,
        divide(classes.T @ (counts * offsets), classes.T @ counts).T,
        pvalues,
    )
