"""Censored times as arrays, and sums over the samples still at risk."""

import numpy as np

from .._core.typing import Array


def pack_survival(times: Array, events: Array) -> Array:
    """One number a sample: twice the time's dense rank, plus 1 if it is censored."""
    return 2 * np.searchsorted(np.unique(times), times) + (1 - events)


def sum_at_risk(values: Array, starts: Array) -> Array:
    """Along a last axis in order of time, the sums from each of `starts` onwards."""
    return np.add.reduceat(values, starts, axis=-1)[..., ::-1].cumsum(-1)[..., ::-1]
