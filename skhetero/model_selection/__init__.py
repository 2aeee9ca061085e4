"""Validation across cohorts: each is predicted by a model that never saw it."""

from ._split import LeaveOneCohortOut
from ._validate import CohortValidation, cross_validate_cohorts

__all__ = ["CohortValidation", "LeaveOneCohortOut", "cross_validate_cohorts"]
