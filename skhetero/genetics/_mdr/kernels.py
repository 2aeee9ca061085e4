"""Counting the genotype cells of SNP combinations, with samples as bits.

`planes[snp, level, word]` marks the samples that have a genotype. A group of samples
(one class of one cohort in one fold) fills the words `bounds[g]` to `bounds[g + 1]`.
"""

import numpy as np

from ..._core.jit import kernel, subroutine
from ..._core.typing import Array
from ..._stats.bits import popcount


@subroutine
def _intersect(planes: Array, snps: Array, n_levels: Array, cells: Array) -> int:
    """Fill `cells` with the samples of each genotype cell, and return their number."""
    for word in range(planes.shape[2]):
        cells[0, word] = ~np.uint64(0)
    n_cells = 1
    for snp in snps:
        size = n_levels[snp]
        # From the end, so that a cell is divided before it is overwritten.
        for cell in range(n_cells * size - 1, -1, -1):
            parent, level = cell // size, cell % size
            for word in range(planes.shape[2]):
                cells[cell, word] = cells[parent, word] & planes[snp, level, word]
        n_cells *= size
    return n_cells


@kernel
def count_tables(
    planes: Array,
    bounds: Array,
    combinations: Array,
    n_levels: Array,
    cells: Array,
    counts: Array,
) -> None:
    """Fill `counts[group, cell, combination]`. `cells` is scratch."""
    for row in range(len(combinations)):
        for cell in range(_intersect(planes, combinations[row], n_levels, cells)):
            for group in range(len(bounds) - 1):
                count = 0
                for word in range(bounds[group], bounds[group + 1]):
                    count += popcount(cells[cell, np.uint64(word)])
                counts[group, cell, row] = count


@subroutine
def _count_cell(
    cell: Array,
    tile: Array,
    bounds: Array,
    n_levels: int,
    is_complete: bool,
    width: int,
    counts: Array,
) -> None:
    """Divide a cell by each SNP of `tile[word, level, snp]`, into `counts`."""
    counted = n_levels - 1 if is_complete else n_levels
    for group in range(len(bounds) - 1):
        start, stop = bounds[group], bounds[group + 1]
        rest = stop - (stop - start) % 4
        for level in range(counted):
            for j in range(width):
                counts[group, level, j] = 0
            # Four words to a pass save three loads and stores of each count.
            for w in range(start, rest, 4):
                a, b, c, d = cell[w], cell[w + 1], cell[w + 2], cell[w + 3]
                for j in range(width):
                    counts[group, level, j] += (
                        popcount(a & tile[w, level, j])
                        + popcount(b & tile[w + 1, level, j])
                        + popcount(c & tile[w + 2, level, j])
                        + popcount(d & tile[w + 3, level, j])
                    )
            for w in range(rest, stop):
                a = cell[w]
                for j in range(width):
                    counts[group, level, j] += popcount(a & tile[w, level, j])
        if is_complete:
            size = 0
            for w in range(start, stop):
                size += popcount(cell[w])
            for j in range(width):
                counts[group, counted, j] = size
            for level in range(counted):
                for j in range(width):
                    counts[group, counted, j] -= counts[group, level, j]


@subroutine
def _add_gains(
    counts: Array,
    weights: Array,
    n_levels: int,
    width: int,
    totals: Array,
    excess: Array,
    gains: Array,
) -> None:
    """Add each cell's weighted excess of either class to `gains[model, snp]`."""
    n_models, n_strata = weights.shape
    for level in range(n_levels):
        for stratum in range(n_strata):
            for j in range(width):
                totals[stratum, j] = counts[stratum, level, j]
            for group in range(stratum + n_strata, len(counts), n_strata):
                for j in range(width):
                    totals[stratum, j] += counts[group, level, j]
        for model in range(n_models):
            for j in range(width):
                excess[j] = 0.0
            for low in range(0, n_strata, 2):
                control, case = weights[model, low], weights[model, low + 1]
                if model == 0:
                    for j in range(width):
                        excess[j] += (
                            case * totals[low + 1, j] - control * totals[low, j]
                        )
                    continue
                held = (model - 1) * n_strata + low
                for j in range(width):
                    cases = np.int32(totals[low + 1, j] - counts[held + 1, level, j])
                    controls = np.int32(totals[low, j] - counts[held, level, j])
                    excess[j] += case * cases - control * controls
            for j in range(width):
                gains[model, j] += abs(excess[j])


@kernel
def scan_tile(
    planes: Array,
    bounds: Array,
    n_levels: Array,
    is_complete: Array,
    weights: Array,
    prefixes: Array,
    tile: Array,
    first: int,
    margins: Array,
    cells: Array,
    gains: Array,
) -> None:
    """Fill `gains[model, prefix, snp]` for the SNPs of a tile that precede a prefix.

    The tile starts at SNP `first`, and `margins[group, level, snp]` are its counts.
    A cell or a level that the margins determine is not counted.
    """
    n_groups, tile_levels, size = margins.shape
    counts = np.empty((n_groups, tile_levels, size), np.int32)
    left = np.empty((n_groups, tile_levels, size), np.int32)
    totals = np.empty((weights.shape[1], size), np.int32)
    excess, own = np.empty(size), np.empty((len(weights), size))
    whole_tile = True
    for j in range(size):
        whole_tile &= is_complete[first + j]
    for row in range(len(prefixes)):
        width = min(size, prefixes[row, 0] - first)
        if width <= 0:
            continue
        n_cells = _intersect(planes, prefixes[row], n_levels, cells)
        whole_prefix = n_cells > 1
        for snp in prefixes[row]:
            whole_prefix &= is_complete[snp]
        for model in range(len(weights)):
            for j in range(width):
                own[model, j] = 0.0
        for cell in range(n_cells - whole_prefix):
            _count_cell(
                cells[cell], tile, bounds, tile_levels, whole_tile, width, counts
            )
            _add_gains(counts, weights, tile_levels, width, totals, excess, own)
            if whole_prefix:
                for group in range(n_groups):
                    for level in range(tile_levels):
                        if cell == 0:
                            for j in range(width):
                                left[group, level, j] = margins[group, level, j]
                        for j in range(width):
                            left[group, level, j] -= counts[group, level, j]
        if whole_prefix:
            _add_gains(left, weights, tile_levels, width, totals, excess, own)
        for model in range(len(weights)):
            for j in range(width):
                gains[model, row, np.uint64(first + j)] = own[model, j]
