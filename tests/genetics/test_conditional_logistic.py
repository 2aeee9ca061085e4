import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats.contingency import odds_ratio
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GroupKFold, cross_val_score
from statsmodels.discrete.conditional_models import ConditionalLogit

from skhetero import ConditionalLogisticRegression
from skhetero.genetics._regression.conditional_likelihood import MatchedSets
from skhetero.plotting import OddsRatioDisplay
from tests.marks import one_cohort
from tests.paths import STORED


@pytest.fixture
def table():
    return pd.read_csv(STORED / "logistic_table.csv")


@pytest.mark.parametrize("coding", ["additive", "genotypic"])
@pytest.mark.parametrize("sets", ["pairs", "fours", "twelves", "cohort"])
def test_equals_clogit(table, sets, coding):
    r = pd.read_csv(STORED / "clogit_results.csv")
    r = r[(r["sets"] == sets) & (r["coding"] == coding)]
    table = table.sample(frac=1, random_state=0)
    model = ConditionalLogisticRegression(sets=sets, coding=coding)
    with pytest.warns(UserWarning, match=r"Leaving out 18 of 360"):
        model.fit(table[["s1", "s2", "age", "site", sets]], table[r["target"].iloc[0]])
    columns = ["coef", "std_error", "pvalue", "lower", "upper"]
    assert_allclose(model.summary_[columns], r[columns], rtol=1e-5)
    assert_allclose(model.log_likelihood_, r["log_likelihood"])
    assert_allclose(model.null_log_likelihood_, r["null"])


@given(st.integers(0, 1000), st.lists(st.integers(2, 9), min_size=1, max_size=5))
def test_likelihood_and_derivatives_equal_statsmodels(seed, sizes):
    rng = np.random.default_rng(seed)
    y = np.concatenate([rng.permutation(n) < rng.integers(1, n) for n in sizes]) * 1
    X, coef = rng.normal(size=(len(y), 3)), rng.normal(size=3)
    ours = MatchedSets(y * 1.0, X, np.cumsum([0, *sizes]))
    theirs = ConditionalLogit(y, X, groups=np.repeat(range(len(sizes)), sizes))
    assert_allclose(ours.loglike(coef), theirs.loglike(coef), atol=1e-10)
    assert_allclose(ours.score(coef), theirs.score(coef), atol=1e-10)
    assert_allclose(ours.hessian(coef), theirs.hessian(coef), atol=1e-4)


@one_cohort
def test_one_large_set_gives_the_conditional_odds_ratio_of_a_table():
    counts = np.array([[900, 600], [700, 800]])
    exposed, y = (np.repeat(v, counts.ravel()) for v in ([1, 0, 1, 0], [1, 1, 0, 0]))
    model = ConditionalLogisticRegression(sets=None).fit(exposed[:, None], y)
    assert_allclose(model.summary_["odds_ratio"], odds_ratio(counts).statistic, 1e-6)


def test_every_way_to_give_sets_genotypes_and_cases_agrees(table):
    X, y, sets = table[["s2", "s3"]], table["y_fours"], table["fours"]
    model = ConditionalLogisticRegression()
    expected = model.fit(X, y, sets).coef_
    letters = X.assign(s2=X["s2"].map({0: "TT", 1: "CT", 2: "CC"}))
    for other in (
        X.assign(stratum=sets.map("set {}".format)),
        X.set_axis(pd.Index(sets, name="matched_set")),
        X.assign(set=sets % 30).set_axis(pd.Index(table["cohort"])),
        letters.assign(set=sets),
    ):
        assert_allclose(
            model.fit(other, np.where(y, "case", "control")).coef_, expected
        )
    assert model.summary_["contrast"]["s2"] == "per allele, TT to CC"
    assert_allclose(
        model.set_params(pos_label=0).fit(X, y, sets).coef_, -expected, 1e-6
    )


def test_numbers_stay_numbers_and_minus_nine_is_an_uncalled_genotype(table):
    X = table[["s1", "age"]].assign(
        visits=table["s2"] * 2 + table["s3"], set=table["fours"]
    )
    model = ConditionalLogisticRegression(coding="genotypic", missing="set_mean")
    expected = model.fit(X, table["y"]).coef_
    assert (
        model.summary_["contrast"].tolist() == ["1 vs 0", "2 vs 0"] + ["per unit"] * 2
    )
    other = X.fillna({"s1": -9}).assign(age=X["age"] * 1e6 + 1e9)
    assert_allclose(
        model.fit(other, table["y"]).coef_, expected * [1, 1, 1e-6, 1], 1e-6
    )


def test_terms_without_an_estimate_say_why(table):
    y, sets = table["y_pairs"], table["pairs"]
    X = table[["s2"]].assign(
        matched=sets * 0.1, twice=2.5 * table["s2"], tell=y * (sets < 4)
    )
    with pytest.warns(ConvergenceWarning, match="'tell' separate.*alpha"):
        model = ConditionalLogisticRegression().fit(X, y, sets)
    summary = model.summary_
    assert summary["status"].tolist() == [
        "ok",
        "constant in sets",
        "collinear",
        "separated",
    ]
    assert summary[["odds_ratio", "upper", "pvalue"]][1:].isna().all(axis=None)
    rest = sets >= 4
    alone = ConditionalLogisticRegression().fit(
        X.loc[rest, ["s2"]], y[rest], sets[rest]
    )
    assert_allclose(summary["upper"]["s2"], alone.summary_["upper"]["s2"], 1e-6)
    display = OddsRatioDisplay.from_estimator(model)
    assert [text.get_text() for text in display.ax_.texts][1:] == ["not estimable"] * 3
    plt.close(display.figure_)
    assert model.set_params(alpha=1).fit(X, y, sets).summary_["status"]["tell"] == "ok"


def test_complete_separation_gives_no_odds_ratio(table):
    y = table["y_fours"]
    X = table[["s2"]].assign(marker=y + np.random.default_rng(0).random(360))
    with pytest.warns(ConvergenceWarning, match="separate"):
        model = ConditionalLogisticRegression().fit(X, y, table["fours"])
    assert model.summary_["odds_ratio"].isna().all()


def test_score_is_the_likelihood_and_groups_are_routed(table):
    X, y, sets = table[["s2", "s3"]], table["y_fours"], table["fours"]
    model = ConditionalLogisticRegression().fit(X, y, sets)
    odds = np.exp(model.decision_function(X)).reshape(-1, 4)
    expected = np.log(odds.ravel()[y == 1] / odds.sum(axis=1)).mean()
    assert_allclose([model.score(X, y, sets), model.log_likelihood_ / 90], expected)
    by_column = cross_val_score(
        model, X.assign(set=sets), y, groups=sets, cv=GroupKFold(3)
    )
    with config_context(enable_metadata_routing=True):
        routed = cross_val_score(model, X, y, params={"groups": sets}, cv=GroupKFold(3))
    assert_allclose(routed, by_column)


def test_missing_or_useless_sets_are_errors(table):
    X, y, model = table[["s2"]], table["y"], ConditionalLogisticRegression()
    with pytest.raises(ValueError, match=r"No matched sets.*sets=None"):
        model.fit(X, y)
    with pytest.raises(ValueError, match="No set has both a case and a control"):
        model.fit(X, y, groups=X.index)
    with pytest.raises(ValueError, match="No column varies within a set: 's2'"):
        model.fit(X, y, groups=X["s2"])
    with pytest.raises(ValueError, match=r"groups has shape \(2,\)"):
        model.fit(X, y, groups=[1, 2])
    with pytest.raises(TypeError, match=r"fit\(X, y, groups\)"):
        model.set_params(sets=table["pairs"]).fit(X, y)


def test_levels_are_not_said_to_be_against_a_reference_that_took_no_part(table):
    sets = table["fours"]
    X, y = table[["site"]].mask(sets == 0, "a"), table["y_fours"]
    model = ConditionalLogisticRegression().fit(X, y, sets)
    assert model.summary_["status"].tolist() == ["no reference"] * 2 + ["collinear"]
    assert model.summary_["odds_ratio"].isna().all()
    model.fit(X.astype(pd.CategoricalDtype(list("xyza"), ordered=True)), y, sets)
    assert model.summary_["contrast"].tolist() == ["y vs x", "z vs x", "a vs x"]
    assert model.summary_["status"].tolist() == ["ok", "ok", "constant in sets"]
