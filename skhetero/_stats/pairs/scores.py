"""Scores of a feature among the samples that it shares with another."""

from typing import NamedTuple

import numpy as np

from ..._core.jit import kernel, subroutine
from ..._core.kinds import Kind
from ..._core.parallel import map_chunks, slices
from ..._core.typing import Array
from ..ranks import CHUNK_VALUES, as_rows, order_rows
from .adjust import Adjustment

# A score column's summary in one cohort: its central moments, the largest gap
# between adjacent values, and the mean that was taken out.
COUNT, M2, M3, M4, GAP, MEAN = range(6)
N_MOMENTS = 6

_NUMERIC, _ORDINAL, NOMINAL = int(Kind.numeric), int(Kind.ordinal), int(Kind.nominal)
SURVIVAL = int(Kind.survival)
# Log-rank scores are whole multiples of this, so that they take the path of ranks.
_LOG_RANK_UNIT = 2.0**-21


class CodedFeatures(NamedTuple):
    """Features in rows, and samples grouped into the cohorts that `bounds` delimits.

    Each cohort's span of `distinct` starts with a feature's values in ascending
    order, of `counts` with how often each occurs, and of `absent` with the samples
    that lack the feature; `sizes` is [feature, cohort, (distinct, absent)]. `codes`
    numbers each sample's value from 1, with 0 for missing. Ranks among the samples
    shared with a partner then follow from taking its absent samples off the counts.
    """

    codes: Array
    counts: Array
    absent: Array
    distinct: Array
    sizes: Array
    bounds: Array
    kinds: Array
    n_levels: Array

    def values(self, feature: int) -> Array:
        """A feature's values, NaN where missing."""
        starts = np.repeat(self.bounds[:-1], np.diff(self.bounds))
        codes = self.codes[feature]
        return np.where(codes, self.distinct[feature, starts + codes - 1], np.nan)

    def width(self, features: Array) -> int:
        """The most score columns of any of `features`."""
        nominal = self.kinds[features] == NOMINAL
        return int(self.n_levels[features].max(initial=1, where=nominal))

    def both(self, pairs: Array) -> Array:
        """Which samples have both features, as [pair, sample]."""
        return np.logical_and(self.codes[pairs[:, 0]], self.codes[pairs[:, 1]])


@kernel
def _code_block(
    values: Array, order: Array, integers: Array, distinct: Array, sizes: Array
) -> None:
    codes, counts, absent = integers[0], integers[1], integers[2]
    for f in range(len(values)):
        n_distinct, n_absent, previous = 0, 0, np.nan
        for k in range(values.shape[1]):
            sample = np.uint64(order[f, k])
            value = values[f, sample]
            if np.isnan(value):
                absent[f, n_absent] = sample
                n_absent += 1
                continue
            n_distinct += value != previous
            codes[f, sample] = n_distinct
            counts[f, n_distinct - 1] += 1
            distinct[f, n_distinct - 1] = previous = value
        sizes[f, 0], sizes[f, 1] = n_distinct, n_absent


def code_features(
    values: Array,
    kinds: Array,
    n_levels: Array,
    cohorts: list[Array],
    n_jobs: int | None,
) -> CodedFeatures:
    """Prepare encoded columns, given each cohort's rows."""
    bounds = np.cumsum([0, *map(len, cohorts)])
    shape = (values.shape[1], bounds[-1])
    tasks = [
        (cohort, features)
        for cohort, rows in enumerate(cohorts)
        for features in slices(shape[0], CHUNK_VALUES // 4 // max(len(rows), 1))
    ]

    def code(task: tuple[int, slice]) -> tuple[Array, Array, Array]:
        cohort, features = task
        block = as_rows(values[cohorts[cohort], features].T)
        parts = (
            np.zeros((3, *block.shape), np.uint32),
            np.zeros(block.shape),
            np.empty((len(block), 2), np.int64),
        )
        _code_block(block, order_rows(block), *parts)
        return parts

    integers, distinct = np.empty((3, *shape), np.uint32), np.empty(shape)
    sizes = np.empty((shape[0], len(cohorts), 2), np.int64)
    for (c, f), parts in zip(
        tasks, map_chunks(code, tasks, n_jobs=n_jobs), strict=True
    ):
        span = slice(bounds[c], bounds[c + 1])
        integers[:, f, span], distinct[f, span], sizes[f, c] = parts
    codes, counts, absent = integers
    return CodedFeatures(
        codes, counts, absent, distinct, sizes, bounds, kinds, n_levels
    )


@subroutine
def score_codes(
    data: CodedFeatures,
    feature: int,
    partner: int,
    cohort: int,
    counts: Array,
    scores: Array,
    moments: Array,
) -> float:
    """Fill an integer score for each code, and `moments[column]`; return the scale.

    The real score is `scale * integer - mean`. A nominal feature has a column for
    each level, and its integers are all 1. Code 0, missing, scores 0.
    """
    low, size = data.bounds[cohort], data.sizes[feature, cohort, 0]
    codes, absent = data.codes[feature, low:], data.absent[partner, low:]
    full, values = data.counts[feature, low:], data.distinct[feature, low:]
    counts[0] = scores[0] = 0
    for v in range(size):
        counts[v + 1] = full[v]
    for k in range(data.sizes[partner, cohort, 1]):
        counts[codes[absent[k]]] -= 1
    measured = data.bounds[cohort + 1] - low - data.sizes[feature, cohort, 1]
    n = measured - data.sizes[partner, cohort, 1] - counts[0]
    kind, other = data.kinds[feature], data.kinds[partner]

    if kind == NOMINAL:
        for v in range(size):
            scores[v + 1] = 1
        for v in range(size if n else 0):
            p, row = counts[v + 1] / n, moments[np.int64(values[v])]
            row[COUNT], row[GAP], row[MEAN], row[M2] = n, 1.0, p, p * (1 - p)
            row[M3], row[M4] = row[M2] * (1 - 2 * p), row[M2] * (1 - 3 * row[M2])
        return 1.0

    scale, mean, largest = 1.0, 0.0, 0
    if kind == SURVIVAL:
        # The cumulative hazard less the event; values are as `pack_survival` gives.
        scale, hazard, at_risk = _LOG_RANK_UNIT, 0.0, n
        for v in range(size):
            event = 1 - (np.int64(values[v]) & 1)
            hazard += event * counts[v + 1] / at_risk if at_risk else 0.0
            at_risk -= counts[v + 1]
            scores[v + 1] = (hazard - event + 1) / scale + 0.5
            mean += counts[v + 1] * np.int64(scores[v + 1])
        mean = mean / n * scale if n else 0.0
        # While events are few, a gap parts their scores from the censored ones.
        largest = int((1 - hazard if hazard < 0.99 else 0.01) / scale)
    elif kind == _NUMERIC or (kind == _ORDINAL and other in (_NUMERIC, NOMINAL)):
        # Twice the rank less twice its mean: an integer even with ties.
        scale, twice_below = 0.5 / (n + 1), -n
        for v in range(size):
            scores[v + 1] = twice_below + counts[v + 1]
            twice_below += 2 * counts[v + 1]
        if size == measured:
            # Without ties, the ranks are 1 to n whichever samples are left.
            row = moments[0]
            row[COUNT], row[GAP], row[M2] = (
                n,
                2 * scale,
                (n - 1) * scale / 6 if n else 0.0,
            )
            row[M4] = row[M2] * (3.0 * n * n - 7) * scale * scale / 5
            return scale
        for v in range(size):
            largest = counts[v + 1] if counts[v + 1] > largest else largest
    else:
        for v in range(size):
            scores[v + 1] = values[v]
            mean += counts[v + 1] * values[v]
        mean = mean / n if n else 0.0
    second = third = fourth = 0.0
    for v in range(size):
        x = scores[v + 1] * scale - mean
        weighted = counts[v + 1] * x * x
        second += weighted
        third += weighted * x
        fourth += weighted * x * x
    # Where no tie is large, a bound on the gap between ranks serves as well as the gap.
    gap, previous = 2 * largest if 32 * largest < n else 0, 1 << 32
    gap = largest * (second > 1e-12) if kind == SURVIVAL else gap
    for v in range(0 if gap or kind == SURVIVAL else size):
        current = scores[v + 1] if counts[v + 1] else previous
        gap = current - previous if current - previous > gap else gap
        previous = current
    row = moments[0]
    row[COUNT], row[GAP], row[MEAN] = n, gap * scale, mean
    if gap:
        row[M2], row[M3], row[M4] = second / n, third / n, fourth / n
    return scale


@kernel
def _score_columns(
    data: CodedFeatures, requests: Array, work: Array, dense: Array, moments: Array
) -> None:
    counts, scores = work[0], work[1]
    for r in range(len(requests)):
        feature, partner, column = requests[r, 0], requests[r, 1], requests[r, 2]
        for c in range(len(data.bounds) - 1):
            low, high = data.bounds[c], data.bounds[c + 1]
            scale = score_codes(
                data, feature, partner, c, counts, scores, moments[r, c]
            )
            for v in range(
                data.sizes[feature, c, 0] if data.kinds[feature] == NOMINAL else 0
            ):
                scores[v + 1] = data.distinct[feature, low + v] == column
            mean, out = moments[r, c, column, MEAN], dense[r, low:high]
            codes, others = data.codes[feature, low:high], data.codes[partner, low:high]
            for i in range(high - low):
                shared = (codes[i] > 0) & (others[i] > 0)
                out[i] = shared * (scores[codes[i]] * scale - mean)


def workspace(data: CodedFeatures, rows: int) -> Array:
    """Room for `rows` tables with an entry for each code."""
    return np.empty((rows, data.codes.shape[1] + 1), np.int32)


def score_columns(
    data: CodedFeatures,
    features: Array,
    partners: Array | int,
    columns: Array | int,
    adjustment: Adjustment | None,
) -> tuple[Array, Array]:
    """Centred scores as [request, sample], and moments as [request, cohort, :].

    A request is one score column of a feature, for its test with a partner. Samples
    that lack either score 0. With covariates, survival has the scores of a Cox model,
    which its moments here only approximate.
    """
    requests = np.column_stack(np.broadcast_arrays(features, partners, columns))
    dense = np.empty((len(requests), data.codes.shape[1]))
    shape = (len(requests), len(data.bounds) - 1, data.width(features), N_MOMENTS)
    moments = np.zeros(shape)
    _score_columns(data, requests, workspace(data, 2), dense, moments)
    fitted: dict[tuple[int, bytes], Array] = {}
    for r in np.flatnonzero(data.kinds[requests[:, 0]] == SURVIVAL):
        if adjustment:
            feature, (shared,) = requests[r, 0], data.both(requests[[r]])
            if (key := (feature, shared.tobytes())) not in fitted:
                fitted[key] = adjustment.survival_scores(data.values(feature), shared)
            dense[r] = fitted[key]
    return dense, moments[np.arange(len(requests)), :, requests[:, 2]]


def score_pairs(
    data: CodedFeatures, pairs: Array, adjustment: Adjustment | None
) -> tuple[Array, Array]:
    """Every score column of both sides, the first side's first.

    Scores are [pair, column, sample], and moments [moment, cohort, column, pair].
    """
    widths = [data.width(side) for side in pairs.T]
    columns = np.concatenate([np.arange(width) for width in widths])
    features, partners = (p.repeat(widths, axis=1) for p in (pairs, pairs[:, ::-1]))
    dense, moments = score_columns(
        data,
        features.ravel(),
        partners.ravel(),
        np.tile(columns, len(pairs)),
        adjustment,
    )
    moments = moments.reshape(*features.shape, *moments.shape[1:])
    return dense.reshape(*features.shape, -1), moments.T.copy()
