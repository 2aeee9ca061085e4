"""A map of tumours that is built once and then places single samples."""

from ._adapting import adapt_landscape
from ._classifier import LandscapeClassifier
from ._diagnostics import (
    component_associations,
    housekeeping_robustness,
    neighborhood_stability,
)
from ._file import load_landscape, save_landscape
from ._frozen_pca import FrozenPCALandscape
from ._neighbors import NeighborProfile, neighbor_profile
from ._quality import sample_quality

__all__ = [
    "FrozenPCALandscape",
    "LandscapeClassifier",
    "NeighborProfile",
    "adapt_landscape",
    "component_associations",
    "housekeeping_robustness",
    "load_landscape",
    "neighbor_profile",
    "neighborhood_stability",
    "sample_quality",
    "save_landscape",
]
