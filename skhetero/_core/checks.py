"""Checks of parameters and of memory, and the wording that messages share."""

import math
import sys
import warnings
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np

from .memory import free_memory

_LIBRARIES = ("skhetero.", "sklearn.", "joblib.", "contextlib")


def examples(items: Iterable[Any], limit: int = 5) -> str:
    """The first few items, quoted, for a message."""
    items = list(items)
    shown = ", ".join(
        repr(item.item() if isinstance(item, np.generic) else item)
        for item in items[:limit]
    )
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit} more"


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn from the user's line, however many steps of a Pipeline lie between."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(_LIBRARIES):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def check_option(name: str, value: Any, options: Collection[Any]) -> None:
    """Raise unless `value` is one of `options`."""
    if not (value is None or np.isscalar(value)) or value not in options:
        raise ValueError(
            f"{name} must be one of {examples(options, len(options))}; got {value!r}."
        )


def check_number(
    name: str,
    value: Any,
    low: float,
    high: float = math.inf,
    *,
    integer: bool = False,
    strict: bool = False,
    also: Collection[str | None] = (),
) -> None:
    """Raise unless `value` is in `also`, or a finite number from `low` to `high`.

    With `strict`, `low` itself is refused.
    """
    is_word = value is None or isinstance(value, str)
    if is_word and value in also:
        return
    is_number = isinstance(value, Integral if integer else Real)
    in_range = is_number and math.isfinite(value) and low <= value <= high
    if in_range and not (strict and value == low):
        return
    wanted = "an integer" if integer else "a finite number"
    wanted += f" above {low}" if strict else f" of at least {low}"
    wanted += f" and at most {high}" if high < math.inf else ""
    wanted += "".join(f", or {word!r}" for word in also)
    error = ValueError if is_number or is_word else TypeError
    raise error(f"{name} must be {wanted}; got {value!r}.")


def check_memory(n_bytes: float, job: str, mend: str) -> None:
    """Refuse a job that needs more memory than is free, before it allocates."""
    # Asking the system costs more than a small job does.
    if n_bytes < 1e8:
        return
    available = free_memory()
    if n_bytes > available:
        raise ValueError(
            f"{job} needs about {n_bytes / 1e9:,.1f} GB of memory, and "
            f"{available / 1e9:,.1f} GB is free. {mend}"
        )
