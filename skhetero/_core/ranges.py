"""Noticing new samples that are on another scale than the training ones.

A batch effect moves all columns by a few standard deviations, and biology moves a few
columns far. Neither moves most columns of a view far, so each verdict here is a
majority within a view. `tests/benchmarks/scale_guard.py` measures the rules.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from .checks import examples, warn
from .missing import holds_numbers, to_cells
from .typing import Array

# Fewer distinct values show no range, fewer rows no spread, fewer values no majority.
_ENOUGH = 10
# A far value is this many widths of the training range beyond it: some 10 normal SD
# from the mean, which leaves room for a batch effect on top of an unusual patient.
_WIDTHS = 2
# A batch effect does not change sizes or spreads by an order of magnitude.
_FOLD = 10
# These only bound the time.
_TRAINING_CELLS, _NEW_CELLS, _MIN_ROWS, _COLUMNS_PER_VIEW = 2**16, 2**14, 32, 64
# The columns of each view that are read in full, to find the extreme training rows.
_SCOUTS = 3


class _Summaries(NamedTuple):
    """One value of each for a column. `least` is its smallest size other than zero."""

    low: Array
    lower_quartile: Array
    upper_quartile: Array
    high: Array
    least: Array


class _Probes(NamedTuple):
    """The training columns to look at, view after view, and where each view starts."""

    views: list[Hashable]
    starts: Array
    widths: Array
    positions: Array

    @classmethod
    def of(cls, groups: Mapping[Hashable, Array], usable: Array) -> "_Probes":
        kept = {view: own[usable[own]] for view, own in groups.items()}
        views = [view for view, own in kept.items() if len(own)]
        parts = [_spaced(kept[view], _COLUMNS_PER_VIEW) for view in views]
        widths = np.array([len(part) for part in parts], np.intp)
        positions = np.concatenate([np.empty(0, np.intp), *parts])
        return cls(views, widths.cumsum() - widths, widths, positions)

    def tally(self, flags: Array) -> Array:
        """How many of each view's columns are flagged."""
        return np.add.reduceat(flags, self.starts, dtype=np.intp)

    def by_column(self, verdicts: Array) -> Array:
        """Each view's verdict, repeated for its columns."""
        return verdicts.repeat(self.widths, axis=0)


def _spaced(items: Array, count: int) -> Array:
    if len(items) <= count:
        return items
    return items[np.arange(count) * len(items) // count]


def _floats(cells: Array) -> Array:
    """A float32 copy, with NaN for whatever is not a finite number."""
    if cells.dtype.kind not in "biuf":
        flat = cells.astype(object).ravel()
        try:
            numbers = pd.to_numeric(flat, errors="coerce")
        except OverflowError:
            # An integer too large for a float is not coerced, but its text is.
            numbers = pd.to_numeric(np.frompyfunc(str, 1, 1)(flat), errors="coerce")
        cells = numbers.real.reshape(cells.shape)
    values = cells.astype(np.float32, order="C")
    values[np.isinf(values)] = np.nan
    return values


def _numbers(frame: pd.DataFrame) -> Array:
    """The numbers of a table, one row for each of its columns."""
    numeric = holds_numbers(frame)
    if not numeric.all():
        # Read apart, lest one column of text make an object of every number.
        values = np.empty(frame.shape[::-1], np.float32)
        values[numeric] = _numbers(frame.loc[:, numeric])
        values[~numeric] = _floats(frame.loc[:, ~numeric].to_numpy(dtype=object).T)
        return values
    cells = frame.to_numpy()
    if cells.dtype == object:
        cells = frame.to_numpy(dtype=np.float64, na_value=np.nan)
    return _floats(cells.T)


def _training_rows(frame: pd.DataFrame, groups: Mapping[Hashable, Array]) -> Array:
    """Evenly spaced rows, and some extremes, lest a pool's small cohort be missed."""
    count = max(_MIN_ROWS, _TRAINING_CELLS // frame.shape[1])
    rows = _spaced(np.arange(len(frame)), count)
    if len(rows) == len(frame):
        return rows
    some = np.concatenate([_spaced(own, _SCOUTS) for own in groups.values()])
    values = _numbers(frame.take(_spaced(some, _MIN_ROWS), axis=1))
    lowest = np.fmin(values, np.inf).argmin(axis=1)
    highest = np.fmax(values, -np.inf).argmax(axis=1)
    return np.unique(np.concatenate([rows, lowest, highest]))


def _quantiles(ordered: Array, *levels: float) -> Array:
    """Order statistics of each row of an array that is sorted, with its gaps last."""
    last = np.full(len(ordered), ordered.shape[1] - 1)
    gaps = np.isnan(ordered[:, -1])
    last[gaps] = np.maximum(last[gaps] - np.isnan(ordered[gaps]).sum(axis=1), 0)
    places = np.rint(np.outer(levels, last)).astype(np.intp)
    return ordered.take(places + ordered.shape[1] * np.arange(len(ordered)))


def _far(values: Array, trained: _Summaries, probes: _Probes) -> Array:
    """Flag the far values of those samples whose values in a view are mostly far."""
    sizes = np.abs(values)
    # Zero is zero in any unit, and often stands for "not detected".
    measured = sizes > 0
    beyond = np.maximum(values - trained.high[:, None], trained.low[:, None] - values)
    excess = measured * np.maximum(
        beyond / (_WIDTHS * (trained.high - trained.low))[:, None],
        (trained.least / _FOLD)[:, None] / sizes,
    )
    far = excess > 1
    if not far.any():
        return far
    counts, far_counts = probes.tally(measured), probes.tally(far)
    totals = counts.sum(axis=1, keepdims=True)
    # A few values, even a whole small panel's, may be one patient's true outliers. So
    # most of the batch must agree with them, or else they must be farther still.
    batch = np.where(totals >= _ENOUGH, far_counts, probes.tally(excess > _FOLD))
    agreed = 2 * batch.sum(axis=1, keepdims=True) > totals
    samples = (2 * far_counts > counts) & ((counts >= _ENOUGH) | agreed)
    return far & probes.by_column(samples)


def _reshaped(values: Array, trained: _Summaries, probes: _Probes) -> Array:
    """Flag the values of a batch whose columns mostly differ by more than a shift."""
    present = ~np.isnan(values)
    counts = present.sum(axis=1)
    ordered = np.sort(values, axis=1)
    low, lower, median, upper, high = _quantiles(ordered, 0, 0.25, 0.5, 0.75, 1)
    spread = trained.upper_quartile - trained.lower_quartile
    ratio = np.where((upper > lower) & (spread > 0), (upper - lower) / spread, np.nan)

    # One cohort of a pool is narrower than the pool, but lies within it.
    outside = (median < trained.low) | (median > trained.high)
    rescaled = outside & ((ratio > _FOLD) | (ratio < 1 / _FOLD))

    mean = values.sum(axis=1, where=present) / counts
    sd = np.sqrt(np.square(values).sum(axis=1, where=present) / counts - mean**2)
    new_sign = ((trained.low >= 0) & (low < 0)) | ((trained.high <= 0) & (high > 0))
    z_scored = new_sign & (np.abs(mean) < 0.5) & (sd > 0.5) & (sd < 2)

    # Near zero a logarithm moves values little, and shows only in that undoing it
    # brings the quartiles back. Undoing a shift could too, so one must be ruled out:
    # by another spread, or by a view that has lost all its negative values.
    def restored_by(undo: np.ufunc) -> Array:
        first, third = undo(lower), undo(upper)
        error = np.maximum(
            np.abs(first - trained.lower_quartile),
            np.abs(third - trained.upper_quartile),
        )
        moved = (median < trained.lower_quartile) | (median > trained.upper_quartile)
        return moved & (error < np.minimum(third - first, spread))

    logged = restored_by(np.exp2) & (ratio < 0.5)
    unlogged = restored_by(np.log2) & ((ratio > 2) | (trained.lower_quartile < 0))

    judged = counts >= _ENOUGH
    voters = probes.tally(judged)
    wide, positive = voters >= _ENOUGH, probes.tally(low < 0) == 0
    flagged = np.zeros(len(values), bool)
    for votes, applies in (
        (rescaled | z_scored, True),
        (logged, wide),
        (unlogged, wide & positive),
    ):
        carried = applies & (2 * probes.tally(votes & judged) > voters)
        flagged |= votes & judged & probes.by_column(carried)
    return flagged[:, None] & present


@dataclass(frozen=True)
class TrainingRanges:
    """Five summaries of each training column, to compare later tables with."""

    columns: pd.Index
    groups: Mapping[Hashable, Array]
    summaries: Array
    # The columns with enough distinct numbers to give evidence.
    graded: Array
    probes: _Probes

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, frame: pd.DataFrame, groups: Mapping[Hashable, Array]) -> Self:
        """Summarise a training table. `groups` holds each view's column positions."""
        values = _numbers(frame.take(_training_rows(frame, groups)))
        values.sort(axis=1)
        quantiles = _quantiles(values, 0, 0.25, 0.75, 1)
        graded = (values[:, 1:] > values[:, :-1]).sum(axis=1) + 1 >= _ENOUGH
        np.abs(values, out=values)
        values[values == 0] = np.nan
        summaries = np.vstack([quantiles, np.fmin.reduce(values, axis=1)])
        return cls(frame.columns, groups, summaries, graded, _Probes.of(groups, graded))

    def check(self, frame: pd.DataFrame) -> None:
        """Warn once if a view of `frame`, which may lack columns, is on another scale."""
        with np.errstate(all="ignore"):
            message = self._diagnose(frame)
        if message:
            warn(message)

    def _diagnose(self, frame: pd.DataFrame) -> str | None:
        probes, places = self._locate(frame.columns)
        if not (len(places) and len(frame)):
            return None
        step = -(-len(frame) // max(_MIN_ROWS, _NEW_CELLS // len(places)))
        rows = frame.iloc[::step] if step > 1 else frame
        # pandas takes longer to pick columns than to convert a small table whole.
        if rows.size <= 2 * _NEW_CELLS:
            values = _floats(to_cells(rows).T[places])
        else:
            values = _floats(to_cells(rows.take(places, axis=1)).T)
        trained = _Summaries(*self.summaries[:, probes.positions])
        off = _far(values, trained, probes)
        if len(rows) >= _ENOUGH:
            off |= _reshaped(values, trained, probes)
        return self._message(values, off, probes, step > 1) if off.any() else None

    def _locate(self, names: pd.Index) -> tuple[_Probes, Array]:
        """The probes among a later table's columns, and their places in it."""
        if names.equals(self.columns):
            return self.probes, self.probes.positions
        positions = self.columns.get_indexer(names)
        known = np.flatnonzero(positions >= 0)
        places = np.full(len(self.columns), -1)
        places[positions[known]] = known
        probes = _Probes.of(self.groups, self.graded & (places >= 0))
        return probes, places[probes.positions]

    def _message(
        self, values: Array, off: Array, probes: _Probes, sampled: bool
    ) -> str:
        trained = _Summaries(*self.summaries[:, probes.positions])
        centre = (trained.lower_quartile + trained.upper_quartile) / 2
        distance = (
            np.abs(values - centre[:, None]) / (trained.high - trained.low)[:, None]
        )
        cells = np.argwhere(off)
        # The example is clear, but not the one extreme of the whole table.
        column, row = cells[
            np.argsort(distance[off], kind="stable")[len(cells) * 3 // 4]
        ]
        views = [probes.views[i] for i in np.flatnonzero(probes.tally(off.any(axis=1)))]
        return (
            f"{off.any(axis=0).sum()} of {values.shape[1]} sample(s)"
            + " looked at" * sampled
            + " seem to be on another scale than the training samples"
            + f" in the view(s) {examples(views)}" * (len(self.groups) > 1)
            + f". For example, {examples([self.columns[probes.positions[column]]])} "
            f"ran from about {trained.low[column]:.4g} to {trained.high[column]:.4g} "
            f"in training, and is now {values[column, row]:.4g}. They may be not "
            "logged, logged, z-scored or in other units: prepare them as the training "
            "samples were, or their results will be wrong."
        )
