"""SNP interactions and methylation models."""

from ._mdr import MDRClassifier

__all__ = ["MDRClassifier"]
