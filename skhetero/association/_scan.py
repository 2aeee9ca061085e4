"""Testing many pairs, and ranking the results."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from .._core.checks import check_memory
from .._core.pairs.bootstrap import Bootstrap, Statistic
from .._core.pairs.scores import CodedFeatures
from .._core.pairs.tiles import RESULT, all_tiles, group_features, measure_tile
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
    data: CodedFeatures,
    features: Array,
    target: int | None,
    *,
    null: str,
    n_resamples: int,
    statistics: Mapping[tuple[int, int], Statistic],
    min_samples: int,
    max_qvalue: float,
    seed: int,
    n_jobs: int | None,
    verbose: bool,
) -> Scan:
    """Test all pairs of `features`, or each against `target`."""
    bootstrap = None
    if null == "bootstrap" or statistics:
        bootstrap = Bootstrap.draw(data.codes.shape[1], n_resamples, seed, statistics)
    groups = group_features(data, features, n_resamples if bootstrap else 1)
    if target is None:
        tiles = all_tiles(groups)
    else:
        (outcome,) = group_features(data, np.array([target]))
        tiles = [(group, outcome) for group in groups]
    work = partial(
        measure_tile,
        data,
        null=null,
        min_samples=min_samples,
        bootstrap=bootstrap,
        # A q-value is never below its p-value, so larger p-values need only be counted.
        min_z=pvalue_to_z(max_qvalue) * (1 - 1e-12),
    )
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
