"""Store go3's gene similarities on the bundled ontology (made with go3 2.0.0).

go3 breaks ties in hash order, so the "graph" rows may differ between runs.

Usage: python -m tests.data.make_go3
"""

from pathlib import Path

import pandas as pd

from skhetero.datasets import load_gene_ontology
from tests.benchmarks.jobs.ontology import as_tree, go3_similarity

GENES = ["MSH2", "MLH1", "TP53", "HBB", "ALB", "APOE", "ESR1", "OR2T1", "RPL3", "YWHAZ"]

if __name__ == "__main__":
    shapes = {"graph": load_gene_ontology(), "tree": as_tree(load_gene_ontology())}
    tables = {
        (shape, method): pd.DataFrame(
            go3_similarity(ontology, GENES, method)[0], GENES, GENES
        )
        for shape, ontology in shapes.items()
        for method in ("lin", "resnik")
    }
    pd.concat(tables, names=["shape", "method", "gene"]).to_csv(
        Path(__file__).parent / "go3_results.csv", float_format="%.12g"
    )
