"""Semantic similarity of genes."""

import networkx as nx
import numpy as np

from skhetero.datasets import load_gene_ontology
from skhetero.genesets import GeneOntology
from tests.benchmarks.harness import THREADS, Environment, best_time, job

GO3 = Environment("go3", pip=[["go3", "numpy"]])


def as_tree(ontology):
    """The ontology with one parent to a term.

    go3 takes the deepest common ancestor, and any of several at one depth. Only in a
    tree is that always the most informative one, which Resnik's definition takes.
    """
    terms, parents = ontology.names.index, ontology._arrays.parents.tolil().rows
    tree = nx.DiGraph()
    tree.add_nodes_from((term, {"name": name}) for term, name in ontology.names.items())
    tree.add_edges_from(
        (term, terms[min(above)])
        for term, above in zip(terms, parents, strict=True)
        if above
    )
    return GeneOntology(
        tree, {gene: ontology.terms_of(gene) for gene in ontology.genes}
    )


def go3_similarity(ontology, genes, method):
    """go3's matrix and seconds. It follows is_a alone, so part_of is written as is_a."""
    terms, parents = ontology.names.index.to_numpy(), ontology._arrays.parents.tolil()
    obo = "format-version: 1.2\n\n" + "".join(
        f"[Term]\nid: {term}\nname: {name}\nnamespace: biological_process\n"
        + "".join(f"is_a: {parent} ! parent\n" for parent in terms[above])
        + "\n"
        for (term, name), above in zip(
            ontology.names.items(), parents.rows, strict=True
        )
    )
    gaf = "!gaf-version: 2.2\n" + "".join(
        f"DB\t{gene}\t{gene}\tinvolved_in\t{term}\tREF\tIDA\t\tP\t\t\tprotein\t"
        "taxon:9606\t20220701\tDB\t\t\n"
        for gene in ontology.genes
        for term in ontology.terms_of(gene)
    )
    return GO3.run(
        "semantic",
        "gene_similarity",
        obo=np.frombuffer(obo.encode(), np.uint8),
        gaf=np.frombuffer(gaf.encode(), np.uint8),
        genes=np.array(genes, str),
        method=method,
    )


@job
def ontology_similarity(rng):
    ontology = load_gene_ontology()
    genes = rng.choice(ontology.genes, 400, replace=False).tolist()
    deepest, theirs = go3_similarity(ontology, genes, "lin")
    result, ours = best_time(lambda: ontology.gene_similarity(genes, n_jobs=THREADS))
    excess, tree = result.to_numpy() - deepest, as_tree(ontology)
    error = (
        tree.gene_similarity(genes).to_numpy() - go3_similarity(tree, genes, "lin")[0]
    )
    yield (
        "ontology similarity, 400 genes",
        ours,
        "go3",
        theirs,
        5,
        f"within {np.abs(error).max():.0e} on a tree; on the graph ours is higher by "
        f"{excess.min():.3f} to {excess.max():.3f}, mean {excess.mean():.3f}",
    )
