"""SNP interactions and methylation models."""

from ._beta_mixture import BetaMixture
from ._conditional_logistic import ConditionalLogisticRegression
from ._interaction_test import interaction_test
from ._logic_fs import LogicFSSelector
from ._logic_regression import LogicRegressionClassifier
from ._mdr import MDRClassifier
from ._svm_selector import SVMInteractionSelector

__all__ = [
    "BetaMixture",
    "ConditionalLogisticRegression",
    "LogicFSSelector",
    "LogicRegressionClassifier",
    "MDRClassifier",
    "SVMInteractionSelector",
    "interaction_test",
]
