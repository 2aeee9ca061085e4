"""Series as pairs of a past and a present, which a dynamic network is learned from."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from ..._core.typing import Array
from .timeline import STEP_TOLERANCE, Timeline

# A cohort with fewer series is resampled by transition.
_MIN_SERIES = 5
_MIN_ROWS_PER_NODE = 5


def _gaps(values: Array) -> Array:
    return values < 0 if values.dtype.kind == "i" else np.isnan(values)


def carry_forward(values: Array, firsts: Array) -> Array:
    """`values`, with each gap filled by the latest value of its series, if any."""
    measured = np.where(_gaps(values), 0, np.arange(len(firsts)))
    latest = np.maximum.accumulate(measured, axis=1)
    return np.take_along_axis(values, np.maximum(latest, firsts), axis=1)


@dataclass(frozen=True)
class Transitions:
    """Transitions in columns, with values in the form of `Data.values`.

    The nodes in rows are the variables now, then at lag 1, and so on. A discrete model
    has the cohort as a last node. Gaps in the past are carried forward.
    """

    values: Array
    # Where a value was not measured at that time, be it carried forward or not.
    missing: Array
    # In steps.
    durations: Array
    cohorts: Array
    series: Array
    # Of the present, in the timeline.
    rows: Array

    def take(self, chosen: Array) -> Self:
        return type(self)(*(getattr(self, f.name)[..., chosen] for f in fields(self)))

    def family(self, nodes: Array) -> Self:
        """A child, which is the first of `nodes`, and its parents, where all are known.

        If that is too rare, as when cohorts each measure one parent, where the child is.
        """
        own = replace(self, values=self.values[nodes], missing=self.missing[nodes])
        usable = ~own.missing.any(axis=0)
        if usable.sum() < _MIN_ROWS_PER_NODE * len(nodes):
            usable = ~own.missing[0]
        return own.take(np.flatnonzero(usable))

    def resample(self, rng: np.random.Generator) -> Self:
        """A bootstrap sample of whole series, within each cohort."""
        chosen = []
        for cohort in np.unique(self.cohorts):
            own = np.flatnonzero(self.cohorts == cohort)
            series = np.split(own, np.flatnonzero(np.diff(self.series[own])) + 1)
            if len(series) < _MIN_SERIES:
                chosen.append(rng.choice(own, len(own)))
            else:
                chosen += [series[i] for i in rng.choice(len(series), len(series))]
        return self.take(np.concatenate(chosen))


def make_transitions(
    values: Array, cohorts: Array, timeline: Timeline, lags: int, step: float
) -> Transitions:
    """Those with `lags` of past. Discrete ones must also be evenly spaced."""
    discrete, starts = values.dtype.kind == "i", timeline.followed
    past, early = timeline.history(starts, lags, step)
    durations = (timeline.times[starts + 1] - timeline.times[starts]) / step
    usable = (early >= -STEP_TOLERANCE).all(axis=0)
    if discrete:
        usable &= np.vstack([early, abs(durations - 1)]).max(axis=0) <= STEP_TOLERANCE
    rows, past = starts[usable] + 1, past[:, usable]
    gaps, carried = _gaps(values), carry_forward(values, timeline.firsts)
    nodes = [values[:, rows], *(carried[:, own] for own in past)]
    missing = [gaps[:, own] for own in (rows, *past)]
    if discrete:
        nodes.append(cohorts[None, rows].astype(values.dtype))
        missing.append(nodes[-1] < 0)
    else:
        # A change needs both its ends.
        missing[0] |= missing[1]
    return Transitions(
        np.vstack(nodes),
        np.vstack(missing),
        durations[usable],
        cohorts[rows],
        timeline.firsts[rows],
        rows,
    )
