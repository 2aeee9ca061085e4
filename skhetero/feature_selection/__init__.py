"""Selecting features that differ between classes."""

from ._abundance import AbundanceSelector
from ._rank_sum import RankSumSelector
from ._variability import VariabilitySelector

__all__ = ["AbundanceSelector", "RankSumSelector", "VariabilitySelector"]
