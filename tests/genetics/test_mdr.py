"""MDR against brute force, and on known truths."""

import tracemalloc
from collections import Counter
from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit
from statsmodels.stats.contingency_tables import StratifiedTable

from skhetero import MDRClassifier
from skhetero.datasets import make_epistasis
from skhetero.genetics._mdr import scan as _mdr_scan
from skhetero.genetics._mdr.cells import _fisher_limits
from skhetero.plotting import MDRCellsDisplay
from tests.benchmarks.harness import DATA
from tests.genetics import reference as plain
from tests.marks import one_cohort

needs_data = pytest.mark.skipif(not DATA.exists(), reason="needs the shared data")


def draw(seed, n=150, p=6):
    """Columns of one to four levels, some with gaps, and unequal classes."""
    rng = np.random.default_rng(seed)
    X = rng.binomial(rng.choice([0, 1, 2, 2, 2, 2, 3], p), 0.4, (n, p))
    X[rng.random((n, p)) < rng.choice([0, 0, 0.2], p)] = -1
    y = (rng.random(n) < 0.25 + 0.4 * (X[:, 0] + X[:, 1] == 1)).astype(int)
    return X, y


def fit(X, y, *args, **params):
    table = pd.DataFrame(np.where(X < 0, np.nan, X))
    return MDRClassifier(*args, **{"cv": None, "n_best": 10**4} | params).fit(table, y)


def listed(mdr, column="balanced_accuracy"):
    return dict(
        zip(mdr.interactions_["features"], mdr.interactions_[column], strict=True)
    )


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(_mdr_scan, "_TILE", 3)
    monkeypatch.setattr(_mdr_scan, "_NUMBERS", 100)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.integers(0, 10**6),
    st.sampled_from([30, 128, 700]),
    st.integers(1, 4),
    st.sampled_from(["classic", "robust"]),
    st.sampled_from(["balanced_accuracy", "gini", "error"]),
)
def test_every_score_equals_brute_force(seed, n, order, variant, criterion):
    X, y = draw(seed, n)
    rule = {"variant": variant, "criterion": criterion}
    mdr = fit(X, y, order, **rule)
    assert listed(mdr, criterion) == pytest.approx(plain.scores(X, y, order, **rule))
    sign = -1 if criterion == "balanced_accuracy" else 1
    assert (sign * np.diff(mdr.interactions_[criterion]) > -1e-11).all()
    best = mdr.best_features_
    counts = {
        cell: [len(rows) - y[rows].sum(), y[rows].sum()]
        for cell, rows in plain.cells(X, best).items()
    }
    table = mdr.cells_[["controls", "cases"]]
    assert {k: v for k, v in table.T.to_dict("list").items() if sum(v)} == counts
    called = plain.calls(X, best, plain.labels(X, y, best, **rule))
    frame = pd.DataFrame(np.where(X < 0, np.nan, X))
    assert_array_equal(mdr.predict(frame), called > 0)
    assert_array_equal(mdr.transform(frame)["high_risk"].fillna(0.5), (called + 1) / 2)


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize("order", [2, 3, 4])
@pytest.mark.parametrize("seed", range(3))
def test_tiles_and_chunks_lose_nothing(order, seed):
    X, y = draw(seed, 700, 9)
    expected = plain.scores(X, y, order)
    assert listed(fit(X, y, order, cv=3, n_jobs=2)) == pytest.approx(expected)
    top = fit(X, y, order, n_best=4).interactions_["balanced_accuracy"]
    assert_allclose(top, sorted(expected.values())[:-5:-1])


@pytest.mark.parametrize("rule", [{}, {"variant": "robust"}, {"criterion": "error"}])
@pytest.mark.parametrize(
    "cv", [KFold(4), ShuffleSplit(3, test_size=0.3, random_state=0)]
)
def test_each_fold_repeats_the_search(cv, rule):
    X, y = draw(4, 601)
    y = np.random.default_rng(0).permutation(y)
    pick = min if "criterion" in rule else max
    winners, truth, called = [], [], []
    for train, test in cv.split(X):
        scores = plain.scores(X[train], y[train], 2, **rule)
        best = pick(scores.values())
        # Of equals, the search keeps the first that it meets.
        winner = tuple(fit(X[train], y[train], **rule).best_features_)
        assert scores[winner] == pytest.approx(best)
        winners.append(winner)
        labels = plain.labels(X[train], y[train], winner, **rule)
        truth += list(y[test])
        called += list(plain.calls(X[test], winner, labels))
    mdr = fit(X, y, cv=cv, n_best=1, **rule)
    assert +Counter(listed(mdr, "consistency")) == Counter(winners)
    assert mdr.orders_["test_balanced_accuracy"][2] == pytest.approx(
        plain.balanced_accuracy(np.array(truth), np.array(called))
    )


@pytest.mark.parametrize("sizes", [(7, 7), (5, 19), (600, 300)])
def test_fisher_limits_equal_scipy(sizes):
    n_controls, n_cases = sizes
    fewest, most = _fisher_limits(n_controls, n_cases, 0.05)
    for size in range(1, sum(sizes), 1 + sum(sizes) // 30):
        for cases in {fewest[size] - 1, fewest[size], most[size], most[size] + 1}:
            if 0 <= cases <= n_cases and 0 <= size - cases <= n_controls:
                p = plain.fisher(cases, size - cases, n_cases, n_controls)
                assert (p > 0.05) == (fewest[size] <= cases <= most[size])


def test_pairwise_cells_follow_the_votes_and_none_is_empty():
    rng = np.random.default_rng(0)
    X, y = rng.binomial(2, 0.5, (70, 5)), rng.permutation(70) < 30
    y = y.astype(int)
    mdr = fit(X, y, 3, variant="pairwise")

    def votes(rows, snps):
        pairs = combinations(snps, 2)
        return sum(plain.calls(rows, p, plain.labels(X, y, p)) for p in pairs)

    for snps, score in listed(mdr).items():
        assert score == pytest.approx(
            plain.balanced_accuracy(y, np.sign(votes(X, snps)))
        )
    empty = mdr.cells_.query("cases + controls == 0")
    rows = np.zeros((len(empty), 5), int)
    rows[:, mdr.best_features_] = empty.index.tolist()
    expected = votes(rows, mdr.best_features_)
    assert expected.any()
    assert_array_equal(
        mdr.predict(pd.DataFrame(rows))[expected != 0], expected[expected != 0] > 0
    )


def test_cohorts_are_compared_with_their_own_rates():
    X, y = plain.confounded(np.random.default_rng(0), n_snps=5)
    residuals = y - pd.Series(y, X.index).groupby("cohort").transform("mean").to_numpy()
    mdr = MDRClassifier().fit(X, y)
    for snps, score in listed(mdr).items():
        excess = [residuals[r].sum() for r in plain.cells(X.to_numpy(), snps).values()]
        assert score == pytest.approx(0.5 + np.abs(excess).sum() / (4 * residuals @ y))
    weighted = balanced_accuracy_score(y, mdr.predict(X), sample_weight=abs(residuals))
    assert weighted == pytest.approx(mdr.interactions_["balanced_accuracy"][0])


def test_robust_cells_in_cohorts_equal_mantel_haenszel():
    X, y = plain.confounded(np.random.default_rng(1), n_snps=2)
    for alpha in (0.2, 0.5, 0.8):
        cells = MDRClassifier(variant="robust", cell_alpha=alpha).fit(X, y).cells_
        for cell, risk in cells["risk"].items():
            counts = np.zeros((2, 2, 2))
            np.add.at(counts, ((X.to_numpy() == cell).all(axis=1) * 1, y, X.index), 1)
            table = StratifiedTable(counts)
            # statsmodels lets the correction carry a difference past zero.
            p = max(table.test_null_odds(flag).pvalue for flag in (False, True))
            assert (risk != "unknown") == (p < alpha)


def test_confounding_is_reported_only_when_cohorts_are_pooled():
    X, y = plain.confounded(np.random.default_rng(0))
    within, pooled = (
        MDRClassifier(n_permutations=99, cohort=cohort, random_state=0).fit(X, y)
        for cohort in ("auto", None)
    )
    assert pooled.pvalue_ == 0.01
    assert within.pvalue_ > 0.05
    assert within.orders_["test_balanced_accuracy"][2] < 0.55


def test_pvalues_are_uniform_under_confounding():
    rng = np.random.default_rng(0)
    mdr = MDRClassifier(cv=None, n_permutations=19, random_state=0)
    found = [mdr.fit(*plain.confounded(rng, 200, 6)).pvalue_ for _ in range(150)]
    counts = np.bincount((np.rint(20 * np.array(found)).astype(int) - 1) // 4, None, 5)
    assert stats.chisquare(counts).pvalue > 0.01


@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_the_true_order_is_chosen(order):
    study = make_epistasis(1500, 10, order=order, letters=True, random_state=order)
    mdr = MDRClassifier([1, 2, 3, 4], n_permutations=19, random_state=0)
    mdr.fit(study.data, study.target)
    assert (mdr.order_, mdr.best_features_) == (order, study.interacting)
    top = mdr.interactions_.iloc[0]
    assert (list(top["features"]), top["consistency"]) == (study.interacting, 5)
    assert mdr.pvalue_ == top["pvalue"] == 0.05
    display = MDRCellsDisplay.from_estimator(mdr)
    drawn = [int(text.get_text()) for text in display.ax_.texts]
    assert drawn == [*mdr.cells_["cases"], *mdr.cells_["controls"]]
    plt.close(display.figure_)


def test_memory_does_not_follow_the_number_of_combinations():
    peaks = []
    for n_snps in (10, 150, 400):
        X, y = make_epistasis(100, n_snps, random_state=0, return_X_y=True)
        tracemalloc.start()
        MDRClassifier(3, cv=None).fit(X, y)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    # The first fit loads the kernels; the last has 19 times the second's combinations.
    assert peaks[2] < 1.5 * peaks[1]


def test_permutations_do_not_depend_on_n_jobs():
    X, y = draw(0)
    one, two = (
        fit(X, y, n_permutations=30, random_state=0, n_jobs=n_jobs) for n_jobs in (1, 2)
    )
    pd.testing.assert_frame_equal(one.interactions_, two.interactions_)


@pytest.mark.parametrize("criterion", ["balanced_accuracy", "gini", "error"])
def test_a_half_missing_snp_has_no_advantage_on_noise(criterion):
    rng, wins = np.random.default_rng(0), 0
    for _ in range(60):
        X = rng.binomial(2, 0.4, (200, 8))
        X[rng.random(200) < 0.5, 0] = -1
        wins += 0 in fit(X, np.arange(200) % 2, criterion=criterion).best_features_
    assert wins <= 60 * 2 / 8


def test_high_risk_means_cases_whatever_the_alphabet_says():
    X, y = make_epistasis(random_state=0, return_X_y=True)
    words = MDRClassifier().fit(X, y.map({0: "control", 1: "case"}))
    numbers = MDRClassifier().fit(X, y)
    pd.testing.assert_frame_equal(words.cells_, numbers.cells_)
    assert_allclose(words.predict_proba(X), numbers.predict_proba(X)[:, ::-1])
    unknown = X[:1] * np.nan
    with pytest.warns(UserWarning, match="coverage 0.0%"):
        assert_allclose(words.predict_proba(unknown), 0.5)
    with pytest.warns(UserWarning, match="coverage 0.0%"):
        assert words.predict(unknown) == "control"


def test_probabilities_are_shares_with_one_more_of_each():
    X, y = np.repeat([[0], [1]], 4, axis=0), [0, 0, 0, 1, 1, 1, 1, 0]
    risks = MDRClassifier(1).fit(X, y).predict_proba([[0], [1]])[:, 1]
    assert_allclose(risks, [2 / 6, 4 / 6])


def test_groups_reach_the_folds():
    X, y = make_epistasis(effect=0, random_state=0, return_X_y=True)
    groups = np.arange(len(y)) // 7
    splits = list(GroupKFold(5).split(X, y, groups))
    pd.testing.assert_frame_equal(
        MDRClassifier().fit(X, y, groups).orders_,
        MDRClassifier(cv=splits).fit(X, y).orders_,
    )
    with pytest.warns(UserWarning, match="permutations ignore groups"):
        MDRClassifier(n_permutations=1).fit(X, y, groups)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"order": 4}, r"41,417,124,750 combinations.*fewer SNPs.*max_combinations"),
        ({"n_permutations": 99_999}, r"499,500 combinations.*100,000 times"),
        ({"order": [1, 2], "cv": None}, "needs folds"),
        ({"order": 5}, "at most 4"),
        ({"variant": "pairwise", "criterion": "gini"}, "ignores how cells"),
    ],
)
@one_cohort
def test_refusals(params, message):
    with pytest.raises(ValueError, match=message):
        MDRClassifier(**params).fit(np.zeros((10, 1000)), np.arange(10) % 2)


def test_cohorts_of_one_class():
    X, y = plain.confounded(np.random.default_rng(0))
    with pytest.raises(ValueError, match="No cohort has both"):
        MDRClassifier().fit(X, X.index.to_numpy())
    with pytest.warns(UserWarning, match="one class add nothing to the search: 1"):
        both = MDRClassifier(cv=None).fit(X, np.where(X.index, 1, y))
    alone = MDRClassifier(cv=None).fit(X.loc[0], y[X.index == 0])
    assert listed(both) == pytest.approx(listed(alone))


@needs_data
@pytest.mark.parametrize(
    "name",
    [
        "2way_20snp_h0.4",
        "2way_20snp_h0.1",
        "2way_1000snp_h0.4",
        "2way_missing10pct",
        "3way_20snp_h0.2",
    ],
)
def test_gametes(name):
    X, y, truth = plain.gametes(name)
    assert set(MDRClassifier(len(truth)).fit(X, y).best_features_) == truth
