"""Classification from several assays by multiple kernel learning."""

from ._classifier import SMOMKLClassifier
from ._classifier_cv import SMOMKLClassifierCV
from ._importance import view_importance

__all__ = ["SMOMKLClassifier", "SMOMKLClassifierCV", "view_importance"]
