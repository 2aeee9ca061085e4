"""Selecting features that differ between classes."""

from ._abundance import AbundanceSelector
from ._rank_sum import RankSumSelector

__all__ = ["AbundanceSelector", "RankSumSelector"]
