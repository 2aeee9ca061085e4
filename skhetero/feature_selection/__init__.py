"""Selecting features that differ between classes."""

from ._rank_sum import RankSumSelector

__all__ = ["RankSumSelector"]
