"""The saddlepoint tail of a sum of products of scores."""

import math

import numpy as np

from ..._core.jit import kernel, subroutine
from ..._core.typing import Array

_BINS = 32


@kernel
def _bin_scores(
    scores: Array, shared: Array, bounds: Array, sums: Array, grid: Array
) -> None:
    """Sum the powers 0 to 3 of each score's offset in its bin, by row and cohort."""
    for r in range(len(scores)):
        for c in range(len(bounds) - 1):
            x, present = scores[r, bounds[c] : bounds[c + 1]], shared[r, bounds[c] :]
            # Scores are centred, so the zeros of absent samples are within range.
            low = high = 0.0
            for i in range(len(x)):
                low, high = x[i] if x[i] < low else low, x[i] if x[i] > high else high
            grid[r, c, 0], grid[r, c, 1] = low, (high - low) / _BINS
            bins, inverse = sums[r, c], _BINS / (high - low)
            for i in range(len(x) if high > low else 0):
                position = (x[i] - low) * inverse
                row = np.uint64(np.int64(position))
                offset, weight = position - np.int64(position), np.float64(present[i])
                for power in range(4):
                    bins[row, power] += weight
                    weight *= offset


def summarise(scores: Array, shared: Array, bounds: Array) -> Array:
    """Few weighted values that stand for scores, as [row, cohort, (value, count), :].

    Each bin becomes the two points that match its first three moments. That is exact
    for up to two distinct values in a bin, and bounds the cost of a tail.
    """
    batch = (len(scores), len(bounds) - 1)
    sums, grid = np.zeros((*batch, _BINS + 1, 4)), np.empty((*batch, 2))
    _bin_scores(scores, shared, bounds, sums, grid)
    count = sums[..., 0]
    mean, second, third = np.moveaxis(sums[..., 1:], -1, 0) / np.maximum(count, 1)
    variance = second - mean * mean
    spread = variance > 1e-9
    variance = np.where(spread, variance, 1.0)
    middle = (third - mean * (3 * variance + mean * mean)) / (2 * variance)
    radius = np.sqrt(variance + middle * middle)
    lower_share = np.where(spread, (middle + radius) / (2 * radius), 1.0)
    offsets = np.stack([middle - radius, middle + radius]) * spread
    values = grid[..., :1] + grid[..., 1:] * (np.arange(_BINS + 1) + mean + offsets)
    counts = np.stack([lower_share, 1 - lower_share]) * count
    points = np.stack(
        [np.concatenate(values, axis=-1), np.concatenate(counts, axis=-1)], 2
    )
    filled_first = np.argsort(points[:, :, 1:] == 0, axis=-1, kind="stable")
    return np.take_along_axis(points, filled_first, axis=-1)


@subroutine
def _cumulants(
    fixed: Array, drawn: Array, t: float
) -> tuple[float, float, float, float]:
    """K(t), K'(t), K''(t) and the limit of K', when one side is resampled."""
    k0 = k1 = k2 = limit = 0.0
    for c in range(len(fixed)):
        size, n, low, high = 0, 0.0, 0.0, 0.0
        while size < drawn.shape[2] and drawn[c, 1, size] > 0:
            h = drawn[c, 0, size]
            low, high = h if h < low else low, h if h > high else high
            n += drawn[c, 1, size]
            size += 1
        for i in range(fixed.shape[2]):
            g, count = fixed[c, 0, i], fixed[c, 1, i]
            if count == 0 or size == 0:
                break
            peak, e0, e1, e2 = g * (high if g > 0 else low), 0.0, 0.0, 0.0
            for j in range(size):
                x = g * drawn[c, 0, j] - peak
                weight = drawn[c, 1, j] * math.exp(t * x)
                e0 += weight
                e1 += weight * x
                e2 += weight * x * x
            k0 += count * (math.log(e0 / n) + t * peak)
            k1 += count * (e1 / e0 + peak)
            k2 += count * (e2 / e0 - (e1 / e0) * (e1 / e0))
            limit += count * peak
    return k0, k1, k2, limit


@kernel
def _solve(
    fixed: Array, drawn: Array, targets: Array, variances: Array, out: Array
) -> None:
    """Solve K'(t) = x by safeguarded Newton steps; give t x - K(t) and t^2 K''(t)."""
    for r in range(len(fixed)):
        x = targets[r]
        t, below, above = x / variances[r], 0.0, np.inf
        for _ in range(100 if x > 0 else 0):
            k0, k1, k2, limit = _cumulants(fixed[r], drawn[r], t)
            x = x if x < limit * (1 - 1e-6) else limit * (1 - 1e-6)
            out[0, r], out[1, r] = t * x - k0, t * t * k2
            if -1e-8 * x <= k1 - x <= 1e-8 * x:
                break
            below, above = (t, above) if k1 < x else (below, t)
            ceiling = above if above < np.inf else 8 * below
            t += (x - k1) / k2
            if not below < t < ceiling:
                t = (below + ceiling) / 2


def saddlepoint_z(fixed: Array, drawn: Array, x: Array, variances: Array) -> Array:
    """The z whose normal tail is P(sum of fixed * drawn >= x), from two summaries."""
    out = np.zeros((2, len(x)))
    _solve(fixed, drawn, x, variances, out)
    w, v = np.sqrt(np.maximum(2 * out[0], 0)), np.sqrt(np.maximum(out[1], 1))
    safe = np.maximum(w, 1)
    return np.where(w > 1, w + np.log(v / safe) / safe, w)
