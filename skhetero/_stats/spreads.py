"""Each cohort's standard deviations, where some cohorts are small."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from .._core.typing import Array
from .moments import Moments, divide

# From this many values on, a cohort's own mean and spread are trusted.
ENOUGH_VALUES = 10
_CHANCE = 0.001


def _other_units(count: Array, squares: Array, common: Array) -> Array:
    """By cohort: its variance over the common one, if beyond chance, and else 1.

    Chance is judged as for one feature, since a cohort's features may all be alike.
    """
    df = np.maximum(count - 1, 0) * (common > 0)
    ratio = divide(divide(squares, common, 0.0).sum(axis=1), df.sum(axis=1), 1.0)
    df = df.max(axis=1).clip(1)
    tail = special.chdtr(df, ratio * df)
    return np.where((ratio > 0) & (np.minimum(tail, 1 - tail) < _CHANCE), ratio, 1.0)


def cohort_spreads(parts: Sequence[Moments]) -> Array:
    """What to divide by, as [cohort, feature]: 1 where nothing varies.

    Fewer than `ENOUGH_VALUES` are made up to that number from the variance within all
    cohorts, in the cohort's own units if it plainly has others.
    """
    count = np.array([m.count for m in parts])
    squares = np.array([m.squares * m.varies for m in parts])
    lacking = np.maximum(ENOUGH_VALUES - count, 0)
    if (lacking * count).any():
        common = divide(squares.sum(axis=0), (count * (count > 1)).sum(axis=0), 0.0)
        squares += lacking * common * _other_units(count, squares, common)[:, None]
    return np.where(squares > 0, np.sqrt(squares / (count + lacking)), 1.0)
