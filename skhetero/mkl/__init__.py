"""Classification from several assays by multiple kernel learning."""

from ._classifier import SMOMKLClassifier

__all__ = ["SMOMKLClassifier"]
