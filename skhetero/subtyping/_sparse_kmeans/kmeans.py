"""Weighted k-means with gaps: starts, Hartigan's moves, and sums of squares."""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from ..._core.jit import kernel, subroutine
from ..._core.typing import Array
from ..._stats.moments import divide

_MAX_SWEEPS = 100


@kernel
def _add_rows(values: Array, labels: Array, sums: Array, counts: Array) -> None:
    for i in range(len(values)):
        row, total, count = values[i], sums[labels[i]], counts[labels[i]]
        for j in range(len(row)):
            seen = not np.isnan(row[j])
            total[j] += row[j] if seen else values.dtype.type(0)
            count[j] += values.dtype.type(1) if seen else values.dtype.type(0)


def cluster_sums(values: Array, labels: Array, k: int) -> tuple[Array, Array]:
    """The sum and the count of observed values, as [cluster, feature]."""
    sums, counts = np.zeros((2, k, values.shape[1]), values.dtype)
    _add_rows(values, labels, sums, counts)
    return sums, counts


def between_squares(values: Array, labels: Array, k: int) -> Array:
    """Each centred feature's between-cluster sum of squares, over observed values."""
    sums, counts = cluster_sums(values, labels, k)
    return (sums * sums / np.maximum(counts, 1)).sum(axis=0, dtype=np.float64)


@subroutine
def _refresh(cluster: Array, weights: Array) -> None:
    """From sums and counts: the centre, and the factors of joining and of leaving."""
    one = np.float32(1)
    for j in range(len(weights)):
        count = cluster[1, j]
        cluster[2, j] = cluster[0, j] / (count if count > one else one)
        cluster[3, j] = weights[j] * count / (count + one)
        cluster[4, j] = (
            weights[j] * count / (count - one) if count > one else np.float32(0)
        )


@kernel
def _sweep(
    values: Array, weights: Array, labels: Array, clusters: Array, sweeps: int
) -> bool:
    """Move single samples wherever that lowers the within-cluster sum of squares.

    Returns whether no such move is left.
    """
    n, zero, one = len(values), np.float32(0), np.float32(1)
    for c in range(len(clusters)):
        _refresh(clusters[c], weights)
    settled, floor = 0, 0.0
    for weight in weights:
        floor += 1e-10 * weight / n
    for visit in range(sweeps * n):
        i = visit % n
        row, own = values[i], labels[i]
        best, lowest = own, np.inf
        for c in range(len(clusters)):
            factors, cost = 4 if c == own else 3, zero
            for j in range(len(row)):
                gap = row[j] - clusters[c, 2, j]
                gap = zero if np.isnan(gap) else gap
                cost += clusters[c, factors, j] * gap * gap
            # The margin keeps rounding from moving a sample back and forth.
            price = cost * (1 - 1e-5) - floor if c == own else cost
            if price < lowest:
                best, lowest = c, float(price)
        settled += 1
        if best != own:
            for c, sign in ((own, -one), (best, one)):
                for j in range(len(row)):
                    seen = not np.isnan(row[j])
                    clusters[c, 0, j] += sign * row[j] if seen else zero
                    clusters[c, 1, j] += sign if seen else zero
                _refresh(clusters[c], weights)
            labels[i], settled = best, 0
        if settled == n:
            return True
    return False


def hartigan(values: Array, weights: Array, labels: Array, k: int) -> Array:
    """Improve `labels` on the columns that have weight. `values` is float32.

    Hartigan's rule counts how a move shifts both centres. In many dimensions it
    escapes the poor optima where Lloyd's rule stops.
    """
    active = np.flatnonzero(weights)
    if len(active) < 0.7 * len(weights):
        values, weights = values.take(active, axis=1), weights[active]
    labels, clusters = labels.copy(), np.empty((k, 5, len(weights)), np.float32)
    clusters[:, 0], clusters[:, 1] = cluster_sums(values, labels, k)
    # A few sweeps at a time on large tables, so that Ctrl-C is heard.
    sweeps = min(max(10**9 // (values.size * k), 1), _MAX_SWEEPS)
    for _ in range(_MAX_SWEEPS // sweeps):
        if _sweep(values, weights.astype(np.float32), labels, clusters, sweeps):
            break
    return labels


def canonical(labels: Array) -> bytes:
    """A key that is equal for equal partitions."""
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return first[inverse].tobytes()


def seed_partitions(
    points: Array, k: int, count: int, rng: np.random.Generator
) -> Array:
    """`count` k-means++ partitions of complete points, as [start, sample]."""
    norms = np.square(points).sum(axis=1)
    labels = np.zeros((count, len(points)), np.int64)
    nearest = np.full(labels.shape, np.inf)
    chosen = rng.integers(len(points), size=count)
    for c in range(k):
        distances = np.maximum(
            norms + norms[chosen, None] - 2 * points[chosen] @ points.T, 0
        )
        labels[distances < nearest] = c
        np.minimum(nearest, distances, out=nearest)
        cumulative = nearest.cumsum(axis=1)
        chosen = (cumulative < rng.random((count, 1)) * cumulative[:, -1:]).sum(axis=1)
    return labels


def reduced_starts(
    values: Array, k: int, count: int, rng: np.random.Generator
) -> list[Array]:
    """The distinct k-means solutions from `count` starts in the leading components."""
    points, dimensions = np.nan_to_num(values), max(2 * k, 10)
    if min(points.shape) > 2 * dimensions:
        # Faint clusters barely rise above the noise spectrum, hence the many iterations.
        seed = int(rng.integers(2**31))
        left, singular, _ = randomized_svd(
            points, dimensions, n_iter=10, random_state=seed
        )
        points = np.ascontiguousarray(left * singular, np.float32)
    found, ones = {}, np.ones(points.shape[1])
    for labels in seed_partitions(points, k, count, rng):
        labels = hartigan(points, ones, labels, k)
        found[canonical(labels)] = labels
    return list(found.values())


def squared_distances(values: Array, centres: Array, weights: Array) -> Array:
    """Weighted distances to centres over observed values, scaled up to all the weight.

    They are NaN for a sample with nothing observed. One that has only features of
    no weight is measured on those.
    """
    active = np.flatnonzero(weights)
    block = values[:, active]
    share = ~np.isnan(block) @ weights[active] / weights.sum()
    sums = [
        np.nan_to_num(np.square(block - centre)) @ weights[active]
        for centre in centres[:, active]
    ]
    distances = divide(np.column_stack(sums), share[:, None])
    known = ~np.isnan(centres[0])
    if not share.all() and (known & (weights == 0)).any():
        equal = known * weights.sum() / known.sum()
        distances[share == 0] = squared_distances(values[share == 0], centres, equal)
    return distances
