"""Questions to a fitted network, against enumeration and the normal distribution."""

from itertools import product

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal, norm
from sklearn.naive_bayes import CategoricalNB

from skhetero import BayesianNetwork, BayesianNetworkClassifier
from skhetero.bayesnet._models import contraction as _contraction
from tests.bayesnet.reference import parse_bif, random_dag, random_table
from tests.marks import one_cohort

seeds = st.integers(0, 10_000)


def fit_given(graph, X, **params):
    return BayesianNetwork(search=None, required_edges=graph, **params).fit(X)


def enumerate_joint(graph, X, do=()):
    """Every combination of levels, and its probability, from counts."""
    sizes = X.nunique()
    cases = pd.DataFrame(product(*map(range, sizes)), columns=X.columns)
    joint = np.ones(len(cases))
    for node in set(graph) - set(do):
        family = [*graph.pred[node], node]
        table = np.full(sizes[family], 1 / sizes[family].prod())
        np.add.at(table, tuple(X[family].to_numpy().T), 1)
        table /= table.sum(axis=-1, keepdims=True)
        joint *= table[tuple(cases[family].to_numpy().T)]
    return cases, pd.Series(joint)


def matching(cases, values):
    return (cases[list(values)] == pd.Series(values)).all(axis=1)


@pytest.mark.filterwarnings("ignore:.*no sample has")
@given(seeds, st.integers(0, 3), st.integers(0, 2))
def test_query_equals_enumeration(seed, n_seen, n_set):
    rng = np.random.default_rng(seed)
    graph = random_dag(6, rng)
    X = random_table(graph, 200, rng)
    target, *others = rng.permutation(X.columns)
    evidence = X.loc[0, others[:n_seen]].to_dict()
    do = X.loc[1, others[3 : 3 + n_set]].to_dict()
    cases, joint = enumerate_joint(graph, X, do)
    expected = joint[matching(cases, evidence | do)].groupby(cases[target]).sum()
    found = fit_given(graph, X).query(target, evidence, do)
    assert list(found.index) == list(expected.index)
    assert_allclose(found, expected / expected.sum())


@pytest.mark.parametrize("batch_cells", [2**21, 8])
@pytest.mark.parametrize("seed", range(5))
def test_likelihood_with_gaps_equals_enumeration(seed, batch_cells, monkeypatch):
    monkeypatch.setattr(_contraction, "_BATCH_CELLS", batch_cells)
    rng = np.random.default_rng(seed)
    graph = random_dag(6, rng)
    X = random_table(graph, 200, rng)
    gappy = X[:25].mask(rng.random((25, 6)) < np.linspace(0, 1, 25)[:, None])
    cases, joint = enumerate_joint(graph, X)
    rows = [row.dropna().to_dict() for _, row in gappy.iterrows()]
    expected = [joint[matching(cases, row)].sum() for row in rows]
    assert_allclose(np.exp(fit_given(graph, X).score_samples(gappy)), expected)


@given(seeds)
def test_a_complete_gaussian_graph_is_the_normal_distribution(seed):
    rng = np.random.default_rng(seed)
    graph = random_dag(4, rng, 1)
    X = random_table(graph, 20_000, rng, gaussian=True) * [1, 10, 0.1, 3] + [
        5,
        0,
        -3,
        1,
    ]
    fitted, mean, cov = fit_given(graph, X), X.mean(), X.cov()
    rows = X[:6].mask(rng.random((6, 4)) < [0, 0.4, 0.4, 0.4])
    seen = [row.dropna() for _, row in rows.iterrows()]
    expected = [
        multivariate_normal(mean[s.index], cov.loc[s.index, s.index]).logpdf(s)
        for s in seen
    ]
    assert_allclose(fitted.score_samples(rows), expected, atol=3e-3)
    given = ["v0", "v2"]
    slopes = np.linalg.solve(cov.loc[given, given], cov.loc[given, "v1"])
    centre = mean["v1"] + slopes @ (X.loc[0, given] - mean[given])
    spread = np.sqrt(cov.loc["v1", "v1"] - slopes @ cov.loc[given, "v1"])
    assert_allclose(
        fitted.query("v1", X.loc[0, given]), [centre, spread], atol=2e-3 * spread
    )


def test_an_unseen_cohort_is_summed_out():
    rng, cohort = np.random.default_rng(0), np.where(np.arange(900) < 300, "a", "b")
    x = pd.Series(rng.normal(size=900) + 4 * (cohort == "a"))
    fitted = BayesianNetwork().fit(pd.DataFrame({"x": x, "cohort": cohort}))
    means = x.groupby(cohort).mean()
    sd = np.sqrt(((x - means[cohort].to_numpy()) ** 2).sum() / 898)
    densities = norm(means, sd).pdf(1.5)
    mixture = densities * [1 / 3, 2 / 3]
    new = pd.DataFrame({"x": 1.5, "cohort": ["a", "b", "new"]})
    assert_allclose(np.exp(fitted.score_samples(new)), [*densities, mixture.sum()])
    assert_allclose(fitted.query("cohort", {"x": 1.5}), mixture / mixture.sum())
    assert_allclose(fitted.query("x"), [x.mean(), x.std()], rtol=1e-3)
    drawn = fitted.sample(5000, random_state=0)
    assert_allclose(drawn["x"].groupby("cohort").mean(), means, atol=0.1)


@pytest.fixture(scope="module")
def clinic():
    """Age confounds a therapy that lowers the risk of relapse by 0.2."""
    rng = np.random.default_rng(0)
    age = rng.uniform(30, 90, 6000)
    treated = rng.random(6000) < 0.15 + 0.6 * (age > 70)
    relapse = rng.random(6000) < 0.3 + 0.5 * (age > 70) - 0.2 * treated
    therapy = np.where(treated, "Yes", "No")
    return pd.DataFrame({"age": age, "therapy": therapy, "relapse": relapse})


TIERS = ["age", "therapy", "relapse"]


def test_doing_differs_from_seeing_and_intervals_cover_it(clinic):
    fitted = BayesianNetwork(
        tiers=TIERS, n_bins=3, n_bootstraps=60, random_state=0
    ).fit(clinic)
    seen = fitted.query("relapse", {"therapy": "yes "})
    done = fitted.query("relapse", do={"therapy": "Yes"}, interval=0.95).loc[True]
    assert seen[True] > 0.4
    assert done["lower"] < 0.1 + 0.5 / 3 < done["upper"] < done["lower"] + 0.07
    arms = {"do": {"therapy": "Yes"}, "versus": {"therapy": "No"}}
    effect = fitted.query("relapse", **arms, interval=0.95).loc[True]
    assert effect["lower"] < -0.2 < effect["upper"] < -0.12
    drawn = fitted.sample(20_000, do={"therapy": "Yes"})
    assert (drawn["therapy"] == "Yes").all()
    assert_allclose(drawn["relapse"].astype(bool).mean(), done["estimate"], atol=0.015)
    assert np.isfinite(fitted.score_samples(drawn)).all()


def test_numbers_and_intervals_both_name_a_bin(clinic):
    fitted = BayesianNetwork(tiers=TIERS).fit(clinic)
    bins = fitted.query("age")
    assert_allclose(bins, [0.25] * 4, atol=0.01)
    assert (fitted.sample(5, do={"age": 31})["age"] == 31).all()
    for interval in bins.index:
        inside = interval.right if np.isfinite(interval.right) else 200
        expected = clinic["relapse"][[age in interval for age in clinic["age"]]].mean()
        for value in (interval, inside):
            assert_allclose(
                fitted.query("relapse", {"age": value})[True], expected, atol=1e-3
            )


def test_do_warns_only_if_an_undecided_direction_matters(clinic):
    fitted = BayesianNetwork(random_state=0).fit(
        clinic.assign(other=np.arange(6000) % 2)
    )
    with pytest.warns(UserWarning, match="direction of .*'therapy'.*tiers"):
        fitted.query("relapse", do={"therapy": "Yes"})
    assert_allclose(fitted.query("other", do={"therapy": "Yes"}), 0.5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            {"evidence": {"therapy": "Maybe"}},
            "'therapy' the value 'Maybe'.*'No', 'Yes'",
        ),
        ({"evidence": {"age": "old"}}, "'age' the value 'old'. Use a number"),
        ({"do": {"therapy": None}}, "do gives 'therapy'"),
        ({"evidence": {"sex": "F"}}, "evidence names 'sex'"),
        ({"evidence": {"relapse": True}}, "only one of"),
        ({"interval": 0.9}, "n_bootstraps"),
    ],
)
def test_bad_questions_are_explained(clinic, arguments, message):
    with pytest.raises(ValueError, match=message):
        BayesianNetwork(tiers=TIERS).fit(clinic).query("relapse", **arguments)


def test_identifiers_are_skipped_and_unseen_levels_named(clinic):
    with pytest.warns(UserWarning, match="identifiers.*'id'"):
        fitted = BayesianNetwork().fit(clinic.assign(id=[f"p{i}" for i in range(6000)]))
    assert list(fitted.graph_) == TIERS
    assert fitted.query("relapse", {"id": "p1"}).equals(fitted.query("relapse"))
    with pytest.warns(UserWarning, match="'therapy', 'Maybe'"):
        found = fitted.score_samples(clinic[:3].assign(therapy="Maybe"))
    assert_allclose(found, fitted.score_samples(clinic[:3].assign(therapy=None)))


def test_a_question_that_no_sample_answers_gets_a_warning(clinic):
    X = clinic.assign(Cohort=np.arange(6000) % 3)
    X = X[(X["age"] > 60) | (X["therapy"] == "No")]
    X.loc[X["Cohort"] == 2, "therapy"] = None
    edges = [("age", "relapse"), ("therapy", "relapse"), ("Cohort", "therapy")]
    fitted = fit_given(edges, X[X["Cohort"] < 2])
    assert fitted.query("relapse", {"age": 85}, {"therapy": "Yes"})[True] > 0.5
    with pytest.warns(UserWarning, match="no sample has"):
        fitted.query("relapse", {"age": 35}, {"therapy": "Yes"})
    with pytest.warns(UserWarning, match="no sample has"):
        fit_given(edges, X).query("therapy", {"Cohort": 2})


def test_too_large_an_inference_is_refused_with_its_size():
    rng, roots = np.random.default_rng(0), range(14)
    edges = [(r, (a, b)) for a in roots for b in range(a) for r in (a, b)]
    graph = nx.relabel_nodes(nx.DiGraph(edges), str)
    X = pd.DataFrame(rng.integers(10, size=(200, len(graph))), columns=list(graph))
    with pytest.raises(ValueError, match=r"table of [\d,]{14,} cells.*GB"):
        fit_given(graph, X).query("0", X.iloc[0].drop(list(map(str, roots))))


@given(seeds)
def test_a_markov_blanket_separates_and_nothing_less_does(seed):
    rng = np.random.default_rng(seed)
    graph = random_dag(7, rng, 0.3)
    fitted = fit_given(graph, random_table(graph, 50, rng))
    blanket = set(fitted.markov_blanket("v0"))
    others = set(graph) - {"v0"}
    assert {
        v for v in others if not fitted.is_d_separated("v0", v, others - {v})
    } == blanket


@one_cohort
def test_bif_holds_the_tables_and_respells_awkward_names(tmp_path):
    rng = np.random.default_rng(0)
    graph = random_dag(4, rng, 0.8)
    X = random_table(graph, 300, rng)
    names = dict(zip(X, ["table", "ER $; {x}", "ER_x", "é\n"], strict=True))
    awkward = X.rename(columns=names)
    awkward["ER_x"] = X["v2"].map({0: "+", 1: "-", 2: "<5"})
    fitted = fit_given(nx.relabel_nodes(graph, names), awkward)
    text = fitted.to_bif(tmp_path / "net.bif")
    assert (tmp_path / "net.bif").read_text() == text
    levels, tables = parse_bif(text)
    assert list(levels) == ["_table", "ER_x_", "ER_x", "_"]
    assert '// ER_x_ is "ER $\\u003b \\u007bx\\u007d"' in text
    codes = {
        word: [fitted.categories_[name].index(value) for value in awkward[name]]
        for word, name in zip(levels, awkward, strict=True)
    }
    expected = sum(
        np.log(table[tuple(codes[node] for node in (*parents, child))])
        for child, (parents, table) in tables.items()
    )
    assert_allclose(fitted.score_samples(awkward), expected)
    with pytest.raises(ValueError, match="only discrete"):
        BayesianNetwork().fit(rng.normal(size=(20, 2))).to_bif()


def test_a_star_is_naive_bayes_even_with_many_features():
    rng = np.random.default_rng(0)
    y = pd.Series(np.tile(["a", "b", "c"], 100), name="kind")
    X = pd.DataFrame(
        rng.random((300, 1200)) < 0.48 + 0.04 * (y == "a").to_numpy()[:, None]
    )
    fitted = BayesianNetworkClassifier(
        search=None, required_edges=[("kind", j) for j in X], equivalent_sample_size=6
    ).fit(X, y)
    expected = CategoricalNB().fit(X, y).predict_proba(X)
    assert_allclose(fitted.predict_proba(X), expected, atol=1e-9)


def test_the_classifier_answers_as_query_does_from_whatever_a_row_has(clinic):
    X, y = clinic.drop(columns="relapse"), clinic["relapse"]
    fitted = BayesianNetworkClassifier(tiers=TIERS).fit(X, y)
    rows = X[:12].mask(np.random.default_rng(0).random((12, 2)) < 0.5)
    expected = [fitted.query("relapse", row) for _, row in rows.iterrows()]
    assert_allclose(fitted.predict_proba(rows), expected)
    assert_allclose(fitted.query("relapse")[True], y.mean(), atol=1e-3)
