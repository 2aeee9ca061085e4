"""pandas objects as the steps of `persistence`: a tag, and plainer arguments."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray
from pandas.api.types import pandas_dtype


def _values(labelled: pd.Index | pd.Series) -> Any:
    is_numpy = isinstance(labelled.dtype, np.dtype)
    return labelled.to_numpy() if is_numpy else labelled.array


def _frame_values(frame: pd.DataFrame) -> Any:
    """One matrix if that loses no type, since skops is slow on many arrays."""
    dtypes = set(frame.dtypes)
    if len(dtypes) == 1 and isinstance(dtypes.pop(), np.dtype):
        return frame.to_numpy()
    return [_values(column) for _, column in frame.items()]


def pandas_step(value: Any) -> tuple[Any, ...] | None:
    """The tag and arguments that build `value`, if it is one of pandas'."""
    match value:
        case pd.DataFrame():
            return (
                "frame",
                _frame_values(value),
                value.index,
                value.columns,
                value.attrs,
            )
        case pd.Series():
            return "series", _values(value), value.index, value.name
        case pd.RangeIndex():
            return "range index", value.start, value.stop, value.step, value.name
        case pd.MultiIndex():
            return "levels", list(value.levels), list(value.codes), list(value.names)
        case pd.Index():
            return "index", _values(value), value.name
        case pd.Categorical():
            return "categorical", value.codes, value.categories, value.ordered
        case ExtensionArray():
            # A type that its name does not give back must fail now, not on loading.
            pandas_dtype(str(value.dtype))
            return "extension", value.tolist(), str(value.dtype)
        case pd.Interval():
            return "interval", value.left, value.right, value.closed
        case pd.Timestamp():
            return "timestamp", np.asarray(value.asm8), value.tz and str(value.tz)
        case pd.Timedelta():
            return "timedelta", np.asarray(value.asm8)
        case pd.Period():
            return "period", value.ordinal, value.freqstr
    return ("NA",) if value is pd.NA else ("NaT",) if value is pd.NaT else None


# Each is given its dtype, or pandas would take objects for text or dates.
def _series(values: Any, index: pd.Index | None = None, name: Any = None) -> pd.Series:
    return pd.Series(values, index, values.dtype, name)


def _index(values: Any, name: Any) -> pd.Index:
    return pd.Index(values, values.dtype, name=name, tupleize_cols=False)


def _frame(
    values: Any, index: pd.Index, columns: pd.Index, attrs: dict[Any, Any]
) -> pd.DataFrame:
    if isinstance(values, list):
        frame = pd.DataFrame(dict(enumerate(map(_series, values))), range(len(index)))
    else:
        frame = pd.DataFrame(values, dtype=values.dtype, copy=False)
    frame.index, frame.columns, frame.attrs = index, columns, attrs
    return frame


def _timestamp(moment: Any, zone: str | None) -> pd.Timestamp:
    stamp = pd.Timestamp(moment[()])
    return stamp.tz_localize("UTC").tz_convert(zone) if zone else stamp


PANDAS_BUILDERS: dict[str, Callable[..., Any]] = {
    "frame": _frame,
    "series": _series,
    "range index": lambda *bounds: pd.RangeIndex(*bounds[:3], name=bounds[3]),
    "levels": lambda levels, codes, names: pd.MultiIndex(levels, codes, names=names),
    "index": _index,
    "categorical": pd.Categorical.from_codes,
    "extension": pd.array,
    "interval": pd.Interval,
    "timestamp": _timestamp,
    "timedelta": lambda span: pd.Timedelta(span[()]),
    "period": lambda ordinal, freq: pd.Period(ordinal=ordinal, freq=freq),
    "NA": lambda: pd.NA,
    "NaT": lambda: pd.NaT,
}
