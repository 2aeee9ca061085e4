"""Displays. Each holds the numbers that it draws, and has `plot(ax=...)`."""

from ._association import AssociationDisplay
from ._kernel_weights import KernelWeightsDisplay
from ._landscape import LandscapeDisplay
from ._network import ModuleNetworkDisplay
from ._subtypes import GapDisplay, SubtypeHeatmapDisplay

__all__ = [
    "AssociationDisplay",
    "GapDisplay",
    "KernelWeightsDisplay",
    "LandscapeDisplay",
    "ModuleNetworkDisplay",
    "SubtypeHeatmapDisplay",
]
