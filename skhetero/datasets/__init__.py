"""Real data that is bundled, and simulators with a known truth."""

from ._bundled import (
    load_acc_multiomics,
    load_breast_cohorts,
    load_liver_proteomics,
    load_rotterdam_gbsg,
)
from ._epistasis import make_epistasis
from ._gene_ontology import load_gene_ontology
from ._simulated import make_cohorts, make_multiomics

__all__ = [
    "load_acc_multiomics",
    "load_breast_cohorts",
    "load_gene_ontology",
    "load_liver_proteomics",
    "load_rotterdam_gbsg",
    "make_cohorts",
    "make_epistasis",
    "make_multiomics",
]
