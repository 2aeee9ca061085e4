"""Finding subtypes of patients."""

from ._sparse_kmeans.subtyper import SparseKMeansSubtyper
from ._survival.comparison import SurvivalComparison, compare_survival

__all__ = ["SparseKMeansSubtyper", "SurvivalComparison", "compare_survival"]
