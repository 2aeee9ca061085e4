import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

from skhetero.genetics import interaction_test
from tests.marks import one_cohort
from tests.paths import STORED

LETTERS = {0: "TT", 1: "CT", 2: "CC"}


@pytest.fixture
def table():
    return pd.read_csv(STORED / "logistic_table.csv")


@pytest.mark.parametrize("coding", ["additive", "genotypic"])
@pytest.mark.parametrize("adjusted", [False, True])
def test_equals_glm_and_anova(table, coding, adjusted):
    r = pd.read_csv(STORED / "glm_results.csv")
    r = r[(r["coding"] == coding) & (r["adjusted"] == adjusted)].sort_values("pvalue")
    options = {"covariates": ["age", "site"]} if adjusted else {"cohort": None}
    pairs = r[["feature_a", "feature_b"]]
    tests = interaction_test(table, table["y"], pairs[::-1], coding=coding, **options)
    assert_array_equal(tests[pairs.columns], pairs)
    columns = ["n", "statistic", "df", "pvalue"]
    assert_allclose(tests[columns], r[columns], rtol=1e-6)
    assert_allclose(tests["qvalue"], stats.false_discovery_control(r["pvalue"]), 1e-6)
    assert_allclose(tests["odds_ratio"], np.exp(r["coef"]), rtol=1e-6)
    upper = np.exp(r["coef"] + stats.norm.ppf(0.975) * r["std_error"])
    assert_allclose(tests["upper"], upper, rtol=1e-5)


@pytest.mark.parametrize("coding", ["additive", "genotypic"])
def test_every_spelling_of_genotypes_and_cases_agrees(table, coding):
    X, pairs = table[["s1", "s2"]], [("s1", "s2")]
    expected = interaction_test(X, table["y"], pairs, coding=coding)
    letters = X.map(LETTERS.get).fillna("NN")
    letters[::2] = letters[::2].replace("CT", "TC")
    words = np.where(table["y"], "case", "control")
    for other in (X + 1, X.fillna(-9).astype("int8"), letters, X.astype("Int64")):
        result = interaction_test(other, words, pairs, coding=coding)
        pd.testing.assert_frame_equal(result, expected)


def from_counts(cells):
    """Rows of (a, b, cases, controls) as samples."""
    rows = [(a, b, i < k) for a, b, k, m in cells for i in range(k + m)]
    return np.array(rows)[:, :2], np.array(rows)[:, 2]


@one_cohort
def test_separation_keeps_the_limit_of_the_statistic_and_no_odds_ratio():
    cells = [(0, 0, 20, 20), (0, 1, 20, 20), (1, 0, 20, 20), (1, 1, 6, 0)]
    test = interaction_test(*from_counts(cells), [(0, 1)]).iloc[0]
    # The full model is saturated, and the null keeps the margins.
    counts = np.array([cell[2:] for cell in cells], float).reshape(2, 2, 2)
    fitted = np.ones_like(counts)
    for axis in list(range(3)) * 500:
        fitted *= counts.sum(axis, keepdims=True) / fitted.sum(axis, keepdims=True)
    assert_allclose(test["statistic"], 2 * special.xlogy(counts, counts / fitted).sum())
    assert test["status"] == "separated"
    assert test[["odds_ratio", "lower", "upper"]].isna().all()


@one_cohort
def test_empty_cells_lower_the_degrees_of_freedom():
    cells = [(a, b, 5 + a, 7 + a * b) for a in range(3) for b in range(3) if a + b < 4]
    test = interaction_test(*from_counts(cells), [(0, 1)], coding="genotypic").iloc[0]
    assert (test["df"], test["status"]) == (3, "empty cells")


def test_untestable_pairs_do_not_count_as_tests(table):
    X = table.assign(fixed=0, empty=np.nan, letters="AA")
    pairs = [("s1", name) for name in ("fixed", "empty", "letters", "s2")]
    tests = interaction_test(X, X["y"], [*pairs, ("s2", "s1")])
    assert tests["status"].tolist() == ["ok"] + ["untestable"] * 3
    assert tests["qvalue"][0] == tests["pvalue"][0]
    assert tests["pvalue"][1:].isna().all()
    with pytest.warns(UserWarning, match="No pair could be tested"):
        interaction_test(X.assign(cohort=X["y"]), X["y"], pairs)


def test_cohorts_are_adjusted_for_by_default():
    rng, cohort = np.random.default_rng(0), np.arange(3000) % 4
    frequencies = np.where(np.column_stack([cohort % 2, cohort // 2]), 0.8, 0.2)
    X = pd.DataFrame(rng.binomial(2, frequencies), pd.Index(cohort, name="cohort"))
    y = rng.random(3000) < np.where(cohort == 3, 0.8, 0.2)
    assert interaction_test(X, y, [(0, 1)], cohort=None)["pvalue"][0] < 1e-6
    assert interaction_test(X, y, [(0, 1)])["pvalue"][0] > 0.05


@one_cohort
def test_pvalues_are_uniform_under_main_effects_alone():
    rng = np.random.default_rng(0)
    X = rng.binomial(2, 0.3, (600, 151))
    y = X[:, 0] - 0.6 > rng.logistic(size=600)
    tests = interaction_test(X, y, [(0, j) for j in range(1, 151)])
    assert stats.kstest(tests["pvalue"], "uniform").pvalue > 0.01


@settings(max_examples=25)
@given(st.integers(0, 1000), st.sampled_from(["additive", "genotypic"]))
@one_cohort
def test_sparse_tables_converge_whichever_allele_is_counted(seed, coding):
    rng = np.random.default_rng(seed)
    X, y = rng.binomial(2, 0.35, (30, 2)), np.arange(30) % 2
    one = interaction_test(X, y, [(0, 1)], coding=coding)
    other = interaction_test(2 - X, 1 - y, [(1, 0)], coding=coding)
    assert_allclose(one[["statistic", "df"]], other[["statistic", "df"]], atol=1e-6)
    assert one["status"][0] == other["status"][0] != "not converged"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pairs": ("s1", "s2")}, "must be a list such as"),
        ({"pairs": []}, "pairs is empty"),
        ({"pairs": [("s1", "s9")]}, "pairs names 's9'"),
        ({"pairs": [("s1", "s1")]}, "two different columns"),
        ({"covariates": "bmi"}, "covariates names 'bmi'"),
        ({"covariates": "id"}, "'id' is neither numbers nor a factor"),
        ({"coding": "dominant"}, "coding must be one of"),
        ({"y": np.arange(360) % 3}, "3 classes.*pos_label"),
    ],
)
def test_bad_input_is_named(table, options, message):
    X = table.assign(id=[f"p{i}" for i in table.index])
    with pytest.raises(ValueError, match=message):
        interaction_test(X, **{"y": X["y"], "pairs": [("s1", "s2")], **options})
