"""The terms that describe a set of columns."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from sklearn.utils.validation import check_is_fitted

from .._core.typing import Array
from ..genesets import GeneOntology, overrepresentation
from ._genes import Genes, distinct


def term_sets(ontology: GeneOntology, genes: Genes) -> dict[str, list[str]]:
    """The terms that are neither too narrow to test nor too broad to mean much."""
    return ontology.gene_sets(min_size=3, max_size=200, genes=distinct(genes))


def enrichment(members: Array, genes: Genes, gene_sets: Any) -> pd.DataFrame:
    """Over-representation among some columns, against all that were measured."""
    own = distinct([genes[j] for j in members])
    return overrepresentation(own, gene_sets, background=distinct(genes))


class EnrichedClustersMixin:
    """For estimators whose `fit` leaves each column's genes and each cluster's columns."""

    ontology: GeneOntology | None
    feature_genes_: dict[Any, tuple[Any, ...]]
    _members: Mapping[Any, Array]

    def enriched_terms(self, gene_sets: Any = None) -> pd.DataFrame:
        """Test each cluster for over-represented terms, against all the columns.

        Clusters that were formed by the ontology are enriched by construction, so
        their terms are descriptions and not findings.

        Parameters
        ----------
        gene_sets : mapping of name to genes, default=None
            By default, the ontology's terms with 3 to 200 measured genes.

        Returns
        -------
        enrichment : DataFrame
            The table of `overrepresentation`, indexed by cluster and set.
        """
        check_is_fitted(self)
        genes = list(self.feature_genes_.values())
        if gene_sets is None:
            if self.ontology is None:
                raise ValueError(
                    "There is no ontology. Fit with one, or pass gene_sets."
                )
            gene_sets = term_sets(self.ontology, genes)
        tables = {
            name: enrichment(own, genes, gene_sets)
            for name, own in self._members.items()
        }
        table = pd.concat(tables, names=["cluster"])
        return table[table["overlap"] > 0]
