"""What counts as not measured, and the reading of columns as numbers."""

from collections.abc import Hashable, Iterator
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from .parallel import slices
from .typing import Array

# "None" and "-" are left out: they are the levels "no treatment" and "negative".
_MARKERS = frozenset(
    {
        *("", ".", "?", "--", "'--", "na", "n/a", "#n/a", "<na>", "nan", "null"),
        *("missing", "unknown", "not known", "not available", "not applicable"),
        *("not assessed", "not done", "not evaluated", "not performed"),
        *("not reported", "not allowed to collect", "performed but not available"),
        *("#div/0!", "#value!", "#num!", "#null!", "#ref!"),
    }
)
# The third header row of GDC's files, which a plain CSV reader takes for a patient.
GDC_HEADER_TAG = "CDE_ID:"
_BRACKETED_MARKERS = _MARKERS | {"discrepancy", "pending", "completed"}


def is_marker(value: Any) -> bool:
    """Whether a value is text that stands for "not measured"."""
    if not isinstance(value, str):
        return False
    # Most cells are numbers, and only GDC's tag ends as one does.
    if value[-1:].isdigit():
        return value.startswith(GDC_HEADER_TAG)
    text = " ".join(value.replace("_", " ").split()).casefold()
    if text.startswith("[") and text.endswith("]"):
        return text[1:-1] in _BRACKETED_MARKERS
    return text in _MARKERS or value.startswith(GDC_HEADER_TAG)


def as_number(value: Any) -> float | None:
    """The number that a cell holds or spells, if any."""
    if isinstance(value, Real | np.bool_):
        return float(value)
    # Python reads "1_2" as twelve, and no table means that.
    if isinstance(value, str) and "_" in value:
        return None
    try:
        return float(value)
    except (TypeError, ValueError):
        return None


def _factorize(column: pd.Series) -> tuple[Array, list[Any]]:
    """Codes in order of appearance. A gap is -1, or the value None."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, used = pd.factorize(column.array.codes)
        categories = [*column.dtype.categories.tolist(), None]
        return codes, [categories[code] for code in used.tolist()]
    try:
        codes, uniques = pd.factorize(column)
    except TypeError:
        cell = next(cell for cell in column if not isinstance(cell, Hashable))
        raise TypeError(
            f"Column {column.name!r} holds {cell!r}, but each cell of the argument "
            "must be a string or a number."
        ) from None
    return codes, uniques.tolist()


def distinct_values(column: pd.Series) -> tuple[Array, list[Any]]:
    """Each row's code, -1 where it is missing, and the value of each code."""
    codes, values = _factorize(column)
    measured = np.array(
        [v is not None and not is_marker(v) for v in values], dtype=bool
    )
    if len(codes) > 2 and codes[1] == 1 and str(values[1]).startswith(GDC_HEADER_TAG):
        measured[0] = False
    if measured.all():
        return codes, values
    renumbered = np.where(measured, measured.cumsum() - 1, -1)
    return np.append(renumbered, -1)[codes], [
        value for value, keep in zip(values, measured, strict=True) if keep
    ]


def holds_numbers(frame: pd.DataFrame) -> Array:
    """Which columns have a real or boolean dtype."""
    dtypes = frame.dtypes.to_numpy()
    if len(dtypes) and isinstance(dtypes[0], np.dtype) and (dtypes == dtypes[:1]).all():
        return np.full(len(dtypes), dtypes[0].kind in "biuf")
    return np.array([dtype.kind in "biuf" for dtype in dtypes], dtype=bool)


def _parse_numbers(column: pd.Series) -> Array:
    codes, values = distinct_values(column)
    numbers = [as_number(value) for value in values]
    if None in numbers:
        raise ValueError(
            f"Column {column.name!r} holds {values[numbers.index(None)]!r}, which is "
            "not a number. Drop or encode the column, or set that value to NaN."
        )
    return np.array([*numbers, np.nan])[codes]


@np.errstate(invalid="ignore")
def to_cells(frame: pd.DataFrame) -> Array:
    """A table as one array of any dtype, with its gaps."""
    cells = frame.to_numpy()
    # pandas casts a gap in a categorical column of integers to an integer.
    return frame.to_numpy(np.float64) if cells.dtype.kind in "iu" else cells


def to_numbers(frame: pd.DataFrame) -> Array:
    """A table as float32 or float64, NaN where missing. It may share memory."""
    numeric = holds_numbers(frame)
    if numeric.all():
        values = frame.to_numpy()
        if values.dtype == object:
            values = frame.to_numpy(dtype=np.float64, na_value=np.nan)
        elif values.dtype != np.float32:
            values = values.astype(np.float64, copy=False)
    else:
        values = np.empty(frame.shape, order="F")
        values[:, numeric] = to_numbers(frame.loc[:, numeric])
        for position in np.flatnonzero(~numeric):
            values[:, position] = _parse_numbers(frame.iloc[:, position])
    infinite = np.isinf(values)
    if infinite.any():
        row, position = np.argwhere(infinite)[0]
        raise ValueError(
            f"Column {frame.columns.tolist()[position]!r} holds "
            f"{values[row, position]}. Replace infinity by NaN or a finite value; if "
            "it is the log of zero, add a pseudocount first."
        )
    return values


def column_blocks(frame: pd.DataFrame) -> Iterator[tuple[slice, Array]]:
    """`to_numbers` for a few columns at a time, so that no large copy is made."""
    for part in slices(frame.shape[1], 2**20 // len(frame)):
        yield part, to_numbers(frame.iloc[:, part])
