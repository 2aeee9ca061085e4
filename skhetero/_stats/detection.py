"""Gaps that stand for values too low to detect."""

import numpy as np
from scipy.special import ndtr

from .._core.typing import Array
from .moments import divide

# In standard errors of the mean level of as many random columns.
_TOO_LOW = 3.0


def gaps_are_low(missing: Array, levels: Array) -> Array:
    """Whether each row's gaps are in columns of a lower usual level than chance gives."""
    counts, levels = missing.sum(axis=1), levels - levels.mean()
    error = levels.std() * np.sqrt(counts * (1 - counts / len(levels)))
    return (missing @ levels < -_TOO_LOW * error) & (error > 0)


def undetected_shift(values: Array, expected: Array, spreads: Array) -> Array:
    """How much lower each gap is than its normal forecast, given that it is a gap.

    Nothing below a row's least value is seen. Above it, values are lost at random.
    """
    missing = np.isnan(values)
    floor = (np.fmin.reduce(values, axis=1)[:, None] - expected) / spreads
    below = ndtr(floor)
    above = 1 - below
    lost = divide((above * missing).sum(axis=1), above.sum(axis=1), 1.0)[:, None]
    density = np.exp(-(floor**2) / 2) / np.sqrt(2 * np.pi)
    shift = divide(spreads * density * (lost - 1), below + lost * above, 0.0)
    return shift * missing
