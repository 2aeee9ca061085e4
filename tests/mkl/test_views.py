import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import euclidean_distances, roc_auc_score
from sklearn.metrics.pairwise import laplacian_kernel, linear_kernel
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from skhetero import RankSumSelector, SMOMKLClassifier, SMOMKLClassifierCV
from skhetero.mkl import view_importance
from tests.mkl.test_classifier import simulate


@pytest.mark.parametrize("cache_size", [0.01, 1024])
def test_a_callable_equals_the_kernel_that_it_spells_out(cache_size):
    X, y = simulate(150, n_classes=3, missing_views=0.3)
    own, builtin = (
        SMOMKLClassifier(
            kernels={"a": [kernel, "rbf"]}, tol=1e-8, cache_size=cache_size
        ).fit(X[:100], y[:100])
        for kernel in (lambda A, B: 7 * (linear_kernel(A, B) + 1), "linear")
    )
    assert_allclose(own.decision_function(X), builtin.decision_function(X), atol=1e-6)
    assert own.kernel_names_.tolist()[:3] == ["a__lambda", "a__rbf", "b__linear"]


def test_a_scikit_learn_kernel_gives_its_svc():
    X, y = simulate()
    ours = SMOMKLClassifier(kernels=laplacian_kernel, views=None, tol=1e-8).fit(
        X[:60], y[:60]
    )
    Z = StandardScaler().fit(X[:60]).transform(X)
    svc = SVC(kernel=laplacian_kernel, tol=1e-8).fit(Z[:60], y[:60])
    assert_allclose(ours.decision_function(X), svc.decision_function(Z), atol=1e-5)


@pytest.mark.parametrize(
    ("kernels", "message"),
    [
        (euclidean_distances, "not symmetric and positive"),
        (lambda A, B: 1.0, r"returned the shape \(\)"),
        ({"c": "rbf"}, "names 'c', but the views are 'a', 'b'"),
    ],
)
def test_bad_kernels(kernels, message):
    with pytest.raises(ValueError, match=message):
        SMOMKLClassifier(kernels=kernels).fit(*simulate())


def test_gene_sets_gather_a_gene_from_every_assay():
    rng = np.random.default_rng(0)
    names = [f"{assay}__{gene}" for assay in ("rna", "cna") for gene in "ABCD"]
    X = pd.DataFrame(rng.normal(size=(200, 8)), columns=names)
    sets = {"driver": {"A", "B", "Z"}, "other": ["B", "C"], "unmeasured": ["Y"]}
    y = X["rna__A"] + X["cna__A"] > 0
    with pytest.warns(
        UserWarning, match="lacks 'Z', 'Y'.*'unmeasured' have no columns"
    ):
        fitted = SMOMKLClassifier(views=sets, kernels="linear").fit(X[:120], y[:120])
    assert fitted.views_["driver"] == ["rna__A", "rna__B", "cna__A", "cna__B"]
    importance = view_importance(fitted, X[120:], y[120:], random_state=0)["importance"]
    assert importance["driver"] > 0.4 > 0.02 > abs(importance["other"])
    with pytest.raises(ValueError, match=r"lacks 'Y'.* X has 'rna__A'"):
        SMOMKLClassifier(views={"unmeasured": ["Y"]}).fit(X, y)


def test_an_absent_entrez_id_is_not_taken_for_a_position():
    X, y = simulate()
    X.columns = range(100, 118)
    with pytest.warns(UserWarning, match="X lacks 2"):
        assert SMOMKLClassifier(views={"s": [2, 101]}).fit(X, y).views_ == {"s": [101]}


def clinical_table(n=120):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "age": rng.normal(60, 10, n),
            "stage": rng.choice(["Stage I", "Stage II", "Stage III"], n),
            "smoker": rng.choice(["Yes", "No"], n),
            "site": rng.choice(["colon", "liver", "lung"], n, p=[0.5, 0.4, 0.1]),
        }
    )
    return table, (table["site"] == "liver") ^ (rng.random(n) < 0.1)


def test_mixed_columns_equal_their_encoding_by_hand():
    table, y = clinical_table()
    sites = pd.get_dummies(table["site"]).to_numpy(float)
    numbers = [table["age"], table["stage"].str.len(), table["smoker"] == "Yes"]
    Z = np.column_stack(
        [
            StandardScaler().fit_transform(np.array(numbers, float).T),
            sites / np.sqrt(sites.var(axis=0).sum()),
        ]
    )
    expected = SVC(gamma=1 / 4, tol=1e-8).fit(Z, y).decision_function(Z)
    coded = table.assign(site=pd.factorize(table["site"])[0])
    for X, types in ((table, None), (coded, {"site": "nominal"})):
        ours = SMOMKLClassifier(kernels="rbf", feature_types=types, tol=1e-8).fit(X, y)
        assert_allclose(ours.decision_function(X), expected, atol=1e-5)


def test_levels_are_selected_and_an_unseen_one_counts_as_missing():
    table, y = clinical_table()
    fitted = SMOMKLClassifierCV(selector=RankSumSelector(max_features=1)).fit(table, y)
    assert fitted.selectors_[0]["all"].get_feature_names_out() == ["site=liver"]
    fitted = SMOMKLClassifier().fit(table, y)
    with pytest.warns(UserWarning, match=r"\('site', 'skin'\)"):
        unseen = fitted.decision_function(table.assign(site="skin"))
    assert_allclose(
        unseen, fitted.decision_function(table.assign(site="[Not Available]"))
    )


@pytest.mark.parametrize("selector", [None, RankSumSelector(min_features=3)])
def test_importance_equals_shuffling_the_table(selector):
    X, y = simulate(300, missing_views=0.3)
    fitted = SMOMKLClassifier(selector=selector).fit(X[:200], y[:200])
    X, y, rng, falls = X[200:], y[200:], np.random.default_rng(0), []
    rows, columns = np.flatnonzero(X.iloc[:, 0].notna()), slice(0, 12)
    for _ in range(150):
        shuffled = X.copy()
        shuffled.iloc[rows, columns] = X.iloc[rng.permutation(rows), columns].to_numpy()
        falls.append(roc_auc_score(y, fitted.decision_function(shuffled)))
    falls = roc_auc_score(y, fitted.decision_function(X)) - np.array(falls)
    table = view_importance(fitted, X, y, n_repeats=150, random_state=0)
    assert table.loc["a"].tolist() == pytest.approx(
        [falls.mean(), falls.std(), len(rows)], abs=0.012
    )
    scored = view_importance(
        fitted, X, y, scoring="roc_auc", n_repeats=150, random_state=0
    )
    assert_allclose(scored, table)


def test_a_noise_view_has_weight_but_no_importance():
    X, y = simulate(900, n_classes=3, separation={"a": 1.5})
    fitted = SMOMKLClassifier().fit(X[:300], y[:300])
    assert fitted.view_weights_["b"].min() > 0.2
    importance = view_importance(fitted, X[300:], y[300:], random_state=0)["importance"]
    assert importance["a"] > 0.3 > 0.01 > abs(importance["b"])
    with pytest.raises(ValueError, match="y holds 3, but"):
        view_importance(fitted, X, y + 1)
