"""Finding subtypes of patients."""

from ._sparse_kmeans import SparseKMeansSubtyper
from ._survival import SurvivalComparison, compare_survival

__all__ = ["SparseKMeansSubtyper", "SurvivalComparison", "compare_survival"]
