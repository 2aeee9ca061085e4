"""The drawing of Bayesian networks, judged by the geometry of what is drawn."""

from itertools import combinations, pairwise

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path
from matplotlib.transforms import Bbox
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

from skhetero import BayesianNetwork, BayesianNetworkClassifier
from skhetero.plotting import BayesianNetworkDisplay
from skhetero.plotting._layered_layout import layered_layout


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def chain():
    """a - b - c - d, in which each link is weaker than the last."""
    values = np.random.default_rng(0).normal(size=(400, 4))
    for j, slope in enumerate([2, 0.3, 0.12]):
        values[:, j + 1] += slope * values[:, j]
    return pd.DataFrame(values, columns=list("abcd"))


def legend(display):
    return [text.get_text() for text in display.ax_.get_legend().get_texts()]


def widths(display):
    pairs = display.edges[["source", "target"]].to_numpy()
    drawn = display.ax_.collections[0].get_linewidths()
    return {"".join(sorted(p)): w for p, w in zip(pairs, drawn, strict=True)}


def count_crossings(routes):
    return sum(
        Path(a).intersects_path(Path(b), filled=False)
        for a, b in combinations(routes, 2)
    )


@given(
    st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), max_size=25),
    st.lists(st.integers(-1, 2), min_size=10, max_size=10),
    st.booleans(),
)
def test_any_layout_keeps_tiers_and_edges_clear_of_nodes(pairs, tier_of, acyclic):
    pairs = {frozenset(p): tuple(sorted(p)) if acyclic else p for p in pairs}
    edges = [(a, b) for a, b in pairs.values() if a != b]
    tiers = [
        [n for n in range(10) if tier_of[n] == t] for t in range(3 * (not acyclic))
    ]
    sizes = np.random.default_rng(len(edges)).uniform(15, 80, (10, 2))
    centres, routes = layered_layout(sizes, edges, tiers)
    boxes = [Bbox([c - s / 2, c + s / 2]) for c, s in zip(centres, sizes, strict=True)]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    for early, late in pairwise(filter(None, tiers)):
        assert centres[early, 0].max() < centres[late, 0].min()
    for (a, b), route in zip(edges, routes, strict=True):
        assert boxes[a].padded(0.01).contains(*route[0])
        assert boxes[b].padded(0.01).contains(*route[-1])
        assert not any(
            Path(route).intersects_bbox(box.padded(-0.01), False) for box in boxes
        )
        assert not acyclic or centres[a, 0] < centres[b, 0]


def test_a_shuffled_tree_has_no_crossings():
    rng = np.random.default_rng(0)
    names = rng.permutation(40).tolist()
    edges = [(names[rng.integers(i)], names[i]) for i in range(1, 40)]
    assert (
        count_crossings(layered_layout(np.full((40, 2), 20.0), edges, []).routes) == 0
    )


def test_two_causes_of_two_effects_cross_once():
    edges = [(0, 2), (0, 3), (1, 2), (1, 3)]
    assert count_crossings(layered_layout(np.full((4, 2), 20.0), edges, []).routes) == 1


def test_an_undecided_edge_is_one_dashed_line_without_a_head():
    graph = nx.DiGraph(["ab", "bc"])
    graph.add_edge("c", "b", strength=0.9)
    graph["a"]["b"]["strength"] = 0.2
    display = BayesianNetworkDisplay(graph).plot()
    lines, heads = display.ax_.collections
    assert [dashes is not None for _, dashes in lines.get_linestyles()] == [False, True]
    (head,) = heads.get_paths()
    assert display.ax_.patches[1].get_bbox().padded(0.01).contains(*head.vertices[0])
    assert "direction undecided" in legend(display)
    assert widths(display)["ab"] < widths(display)["bc"]


def test_without_bootstraps_widths_follow_the_gain(chain):
    network = BayesianNetwork(random_state=0).fit(chain[list("abc")])
    display = BayesianNetworkDisplay.from_estimator(network)
    assert widths(display)["ab"] > widths(display)["bc"]
    assert legend(display)[0].startswith("score gain")
    assert not any(own for *_, own in network.cpdag_.edges(data=True))
    with pytest.raises(ValueError, match="min_strength needs bootstraps"):
        BayesianNetworkDisplay.from_estimator(network, min_strength=0.5)


def test_min_strength_hides_weak_edges_and_keeps_their_nodes(chain):
    network = BayesianNetwork(n_bootstraps=30, random_state=0).fit(chain)
    table = network.edge_strengths_.query("in_graph")
    everything = BayesianNetworkDisplay.from_estimator(network)
    assert sorted(everything.edges["strength"]) == sorted(table["strength"])
    strong = BayesianNetworkDisplay.from_estimator(network, min_strength=1)
    assert 0 < len(strong.edges) == (table["strength"] == 1).sum() < len(table)
    assert list(strong.positions) == list("abcd")


def test_tiers_of_a_classifier_in_a_pipeline_are_the_layers(chain):
    classifier = BayesianNetworkClassifier(tiers=["target", ["c", "d"], 0])
    pipeline = make_pipeline("passthrough", classifier)
    pipeline.fit(chain.drop(columns="b"), (chain["b"] > 0).to_numpy())
    _, ax = plt.subplots()
    display = BayesianNetworkDisplay.from_estimator(pipeline, ax=ax)
    x = {node: point[0] for node, point in display.positions.items()}
    assert x["target"] < min(x["c"], x["d"]) <= max(x["c"], x["d"]) < x["a"]
    assert display.ax_ is ax


@pytest.mark.parametrize("inches", [3, 12])
def test_odd_names_fit_their_boxes_in_any_axes(inches):
    names = [r"$\nope{$", "LYMPH_NODES_EXAMINED_POSITIVE", "W" * 40, 7, ("a", 1), "_x"]
    _, ax = plt.subplots(figsize=(inches, inches), layout="constrained")
    BayesianNetworkDisplay(nx.DiGraph(list(pairwise(names)))).plot(
        ax
    ).figure_.canvas.draw()
    assert ax.texts[1].get_text().replace("\n", "") == names[1]
    for text, patch in zip(ax.texts, ax.patches, strict=True):
        assert text.get_window_extent().width < patch.get_window_extent().width + 2


@pytest.mark.parametrize(("n_nodes", "n_edges"), [(0, 0), (1, 0), (60, 0), (300, 450)])
def test_empty_and_large_graphs(n_nodes, n_edges):
    graph = nx.gnm_random_graph(n_nodes, n_edges, seed=0, directed=True)
    display = BayesianNetworkDisplay(graph).plot()
    display.figure_.canvas.draw()
    assert len({tuple(point) for point in display.positions.values()}) == n_nodes
    assert len(display.edges) == graph.to_undirected().number_of_edges()
    assert display.figure_.get_size_inches().max() < 25


@pytest.mark.parametrize(
    ("graph", "layers", "error", "message"),
    [
        (nx.Graph(["ab"]), None, TypeError, "DiGraph; got Graph"),
        (nx.DiGraph(["aa"]), None, ValueError, "'a'.* to itself"),
        (nx.DiGraph(["ab"]), ["a", "z"], ValueError, "layers names 'z'"),
        (nx.DiGraph(["ab"]), ["a", ["a", "b"]], ValueError, "'a'.* twice"),
    ],
)
def test_bad_graphs_and_layers_are_refused(graph, layers, error, message):
    with pytest.raises(error, match=message):
        BayesianNetworkDisplay(graph, layers)


def test_an_unfitted_network_is_refused():
    with pytest.raises(NotFittedError):
        BayesianNetworkDisplay.from_estimator(BayesianNetwork())
