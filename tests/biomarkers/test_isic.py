import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import LeaveOneOut, RepeatedStratifiedKFold
from sklearn.pipeline import make_pipeline

from skhetero import ISICClassifier
from skhetero.datasets import load_gene_ontology, load_liver_proteomics
from skhetero.plotting import (
    ClusterDendrogramDisplay,
    CohortPerformanceDisplay,
    FoldChangeDisplay,
)

MARKERS = [f"P{j}" for j in range(6)]


def study(seed=0, n=120, p=100, effect=1.2, shared=0.0, missing=0.03, cohorts=3):
    """Six markers. With `shared`, all proteins follow a dilution that differs by site."""
    rng = np.random.default_rng(seed)
    y, site = np.arange(n) % 2, np.arange(n) * cohorts // n
    values = rng.normal(20, 1, (n, p)) + shared * (rng.normal(size=n) + site)[:, None]
    values[:, :6] += effect * y[:, None]
    index = pd.MultiIndex.from_arrays([site, range(n)], names=["cohort", "sample"])
    X = pd.DataFrame(values, index).add_prefix("P")
    return X.mask(rng.random((n, p)) < missing), y


def auc(model, X, y):
    return roc_auc_score(y, model.predict_proba(X)[:, 1])


@pytest.fixture(scope="module")
def diluted():
    X, y = study(n=180, shared=1.5, effect=1.6, missing=0.01)
    return ISICClassifier(max_features=15).fit(X[:120], y[:120]), X, y


def test_planted_markers_are_found():
    model = ISICClassifier().fit(*study())
    assert set(model.signature_) == set(MARKERS)
    assert auc(model, *study(1, 400)) > 0.95


def test_many_weak_markers_are_used_though_few_are_significant():
    def weak(seed, n):
        X, y = study(seed, n, 400, effect=0, cohorts=1)
        X.iloc[:, :60] += 0.5 * y[:, None]
        return X, y

    model = ISICClassifier(max_features=30, select_groups=False).fit(*weak(0, 50))
    assert (model.feature_results_["qvalue"] <= 0.05).sum() < 6
    assert len(model.signature_) > 15
    assert auc(model, *weak(1, 400)) > 0.8


def test_references_keep_the_threshold_at_a_new_site(diluted):
    model, X, y = diluted
    plain = clone(model).set_params(references=None).fit(X[:120], y[:120])
    assert len(model.references_) == 5
    assert model.score(X[120:], y[120:]) > 0.8 > 0.7 > plain.score(X[120:], y[120:])


def test_references_go_when_the_disease_is_what_proteins_share():
    X, y = study(n=300, effect=0, cohorts=1)
    severity = 2 * y + np.random.default_rng(1).normal(size=300)
    model = ISICClassifier(max_features=15).fit(X.add(severity, axis=0), y)
    assert not model.references_


def test_prediction_reads_the_signature_alone_and_row_by_row(diluted):
    model, X, _ = diluted
    expected = model.predict_proba(X)
    assert_array_equal(model.predict_proba(X[model.signature_]), expected)
    for row in (0, 70, 150):
        assert_allclose(model.predict_proba(X.iloc[[row]]), expected[[row]])


@settings(max_examples=15)
@given(
    st.integers(0, 99),
    st.integers(1, 14),
    st.integers(1, 7),
    st.sampled_from([None, 1, 2]),
)
def test_limits_hold(seed, max_features, n_clusters, top_k):
    X, y = study(seed, 40, 40, shared=1, missing=0.02 + 0.5 * (seed % 2), cohorts=2)
    model = ISICClassifier(
        n_clusters=n_clusters, max_features=max_features, top_k=top_k
    )
    results = model.fit(X, y).cluster_results_
    assert 1 <= len(model.signature_) <= max_features
    assert len(results) <= n_clusters
    assert results["n_features"].max() <= (top_k or max_features)
    chosen = [
        p for name in results.index[results["selected"]] for p in model.clusters_[name]
    ]
    assert sorted(model.signature_) == sorted(chosen + model.references_)
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@pytest.mark.parametrize("params", [{}, {"cautious": False}])
def test_inner_scores_are_at_chance_on_noise(params):
    fits = (
        ISICClassifier(max_features=12, **params).fit(
            *study(seed, 60, 400, 0, cohorts=1)
        )
        for seed in range(8)
    )
    assert (
        abs(np.mean([fit.cluster_results_["score"].mean() for fit in fits]) - 0.5)
        < 0.04
    )


def by_presence(seed, n):
    X, y = study(seed, n, effect=0, missing=0.2)
    lost = np.random.default_rng(seed + 9).random((n, 6)) < np.where(y, 0.7, 0)[:, None]
    X[MARKERS] = X[MARKERS].mask(lost)
    return X, y


def test_a_signal_in_presence_alone_is_used():
    model = ISICClassifier().fit(*by_presence(0, 120))
    assert set(MARKERS) <= set(model.presence_features_)
    assert auc(model, *by_presence(1, 400)) > 0.93


def test_a_protein_that_was_not_looked_for_is_not_undetected():
    X, y = by_presence(0, 180)
    X.loc[2] = np.nan
    model = ISICClassifier().fit(X, y)
    assert_allclose(model.predict_proba(X[120:]), 0.5)
    new = X[:60].reset_index(drop=True)
    with pytest.warns(UserWarning, match="coverage"):
        absent = model.predict_proba(new.drop(columns=MARKERS[:2]))
    undetected = model.predict_proba(new.assign(P0=np.nan, P1=np.nan))
    assert (absent[:, 1] < undetected[:, 1]).all()


def test_covariates_keep_a_confounded_protein_out():
    X, y = study(n=300, cohorts=1)
    age = 60 + 8 * y + np.random.default_rng(1).normal(0, 8, 300)
    X["P50"] += age / 4
    assert "P50" in ISICClassifier().fit(X, y).signature_
    model = ISICClassifier(covariates=["age"]).fit(X.assign(age=age), y)
    assert set(MARKERS) <= set(model.signature_) <= set(X) - {"P50"}
    assert auc(model, X, y) > 0.95


def test_named_lists_keep_their_most_altered_proteins():
    X, y = study()
    X = X.assign(P1=X["P1"] + y).rename(columns={"P1": "P1;Q1"})
    lists = {"up": ["P0", "gene1", "P40"], "flat": ["P41", "P42"], "gone": ["Z"]}
    model = ISICClassifier(expert_groups=lists, top_k=2, feature_genes={"Q1": "GENE1"})
    with pytest.warns(UserWarning, match="No gene of 'gone'"):
        model.fit(X, y)
    assert model.clusters_["up"] == ["P1;Q1", "P0"]
    assert model.cluster_results_["score"].idxmax() == "up"
    assert list(model.clusters_) == ["up", "flat"]


@pytest.fixture(scope="module")
def annotated():
    ontology = load_gene_ontology()
    X, y = study()
    genes = ["C5", "C6", "C7", "C8A", "C8B", "C9", *ontology.genes[::150]]
    return (
        X,
        y,
        {"ontology": ontology, "feature_genes": dict(zip(X, genes, strict=False))},
    )


@pytest.mark.parametrize("terms", ["enriched", ["complement activation", "GO:0006810"]])
def test_terms_as_groups(annotated, terms):
    X, y, knowledge = annotated
    model = ISICClassifier(expert_groups=terms, top_k=3, **knowledge).fit(X, y)
    best = model.cluster_results_["score"].idxmax()
    assert len(set(model.clusters_[best]) & set(MARKERS)) == 3
    assert set(knowledge["ontology"].genes_of(best)) >= {"C6", "C7", "C9"}
    assert len(ClusterDendrogramDisplay.from_estimator(model).ax_.patches) == len(
        model.clusters_
    )
    plt.close("all")


def test_transfer_keeps_the_clusters_and_refits_the_models(annotated):
    X, y, knowledge = annotated
    model = ISICClassifier(n_clusters=2, **knowledge).fit(X, y)
    # The other species has other names, and its markers fall.
    other, labels = study(5, 240, effect=-1.2, cohorts=1)
    other["P60"] += 9 * labels
    other = other.add_prefix("m")
    genes = {f"m{p}": gene.title() for p, gene in knowledge["feature_genes"].items()}
    genes["mP0"] = "Hc"
    with pytest.warns(UserWarning, match=r"lacks 1 of .*'P0'"):
        model.transfer(other, labels, feature_genes=genes)
    moved = model.transfer(
        other[:80], labels[:80], feature_genes=genes, orthologs={"C5": "Hc"}
    )
    for name, own in model.clusters_.items():
        assert set(moved.clusters_[name]) == {f"m{p}" for p in own}
    assert auc(moved, other[80:], labels[80:]) > 0.93
    assert clone(moved).fit(other[:80], labels[:80]).clusters_ == moved.clusters_
    with pytest.raises(ValueError, match="none of the markers"):
        model.transfer(other, labels)


def test_transfer_keeps_the_references(diluted):
    model, X, y = diluted
    assert model.transfer(X[120:], y[120:]).references_ == model.references_


@pytest.mark.parametrize(
    "cv",
    [LeaveOneOut(), RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=0)],
)
def test_any_splitter_and_three_named_classes(cv):
    X, _ = study(n=24, p=20, effect=0, cohorts=1)
    y = np.array(["a", "b", "c"])[np.arange(24) % 3]
    X = X.assign(P0=X["P0"] + 8 * (y == "a"), P1=X["P1"] + 8 * (y == "b"))
    assert ISICClassifier(n_clusters=2, cv=cv).fit(X, y).score(X, y) > 0.9


def test_references_need_room():
    with pytest.raises(ValueError, match="2 references leave no room"):
        ISICClassifier(references=["P7", "P8"], max_features=2).fit(*study())


def test_dendrogram_shows_leaves_scores_and_terms():
    plasma = load_liver_proteomics()
    model = ISICClassifier(
        n_clusters=2,
        max_features=24,
        ontology=load_gene_ontology(),
        feature_genes=plasma.feature_genes,
    )
    pipeline = make_pipeline(model).fit(plasma.data, plasma.target)
    display = ClusterDendrogramDisplay.from_estimator(pipeline, alpha=1)
    assert len(display.ax_.get_yticklabels()) == len(model.leaves_)
    notes = "\n".join(text.get_text() for text in display.ax_.texts)
    for name, score in model.cluster_results_["score"].items():
        assert f"{name}: {score:.2f}" in notes
    assert ", q = " in notes
    plt.close("all")


def test_fold_changes_have_welch_intervals(diluted):
    model, X, y = diluted
    row = FoldChangeDisplay.from_estimator(model, X, y).changes.loc[(2, "P0")]
    own = X["P0"].to_numpy()[120:]
    test = stats.ttest_ind(own[1::2], own[::2], equal_var=False, nan_policy="omit")
    assert_allclose(row[["low", "high"]], test.confidence_interval())
    plt.close("all")


def test_rates_have_wilson_intervals(diluted):
    model, X, y = diluted
    rates = CohortPerformanceDisplay.from_estimator(model, X, y).rates
    test = stats.binomtest(int((model.predict(X[120::2]) == 0).sum()), 30)
    expected = [test.statistic, *test.proportion_ci(method="wilson")]
    assert_allclose(rates.loc[(2, "specificity"), ["rate", "low", "high"]], expected)
    same = CohortPerformanceDisplay.from_predictions(
        y, model.predict(X), X.index.get_level_values("cohort")
    )
    pd.testing.assert_frame_equal(same.rates, rates)
    plt.close("all")


def test_the_panel_holds_in_each_alzheimer_cohort(public_data):
    from tests.benchmarks.panels import leave_cohorts_out, read_alzheimer

    X, y, _ = read_alzheimer(public_data)
    results = leave_cohorts_out(ISICClassifier(max_features=30), X, y)
    assert results["AUC"].mean() >= 0.87
    assert results[["sensitivity", "specificity"]].min(axis=None) >= 0.6
