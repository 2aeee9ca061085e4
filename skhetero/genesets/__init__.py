"""Gene sets: scores for samples, enrichment tests, and the Gene Ontology."""

from ._gsea import gsea
from ._ontology import GeneOntology
from ._overrepresentation import overrepresentation
from ._scorer import GeneSetScorer

__all__ = ["GeneOntology", "GeneSetScorer", "gsea", "overrepresentation"]
