"""Testing many pairs, and ranking the results."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from .._core.checks import check_memory
from .._core.pairs.tiles import RESULT, Tester
from .._core.parallel import map_chunks
from .._core.pvalues import pvalue_to_z, sorted_qvalues, z_to_pvalue
from .._core.typing import Array

# The peak for each stored pair, while its row of the final table is being built.
BYTES_PER_PAIR = 160


@dataclass(frozen=True)
class Scan:
    """Stored pairs, strongest first, and the number of pairs tested."""

    pairs: Array
    pvalues: Array
    qvalues: Array
    n_tests: int


def scan_pairs(
    tester: Tester,
    features: Array,
    target: int | None,
    *,
    max_qvalue: float,
    n_jobs: int | None,
    verbose: bool,
) -> Scan:
    """Test all pairs of `features`, or each against `target`."""
    tiles = tester.tiles(features, target)
    # A q-value is never below its p-value, so larger p-values need only be counted.
    work = partial(tester.measure, min_z=pvalue_to_z(max_qvalue) * (1 - 1e-12))
    parts, n_tests, n_stored = [np.empty(0, RESULT)], 0, 0
    progress = "Testing pairs" if verbose else None
    for part, n_testable in map_chunks(work, tiles, n_jobs=n_jobs, progress=progress):
        parts.append(part)
        n_tests += n_testable
        n_stored += len(part)
        check_memory(
            n_stored * BYTES_PER_PAIR,
            f"A table of the {n_stored:,} pairs found so far",
            "Lower alpha, or test fewer features.",
        )
    pairs = np.concatenate(parts)
    pairs = pairs.take(np.argsort(-np.abs(pairs["z"])))
    pvalues = z_to_pvalue(pairs["z"])
    qvalues = sorted_qvalues(pvalues, n_tests)
    stored = slice(np.searchsorted(qvalues, max_qvalue, side="right"))
    return Scan(pairs[stored], pvalues[stored], qvalues[stored], n_tests)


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
