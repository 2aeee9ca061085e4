"""GeneOntology, against the definitions written out over sets."""

import copy
import math
import pickle
from types import SimpleNamespace

import joblib
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from skhetero.datasets import load_gene_ontology
from skhetero.genesets import GeneOntology
from skhetero.io import read_obo
from tests.benchmarks.jobs.ontology import as_tree
from tests.paths import STORED

METHODS = ["lin", "resnik", "xoa"]


def random_input(seed):
    """Two branches, with links of every kind within and between them."""
    rng = np.random.default_rng(seed)
    graph, n_terms = nx.MultiDiGraph(), rng.integers(4, 16)
    for i in range(n_terms):
        graph.add_node(f"T:{i}", name=f"term {i}", namespace=f"branch {i % 2}")
        if i >= 2:
            graph.add_edge(f"T:{i}", f"T:{rng.choice(range(i % 2, i, 2))}", "is_a")
            relation = str(rng.choice(["part_of", "regulates"]))
            graph.add_edge(f"T:{i}", f"T:{rng.integers(i)}", relation)
    annotations = {
        f"g{j}": [f"T:{i}" for i in rng.integers(n_terms, size=rng.integers(4))]
        for j in range(rng.integers(2, 10))
    }
    return graph, annotations | {"NA": ["T:2"]}


class BruteForce:
    def __init__(self, graph, annotations):
        self.branch = dict(graph.nodes(data="namespace"))
        kept = nx.DiGraph()
        kept.add_nodes_from(graph)
        kept.add_edges_from(
            (a, b)
            for a, b, key in graph.edges
            if key != "regulates" and self.branch[a] == self.branch[b]
        )
        self.above = {t: nx.descendants(kept, t) | {t} for t in graph}
        self.direct = {g: set(ts) - {"T:0", "T:1"} for g, ts in annotations.items()}
        self.genes = {
            t: {
                g
                for g, ts in self.direct.items()
                if any(t in self.above[u] for u in ts)
            }
            for t in graph
        }

    def information(self, t):
        root = self.genes[f"T:{self.branch[t][-1]}"]
        return -math.log(len(self.genes[t]) / len(root)) if self.genes[t] else math.nan

    def resnik(self, a, b):
        return max(map(self.information, self.above[a] & self.above[b]), default=0)

    def lin(self, a, b):
        total = self.information(a) + self.information(b)
        return 2 * self.resnik(a, b) / total if total else float(a == b)

    def xoa(self, a, b):
        return max(
            self.lin(x, c)
            * len(genes & self.genes[y])
            / math.sqrt(len(genes) * len(self.genes[y]))
            for x, y in [(a, b), (b, a)]
            for c, genes in self.genes.items()
            if genes and self.branch[c] == self.branch[x]
        )

    def terms(self, method, a, b):
        return (
            getattr(self, method)(a, b) if self.genes[a] and self.genes[b] else np.nan
        )

    def best_match(self, method, g, h):
        if not (self.direct.get(g) and self.direct.get(h)):
            return np.nan
        table = np.array(
            [[self.terms(method, a, b) for b in self.direct[h]] for a in self.direct[g]]
        )
        return np.mean([*table.max(0), *table.max(1)])


@given(st.integers(0, 10**6))
def test_propagation_and_information(seed):
    graph, annotations = random_input(seed)
    ontology, truth = GeneOntology(graph, annotations), BruteForce(graph, annotations)
    assert all(ontology.genes_of(t) == sorted(truth.genes[t]) for t in graph)
    assert_allclose(ontology.information_content, [truth.information(t) for t in graph])
    for gene in annotations:
        assert set(ontology.terms_of(gene)) == truth.direct[gene]
        above = {t for t in graph if gene in truth.genes[t]}
        assert set(ontology.terms_of(gene, propagate=True)) == above
    measured = {"NA", "g0", "g1", "g3", "g4", "absent"}
    assert ontology.gene_sets(min_size=2, max_size=3, genes=measured) == {
        f"term {t[2:]} ({t})": sorted(genes & measured)
        for t, genes in truth.genes.items()
        if 2 <= len(genes & measured) <= 3
    }


@pytest.mark.parametrize("method", METHODS)
@given(seed=st.integers(0, 10**6))
def test_similarities(method, seed):
    graph, annotations = random_input(seed)
    ontology, truth = GeneOntology(graph, annotations), BruteForce(graph, annotations)
    terms, genes = [*graph, "T:2"][::-1], ["absent", "NA", *annotations]
    expected = [[truth.terms(method, a, b) for b in terms] for a in terms]
    assert_allclose(
        ontology.term_similarity(terms, method=method), expected, atol=1e-12
    )
    result = ontology.gene_similarity(genes, method=method)
    expected = [[truth.best_match(method, g, h) for h in genes] for g in genes]
    assert_allclose(result, expected, atol=1e-12)
    assert list(result.index) == list(result.columns) == genes


def stored_go3(shape, method):
    """tests/data/make_go3.py stored these."""
    path = STORED / "go3_results.csv"
    return pd.read_csv(path, index_col=[0, 1, 2]).loc[shape].loc[method]


@pytest.fixture(scope="module")
def tree():
    return as_tree(load_gene_ontology())


@pytest.mark.parametrize("method", ["lin", "resnik"])
def test_equals_go3(tree, method):
    """In a tree, go3's deepest common ancestor is the most informative one."""
    expected = stored_go3("tree", method)
    result = tree.gene_similarity(expected.index, method=method)
    assert_allclose(result, expected, rtol=1e-9)


@pytest.mark.parametrize("method", ["lin", "resnik"])
def test_no_ancestor_of_go3_is_more_informative(method):
    deepest = stored_go3("graph", method)
    result = load_gene_ontology().gene_similarity(deepest.index, method=method)
    assert (result.to_numpy() >= deepest.to_numpy() - 1e-9).all()


@pytest.mark.parametrize("method", ["lin", "xoa"])
def test_real_matrices_are_fit_for_clustering(method):
    ontology = load_gene_ontology()
    genes = ontology.genes[::500]
    result = ontology.gene_similarity(genes, method=method).to_numpy()
    assert_array_equal(result, result.T)
    assert_array_equal(result.diagonal(), 1)
    assert 0 <= result.min() <= result.max() <= 1
    assert_array_equal(ontology.gene_similarity(genes, method=method, n_jobs=2), result)
    assert_allclose(
        ontology.gene_similarity(genes[-3:], method=method), result[-3:, -3:]
    )


@pytest.fixture
def small():
    graph = nx.DiGraph([("b", "a"), ("c", "a"), ("d", "b"), ("e", "b")])
    graph.add_edge("c", "b", relation="regulates")
    names = {"a": "all", "b": "DNA repair", "c": "twin", "d": "twin", "e": "unused"}
    nx.set_node_attributes(graph, names, "name")
    return graph, {"X": ["d"], "Y": "c"}


def test_lookup(small):
    ontology = GeneOntology(*small)
    for spelling in ["b", "DNA repair", " dna REPAIR", "DNA repair (b)"]:
        assert spelling in ontology
        assert ontology.genes_of(spelling) == ["X"]
    assert "DNA repairs" not in ontology
    assert ontology.genes_of("unused") == []
    with pytest.raises(ValueError, match="Close names: 'DNA repair'"):
        ontology.genes_of("DNA repairs")
    with pytest.raises(ValueError, match="several terms: 'c', 'd'"):
        ontology.genes_of("twin")


@pytest.mark.parametrize("method", METHODS)
def test_nothing_known(small, method):
    ontology = GeneOntology(*small)
    with pytest.warns(UserWarning, match="None of the genes"):
        result = ontology.gene_similarity(["P04637", None], method=method)
    assert_array_equal(result, np.full((2, 2), np.nan))
    assert ontology.gene_similarity([], method=method).shape == (0, 0)
    assert_array_equal(ontology.term_similarity("e", method=method), [[np.nan]])


def test_is_an_immutable_parameter(small):
    graph, annotations = small
    ontology = GeneOntology(graph, annotations)
    before = joblib.hash(ontology)
    graph.clear()
    annotations.clear()
    names, information = ontology.names, ontology.information_content
    names.iloc[:], information.iloc[:] = "changed", 9.0
    assert ontology.names["a"] == "all"
    assert ontology.information_content["b"] == pytest.approx(math.log(2))
    with pytest.raises(AttributeError, match="cannot be changed"):
        ontology.genes = []
    assert copy.deepcopy(ontology) is clone(ontology, safe=False) is ontology
    assert repr(ontology) == "GeneOntology(5 terms, 2 genes)"
    restored = pickle.loads(pickle.dumps(ontology))
    assert restored.gene_sets(min_size=1) == ontology.gene_sets(min_size=1)
    assert restored.gene_similarity(["X", "Y"]).equals(
        ontology.gene_similarity(["X", "Y"])
    )
    assert joblib.hash(ontology) == before


def test_bad_input(small):
    graph, annotations = small
    with pytest.warns(UserWarning, match="1 of 3 annotations.*'z'"):
        GeneOntology(graph, annotations | {"Z": ["z"]})
    for bad, message in [
        ({"d": ["X"]}, "each gene to its terms"),
        ({}, "empty"),
        ({"X": ["a"]}, "root"),
        (pd.DataFrame({"symbol": ["X"], "term": ["d"]}), "no column 'gene'"),
        (pd.DataFrame({"gene": [None], "term": ["d"]}), "keep_default_na"),
    ]:
        with pytest.raises(ValueError, match=message):
            GeneOntology(graph, bad)
    with pytest.raises(TypeError, match="read_obo"):
        GeneOntology("go.obo", annotations)
    with pytest.raises(TypeError, match="read_gaf"):
        GeneOntology(graph, "human.gaf")
    with pytest.raises(ValueError, match="got 'wang'"):
        GeneOntology(*small).gene_similarity(["X"], method="wang")
    graph.add_edge("b", "d")
    with pytest.raises(ValueError, match="cycle through 'b', 'd'"):
        GeneOntology(graph, annotations)


def test_refuses_what_would_not_fit(monkeypatch):
    ontology = load_gene_ontology()
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=1e9))
    with pytest.raises(ValueError, match="GB of memory"):
        ontology.gene_similarity(ontology.genes)


def test_bundle_equals_its_sources(public_data):
    folder = public_data / "gene_ontology"
    table = pd.read_csv(folder / "human_symbol_go_bp.csv.gz", na_filter=False)
    table = table.rename(columns={"symbol": "gene", "go_id": "term"})
    source = GeneOntology(read_obo(folder / "go_bp_2022-07-01.obo.gz"), table)
    bundle, every = load_gene_ontology(), {"min_size": 1, "max_size": None}
    assert bundle.gene_sets(**every) == source.gene_sets(**every)
    assert bundle.release == source.release
    assert bundle.term_id("GO:0019952") == "GO:0000003"
