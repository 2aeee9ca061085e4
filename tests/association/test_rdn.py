import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from skhetero import BUFAMAssociator, RDNModuleFinder
from skhetero.association._communities import Edges, girvan_newman, louvain, modularity
from skhetero.datasets import make_cohorts


def weighted(graph, seed):
    a, b = np.array(graph.edges).T
    weights = np.random.default_rng(seed).uniform(0.1, 1, len(a))
    nx.set_edge_attributes(
        graph, dict(zip(graph.edges, weights, strict=True)), "weight"
    )
    return Edges(len(graph), a, b, weights)


def groups(labels):
    return [set(np.flatnonzero(labels == label)) for label in np.unique(labels)]


@given(st.integers(0, 10**6), st.floats(0.3, 3))
def test_louvain_is_as_good_as_networkx(seed, resolution):
    graph = nx.planted_partition_graph(4, 10, 0.5, 0.08, seed=seed)
    edges = weighted(graph, seed)
    labels = louvain(edges, resolution, seed)
    score = nx.community.modularity(graph, groups(labels), resolution=resolution)
    assert modularity(edges, labels, resolution) == pytest.approx(score)
    theirs = nx.community.louvain_communities(graph, resolution=resolution, seed=seed)
    assert (
        score >= nx.community.modularity(graph, theirs, resolution=resolution) - 0.005
    )
    assert all(nx.is_connected(graph.subgraph(group)) for group in groups(labels))


@pytest.mark.parametrize("seed", range(6))
def test_girvan_newman_equals_networkx(seed):
    graph = nx.planted_partition_graph(3, 9, 0.55, 0.1, seed=seed)
    edges = weighted(graph, seed)

    def first_busiest(remaining):
        central = nx.edge_betweenness_centrality(remaining)
        return min(e for e, c in central.items() if c >= max(central.values()) - 1e-12)

    cuts = [
        list(nx.connected_components(graph)),
        *nx.community.girvan_newman(graph, first_busiest),
    ]
    best = max(cuts, key=lambda cut: nx.community.modularity(graph, cut))
    assert set(map(frozenset, groups(girvan_newman(edges, 1.0)))) == set(
        map(frozenset, best)
    )


def test_girvan_newman_refuses_a_huge_graph():
    a, b = np.triu_indices(600, 1)
    with pytest.raises(ValueError, match="Use method='louvain'"):
        girvan_newman(Edges(600, a, b, np.ones(len(a))), 1.0)


@pytest.mark.parametrize("method", ["louvain", "girvan-newman"])
def test_planted_modules_and_their_factors_are_recovered(method):
    cohorts = make_cohorts(900, random_state=0)
    finder = RDNModuleFinder(method=method, random_state=0).fit(cohorts.data)
    assert sorted(map(sorted, finder.modules_[:3])) == cohorts.modules
    assert finder.modules_[3:] == [[f"noise_{i}"] for i in range(4)]
    assert finder.modularity_ == pytest.approx(
        nx.community.modularity(finder.graph_, finder.modules_)
    )
    scores = finder.transform(cohorts.data)
    for m, module in enumerate(finder.modules_[:3]):
        assert set(finder.feature_names_in_[finder.labels_ == m]) == set(module)
        inside = finder.graph_.subgraph(module).degree(weight="weight")
        assert finder.pivots_[m] == max(inside, key=lambda item: item[1])[0]
        factor = cohorts.factors[int(module[0][1])]
        # Higher than any one member's correlation with its factor.
        assert abs(scores.iloc[:, m].corr(factor)) > np.sqrt(0.6)


def test_the_graph_holds_the_significant_pairs():
    X = make_cohorts(random_state=0).data
    finder = RDNModuleFinder(BUFAMAssociator(alpha=0.001), min_effect=0.45).fit(X)
    found = finder.associator_.associations_.query(
        "qvalue <= 0.001 and abs(effect) >= 0.45"
    )
    assert finder.graph_.number_of_edges() == len(found) > 0
    for row in found.itertuples():
        kinds = {
            finder.graph_.nodes[name]["type"] for name in (row.feature_a, row.feature_b)
        }
        sign = 0 if "nominal" in kinds else np.sign(row.effect)
        assert finder.graph_.edges[row.feature_a, row.feature_b] == {
            "weight": abs(row.effect),
            "sign": sign,
            "qvalue": row.qvalue,
        }
    assert finder.set_params(min_effect=1.0).fit(X).graph_.number_of_edges() == 0


@pytest.fixture
def chain():
    """`left` and `right` are never measured together, and both follow `link`."""
    rng, cohort = np.random.default_rng(0), np.repeat(["a", "b"], 200)
    link = rng.normal(size=400) + 10 * (cohort == "b")
    return pd.DataFrame(
        {
            "left": np.where(cohort == "a", link + rng.normal(size=400), np.nan),
            "link": link,
            "right": np.where(cohort == "b", -link + rng.normal(size=400), np.nan),
        },
        pd.Index(cohort, name="cohort"),
    )


def test_scores_are_aligned_means_by_own_cohort_seen_or_not(chain):
    finder = RDNModuleFinder().fit(chain)
    assert finder.pivots_ == ["link"]

    def standardise(table):
        return ((table - table.mean()) / table.std(ddof=0) * [1, 1, -1]).mean(axis=1)

    expected = np.concatenate([standardise(chain.loc[c]) for c in "ab"])
    assert_allclose(finder.transform(chain)["module_0"], expected)
    assert_allclose(
        finder.transform(chain.rename(index=str.upper))["module_0"], expected
    )
    with pytest.warns(UserWarning, match="coverage 0.0%"):
        assert finder.transform(chain[:3] * np.nan).isna().all(axis=None)


def test_indirect_associations(chain):
    finder = RDNModuleFinder().fit(chain)
    effect = finder.associator_.to_matrix()["link"]
    (row,) = finder.indirect_associations().itertuples()
    assert (row.path, row.sign) == (["left", "link", "right"], -1)
    assert row.strength == pytest.approx(-effect["left"] * effect["right"])
    assert RDNModuleFinder().fit(chain.loc["a"]).indirect_associations().empty


def test_nominal_members_and_unseen_levels():
    level = np.arange(90) % 3
    X = pd.DataFrame(
        {"x": np.array([5.0, 0, 10])[level], "kind": np.array(list("uvw"))[level]}
    )
    finder = RDNModuleFinder().fit(X)
    assert_allclose(
        finder.transform(X.assign(x=np.nan)), finder.transform(X), atol=1e-12
    )
    with pytest.warns(UserWarning, match=r"\('kind', 'new'\)"):
        assert_allclose(
            finder.transform(X.assign(kind="new")), finder.transform(X), atol=1e-12
        )
    both = X.assign(x=X["kind"].map({"u": "q", "v": "r", "w": "p"}))
    assert RDNModuleFinder().fit_transform(both)["module_0"].round(6).nunique() == 3


def test_metabric_gives_a_few_sensible_modules(public_data):
    X = pd.read_csv(public_data / "metabric" / "clinical.csv", index_col=0)
    finder = RDNModuleFinder(random_state=0).fit(X)
    module = dict(zip(finder.feature_names_in_, finder.labels_, strict=True))
    assert 2 <= sum(len(m) > 1 for m in finder.modules_) <= 5
    assert module["ER_STATUS"] == module["PR_STATUS"] == module["CLAUDIN_SUBTYPE"]
    assert module["TUMOR_SIZE"] == module["TUMOR_STAGE"] != module["ER_STATUS"]
