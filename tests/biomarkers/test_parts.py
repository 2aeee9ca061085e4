from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special
from sklearn import config_context, metrics
from sklearn.cluster import AgglomerativeClustering
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score, roc_auc_score
from sklearn.model_selection import GroupKFold, LeaveOneGroupOut, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from skhetero import (
    BayesianIntegrationClassifier,
    FuzzyKNeighborsClassifier,
    KnowledgeAgglomeration,
)
from skhetero.biomarkers import _candidates
from skhetero.biomarkers._choice import Judge, choose, search_subsets
from skhetero.biomarkers._samples import Samples
from skhetero.datasets import load_gene_ontology
from tests.marks import one_cohort

seeds = st.integers(0, 1000)


def classes(seed, n=60, p=5, n_classes=2):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % (n_classes + 1) % n_classes
    X = rng.normal(size=(n, p)) + rng.normal(size=(n, 1))
    return X + 0.7 * rng.normal(size=(n_classes, p))[y], y, rng


@given(seeds, st.sampled_from([1, 4, 50]), st.integers(2, 3))
def test_candidates_agree_with_scikit_learn(seed, p, n_classes):
    X, y, rng = classes(seed, 40, p, n_classes)
    new = rng.normal(size=(9, p))
    lda = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto").fit(X, y)
    assert_allclose(_candidates.fit_lda(X, y)(new), lda.predict_proba(new), atol=1e-4)
    # For two classes it fits one vector, the difference of our two.
    C = _candidates.LOGISTIC_C * (2 if n_classes == 2 else 1)
    expected = LogisticRegression(C=C, tol=1e-9).fit(X, y).predict_proba(new)
    assert_allclose(_candidates.fit_logistic(X, y)(new), expected, atol=1e-4)
    bayes = GaussianNB(var_smoothing=0).fit(X, y)
    bayes.var_[:] = bayes.class_prior_ @ bayes.var_ + _candidates.ADDED_VARIANCE
    assert_allclose(_candidates.fit_naive_bayes(X, y)(new), bayes.predict_proba(new))


@given(seeds, st.integers(1, 9), st.floats(1.2, 4))
def test_crisp_fuzzy_neighbours_are_weighted_neighbours(seed, k, m):
    X, y, rng = classes(seed, n_classes=3)
    X[:, 1:][rng.random((60, 4)) < 0.2] = np.nan
    peer = KNeighborsClassifier(
        k, weights=lambda d: d ** (-2 / (m - 1)), metric="nan_euclidean"
    )
    ours = FuzzyKNeighborsClassifier(k, m=m, memberships="crisp")
    results = [
        model.fit(X[:45], y[:45]).predict_proba(X[45:]) for model in (ours, peer)
    ]
    assert_allclose(*results, atol=1e-6)


def test_soft_memberships_ties_and_empty_rows():
    model = FuzzyKNeighborsClassifier(2).fit([[0], [1], [3], [9]], [0, 0, 1, 1])
    assert_allclose(model.memberships_[:, 0], [0.755, 0.755, 0.49, 0.245])
    assert_allclose(model.predict_proba([[3], [np.nan]])[:, 0], [0.49, 0.5])
    tied = FuzzyKNeighborsClassifier(1, memberships="crisp").fit([[0], [2]], [0, 1])
    assert_allclose(tied.predict_proba([[1]]), 0.5)


@given(seeds, st.integers(1, 12), st.sampled_from(["average", "complete"]))
def test_expression_clusters_agree_with_pandas_and_scikit_learn(seed, count, linkage):
    X, _, rng = classes(seed, p=12)
    X = pd.DataFrame(X).mask(rng.random(X.shape) < 0.3)
    fitted = KnowledgeAgglomeration(count, linkage=linkage).fit(X)
    expected = 1 - X.corr().abs()
    assert_allclose(fitted.distances_, expected, atol=1e-10)
    peer = AgglomerativeClustering(count, metric="precomputed", linkage=linkage)
    assert adjusted_rand_score(peer.fit_predict(expected), fitted.labels_) == 1


def test_the_three_distances_and_both_joint_forms():
    ontology = load_gene_ontology()
    X = pd.DataFrame(classes(0)[0], columns=["P1", "P2-3;P3", "HBB", "P4", "unknown"])
    genes = {"P1": "C8A", "P2": "APOA1", "P3": ["C9"], "P4": "APOA2;nothing"}

    def distances(**params):
        model = KnowledgeAgglomeration(ontology=ontology, feature_genes=genes, **params)
        return model.fit(X).distances_.to_numpy()[np.triu_indices(5, 1)]

    members = [["C8A"], ["APOA1", "C9"], ["HBB"], ["APOA2"], ["unknown"]]
    lin = ontology.gene_similarity([gene for own in members for gene in own])
    function = np.array(
        [1 - lin.loc[a, b].max(axis=None) for a, b in combinations(members, 2)]
    )
    expression, known = distances(distance="expression"), ~np.isnan(function)
    assert known.sum() == 6
    assert_allclose(
        distances(distance="ontology"), np.where(known, function, expression)
    )
    mean = np.where(known, 0.3 * function + 0.7 * expression, expression)
    assert_allclose(distances(ontology_weight=0.3), mean)
    e, f = (
        special.expit((d - np.nanmean(d)) / np.nanstd(d))
        for d in (expression, function)
    )
    assert_allclose(distances(joint="logistic"), np.where(known, (e + f) / 2, e))


@one_cohort
def test_clusters_ignore_cohort_shifts_and_opposed_features_do_not_cancel():
    rng = np.random.default_rng(0)
    factors, cohort = rng.normal(size=(200, 2)), np.arange(200) % 2
    X = factors[:, [0, 0, 0, 1, 1, 1]] * [1, 1, -1, 1, 1, 1] + rng.normal(
        0, 0.3, (200, 6)
    )
    fitted = KnowledgeAgglomeration(2).fit(X)
    assert np.corrcoef(fitted.transform(X)[:, 0], factors[:, 0])[0, 1] > 0.97
    shifted = pd.DataFrame(X + np.outer(cohort, [9, 0, 0, 9, 0, 0])).assign(
        cohort=cohort
    )
    assert_array_equal(
        KnowledgeAgglomeration(2).fit(shifted).labels_, [0, 0, 0, 1, 1, 1]
    )


def test_names_that_match_nothing_are_errors():
    X = pd.DataFrame(classes(0)[0]).add_prefix("Q")
    with pytest.raises(ValueError, match=r"knows none.*'Q0'.*feature_genes"):
        KnowledgeAgglomeration(ontology=load_gene_ontology()).fit(X)
    with pytest.raises(ValueError, match=r"names no column.*'P1'.*'Q0'"):
        KnowledgeAgglomeration(feature_genes={"P1": "C9"}).fit(X)
    with pytest.raises(ValueError, match="needs an ontology"):
        KnowledgeAgglomeration(distance="joint").fit(X)


@given(seeds)
def test_cohort_offsets_are_least_squares(seed):
    X, y, rng = classes(seed, 120, 3, 3)
    cohorts = rng.integers(3, size=120)
    X[rng.random(X.shape) < 0.2] = np.nan
    offsets = Samples(X, y, cohorts, X[:, :0], 3, 3).cohort_offsets(X)
    design = np.hstack([np.eye(3)[cohorts], np.eye(3)[y, 1:]])
    for column, own in zip(X.T, offsets.T, strict=True):
        rows = ~np.isnan(column)
        levels = np.linalg.lstsq(design[rows], column[rows])[0][:3]
        assert_allclose(own, [*(levels - levels.mean()), 0], atol=1e-6)


def judge_of(y, scoring="roc_auc"):
    rows, priors = np.arange(len(y)), np.zeros(y.max() + 1)
    return Judge(rows, y, 0 * y, rows % 5, priors, scoring)


@given(seeds, st.integers(2, 3))
def test_scores_agree_with_scikit_learn(seed, n_classes):
    logs, y, _ = classes(seed, 40, n_classes, n_classes)
    chances = special.softmax(logs, axis=1)
    expected = roc_auc_score(
        y, chances[:, 1] if n_classes == 2 else chances, multi_class="ovr"
    )
    assert_allclose(judge_of(y).score(logs), expected)
    for name in ("accuracy", "balanced_accuracy"):
        expected = getattr(metrics, f"{name}_score")(y, logs.argmax(axis=1))
        assert_allclose(judge_of(y, name).score(logs), expected)


def test_the_best_subset_is_found_and_the_smaller_wins_ties():
    odds, y, _ = classes(1, p=5)
    evidence = np.stack([0 * odds.T, odds.T], axis=-1)
    evidence[0] = 0
    subsets = [list(own) for k in range(1, 5) for own in combinations(range(1, 5), k)]
    best = max(subsets, key=lambda own: roc_auc_score(y, odds[:, own].sum(axis=1)))
    choice = choose(evidence[:, None], judge_of(y), True, False)
    assert np.flatnonzero(choice.kept).tolist() == best


def test_many_groups_are_searched_greedily():
    y = np.arange(400) % 2
    odds = np.random.default_rng(0).normal(size=(20, 400))
    odds[[3, 11, 17]] += y
    subsets, _ = search_subsets(np.stack([0 * odds, odds], axis=-1), judge_of(y))
    assert subsets.sum(axis=1).tolist() == list(range(1, 21))
    assert np.flatnonzero(subsets[2]).tolist() == [3, 11, 17]


def test_the_product_counts_the_prior_once_and_skips_unmeasured_groups():
    X, y, _ = classes(2, 90, 6)
    groups = {"a": [0, 1], "b": [2, 3], "c": [4, 5]}
    model = BayesianIntegrationClassifier(groups, models=["lda"], select_groups=False)
    peer, prior = LinearDiscriminantAnalysis("lsqr", "auto"), np.bincount(y) / 90
    parts = [peer.fit(X[:, own], y).predict_proba(X[:, own]) for own in groups.values()]

    def product(parts):
        joint = prior ** (1 - len(parts)) * np.prod(parts, axis=0)
        return joint / joint.sum(axis=1, keepdims=True)

    assert_allclose(model.fit(X, y).predict_proba(X), product(parts), atol=1e-4)
    lacking = np.where(np.arange(6) < 4, X, np.nan)
    assert_allclose(model.predict_proba(lacking), product(parts[:2]), atol=1e-4)
    for priors, expected in ((None, prior), ("uniform", 0.5), ([0.9, 0.1], [0.9, 0.1])):
        model.set_params(priors=priors).fit(X, y)
        with pytest.warns(UserWarning, match="coverage 0.0%"):
            assert_allclose(model.predict_proba(X[:1] * np.nan)[0], expected)


@pytest.mark.parametrize("cautious", [False, True])
def test_each_group_gets_the_model_that_suits_it(cautious):
    rng = np.random.default_rng(0)
    y = np.arange(400) % 2
    X = pd.DataFrame(
        rng.normal(size=(400, 4)), columns=["xor__a", "xor__b", "no__a", "no__b"]
    )
    X["xor__b"] = X["xor__b"].abs() * np.sign(X["xor__a"]) * (2 * y - 1)
    model = BayesianIntegrationClassifier(cautious=cautious).fit(X, y)
    assert model.cluster_results_.loc["xor", "model"] == "fuzzy_knn"
    assert model.signature_ == ["xor__a", "xor__b"]


def test_groups_reach_the_inner_splitter_by_routing():
    X, y, _ = classes(3)
    model = BayesianIntegrationClassifier(cv=LeaveOneGroupOut())
    groups = np.arange(60) // 15
    with config_context(enable_metadata_routing=True):
        results = cross_validate(
            model,
            X,
            y,
            cv=GroupKFold(2),
            params={"groups": groups},
            return_estimator=True,
            return_indices=True,
        )
    rows = results["indices"]["train"][0]
    expected = model.fit(X[rows], y[rows], groups[rows]).cluster_results_
    pd.testing.assert_frame_equal(results["estimator"][0].cluster_results_, expected)
