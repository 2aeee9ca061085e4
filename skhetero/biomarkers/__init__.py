"""Short panels of biomarkers, and the parts that they are built from."""

from ._agglomeration import KnowledgeAgglomeration
from ._bayesian import BayesianIntegrationClassifier
from ._fuzzy_classifier import FuzzyKNeighborsClassifier
from ._isic import ISICClassifier

__all__ = [
    "BayesianIntegrationClassifier",
    "FuzzyKNeighborsClassifier",
    "ISICClassifier",
    "KnowledgeAgglomeration",
]
