"""Associations between features of any type across cohorts, and their network."""

from ._annotate import annotate_modules
from ._bufam import BUFAMAssociator
from ._meta_analysis import MetaAnalysis, meta_analysis
from ._modularity_test import ModularityTest, modularity_test
from ._rdn import RDNModuleFinder
from ._replicate import Replication, replicate

__all__ = [
    "BUFAMAssociator",
    "MetaAnalysis",
    "ModularityTest",
    "RDNModuleFinder",
    "Replication",
    "annotate_modules",
    "meta_analysis",
    "modularity_test",
    "replicate",
]
