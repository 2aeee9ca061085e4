"""One exhaustive scan of the combinations of an order, keeping only the best."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from math import comb

import numpy as np

from ..._core.checks import check_memory
from ..._core.parallel import map_chunks, slices
from ..._core.typing import Array
from ..._stats.bits import pack_bits
from .._genotypes import GAP
from .cells import TOLERANCE, Rule
from .kernels import count_tables, scan_tile

# So many SNPs are counted side by side; their bits then stay in the cache.
_TILE = 256
# A chunk's limits: the numbers that it holds, and the words that it counts.
_NUMBERS, _WORDS = 2_000_000, 300_000_000
_STEPS_PER_TASK = 8


@dataclass(frozen=True)
class Genotypes:
    """Level numbers with SNPs in rows, and a last column of gaps to pad words with.

    SNPs are sorted, so that neighbours agree in their levels and in having gaps.
    """

    codes: Array
    n_levels: Array
    is_complete: Array
    # The column of the table that each SNP was.
    columns: Array

    @classmethod
    def sort(cls, codes: Array, n_levels: Array) -> "Genotypes":
        is_complete, n_levels = codes.min(axis=0) > GAP, np.maximum(n_levels, 1)
        columns = np.lexsort((~is_complete, np.maximum(n_levels, 3)))
        padded = np.full((len(columns), len(codes) + 1), GAP, np.int8)
        padded[:, :-1] = codes.T[columns]
        return cls(padded, n_levels[columns], is_complete[columns], columns)


class Design:
    """Genotypes as bits, grouped by fold, cohort and class.

    A sample's stratum is twice its cohort, plus 1 for a case. Model 0 is trained on
    all `parts`; if there are several, model k is trained on all but the kth.
    """

    def __init__(self, snps: Genotypes, strata: Array, parts: list[Array]) -> None:
        self.snps = snps
        n_strata = strata.max() // 2 * 2 + 2
        rows = np.concatenate(parts)
        part = np.repeat(np.arange(len(parts)), list(map(len, parts)))
        groups = part * n_strata + strata[rows]
        sizes = np.bincount(groups, minlength=len(parts) * n_strata)
        self.bounds = np.append(0, np.cumsum(-(-sizes // 64)))
        shifts = 64 * self.bounds[:-1] - (sizes.cumsum() - sizes)
        samples = np.full(64 * self.bounds[-1], -1)
        samples[np.arange(len(rows)) + shifts.repeat(sizes)] = rows[
            np.argsort(groups, kind="stable")
        ]
        shape = (len(snps.codes), snps.n_levels.max(), self.bounds[-1])
        check_memory(
            shape[0] * shape[1] * (16.0 * shape[2] + 4 * len(sizes)),
            f"Counting {shape[0]:,} SNPs by fold, cohort and class",
            "Use fewer SNPs, folds or cohorts.",
        )
        self.planes = np.empty(shape, np.uint64)
        for block in slices(len(snps.codes), _NUMBERS // max(len(samples), 1)):
            codes = snps.codes[block].take(samples, axis=1)
            for level in range(shape[1]):
                self.planes[block, level] = pack_bits(codes == level)
        self.sizes = self._by_model(sizes.reshape(len(parts), -1, 2))

    @staticmethod
    def _by_model(by_part: Array) -> Array:
        if len(by_part) == 1:
            return by_part
        total = by_part.sum(axis=0, keepdims=True, dtype=by_part.dtype)
        return np.concatenate([total, total - by_part])

    def _count(self, combinations: Array, n_levels: int) -> Array:
        n_cells = n_levels ** combinations.shape[1]
        counts = np.empty((len(self.bounds) - 1, n_cells, len(combinations)), np.int32)
        count_tables(
            self.planes,
            self.bounds,
            np.ascontiguousarray(combinations),
            np.full(len(self.planes), n_levels),
            np.empty((n_cells, self.bounds[-1]), np.uint64),
            counts,
        )
        return counts

    def tables(self, combinations: Array) -> Array:
        """Counts by model, cohort, class, cell and combination.

        Each SNP is given as many levels as the one with most.
        """
        counts = self._count(combinations, self.snps.n_levels[combinations].max())
        return self._by_model(
            counts.reshape(-1, *self.sizes.shape[1:], *counts.shape[1:])
        )

    @cached_property
    def tiles(self) -> list[tuple[Array, int, Array]]:
        """For each run of SNPs: its bits with SNPs last, its start and its counts."""
        tiles = []
        for run in slices(len(self.planes), _TILE):
            n_levels = self.snps.n_levels[run].max()
            bits = np.ascontiguousarray(self.planes[run, :n_levels].T)
            margins = self._count(np.arange(run.start, run.stop)[:, None], n_levels)
            tiles.append((bits, run.start, margins))
        return tiles


def unrank(ranks: Array, order: int, n_snps: int) -> Array:
    """The combinations with these positions in (0, 1), (0, 2), (1, 2), (0, 3), ..."""
    binomials = [np.arange(n_snps)]
    for _ in range(order - 1):
        binomials.append(binomials[-1].cumsum() - binomials[-1])
    combinations = np.empty((len(ranks), order), np.int64)
    for place in reversed(range(order)):
        snps = np.searchsorted(binomials[place], ranks, side="right") - 1
        combinations[:, place], ranks = snps, ranks - binomials[place][snps]
    return combinations


def _highest(gains: Array, count: int) -> Array:
    """The positions of the highest gains, in order. Of equals, the earlier wins."""
    cut = max(len(gains) - count, 0)
    least = gains.max() if count == 1 else np.partition(gains, cut)[cut]
    near = np.flatnonzero((gains >= least - TOLERANCE) & (gains > -np.inf))
    return near[np.argsort(-np.rint(gains[near] / TOLERANCE), kind="stable")[:count]]


# For each model, the gains of its best combinations, and those combinations.
Leaders = list[tuple[Array, Array]]


class CombinationScan:
    """The search of one order. It keeps `n_best` for model 0, and one for each fold."""

    def __init__(self, design: Design, rule: Rule, order: int, n_best: int) -> None:
        self.design, self.rule, self.order = design, rule, order
        self.n_snps, n_models = len(design.planes), len(design.sizes)
        self.keep = [n_best] + [1] * (n_models - 1)
        self.is_tiled = order > 1 and rule.is_additive(order)
        n_cells = int(design.snps.n_levels.max()) ** order
        size = _WORDS // (n_cells * max(design.bounds[-1], 1))
        if self.is_tiled:
            self.total = comb(self.n_snps, order - 1)
            size = min(size, _NUMBERS // n_models) // self.n_snps
            self.weights = np.array([rule.weights(s).ravel() for s in design.sizes])
        else:
            self.total = comb(self.n_snps, order)
            size = min(size, _NUMBERS // (n_cells * design.sizes.size))
        self.starts = range(0, self.total, max(size, 1))

    def _members(self, start: int, order: int) -> Array:
        ranks = np.arange(start, min(start + self.starts.step, self.total))
        return unrank(ranks, order, self.n_snps)

    def _score_tables(self, start: int) -> Leaders:
        combinations, leaders = self._members(start, self.order), []
        for counts, sizes, keep in zip(
            self.design.tables(combinations), self.design.sizes, self.keep, strict=True
        ):
            gains = self.rule.gains(counts, sizes, self.order)
            best = _highest(gains, keep)
            leaders.append((gains[best], combinations[best]))
        return leaders

    def _score_tiles(
        self, tiles: list[tuple[Array, int, Array]], start: int
    ) -> Leaders:
        """Join each combination of one SNP fewer with every SNP before its first."""
        design, snps = self.design, self.design.snps
        prefixes = self._members(start, self.order - 1)
        width = max(prefixes[:, 0].max(), 1)
        gains = np.full((len(self.keep), len(prefixes), width), -np.inf)
        n_cells = snps.n_levels[prefixes].prod(axis=1).max()
        cells = np.empty((n_cells, design.bounds[-1]), np.uint64)
        shared = (design.planes, design.bounds, snps.n_levels, snps.is_complete)
        for tile in tiles[: -(-width // _TILE)]:
            scan_tile(*shared, self.weights, prefixes, *tile, cells, gains)
        leaders = []
        for own, keep in zip(gains, self.keep, strict=True):
            rows, partners = np.divmod(_highest(own.ravel(), keep), width)
            combinations = np.column_stack([partners, prefixes[rows]])
            leaders.append((own[rows, partners], combinations))
        return leaders

    def _merge(self, parts: Iterable[Leaders]) -> Leaders:
        leaders: Leaders = [(np.empty(0), np.empty((0, self.order), np.int64))]
        leaders *= len(self.keep)
        for found in parts:
            for model, both in enumerate(zip(leaders, found, strict=True)):
                gains, combinations = map(np.concatenate, zip(*both, strict=True))
                if len(gains):
                    best = _highest(gains, self.keep[model])
                    leaders[model] = gains[best], combinations[best]
        return leaders

    def run(self, n_jobs: int | None = None, progress: str | None = None) -> Leaders:
        score = (
            partial(self._score_tiles, self.design.tiles)
            if self.is_tiled
            else self._score_tables
        )

        def work(starts: range) -> Leaders:
            return self._merge(map(score, starts))

        # A step fits in the processor's cache, which is too little work to hand out.
        tasks = [
            self.starts[part] for part in slices(len(self.starts), _STEPS_PER_TASK)
        ]
        return self._merge(map_chunks(work, tasks, n_jobs=n_jobs, progress=progress))
