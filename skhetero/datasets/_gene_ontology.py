"""The Gene Ontology that ships with the package."""

from functools import cache

import pandas as pd

from ..genesets import GeneOntology
from ..genesets._ontology import ontology_of
from ..genesets._ontology_arrays import from_tables
from ._bundled import _DATA

_RELEASE = "releases/2022-07-01"


@cache
def load_gene_ontology() -> GeneOntology:
    """Load the Gene Ontology's biological process branch, with human genes.

    The release is that of 1 July 2022, by the Gene Ontology Consortium, under
    CC BY 4.0. Genes go by their symbols, and electronic annotations are included.
    For another release, branch or species, see `read_obo` and `read_gaf`.

    Returns
    -------
    ontology : GeneOntology
        The same immutable object at every call.

    Examples
    --------
    >>> from skhetero.datasets import load_gene_ontology
    >>> ontology = load_gene_ontology()
    >>> ontology.term_id("DNA repair")
    'GO:0006281'
    """
    with (_DATA / "gene_ontology.csv.xz").open("rb") as file:
        table = pd.read_csv(file, compression="xz", dtype=object, na_filter=False)

    def pairs(column: str, names: list[str]) -> pd.DataFrame:
        rows = zip(table["term"], table[column], strict=True)
        listed = [(term, item) for term, items in rows for item in items.split()]
        return pd.DataFrame(listed, columns=names, dtype=object)

    arrays = from_tables(
        pd.Index(table["term"].tolist()),
        table["name"].tolist(),
        ["biological_process"] * len(table),
        dict(pairs("former_ids", ["term", "old"])[["old", "term"]].to_numpy()),
        pairs("parents", ["child", "parent"]),
        pairs("genes", ["term", "gene"]),
        _RELEASE,
    )
    return ontology_of(arrays)
