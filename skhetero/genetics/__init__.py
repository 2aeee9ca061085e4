"""SNP interactions and methylation models."""

from ._logic.classifier import LogicRegressionClassifier
from ._logic.selector import LogicFSSelector
from ._mdr.classifier import MDRClassifier
from ._methylation.mixture import BetaMixture
from ._regression.conditional_logistic import ConditionalLogisticRegression
from ._regression.interaction_test import interaction_test
from ._svm.selector import SVMInteractionSelector

__all__ = [
    "BetaMixture",
    "ConditionalLogisticRegression",
    "LogicFSSelector",
    "LogicRegressionClassifier",
    "MDRClassifier",
    "SVMInteractionSelector",
    "interaction_test",
]
