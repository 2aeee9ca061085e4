"""A map of tumours that is built once and then places single samples."""

from ._frozen_pca import FrozenPCALandscape

__all__ = ["FrozenPCALandscape"]
