"""Where numbers are cut into levels."""

import numpy as np
import pandas as pd

from .typing import Array


def cut_points(values: Array, n_bins: int) -> Array:
    """Upper ends of bins of about equal size. Tied values stay together."""
    below_top = values[values < values.max(initial=-np.inf)]
    if not len(below_top):
        return np.empty(0)
    cuts = np.quantile(values, np.arange(1, n_bins) / n_bins, method="inverted_cdf")
    return np.unique(np.minimum(cuts, below_top.max()))


def intervals(cuts: Array) -> list[pd.Interval]:
    """The bins that `np.searchsorted(cuts, values)` numbers."""
    ends = [-np.inf, *cuts.tolist(), np.inf]
    return list(map(pd.Interval, ends[:-1], ends[1:]))
