"""Make skhetero/datasets/data/gene_ontology.csv.xz from the public files.

Usage: python tests/data/make_gene_ontology.py FOLDER_OF_PUBLIC_TABLES
"""

import sys
from pathlib import Path

import pandas as pd

from skhetero.io import read_obo

OUT = Path(__file__).parents[2] / "skhetero" / "datasets" / "data"


def main(folder):
    graph = read_obo(folder / "go_bp_2022-07-01.obo.gz")
    table = pd.read_csv(folder / "human_symbol_go_bp.csv.gz", na_filter=False)
    table = table[table["evidence"] != "ND"]
    if table["symbol"].str.contains(" ").any() or not set(table["go_id"]) <= set(graph):
        raise ValueError("A symbol has a space, or a term is not in the graph.")
    genes = table.groupby("go_id")["symbol"].agg(set)
    rows = []
    for term, tags in sorted(graph.nodes(data=True)):
        links = graph.out_edges(term, keys=True)
        lists = (
            {parent for _, parent, key in links if key in ("is_a", "part_of")},
            tags.get("alt_id", []),
            genes.get(term, []),
        )
        rows.append([term, tags["name"], *(" ".join(sorted(x)) for x in lists)])
    columns = ["term", "name", "parents", "former_ids", "genes"]
    pd.DataFrame(rows, columns=columns).to_csv(
        OUT / "gene_ontology.csv.xz", index=False, lineterminator="\n"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]) / "gene_ontology")
