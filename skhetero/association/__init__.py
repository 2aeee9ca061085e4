"""Associations between features of any type across cohorts, and their network."""

from ._bufam import BUFAMAssociator
from ._rdn import RDNModuleFinder

__all__ = ["BUFAMAssociator", "RDNModuleFinder"]
