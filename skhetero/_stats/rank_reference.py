"""Where genes usually rank, which tells what a sample's ranks would be without its gaps."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from .._core.typing import Array
from .detection import gaps_are_low
from .moments import Moments, divide
from .ranks import rank_rows

_THRESHOLDS = ndtri(np.linspace(0, 1, 65))
_LEAST_SPREAD = 0.05


@dataclass(frozen=True)
class RankReference:
    """The mean and spread of each gene's within-sample rank, as a normal score."""

    means: Array
    spreads: Array

    @classmethod
    def of(cls, values: Array) -> Self:
        """From samples with gaps."""
        ranks = rank_rows(values)
        counts = np.count_nonzero(ranks > 0, axis=1, keepdims=True)
        reference = cls._of_shares(divide(ranks - 0.5, counts))
        if (counts == values.shape[1]).all():
            return reference
        return cls._of_shares((reference.complete(ranks) - 0.5) / values.shape[1])

    @classmethod
    def _of_shares(cls, shares: Array) -> Self:
        moments = Moments.of(ndtri(shares))
        # A gene that was seldom seen may rank anywhere.
        variances = (moments.squares + 1) / np.maximum(moments.count, 1)
        return cls(moments.mean, np.maximum(np.sqrt(variances), _LEAST_SPREAD))

    @cached_property
    def _below(self) -> Array:
        """The chance that each gene lies below each threshold."""
        return ndtr((_THRESHOLDS - self.means[:, None]) / self.spreads[:, None])

    @cached_property
    def usual_ranks(self) -> Array:
        """Each gene's expected rank."""
        shares = ndtr(self.means / np.sqrt(1 + self.spreads**2))
        return shares * len(shares) + 0.5

    def _floors(self, missing: Array, everyone: Array) -> Array:
        """For each sample, the threshold below which nothing was detected.

        The other gaps are at random. The mix is that which explains the gaps' mean rank.
        """
        size, counts = missing.shape[1], missing.sum(axis=1, keepdims=True)
        levels = self.usual_ranks - self.usual_ranks.mean()
        found = missing @ levels[:, None]
        possible = (everyone <= counts) & gaps_are_low(missing, levels)[:, None]
        expected = divide(size - counts, size - everyone, 0.0) * (levels @ self._below)
        return np.where(possible, np.abs(expected - found), np.inf).argmin(axis=1)

    def complete(self, ranks: Array) -> Array:
        """Raise each rank by the number of missing genes that probably lie below it."""
        missing = np.isnan(ranks)
        rows = np.flatnonzero(missing.any(axis=1) & ~missing.all(axis=1))
        if not len(rows):
            return ranks
        missing, everyone = missing[rows].astype(float), self._below.sum(axis=0)
        lost = missing @ self._below
        floors = self._floors(missing, everyone)
        for row, own, floor in zip(rows, lost, floors, strict=True):
            undetected, own = everyone[floor], own[floor:] - own[floor]
            others = np.isnan(ranks[row]).sum() - undetected
            below = undetected + own * (others / own[-1] if own[-1] > 0 else 0)
            full = everyone[floor:]
            ranks[row] = np.interp(ranks[row] - 0.5, full - below, full) + 0.5
        return ranks


def anchored_ranks(
    values: Array, anchors: Array, reference: RankReference | None, min_coverage: float
) -> Array:
    """Ranks in each row over the anchors' mean rank; NaN for a row with too few values.

    Without a reference, as in a file of format 1, only observed genes are ranked.
    """
    ranks = rank_rows(values)
    coverage = np.count_nonzero(ranks > 0, axis=1) / ranks.shape[1]
    own = ranks[:, anchors]
    if reference is not None and (coverage < 1).any():
        own = reference.complete(ranks)[:, anchors]
        usual, lost = reference.usual_ranks[anchors], np.isnan(own)
        # Missing anchors rank as usual, but for what the others share.
        shared = np.nansum(own - usual, axis=1) / ((~lost).sum(axis=1) + 2)
        own = np.where(lost, np.maximum(usual + shared[:, None], 1), own)
    inverse = divide((own > 0).sum(axis=1), np.nansum(own, axis=1))
    inverse[coverage < min_coverage] = np.nan
    ranks *= inverse[:, None]
    return ranks
