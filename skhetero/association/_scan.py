"""Testing many pairs, and ranking the results."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from .._core.checks import check_memory
from .._core.parallel import map_chunks
from .._core.typing import Array
from .._stats.pairs.tiles import RESULT, Tester, Tile
from .._stats.pvalues import pvalue_to_z, sorted_qvalues, z_to_pvalue

# The peak for each stored pair, while its row of the final table is being built.
BYTES_PER_PAIR = 160
_TILES_PER_CHECK = 32
# Pairs below min_effect are counted by |z|. A bin moves a p-value by under 0.3%.
_BIN_WIDTH, _N_BINS = 2**-14, 40 * 2**14


@dataclass(frozen=True)
class RankedPairs:
    """Stored pairs, strongest first, and the number of pairs tested."""

    pairs: Array
    pvalues: Array
    qvalues: Array
    n_tests: int


def _measure(
    tester: Tester, min_z: float, min_effect: float, tile: Tile
) -> tuple[Array, Array, int]:
    """The results to store, the bins of those that only count, and the number tested."""
    results, n_testable = tester.measure(tile, min_z)
    if not min_effect:
        return results, np.empty(0, np.int32), n_testable
    weak = np.abs(results["effect"]) < min_effect
    bins = np.minimum(np.abs(results["z"][weak]) / _BIN_WIDTH, _N_BINS - 1)
    return results[~weak], bins.astype(np.int32), n_testable


def _qvalues(z: Array, pvalues: Array, n_in_bin: Array, n_tests: int) -> Array:
    """For pairs in order of |z|, among others that count with their bin's least |z|."""
    bins = np.flatnonzero(n_in_bin)[::-1]
    if not len(bins):
        return sorted_qvalues(pvalues, n_tests)
    at = np.searchsorted(-np.abs(z), -bins * _BIN_WIDTH, side="right")
    merged = np.insert(pvalues, at, z_to_pvalue(bins * _BIN_WIDTH))
    ranks = np.insert(np.ones(len(z)), at, n_in_bin[bins]).cumsum()
    return np.delete(sorted_qvalues(merged, n_tests, ranks), at + np.arange(len(at)))


def scan_pairs(
    tester: Tester,
    features: Array,
    target: int | None,
    *,
    max_qvalue: float,
    min_effect: float,
    n_jobs: int | None,
    verbose: bool,
) -> RankedPairs:
    """Test all pairs of `features`, or each against `target`."""
    # In a mixed order, the first tiles foretell the size of the whole table.
    tiles = tester.tiles(features, target)
    tiles = [tiles[i] for i in np.random.default_rng(0).permutation(len(tiles))]
    done = np.cumsum([len(a.features) * len(b.features) for a, b in tiles])
    # A q-value is never below its p-value, so larger p-values need only be counted.
    work = partial(_measure, tester, pvalue_to_z(max_qvalue) * (1 - 1e-12), min_effect)
    parts, n_tests, n_stored = [np.empty(0, RESULT)], 0, 0
    n_in_bin = np.zeros(_N_BINS if min_effect else 0, np.int64)
    progress = "Testing pairs" if verbose else None
    results = map_chunks(work, tiles, n_jobs=n_jobs, progress=progress)
    for i, (part, bins, n_testable) in enumerate(results):
        parts.append(part)
        np.add.at(n_in_bin, bins, 1)
        n_tests += n_testable
        n_stored += len(part)
        if i % _TILES_PER_CHECK == _TILES_PER_CHECK - 1 or i == len(tiles) - 1:
            expected = n_stored * done[-1] / done[i]
            check_memory(
                expected * BYTES_PER_PAIR - n_stored * RESULT.itemsize,
                f"A table of about {expected:,.0f} pairs that may be significant",
                "Set min_effect (to 0.5, say), or test fewer features.",
            )
    pairs = np.concatenate(parts)
    parts.clear()
    pairs = pairs.take(np.argsort(-np.abs(pairs["z"])))
    pvalues = z_to_pvalue(pairs["z"])
    qvalues = _qvalues(pairs["z"], pvalues, n_in_bin, n_tests)
    stored = slice(np.searchsorted(qvalues, max_qvalue, side="right"))
    return RankedPairs(pairs[stored], pvalues[stored], qvalues[stored], n_tests)


def untested(n_pairs: int) -> Array:
    """Results for pairs that have no test."""
    results = np.zeros(n_pairs, RESULT)
    results["effect"] = results["z"] = np.nan
    return results


def retest_pairs(
    tester: Tester, a: Array, b: Array, target: int | None, n_jobs: int | None
) -> Array:
    """The results of the pairs `a` < `b`, in order. An untestable one has n = 0."""
    results = untested(len(a))
    measured = np.asarray(tester.data.codes.any(axis=1))
    possible = measured[a] & measured[b]
    features = np.union1d(a[possible], (b if target is None else a)[possible])
    keys = a.astype(np.int64) << 32 | b
    order = np.argsort(keys)
    keys = keys[order]
    for part, _ in map_chunks(
        tester.measure, tester.tiles(features, target), n_jobs=n_jobs
    ):
        own = part["a"].astype(np.int64) << 32 | part["b"]
        at = np.searchsorted(keys, own).clip(max=len(keys) - 1)
        results[order[at[keys[at] == own]]] = part[keys[at] == own]
    return results
