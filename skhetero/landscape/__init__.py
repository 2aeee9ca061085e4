"""A map of tumours that is built once and then places single samples."""

from ._diagnostics import (
    component_associations,
    housekeeping_robustness,
    neighborhood_stability,
)
from ._file import load_landscape, save_landscape
from ._frozen_pca import FrozenPCALandscape
from ._neighbors import NeighborProfile, neighbor_profile

__all__ = [
    "FrozenPCALandscape",
    "NeighborProfile",
    "component_associations",
    "housekeeping_robustness",
    "load_landscape",
    "neighbor_profile",
    "neighborhood_stability",
    "save_landscape",
]
