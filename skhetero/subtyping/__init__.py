"""Finding subtypes of patients."""

from ._sparse_kmeans import SparseKMeansSubtyper

__all__ = ["SparseKMeansSubtyper"]
