from collections import defaultdict
from itertools import product

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import xlogy
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, log_loss
from sklearn.pipeline import make_pipeline

from skhetero import LogicFSSelector, LogicRegressionClassifier, SVMInteractionSelector
from skhetero.datasets import make_epistasis
from skhetero.genetics._logic.importance import (
    fit_bag,
    multiple_tree_importance,
    single_tree_importance,
)
from skhetero.genetics._logic.kernels import RIDGE, fit_cells
from skhetero.genetics._logic.rules import prime_implicants
from skhetero.genetics._logic.search import LogicSearch
from skhetero.genetics._logic.trees import AND, OR
from skhetero.plotting import InteractionImportanceDisplay
from tests.benchmarks.snp_rules import are_the_true_rules, read_logicfs

# Of three SNPs: the masks of 0, not 0, not 2 and 2.
CONDITIONS = [(snp, mask) for snp in range(3) for mask in (0b001, 0b110, 0b011, 0b100)]
GRID = np.array(list(product(range(3), repeat=3)))
BOXES = np.array(list(product(range(1, 8), repeat=3)))
IN_BOX = (BOXES[:, None] >> GRID & 1).all(axis=2)
prefix_trees = st.recursive(
    st.integers(0, 11).map(lambda leaf: [leaf]),
    lambda branch: st.tuples(st.sampled_from([AND, OR]), branch, branch).map(
        lambda parts: [parts[0], *parts[1], *parts[2]]
    ),
    max_leaves=8,
)


def meets(rule, X):
    return np.all([(mask >> X[:, snp]) & 1 for snp, mask in rule], axis=0)


def truth_of(tokens, X):
    token = next(tokens)
    if token >= 0:
        return meets([CONDITIONS[token]], X)
    left, right = truth_of(tokens, X), truth_of(tokens, X)
    return left & right if token == AND else left | right


def all_trees(n_leaves, n_conditions):
    if n_leaves == 1:
        return [[leaf] for leaf in range(n_conditions)]
    return [
        [operator, *left, *right]
        for k in range(1, n_leaves)
        for left in all_trees(k, n_conditions)
        for right in all_trees(n_leaves - k, n_conditions)
        for operator in (AND, OR)
    ]


def deviance_of(truth, y):
    risk = np.where(truth, y[truth].sum() / max(truth.sum(), 1), 0.0)
    risk[~truth] = y[~truth].sum() / max((~truth).sum(), 1)
    return -2 * (xlogy(y, risk) + xlogy(1 - y, 1 - risk)).sum()


def ridged(design, y, weights=None):
    model = LogisticRegression(C=1 / RIDGE, solver="newton-cholesky", tol=1e-10)
    return model.fit(design, y, sample_weight=weights)


def simulate(n=1500, seed=0):
    """Two rules that add 1.5 and 2.5 to the log odds."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.binomial(2, 0.4, (n, 8)), columns=list("abcdefgh"))
    truth = np.column_stack([(X.a > 0) & (X.b == 0), X.c == 2])
    return X, (rng.logistic(size=n) < truth @ [1.5, 2.5] - 1).astype(int), truth


@given(prefix_trees, st.booleans())
def test_prime_implicants_equal_brute_force(tokens, negate):
    truth = truth_of(iter(tokens), GRID) != negate
    boxes = BOXES[~(IN_BOX & ~truth).any(axis=1)]
    n_around = (~(boxes[:, None] & ~boxes).any(axis=2)).sum(axis=1)
    expected = {
        tuple((snp, mask) for snp, mask in enumerate(box) if mask != 7)
        for box in boxes[n_around == 1].tolist()
    }
    tree = np.array([*tokens, (len(tokens) + 1) // 2])
    assert set(prime_implicants(tree, CONDITIONS, np.full(3, 3), negate)) == expected


@given(st.integers(0, 10**6), st.integers(1, 4))
def test_cell_fit_equals_scikit_learn(seed, k):
    rng = np.random.default_rng(seed)
    counts = rng.integers(200, size=(2, 2**k)) * (rng.random((2, 2**k)) < 0.6) * 1.0
    counts[0, 0] += 1
    counts[1, -1] += 1
    design = np.tile(np.arange(2**k)[:, None] >> np.arange(k) & 1, (2, 1))
    y, work = np.repeat([0, 1], 2**k), np.empty((k + 3, k + 1))
    model = ridged(design, y, counts.ravel())
    risk = model.predict_proba(design)
    expected = 2 * log_loss(y, risk, sample_weight=counts.ravel(), normalize=False)
    expected += RIDGE * (model.coef_**2).sum()
    assert fit_cells(counts, work) == pytest.approx(expected, abs=1e-5)
    assert_allclose(work[-1], [*model.coef_[0], *model.intercept_], atol=0.01)


@pytest.mark.parametrize("seed", range(2))
def test_annealing_reaches_the_best_of_all_trees(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(3, size=(150, 3)), rng.integers(2, size=150)
    scores = [
        deviance_of(truth_of(iter(tokens), X), y) + 0.5 * size
        for size in (1, 2, 3)
        for tokens in all_trees(size, 12)
        # Every tree has a mirror image that starts so.
        if size < 3 or (tokens[1] >= 0 and tokens[3] < tokens[4])
    ]
    model = LogicRegressionClassifier(max_leaves=3, penalty=0.5, random_state=0)
    assert model.fit(X, y).chain_scores_.min() == pytest.approx(min(scores))


def test_mcmc_samples_the_enumerated_posterior():
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=(60, 2))
    y, penalty = (rng.random(60) < 0.35 + 0.25 * (X[:, 0] == 2)) * 1, 5.0
    # A size m has the prior (8 exp(-penalty / 2))^m, shared equally among its trees.
    mass = {(0, frozenset()): np.exp(-deviance_of(np.zeros(60, bool), y) / 2)}
    mass = defaultdict(float, mass)
    for size in (1, 2, 3):
        trees = all_trees(size, 8)
        prior = (8 * np.exp(-penalty / 2)) ** size / len(trees)
        for tokens in trees:
            table = truth_of(iter(tokens), GRID).reshape(3, 3, 3)
            used = frozenset(j for j in (0, 1) if np.diff(table, axis=j).any())
            likelihood = np.exp(-deviance_of(truth_of(iter(tokens), X), y) / 2)
            mass[size, used] += prior * likelihood
    total = sum(mass.values())
    model = LogicRegressionClassifier(
        max_leaves=3, penalty=penalty, search="mcmc", n_iter=50_000, random_state=0
    )
    inclusion = [sum(v for k, v in mass.items() if j in k[1]) / total for j in (0, 1)]
    assert 0.2 < min(inclusion) < max(inclusion) < 0.95
    assert_allclose(model.fit(X, y).inclusion_[1], inclusion, atol=0.015)
    search = LogicSearch(*model._prepare(X, y, None)[1:], 1, np.ones(60, int))
    sizes = [search.sample(np.zeros((1, 6), int), rng)[:, 0, -1] for _ in range(10)]
    expected = np.bincount([size for size, _ in mass], list(mass.values())) / total
    assert_allclose(np.bincount(np.ravel(sizes)) / np.size(sizes), expected, atol=0.02)


def test_several_trees_are_the_true_logistic_model():
    X, y, truth = simulate()
    model = LogicRegressionClassifier(3, random_state=0).fit(X, y)
    rules, reference = model.rules_.set_index("rule"), ridged(truth, y)
    order = ["a in {1, 2} and b = 0", "c = 2"]
    assert sorted(rules.index) == order
    rules = rules.loc[order]
    assert_allclose(rules["coefficient"], reference.coef_[0], atol=1e-4)
    assert_allclose(rules["n_samples"], truth.sum(axis=0))
    assert_allclose(rules["risk"], y @ truth / truth.sum(axis=0))
    assert_allclose(model.predict_proba(X), reference.predict_proba(truth), atol=1e-5)
    full = 2 * log_loss(y, reference.predict_proba(truth), normalize=False)
    lost = [deviance_of(own, y) - full for own in truth.T[::-1]]
    assert_allclose(rules["deviance_explained"], lost, atol=0.1)


def test_mcmc_splits_its_vote_between_copies_of_a_snp():
    X, y, _ = simulate()
    model = LogicRegressionClassifier(2, search="mcmc", random_state=0)
    inclusion = model.fit(X.assign(twin=X.c), y).inclusion_[1]
    assert_allclose(
        inclusion[["a", "b", "c", "twin", "h"]], [1, 1, 0.5, 0.5, 0], atol=0.1
    )
    assert model.interactions_["rule"][0] == "a in {1, 2} and b = 0"
    assert not hasattr(model.set_params(search="anneal").fit(X, y), "inclusion_")


def test_a_gap_averages_the_predictions_of_its_genotypes():
    X, y, _ = simulate()
    y = y | (X.d == 1)
    model = LogicRegressionClassifier(2, random_state=0).fit(X, y)
    assert "d = 1" in model.rules_["rule"].tolist()
    snps, row = list("acd"), X.iloc[[0]].assign(b=0)
    shares = [X[snp].value_counts(normalize=True) for snp in snps]
    expected = sum(
        np.prod([own[level] for own, level in zip(shares, levels, strict=True)])
        * model.predict_proba(row.assign(**dict(zip(snps, levels, strict=True))))
        for levels in GRID
    )
    gappy = row.assign(**dict.fromkeys(snps, np.nan))
    assert_allclose(model.predict_proba(gappy), expected)


def test_noise_and_gaps_in_cases_alone_give_no_rule():
    for seed in range(10):
        X, y = make_epistasis(400, effect=0, random_state=seed, return_X_y=True)
        X["snp0"] = X["snp0"].mask(y.eq(1) & (np.arange(400) % 4 > 0))
        model = LogicRegressionClassifier(n_init=2, random_state=0).fit(X, y)
        assert model.rules_.empty
        assert_allclose(model.predict_proba(X)[:, 1], y.mean(), atol=1e-5)


def test_rules_describe_the_cases_in_the_users_words():
    X = make_epistasis(300, 4, letters=True, random_state=0).data
    X["site"] = np.resize(["north", "south", "west"], 300)
    y = np.where((X["site"] == "south") & (X["snp1"] != "AA"), "case", "control")
    model = LogicRegressionClassifier(random_state=0).fit(X, y)
    assert model.rules_[["class", "rule", "features"]].to_numpy().tolist() == [
        ["case", "snp1 in {AG, GG} and site = south", ("snp1", "site")]
    ]
    assert (model.predict(X) == y).all()


def test_continuous_columns_are_worded_by_their_terciles():
    X = pd.DataFrame(product(np.arange(1, 21) + 0.5, repeat=2), columns=["age", "bmi"])
    model = LogicRegressionClassifier(n_init=5, random_state=0)
    model.fit(X, (X.age > 14.5) & (X.bmi <= 14.5) | X.age.between(8, 15) & (X.bmi > 15))
    assert set(model.rules_["rule"]) == {
        "age > 14.5 and bmi <= 14.5",
        "age in (7.5, 14.5] and bmi > 14.5",
    }


@pytest.mark.parametrize("n_trees", [1, 2])
def test_importances_follow_their_definitions(n_trees):
    X, y, _ = simulate(300)
    selector = LogicFSSelector(n_trees, penalty=8, n_iter=3000, random_state=0)
    (_, study, settings), X = selector._prepare(X, y, None), X.to_numpy()
    bags = [fit_bag(study, settings, (1, number)) for number in range(5)]
    measure = single_tree_importance if n_trees == 1 else multiple_tree_importance
    gains = measure(bags, study, y == 1)
    assert len(gains) > 4

    def accuracy(trees, uses):
        design = np.zeros((300, n_trees), bool)
        for t, tree in enumerate(trees):
            for rule in tree:
                design[:, t] |= meets(rule, X)
        called = design[:, 0]
        if n_trees > 1:
            called = (
                ridged(design, y, uses).predict_proba(design)[:, 1] > y.mean() + 1e-6
            )
        return balanced_accuracy_score(y[uses == 0], called[uses == 0])

    for rule, gain in gains.items():
        changes = []
        for bag in bags:
            trees = bag.model.trees
            having = trees if n_trees > 1 else [[rule, *bag.model.rules]]
            lacking = [set(tree) - {rule} for tree in trees]
            changes.append(accuracy(having, bag.uses) - accuracy(lacking, bag.uses))
        assert gain == pytest.approx(np.mean(changes), abs=1e-12)


def test_logicfs_selects_the_snps_of_the_true_rules():
    X, y, _ = simulate()
    selector = LogicFSSelector(n_bootstraps=20, random_state=0).fit(X, y)
    assert list(selector.get_feature_names_out()) == ["a", "b", "c"]
    by_snp = selector.interactions_.explode("features").groupby("features")["frequency"]
    inclusion = selector.inclusion_[1][by_snp.max().index]
    assert inclusion.between(by_snp.max(), by_snp.sum() + 1e-9).all()
    first = selector.interactions_["features"][0]
    selector.set_params(max_features=len(first)).fit(X, y)
    assert tuple(selector.get_feature_names_out()) == first


def test_logicfs_keeps_a_locus_that_is_split_among_proxies():
    X, y, _ = simulate()
    selector = LogicFSSelector(n_bootstraps=20, min_importance=0, random_state=0)
    selector.fit(X.assign(c2=X.c, c3=2 - X.c, c4=X.c), y)
    locus = {"c", "c2", "c3", "c4"}
    rules = selector.interactions_
    assert rules[~rules["features"].map(locus.isdisjoint)]["frequency"].max() < 0.5
    assert set(selector.get_feature_names_out()) == {"a", "b", *locus}


def test_logicfs_keeps_only_its_minimum_of_noise():
    X, y = make_epistasis(400, effect=0, random_state=0, return_X_y=True)
    selector = LogicFSSelector(n_bootstraps=30, random_state=0).fit(X, y)
    assert selector.get_support().sum() == 1
    assert selector.set_params(min_frequency=0).fit(X, y).get_support().sum() > 1


@pytest.mark.parametrize(("n_trees", "seed"), [(1, 0), (3, 1)])
def test_recovers_the_rules_of_logicfs(public_data, n_trees, seed):
    X, y = read_logicfs(public_data, seed)
    model = LogicRegressionClassifier(n_trees, random_state=seed).fit(X, y)
    assert are_the_true_rules(model.rules_["rule"])
    selector = LogicFSSelector(n_trees, n_bootstraps=40, random_state=seed).fit(X, y)
    assert are_the_true_rules(selector.interactions_["rule"][:3])


@pytest.mark.parametrize(
    ("estimator", "table", "column", "baseline"),
    [
        (SVMInteractionSelector(), "interactions_", "fitness", 0.5),
        (LogicFSSelector(n_bootstraps=5), "interactions_", "importance", 0),
        (LogicRegressionClassifier(2, n_init=2), "rules_", "deviance_explained", 0),
        (
            LogicRegressionClassifier(search="mcmc", n_init=2),
            "interactions_",
            "frequency",
            0,
        ),
    ],
)
def test_display_draws_the_ranking(estimator, table, column, baseline):
    pipeline = make_pipeline(estimator.set_params(random_state=0)).fit(*simulate()[:2])
    display = InteractionImportanceDisplay.from_estimator(pipeline, top=2)
    expected = getattr(estimator, table)[column].nlargest(2)
    assert_allclose(
        [bar.get_width() + baseline for bar in display.ax_.patches], expected
    )
    plt.close(display.figure_)


def test_display_says_when_there_is_no_rule():
    model = LogicRegressionClassifier().fit(np.ones((10, 2)), np.arange(10) % 2)
    display = InteractionImportanceDisplay.from_estimator(model)
    assert [text.get_text() for text in display.ax_.texts] == ["No rule was found"]
    plt.close(display.figure_)
