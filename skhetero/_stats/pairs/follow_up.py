"""The variance of a log-rank statistic that holds when follow-up is unequal."""

from itertools import pairwise

import numpy as np

from ..._core.typing import Array
from ..moments import divide
from ..risk_sets import sum_at_risk
from .adjust import Adjustment
from .scores import CodedFeatures, score_columns


def log_rank_variances(
    data: CodedFeatures,
    pairs: Array,
    side: int,
    scores: Array,
    adjustment: Adjustment | None,
) -> Array:
    """The sum, over events, of the variance of `scores` among those still at risk.

    Column `side` of `pairs` is the survival feature, and `scores`, as [pair, sample],
    are the other's. This is the variance of the classical log-rank test. With
    covariates risks are unequal, and this is a slight overestimate of its counterpart.
    """
    if adjustment:
        own, _ = score_columns(data, pairs[:, side], pairs[:, 1 - side], 0, adjustment)
        failed = [data.values(feature) % 2 == 0 for feature in pairs[:, side]]
        return ((own + failed) * scores**2).sum(axis=1)
    variances, shared = np.zeros(len(pairs)), data.both(pairs)
    for feature in np.unique(pairs[:, side]):
        own, packed = np.flatnonzero(pairs[:, side] == feature), data.values(feature)
        for low, high in pairwise(data.bounds):
            known = low + np.flatnonzero(~np.isnan(packed[low:high]))
            if not len(known):
                continue
            order = known[np.argsort(packed[known])]
            starts = np.unique(packed[order] // 2, return_index=True)[1]
            x, present = scores[np.ix_(own, order)], shared[np.ix_(own, order)] * 1.0
            events = np.add.reduceat(present * (packed[order] % 2 == 0), starts, axis=1)
            n, first, second = (sum_at_risk(v, starts) for v in (present, x, x * x))
            spread = divide(n * second - first * first, n * n * (n - 1), 0.0)
            variances[own] += (events * (n - events) * spread).sum(axis=1)
    return variances
