"""Scores, searches, equivalence classes and gaps, against R, brute force and known graphs."""

from itertools import combinations, permutations, product

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import gammaln, xlogy
from sklearn.exceptions import ConvergenceWarning

from skhetero import BayesianNetwork
from skhetero.bayesnet._graphs import undecided_edges
from skhetero.bayesnet._search import score_cache as _score_cache
from tests.bayesnet.reference import (
    cpdag_distance,
    draw_benchmark,
    plain_cpdag,
    random_dag,
    random_table,
)
from tests.marks import one_cohort
from tests.paths import STORED

SEARCHES = ["order", "tabu", "hill-climb"]
seeds = st.integers(0, 10_000)


def pairs(graph):
    return set(map(frozenset, graph.edges))


def test_scores_and_parameters_equal_bnlearns():
    X = pd.read_csv(STORED / "bnlearn_table.csv")
    expected = pd.read_csv(STORED / "bnlearn_results.csv", index_col=0)["value"]
    levels, edges = X // 2 % [2, 3, 4, 2, 3], ["ab", "bd", "cd", "ae", "de"]

    def fit(table, **params):
        given = list(map(tuple, edges))
        return BayesianNetwork(search=None, required_edges=given, **params).fit(table)

    found = [
        fit(levels).structure_score_,
        fit(levels, criterion="bdeu").structure_score_,
        fit(levels, criterion="bdeu", equivalent_sample_size=10).structure_score_,
        fit(levels).score_samples(levels).sum(),
        fit(X).structure_score_,
        fit(X).score_samples(X).sum(),
        *fit(X).query("e", {"a": 1, "d": 2})[["std", "mean"]],
    ]
    assert_allclose(found, expected, rtol=1e-10)


def plain_score(X, child, parents, rows, criterion):
    own, sizes = X[rows], X.nunique()
    if X[child].dtype == float:
        cohorts = pd.get_dummies(own.index.get_level_values(0), drop_first=True)
        columns = [cohorts if name == "cohort" else own[name] for name in parents]
        design = np.column_stack([np.ones(len(own)), *columns])
        residuals = own[child] - design @ np.linalg.lstsq(design, own[child])[0]
        n, k = design.shape
        variance = (residuals**2).sum() / (n - k)
        return -(n * np.log(2 * np.pi * variance) + n - k + np.log(n) * (k + 1)) / 2
    counts = np.zeros(sizes[[*parents, child]])
    np.add.at(counts, tuple(own[[*parents, child]].to_numpy().T), 1)
    counts = counts.reshape(-1, sizes[child])
    totals = counts.sum(axis=1)
    if criterion == "bic":
        fit = xlogy(counts, counts).sum() - xlogy(totals, totals).sum()
        return fit - np.log(len(own)) / 2 * (counts.size - totals.size)
    cells, cases = (
        (gammaln(1 / c.size + c) - gammaln(1 / c.size)).sum() for c in (counts, totals)
    )
    return cells - cases


@given(seeds, st.sampled_from(["bic", "bdeu", "gaussian"]), st.integers(120, 700))
def test_no_single_change_improves_on_the_result(seed, kind, n):
    rng = np.random.default_rng(seed)
    X = random_table(random_dag(4, rng), n, rng, gaussian=kind == "gaussian")
    if kind == "gaussian":
        cohort = rng.integers(3, size=n)
        X = (X + np.outer(cohort, [1, 0, 0.3, 0])).set_axis(
            pd.Index(cohort, name="cohort")
        )
    manipulated = pd.DataFrame(
        rng.random(X.shape) < [0.3, 0, 0, 0.1], columns=X.columns
    )
    criterion, search = kind.replace("gaussian", "bic"), SEARCHES[seed % 3]
    fitted = BayesianNetwork(criterion=criterion, search=search, edge_penalty=0.5)
    graph = (
        fitted.set_params(random_state=0)
        .fit(X, interventions=manipulated.values)
        .graph_
    )

    def score(child, parents):
        return plain_score(
            X, child, list(parents), ~manipulated[child].values, criterion
        )

    own = {child: score(child, graph.pred[child]) for child in X}
    assert_allclose(fitted.structure_score_, sum(own.values()))
    gains = fitted.edge_strengths_.set_index(["source", "target"])["gain"]
    for child, other in product(X, graph):
        if not nx.has_path(graph, child, other):
            change = score(child, set(graph.pred[child]) ^ {other}) - own[child]
            if graph.has_edge(other, child):
                assert_allclose(gains[other, child], -change, atol=1e-8)
            assert change < (-0.5 if graph.has_edge(other, child) else 0.5) + 1e-5


@pytest.mark.parametrize("seed", range(6))
def test_order_search_finds_the_best_of_all_graphs(seed):
    rng = np.random.default_rng(seed)
    X = random_table(random_dag(5, rng, 0.6), 800, rng, gaussian=seed % 2)
    scores = {
        (child, frozenset(parents)): plain_score(X, child, parents, slice(None), "bic")
        for child in X
        for size in range(5)
        for parents in combinations(X.columns.drop(child), size)
    }
    best = max(
        sum(
            max(
                s
                for (c, parents), s in scores.items()
                if c == child and parents <= {*order[:i]}
            )
            for i, child in enumerate(order)
        )
        for order in permutations(X)
    )
    assert_allclose(BayesianNetwork(random_state=0).fit(X).structure_score_, best)


def colliders(graph):
    linked = graph | graph.T
    return {
        (a, b, child)
        for child, own in enumerate(graph)
        for a, b in combinations(np.flatnonzero(own), 2)
        if not linked[a, b]
    }


@given(seeds, st.sampled_from([0, 0.15, 0.3]))
def test_undecided_edges_are_those_that_an_equivalent_graph_reverses(seed, share):
    rng = np.random.default_rng(seed)
    graph = nx.to_numpy_array(random_dag(5, rng, 0.7), dtype=bool).T
    known, reversible = graph & (rng.random(graph.shape) < share), np.zeros_like(graph)
    for order in map(np.array, permutations(range(5))):
        other = (graph | graph.T) & (order[:, None] > order)
        if (other >= known).all() and colliders(other) == colliders(graph):
            reversible |= graph & ~other
    assert (undecided_edges(graph, known) == reversible).all()


def test_a_full_cache_changes_nothing(monkeypatch):
    rng = np.random.default_rng(0)
    X = random_table(random_dag(12, rng, 0.3), 500, rng)
    expected = BayesianNetwork(random_state=0).fit(X).graph_.edges
    monkeypatch.setattr(_score_cache, "check_cache_fits", lambda n_nodes: 3)
    assert BayesianNetwork(random_state=0).fit(X).graph_.edges == expected


@given(seeds, st.sampled_from(SEARCHES))
def test_constraints_hold(seed, search):
    rng = np.random.default_rng(seed)
    X = random_table(random_dag(7, rng, 0.6), 400, rng, gaussian=seed % 2)
    a, b, c, d, e, f, _ = rng.permutation(X.columns)
    tiers, required, forbidden = [[a, b, c], [d, e]], [(b, a), (a, f)], [(c, d), (f, e)]
    fitted = BayesianNetwork(
        search=search,
        tiers=tiers,
        required_edges=required,
        forbidden_edges=forbidden,
        max_parents=2,
        random_state=seed,
    ).fit(X)
    assert nx.is_directed_acyclic_graph(fitted.graph_)
    assert set(required) <= fitted.graph_.edges
    barred = [*forbidden, *product(*tiers[::-1]), *(edge[::-1] for edge in required)]
    assert not fitted.cpdag_.edges & barred
    assert max(degree for _, degree in fitted.graph_.in_degree) <= 2


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"required_edges": [("a", "b"), ("b", "a")]}, "cycle: '.' -> '.' -> '.'"),
        ({"required_edges": [("a", "b")], "tiers": ["b", "a"]}, "later tier"),
        ({"required_edges": [("a", "b")], "forbidden_edges": [("a", "b")]}, "also in"),
        (
            {"required_edges": [("a", "c"), ("b", "c")], "max_parents": 1},
            "give 'c' more",
        ),
        ({"required_edges": [("a", "cohort")]}, "has no parents"),
        ({"tiers": [["a"], ["z"]]}, "tiers names 'z'"),
        ({"tiers": [["a"], ["a", "b"]]}, "'a' twice"),
        ({"criterion": "bdeu"}, "needs discrete"),
    ],
)
def test_constraints_that_cannot_hold_are_explained(params, message):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)), columns=list("abc"))
    with pytest.raises(ValueError, match=message):
        BayesianNetwork(**params).fit(X.assign(cohort=np.arange(30) % 2))


@one_cohort
def test_too_large_a_job_is_refused_with_its_size():
    X = pd.DataFrame(np.random.default_rng(0).integers(10, size=(200, 14)))
    crowded = BayesianNetwork(required_edges=[(j, 0) for j in range(1, 14)])
    with pytest.raises(ValueError, match=r"100,000,000,000,000 cells.*GB"):
        crowded.fit(X)
    with pytest.raises(ValueError, match=r"among 200,000 variables.*GB"):
        BayesianNetwork().fit(np.zeros((3, 200_000)))


@pytest.fixture
def experiment():
    """A cause and its effect. Each was set at random in a quarter of the rows."""
    rng, named = np.random.default_rng(0), np.tile(["cause", "effect", None, None], 500)
    cause = rng.normal(size=2000)
    effect = rng.normal(size=2000) + 2 * cause * (named != "effect")
    return pd.DataFrame({"effect": effect, "cause": cause}), pd.Series(named)


def test_interventions_decide_a_direction_in_every_form(experiment):
    X, named = experiment
    assert len(BayesianNetwork().fit(X).cpdag_.edges) == 2
    flags = pd.get_dummies(named)
    for form in (
        named,
        named.sample(frac=1, random_state=0),
        named.fillna("").tolist(),
        [[] if pd.isna(name) else [name] for name in named],
        flags,
        flags[["effect"]],
        {"cause": named == "cause", "effect": named == "effect"},
        flags[X.columns].to_numpy(),
        flags[X.columns].to_numpy().tolist(),
    ):
        fitted = BayesianNetwork().fit(X, interventions=form)
        assert list(fitted.cpdag_.edges) == [("cause", "effect")]
        assert_allclose(fitted.query("effect", do={"cause": 1}), [2, 1], atol=0.1)


def test_bad_interventions_are_explained(experiment):
    X, named = experiment
    for form, message in [
        (named[:5], "each of the 2000"),
        (named.replace("cause", "Cause"), "names 'Cause'"),
        (np.arange(2000) % 2, "names 0"),
        (named == "cause", "which variable"),
        (True, "each of the 2000"),
        (named.to_frame("target"), "True or False"),
    ]:
        with pytest.raises(ValueError, match=message):
            BayesianNetwork().fit(X, interventions=form)


@pytest.mark.parametrize("gaussian", [True, False])
def test_shifted_cohorts_invent_no_edges(gaussian):
    rng, cohort = np.random.default_rng(0), np.arange(1500) % 3
    X = pd.DataFrame(
        rng.normal(size=(1500, 5)) + cohort[:, None], columns=list("abcde")
    )
    X = (X if gaussian else X > 1).astype(float).assign(cohort=cohort)
    X.loc[cohort == 0, "a"] = np.nan
    fitted = BayesianNetwork(random_state=0).fit(X)
    assert set(fitted.graph_.edges) == {("cohort", name) for name in "abcde"}
    assert len(BayesianNetwork(cohort=None, random_state=0).fit(X).graph_.edges) >= 4


@pytest.mark.parametrize("gaussian", [True, False])
def test_gaps_that_depend_on_other_values_leave_no_bias(gaussian):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(1, 1, 6000)})
    X["b"] = X["a"] + rng.normal(size=6000)
    X = X if gaussian else (X > 1).astype(float)
    gappy = X.assign(a=X["a"].mask((X["b"] >= 1) & (rng.random(6000) < 0.8)))
    fitted, full = (BayesianNetwork(random_state=0).fit(own) for own in (gappy, X))
    assert abs(gappy["a"].mean() - X["a"].mean()) > 0.1
    assert_allclose(fitted.query("a"), full.query("a"), atol=0.03)


def test_a_mediator_that_one_small_cohort_measured_is_found():
    rng, cohort = np.random.default_rng(0), np.arange(3000) < 300
    values = rng.normal(size=(3000, 3))
    values[:, 1] += 0.6 * values[:, 0]
    values[:, 2] += 0.6 * values[:, 1]
    values[~cohort, 1] = np.nan
    X = pd.DataFrame(values, pd.Index(cohort, name="cohort"), list("amz"))
    assert pairs(BayesianNetwork(random_state=0).fit(X).graph_) == {
        frozenset("am"),
        frozenset("mz"),
    }


def test_variables_never_seen_together_are_not_joined():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(600, 1)) + rng.normal(size=(600, 3)))
    X.iloc[:300, 0] = X.iloc[300:, 1] = np.nan
    assert frozenset([0, 1]) not in pairs(BayesianNetwork(random_state=0).fit(X).graph_)
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        BayesianNetwork(max_iter=1).fit(X)


@pytest.mark.parametrize("shape", [(20, 60), (30, 20), (200, 100)])
@one_cohort
def test_noise_gives_few_edges(shape):
    tables = np.random.default_rng(0).normal(size=(10, *shape))
    counts = [len(BayesianNetwork(random_state=0).fit(X).graph_.edges) for X in tables]
    assert np.mean(counts) < 0.05 * shape[1]


def test_bootstraps_tell_strong_edges_from_doubtful_ones():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(400, 6)), columns=list("abcdef"))
    X["c"] += X["a"] + X["b"]
    X["e"] += X["d"]
    tables = [
        BayesianNetwork(n_bootstraps=40, random_state=0, n_jobs=n)
        .fit(X)
        .edge_strengths_
        for n in (1, 2)
    ]
    pd.testing.assert_frame_equal(*tables)
    strong = tables[0][:3].sort_values("target")
    assert (strong["strength"] == 1).all()
    assert list(strong["decided"]) == [True, True, False]
    assert_allclose(strong["direction"], [1, 1, 0.5], atol=0.15)
    assert tables[0]["strength"][3:].max() < 0.6


@pytest.mark.parametrize(
    ("name", "most"), [("child", 2), ("alarm", 8), ("ecoli70", 14)]
)
def test_recovers_benchmark_networks(public_data, name, most):
    rng = np.random.default_rng(1)
    X, truth = draw_benchmark(public_data / "bn_networks", name, 5000, rng)
    fitted = BayesianNetwork(random_state=0).fit(X)
    assert cpdag_distance(fitted.cpdag_, plain_cpdag(truth)) <= most


def test_cohorts_that_lack_variables_beat_any_one_and_imputation(public_data):
    rng = np.random.default_rng(2)
    X, truth = draw_benchmark(public_data / "bn_networks", "alarm", 5000, rng)
    parts = {k: X.iloc[k::3].drop(columns=X.columns[k::5]) for k in range(3)}
    merged = pd.concat(parts, names=["cohort", None])
    imputed = merged.fillna(merged.mode().iloc[0]).reset_index(drop=True)
    ours, *others = (
        cpdag_distance(
            BayesianNetwork(random_state=0).fit(own).cpdag_, plain_cpdag(truth)
        )
        for own in (merged, imputed, *parts.values())
    )
    assert ours < 0.7 * min(others)


def test_finds_sachs_signalling_network(public_data):
    table = pd.read_csv(public_data / "sachs" / "sachs_discrete_interventional.csv")
    known = pd.read_csv(public_data / "sachs" / "graph_17_arcs.csv").to_numpy()
    known = set(map(frozenset, known))
    for seed in range(5):
        X = table.iloc[:, :11].sample(frac=1, axis=1, random_state=seed)
        network = BayesianNetwork(random_state=seed).fit(
            X, interventions=table["target"]
        )
        assert len(pairs(network.graph_) & known) >= 16
        assert len(pairs(network.graph_) - known) <= 7


def test_positive_nodes_explain_the_relapses_after_chemotherapy(public_data):
    nodes, chemo, relapse = (
        "LYMPH_NODES_EXAMINED_POSITIVE",
        "CHEMOTHERAPY",
        "RFS_STATUS",
    )
    tumour = ["ER_STATUS", "HER2_STATUS", "GRADE", "TUMOR_SIZE", "TUMOR_STAGE", nodes]
    tiers = [["AGE_AT_DIAGNOSIS"], tumour, [chemo, "HORMONE_THERAPY"], [relapse]]
    X = pd.read_csv(public_data / "metabric" / "clinical.csv")
    X = X[["COHORT", *(name for tier in tiers for name in tier)]]
    fitted = BayesianNetwork(tiers=tiers, random_state=0).fit(X)
    assert {nodes, "TUMOR_STAGE"} & set(fitted.graph_.pred[chemo])
    seen, done = (
        fitted.query(relapse, **{how: {chemo: "YES"}})
        - fitted.query(relapse, **{how: {chemo: "NO"}})
        for how in ("evidence", "do")
    )
    assert seen["1:Recurred"] > 0.08
    assert abs(done["1:Recurred"]) < 0.02
