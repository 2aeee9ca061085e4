"""Putting samples from different cohorts and platforms on one scale."""

from ._cohort_scaler import CohortScaler
from ._em_imputer import RegularizedEMImputer
from ._gene_aggregator import GeneAggregator
from ._housekeeping import HousekeepingRankNormalizer
from ._stable_genes import STABLE_GENES

__all__ = [
    "STABLE_GENES",
    "CohortScaler",
    "GeneAggregator",
    "HousekeepingRankNormalizer",
    "RegularizedEMImputer",
]
