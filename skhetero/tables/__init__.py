"""Putting several tables into the one that estimators take."""

from ._harmonize_genes import harmonize_genes
from ._ihc_subtype import ihc_subtype
from ._infer_types import infer_feature_types
from ._merge_cohorts import merge_cohorts
from ._merge_views import merge_views

__all__ = [
    "harmonize_genes",
    "ihc_subtype",
    "infer_feature_types",
    "merge_cohorts",
    "merge_views",
]
