"""Bayesian networks over clinical, genomic and environmental variables."""

from ._classifier import BayesianNetworkClassifier
from ._dynamic.network import DynamicBayesianNetwork
from ._network import BayesianNetwork

__all__ = ["BayesianNetwork", "BayesianNetworkClassifier", "DynamicBayesianNetwork"]
