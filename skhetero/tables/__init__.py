"""Putting several tables into the one that estimators take."""

from ._merge_cohorts import merge_cohorts
from ._merge_views import merge_views

__all__ = ["merge_cohorts", "merge_views"]
