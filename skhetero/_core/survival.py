"""Reading censored times."""

import numpy as np
import pandas as pd

from .checks import examples
from .levels import as_flag
from .missing import distinct_values, to_numbers
from .typing import Array


def read_survival(time: pd.Series, event: pd.Series) -> tuple[Array, Array]:
    """Times, and events as 0 or 1. Both are NaN where either is missing."""
    if time.dtype.kind in "mM":
        raise ValueError(
            f"The time column {time.name!r} holds dates or durations. Give the length "
            "of follow-up as a number, such as (end - start).dt.days."
        )
    codes, values = distinct_values(event)
    flags = [as_flag(value) for value in values]
    odd = [v for v, flag in zip(values, flags, strict=True) if flag not in (0, 1)]
    if odd:
        durations = len(odd) > 2 and None not in flags
        raise ValueError(
            f"The event column {event.name!r} holds {examples(odd)}. Events must be "
            "True or False, 1 or 0, yes or no, dead or alive, or of the form "
            "'1:DECEASED'. "
            + (
                "These look like durations: are time and event swapped?"
                if durations
                else "Recode it so that 1 is an event and 0 is censored."
            )
        )
    times = to_numbers(time.to_frame())[:, 0].astype(np.float64)
    negative = times < 0
    if negative.any():
        raise ValueError(
            f"The time column {time.name!r} holds {negative.sum()} negative time(s): "
            f"{examples(times[negative])}, in rows {examples(time.index[negative])}. "
            "Correct them, or set them to NaN."
        )
    events = np.array([*flags, np.nan])[codes]
    return np.where(np.isnan(events), np.nan, times), events + 0 * times
