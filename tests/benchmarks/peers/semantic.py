"""Semantic similarity by go3, which reads its input from files."""

import tempfile
from pathlib import Path

import numpy as np
from timing import THREADS


def gene_similarity(obo, gaf, genes, method):
    import go3

    go3.set_num_threads(THREADS)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "go.obo").write_bytes(obo.tobytes())
        (folder / "go.gaf").write_bytes(gaf.tobytes())
        go3.load_go_terms(str(folder / "go.obo"))
        counter = go3.build_term_counter(go3.load_gaf(str(folder / "go.gaf")))
    genes, method = genes.tolist(), str(method)

    def job():
        if method == "resnik":
            # It has no bound, so it does not come back from a distance.
            pairs = [(a, b) for a in genes for b in genes]
            values = go3.compare_gene_pairs_batch(pairs, "BP", method, "bma", counter)
            return np.reshape(values, (len(genes), -1))
        _, distances = go3.gene_distance_matrix(
            genes, "BP", method, "bma", counter, "one_minus"
        )
        return 1 - np.array(distances)

    return job
