"""Where each row of a table lies: in which series, and at what time."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ..._core.checks import examples
from ..._core.cohorts import Cohorts
from ..._core.index_levels import COHORT_LEVEL
from ..._core.missing import distinct_values, to_numbers
from ..._core.names import locate
from ..._core.typing import Array

_USUAL_NAMES = {
    "series": ("series", "replicate"),
    "time": ("time", "timepoint", "time_point"),
}
# As a share of the step. Calendar months, and visits a little late, are one step.
STEP_TOLERANCE = 0.2
_DAY = pd.Timedelta(days=1)


def find_key(frame: pd.DataFrame, key: Any, parameter: str) -> Hashable | None:
    """The name of the index level or column that `series` or `time` picks."""
    if not isinstance(key, Hashable):
        raise TypeError(
            f"{parameter} must be the name of an index level or a column, a column "
            f"position, 'auto' or None; got a {type(key).__name__}. Put the labels in X."
        )
    if key is None or key in frame.index.names:
        return key
    if key != "auto":
        return frame.columns[locate(frame.columns, key, parameter)]
    names = dict.fromkeys([*frame.index.names, *frame.columns])
    found = [name for name in names if str(name).lower() in _USUAL_NAMES[parameter]]
    if len(found) > 1:
        raise ValueError(
            f"{examples(found)} could each be the {parameter}. Drop all but one, or "
            f"pick one with {parameter}=."
        )
    return found[0] if found else None


def _labels(frame: pd.DataFrame, name: Hashable) -> pd.Series:
    if name in frame.index.names:
        labels = pd.Series(frame.index.get_level_values(name))
    elif name in frame.columns:
        labels = frame[name].reset_index(drop=True)
    else:
        raise ValueError(
            f"X has no index level or column {name!r}, which fit had. Add it."
        )
    if (unlabelled := distinct_values(labels)[0] < 0).any():
        raise ValueError(
            f"{name!r} is missing in the rows {examples(frame.index[unlabelled])}, so "
            "they have no place in a series. Fill it in, or drop them."
        )
    return labels


def _as_numbers(times: pd.Series) -> Array:
    """Dates and durations in days, and ordered categories by their rank."""
    if times.dtype.kind == "M":
        return ((times - times.min()) / _DAY).to_numpy(float)
    if times.dtype.kind == "m":
        return (times / _DAY).to_numpy(float)
    ordered = isinstance(times.dtype, pd.CategoricalDtype) and times.cat.ordered
    if ordered and times.cat.categories.dtype.kind not in "iuf":
        return times.cat.codes.to_numpy(float)
    return to_numbers(times.to_frame())[:, 0].astype(float)


@dataclass(frozen=True)
class Timeline:
    """Rows sorted by cohort, series and time. All else is in this `order`."""

    order: Array
    times: Array
    # The first row of each row's series.
    firsts: Array
    # The cohort and series, where the table has them, and last the time.
    labels: pd.DataFrame

    @classmethod
    def read(
        cls, frame: pd.DataFrame, cohorts: Cohorts, series: Hashable, time: Hashable
    ) -> Self:
        """Without `time`, a series is in the order of its rows."""
        labels: dict[Hashable, Any] = {}
        if cohorts.labels.tolist() != [None]:
            labels[COHORT_LEVEL] = cohorts.labels[cohorts.codes]
        groups = cohorts.codes.astype(np.int64)
        if series is not None:
            labels[series] = _labels(frame, series)
            groups = groups * len(frame) + pd.factorize(labels[series], sort=True)[0]
        if time is None:
            clock = pd.Series(groups).groupby(groups).cumcount()
        else:
            clock = _labels(frame, time)
        times = _as_numbers(clock)
        labels["step" if time is None else time] = clock
        order = np.lexsort((times, groups))
        groups, times = groups[order], times[order]
        table = pd.DataFrame(labels).take(order)
        repeated = (np.diff(groups) == 0) & (np.diff(times) == 0)
        if repeated.any():
            points = table.iloc[1:][repeated].drop_duplicates().to_dict("records")
            raise ValueError(
                f"Time points are repeated: {examples(points)}. Average the repeats, or "
                "name the column that tells the series apart with series=."
            )
        return cls(order, times, np.searchsorted(groups, groups), table)

    @property
    def followed(self) -> Array:
        """The rows that are not the last of their series."""
        return np.flatnonzero(np.diff(self.firsts) == 0)

    @property
    def lasts(self) -> Array:
        return np.flatnonzero(np.diff(self.firsts, append=-1))

    def history(self, rows: Array, lags: int, step: float) -> tuple[Array, Array]:
        """For 0, 1, ... steps before `rows`: the latest row of the series by then, or
        else its first; and how many steps too early that row is."""
        found, early = np.empty((lags, len(rows)), np.intp), np.empty((lags, len(rows)))
        at, firsts = rows.copy(), self.firsts[rows]
        for back in range(lags):
            wanted = self.times[rows] - back * step
            latest = wanted + STEP_TOLERANCE * step * (back > 0)
            while (late := (self.times[at] > latest) & (at > firsts)).any():
                at -= late
            found[back], early[back] = at, (wanted - self.times[at]) / step
        return found, early

    def future(self, n_steps: int, step: float) -> pd.Index:
        """The labels of the next steps of each series."""
        rows = np.repeat(self.lasts, n_steps)
        ahead = np.tile(np.arange(1, n_steps + 1), len(self.lasts)) * step
        labels = self.labels.take(rows)
        name, kind = labels.columns[-1], labels.dtypes.iloc[-1].kind
        if kind in "mM":
            labels[name] += pd.to_timedelta(ahead, unit="D").round("us")
        else:
            whole = kind in "iu" and float(step).is_integer()
            labels[name] = (self.times[rows] + ahead).astype(int if whole else float)
        return labels.set_index(labels.columns.tolist()).index
