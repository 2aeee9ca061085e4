"""Displays. Each holds the numbers that it draws, and has `plot(ax=...)`."""

from ._association import AssociationDisplay
from ._availability import AvailabilityDisplay
from ._bayesian_network import BayesianNetworkDisplay
from ._beta_mixture import BetaMixtureDisplay
from ._cluster_dendrogram import ClusterDendrogramDisplay
from ._cohort_calibration import CohortCalibrationDisplay
from ._cohort_performance import CohortPerformanceDisplay
from ._cohort_scores import CohortScoreDisplay
from ._enrichment import EnrichmentDisplay, RunningSumDisplay
from ._fold_change import FoldChangeDisplay
from ._forest import CohortForestDisplay, HazardRatioDisplay
from ._heatmap import FeatureHeatmapDisplay
from ._interactions import InteractionImportanceDisplay
from ._kaplan_meier import KaplanMeierDisplay
from ._kernel_weights import KernelWeightsDisplay
from ._landscape import ComponentAssociationDisplay, LandscapeDisplay
from ._mdr_cells import MDRCellsDisplay
from ._network import ModuleNetworkDisplay
from ._odds_ratios import OddsRatioDisplay
from ._patient import PatientDisplay
from ._subtypes import GapDisplay, SubtypeHeatmapDisplay

__all__ = [
    "AssociationDisplay",
    "AvailabilityDisplay",
    "BayesianNetworkDisplay",
    "BetaMixtureDisplay",
    "ClusterDendrogramDisplay",
    "CohortCalibrationDisplay",
    "CohortForestDisplay",
    "CohortPerformanceDisplay",
    "CohortScoreDisplay",
    "ComponentAssociationDisplay",
    "EnrichmentDisplay",
    "FeatureHeatmapDisplay",
    "FoldChangeDisplay",
    "GapDisplay",
    "HazardRatioDisplay",
    "InteractionImportanceDisplay",
    "KaplanMeierDisplay",
    "KernelWeightsDisplay",
    "LandscapeDisplay",
    "MDRCellsDisplay",
    "ModuleNetworkDisplay",
    "OddsRatioDisplay",
    "PatientDisplay",
    "RunningSumDisplay",
    "SubtypeHeatmapDisplay",
]
