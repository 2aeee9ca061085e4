"""The weighted running sum down a ranked list of genes."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from .._core.checks import check_number, examples
from .._core.jit import kernel, subroutine
from .._core.missing import to_numbers
from .._core.typing import Array
from ._membership import Membership

# Scores closer than this are equal, whatever order their terms were added in.
TOLERANCE = 1e-10


@subroutine
def extremes(members: Array, weights: Array) -> tuple[float, float]:
    """How far the sum rises above zero and falls below it. `members` ascend."""
    total = 0.0
    for i in range(len(members)):
        total += weights[np.uint64(members[i])]
    step = total / (len(weights) - len(members))
    passed = high = low = 0.0
    for i in range(len(members)):
        missed = (members[i] - i) * step
        low = max(low, missed - passed)
        passed += weights[np.uint64(members[i])]
        high = max(high, passed - missed)
    return high / total, low / total


@subroutine
def signed(high: float, low: float) -> float:
    """The enrichment score: the larger excursion, with its sign."""
    return high if high >= low - TOLERANCE else -low


@kernel
def _peaks(starts: Array, positions: Array, weights: Array) -> tuple[Array, Array]:
    """Each set's score, and the entries at which its sum is highest and lowest."""
    scores = np.empty(len(starts) - 1)
    entries = np.empty((len(scores), 2), np.int64)
    for s in range(len(scores)):
        members = positions[starts[s] : starts[s + 1]]
        total = 0.0
        for member in members:
            total += weights[member]
        passed, high, low = 0.0, -1.0, -1.0
        for i in range(len(members)):
            missed = (members[i] - i) / (len(weights) - len(members))
            if missed - passed >= low:
                low, entries[s, 1] = missed - passed, starts[s] + i
            passed += weights[members[i]] / total
            if passed - missed > high:
                high, entries[s, 0] = passed - missed, starts[s] + i
        scores[s] = signed(high, low)
    return scores, entries


@dataclass(frozen=True)
class RankedGenes:
    """Genes from the highest statistic to the lowest, and their steps in the sum."""

    statistics: pd.Series
    weights: Array

    @classmethod
    def of(cls, ranking: Any, weight: float) -> Self:
        """Check and sort a mapping of gene to statistic, leaving out NaN."""
        check_number("weight", weight, 0, 10)
        if not isinstance(ranking, pd.Series | Mapping):
            raise TypeError(
                "ranking must be a Series or dict of gene to statistic; got a "
                f"{type(ranking).__name__}. From a table, take "
                "table.set_index(gene_column)[statistic_column]."
            )
        given = ranking if isinstance(ranking, pd.Series) else pd.Series(dict(ranking))
        values = to_numbers(given.to_frame("ranking"))[:, 0].astype(np.float64)
        known = ~np.isnan(values) & given.index.notna()
        values, genes = values[known], given.index[known]
        if not genes.is_unique:
            raise ValueError(
                f"ranking repeats {examples(genes[genes.duplicated()].unique())}. Keep "
                "one statistic for each gene."
            )
        if len(values) < 2 or values.min() == values.max():
            raise ValueError("ranking needs at least two genes with different values.")
        # Input order is often alphabetical, which would keep tied gene families together.
        hashes = pd.util.hash_array(
            genes.astype(str).to_numpy(object), categorize=False
        )
        order = np.lexsort((hashes, -values))
        sizes = np.abs(values[order])
        # The floor gives equal steps to a set whose statistics are all zero.
        weights = np.maximum((sizes / sizes.max()) ** weight, 1e-100)
        return cls(pd.Series(values[order], genes[order]), weights)

    def scores(self, sets: Membership) -> Array:
        """The enrichment score of each set."""
        return _peaks(sets.starts, sets.positions, self.weights)[0]

    def leading_edges(self, sets: Membership, upward: Array) -> list[list[Hashable]]:
        """Each set's genes from the top to the peak, or from the bottom to the trough."""
        peaks, troughs = _peaks(sets.starts, sets.positions, self.weights)[1].T
        names = self.statistics.index.to_numpy(dtype=object)[sets.positions]
        return [
            (names[start : peak + 1] if up else names[trough:end][::-1]).tolist()
            for start, end, peak, trough, up in zip(
                sets.starts[:-1], sets.starts[1:], peaks, troughs, upward, strict=True
            )
        ]

    def running_sum(self, members: Array) -> Array:
        """The sum after each gene, for the set at the positions `members`."""
        steps = np.full(len(self.weights), -1 / (len(self.weights) - len(members)))
        steps[members] = self.weights[members] / self.weights[members].sum()
        return steps.cumsum()
