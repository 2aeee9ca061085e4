from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import special, stats

from skhetero import BUFAMAssociator, merge_cohorts
from skhetero.datasets import make_cohorts
from tests.marks import one_cohort
from tests.null_designs import COLUMNS, null_table
from tests.paths import STORED

ORDINALS = {"ordinal_1": "ordinal", "ordinal_2": "ordinal"}


@pytest.fixture(scope="module")
def mixed():
    return pd.read_csv(STORED / "coin_table.csv")


def by_pair(X, y=None, **params):
    found = BUFAMAssociator(**params).fit(X, y).associations_
    return found.set_index(["feature_a", "feature_b"]).sort_index()


@pytest.mark.parametrize("within", [False, True])
def test_all_five_tests_equal_coin(mixed, within):
    coin = (
        pd.read_csv(STORED / "coin_results.csv", index_col=[0, 1, 2])
        .sort_index()
        .loc[within]
    )
    params = {"feature_types": ORDINALS, "cohort": "auto" if within else None}
    limit = by_pair(mixed, null="asymptotic", **params)
    assert set(limit["test"]) == {
        "spearman",
        "wilcoxon",
        "oneway",
        "linear-by-linear",
        "chi-square",
    }
    assert limit["n"].equals(coin["n"])
    assert_allclose(np.log(limit["pvalue"]), coin["log_p"], rtol=1e-9)
    assert_allclose(by_pair(mixed, **params)["z"], limit["z"], rtol=0.01)


@pytest.mark.parametrize("gaps", ["none", "structural", "scattered"])
@pytest.mark.parametrize("decimals", [0, 2, 12])
def test_spearman_is_exact_on_shared_samples(gaps, decimals):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(150, 110)) + rng.normal(size=(150, 1))).round(
        decimals
    )
    if gaps == "structural":
        X.iloc[:50, :35] = X.iloc[100:, 35:70] = X.iloc[3, 100:] = np.nan
    elif gaps == "scattered":
        X = X.mask(rng.random(X.shape) < 0.2)
    fitted = BUFAMAssociator().fit(X)
    effect, z, n = (fitted.to_matrix(column) for column in ("effect", "z", "n"))
    assert len(fitted.associations_) == 110 * 109 / 2
    for a, b in combinations(range(0, 110, 6), 2):
        shared = X[[a, b]].dropna()
        rho = stats.spearmanr(shared).statistic
        assert (effect.loc[a, b], n.loc[b, a]) == pytest.approx(
            (rho, len(shared)), abs=1e-12
        )
        assert z.loc[a, b] == pytest.approx(rho * np.sqrt(len(shared) - 1), rel=0.02)


@given(
    arrays(
        float,
        (14, 2),
        elements=st.sampled_from([0, 1, 2, 3.5, 7, np.nan]),
        fill=st.nothing(),
    )
)
@pytest.mark.filterwarnings("ignore:No pair could be tested")
@one_cohort
def test_any_small_pair_matches_scipy_or_is_untestable(values):
    types = dict.fromkeys([0, 1], "numeric")
    found = (
        BUFAMAssociator(feature_types=types, min_samples=3).fit(values).associations_
    )
    shared = pd.DataFrame(values).dropna()
    if len(shared) < 3 or shared.nunique().min() < 2:
        assert found.empty
    else:
        assert found["effect"][0] == pytest.approx(
            stats.spearmanr(shared).statistic, abs=1e-12
        )
        assert 0 < found["pvalue"][0] <= 1


def test_blocks_agree_with_single_pairs():
    X, types = null_table(
        ["normal", "90% ties", "10%", "rare grades"], 200, 3, 33, seed=0
    )
    X.iloc[:60, :33] = np.nan
    blocks = by_pair(X, feature_types=types)
    # A row with a single value is shared with nothing, but gives its column its own gaps.
    singles = pd.DataFrame(
        np.where(np.eye(X.shape[1]), 0, np.nan), X.index[: X.shape[1]], X.columns
    )
    assert_frame_equal(
        by_pair(pd.concat([X, singles]), feature_types=types), blocks, atol=1e-6
    )


def test_nominal_effects_are_eta_and_cramers_v(mixed):
    found = by_pair(mixed, cohort=None)
    shared = mixed[["numeric_1", "nominal_2"]].dropna()
    kruskal = stats.kruskal(
        *(g for _, g in shared.groupby("nominal_2")["numeric_1"])
    ).statistic
    assert found.loc[("numeric_1", "nominal_2"), "effect"] ** 2 == pytest.approx(
        kruskal / (len(shared) - 1)
    )
    cramer = stats.contingency.association(
        pd.crosstab(mixed["nominal_1"], mixed["nominal_2"])
    )
    assert found.loc[("nominal_1", "nominal_2"), "effect"] == pytest.approx(cramer)


def test_large_tables_add_the_cohorts_chi_squares():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        rng.integers(22, size=(6000, 2)), pd.Index([0, 1] * 3000, name="cohort")
    )
    tables = [
        pd.crosstab(part[0].array, part[1].array) for _, part in X.groupby("cohort")
    ]
    statistic = (
        sum(stats.chi2_contingency(table).statistic for table in tables) * 2999 / 3000
    )
    found = by_pair(X, feature_types={0: "nominal", 1: "nominal"}, null="asymptotic")
    assert found["pvalue"].item() == pytest.approx(stats.chi2.sf(statistic, 2 * 21**2))


@pytest.mark.parametrize(("n", "n_cohorts"), [(10, 1), (40, 1), (150, 3), (600, 2)])
def test_false_positives_stay_near_nominal(n, n_cohorts):
    X, types = null_table(COLUMNS, n, n_cohorts, 80, seed=n)
    pvalues = BUFAMAssociator(feature_types=types).fit(X).associations_["pvalue"]
    for level in (1e-2, 1e-3, 1e-4):
        assert (pvalues <= level).mean() <= 1.5 * level
    assert (pvalues <= 0.05).mean() > 0.01


@pytest.mark.parametrize("kind", ["2%", "rare levels", "90% ties"])
def test_the_calibrated_tail_mends_what_the_limit_gets_wrong(kind):
    X, types = null_table([kind], 200, 1, 700, seed=1)
    limit, calibrated = (
        (by_pair(X, feature_types=types, null=null)["pvalue"] <= 1e-4).mean()
        for null in ("asymptotic", "auto")
    )
    assert limit > 3e-4
    assert calibrated <= 1.5e-4


def test_few_carriers_can_still_be_very_significant():
    X = pd.DataFrame(
        {"expression": np.arange(2000.0), "carrier": np.arange(2000) >= 1980}
    )
    exact = 2 / special.comb(2000, 20)
    assert exact < by_pair(X)["pvalue"].item() < 1e-25


def test_pooling_invents_associations_and_the_default_does_not():
    cohorts = make_cohorts(n_modules=1, module_size=1, n_noise=20, random_state=0)
    assert (by_pair(cohorts.data)["qvalue"] <= 0.01).sum() == 0
    assert (by_pair(cohorts.data, cohort=None)["qvalue"] <= 0.01).sum() > 50


def test_table_layout_and_qvalues(mixed):
    found = BUFAMAssociator().fit(mixed).associations_
    assert (
        " ".join(found) == "feature_a feature_b test n n_cohorts effect z pvalue qvalue"
    )
    assert found["pvalue"].is_monotonic_increasing
    assert_allclose(found["qvalue"], stats.false_discovery_control(found["pvalue"]))
    assert_allclose(found["pvalue"], 2 * stats.norm.sf(found["z"].abs()))
    assert (np.sign(found["z"]) == np.sign(found["effect"])).all()
    has_c = (found[["feature_a", "feature_b"]] != "ordinal_2").all(axis=1)
    assert (found["n_cohorts"] == 2 + has_c).all()


def test_keeping_only_significant_pairs_keeps_exact_qvalues():
    X = make_cohorts(n_noise=30, correlation=0.2, random_state=0).data
    everything = BUFAMAssociator(keep="all").fit(X).associations_
    kept = BUFAMAssociator(keep="significant").fit(X)
    assert_frame_equal(kept.associations_, everything[everything["qvalue"] <= 0.01])
    assert 0 < len(kept.associations_) < kept.n_tests_ == len(everything)


@one_cohort
def test_a_table_too_big_for_memory_is_refused_at_once():
    with pytest.raises(ValueError, match=r"needs about .* GB.*keep='significant'"):
        BUFAMAssociator(keep="all").fit(np.zeros((3, 300_000)))


def test_untestable_pairs_are_nan():
    x = np.arange(40.0)
    X = pd.DataFrame(
        {
            "all": x,
            "early": np.where(x < 24, x, np.nan),
            "late": np.where(x >= 15, x, np.nan),
            "flat": 1.0,
        }
    )
    tested = BUFAMAssociator().fit(X).to_matrix("n")
    assert tested.stack().dropna().to_dict() == {
        ("all", "early"): 24,
        ("early", "all"): 24,
        ("all", "late"): 25,
        ("late", "all"): 25,
    }


def test_identifiers_are_skipped(mixed):
    X = mixed.assign(barcode=[f"TCGA-{i}" for i in range(len(mixed))])
    with pytest.warns(UserWarning, match="'barcode' .900 different values"):
        fitted = BUFAMAssociator().fit(X)
    assert_frame_equal(fitted.associations_, BUFAMAssociator().fit(mixed).associations_)
    assert "barcode" not in fitted.get_feature_names_out()


def test_selection_keeps_dtypes_and_drops_noise():
    cohorts = make_cohorts(random_state=1)
    members = [name for module in cohorts.modules for name in module]
    assert_frame_equal(
        BUFAMAssociator().fit_transform(cohorts.data), cohorts.data[members]
    )


@pytest.mark.parametrize(
    ("column", "target_type", "test"),
    [
        ("ordinal_1", None, "oneway"),
        ("ordinal_1", "ordinal", "spearman"),
        ("numeric_2", None, "spearman"),
        ("binary_1", None, "wilcoxon"),
        ("nominal_1", None, "oneway"),
    ],
)
def test_a_target_is_tested_like_a_feature(mixed, column, target_type, test):
    X, y = mixed.drop(columns=column), mixed[column]
    fitted = BUFAMAssociator(target_type=target_type).fit(X, y)
    found = fitted.associations_.set_index("feature_a")
    assert list(found["feature_b"]) == [column] * 7
    assert found.loc["numeric_1", "test"] == test
    among_all = (
        BUFAMAssociator(feature_types=fitted.feature_types_).fit(mixed).to_matrix("z")
    )
    assert_allclose(found["z"], among_all.loc[found.index, column])


def test_the_bootstrap_approaches_the_closed_form(mixed):
    params = {"feature_types": ORDINALS, "n_resamples": 4000, "random_state": 0}
    resampled, limit = (
        by_pair(mixed, null="bootstrap", **params),
        by_pair(mixed, null="asymptotic", **params),
    )
    assert_allclose(resampled["z"], limit["z"], rtol=0.06, atol=0.1)
    assert not np.allclose(resampled["z"], limit["z"], rtol=1e-3)
    assert_frame_equal(by_pair(mixed, null="bootstrap", n_jobs=2, **params), resampled)


def test_the_bootstrap_is_calibrated_on_well_filled_cohorts():
    X, types = null_table(
        ["normal", "balanced", "levels"], 300, 3, 25, seed=0, missing=0.1
    )
    pvalues = by_pair(X, feature_types=types, null="bootstrap", random_state=0)[
        "pvalue"
    ]
    assert 0.035 < (pvalues < 0.05).mean() < 0.065


def test_a_custom_statistic_replaces_one_kind_of_test():
    def spread_gap(group, values):
        return values[group == 1].std() - values[group == 0].std()

    rng, group = np.random.default_rng(0), np.arange(300) % 2
    X = pd.DataFrame(
        {
            "x": rng.normal(size=300) * (1 + group),
            "w": rng.normal(size=300),
            "group": group,
        }
    )
    default = by_pair(X)
    custom = by_pair(
        X, tests={("binary", "numeric"): spread_gap}, n_resamples=300, random_state=0
    )
    assert custom.loc[("x", "group"), "test"] == "spread_gap"
    assert (
        custom.loc[("x", "group"), "pvalue"]
        < 1e-6
        < 0.01
        < default.loc[("x", "group"), "pvalue"]
    )
    assert custom.loc[("x", "w"), "z"] == pytest.approx(default.loc[("x", "w"), "z"])


def test_pooling_reverses_esr1_with_aurka(public_data):
    files = sorted((public_data / "six_cohorts_clinical").glob("*.csv"))
    X = merge_cohorts({file.stem: pd.read_csv(file, index_col=0) for file in files})
    within, pooled = (
        by_pair(X, cohort=c).loc[("ESR1", "AURKA"), "z"] for c in ("auto", None)
    )
    assert within < -10
    assert pooled > 10


@pytest.mark.parametrize("keep", ["all", "significant"])
@one_cohort
def test_min_effect_drops_pairs_and_keeps_their_part_in_the_qvalues(keep):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 60)) + 0.5 * rng.normal(size=(300, 1))
    X[rng.random(X.shape) < np.linspace(0, 0.7, 60)] = np.nan
    whole, strong = (
        BUFAMAssociator(min_effect=least, keep=keep).fit(X) for least in (0, 0.25)
    )
    expected = whole.associations_.query("abs(effect) >= 0.25").reset_index(drop=True)
    assert 50 < len(expected) < len(whole.associations_) - 50
    assert strong.n_tests_ == whole.n_tests_
    pd.testing.assert_frame_equal(strong.associations_, expected, rtol=0.003, atol=0)
    assert (strong.associations_["qvalue"] >= expected["qvalue"] * (1 - 1e-12)).all()


@pytest.mark.parametrize(
    ("n_values", "kind"), [(3, "nominal"), (15, "nominal"), (16, "numeric")]
)
def test_a_target_of_many_whole_numbers_is_numeric(n_values, kind):
    X = pd.DataFrame({"x": np.random.default_rng(0).normal(size=200)})
    fitted = BUFAMAssociator().fit(X, 30 + np.arange(200) % n_values)
    assert fitted.feature_types_["target"] == kind


def test_a_survival_target_is_recognised_in_every_form():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=100)})
    y = pd.DataFrame(
        {"time": rng.exponential(np.exp(X["x"])), "event": rng.integers(2, size=100)}
    )
    expected = BUFAMAssociator(survival={"os": ("time", "event")}).fit(X.join(y))
    records = y.astype({"event": bool})[["event", "time"]].to_records(index=False)
    words = y.assign(event=y["event"].map({0: "Alive", 1: "Dead"})).iloc[:, ::-1]
    for target in (
        y,
        y.to_numpy(),
        y.to_numpy().tolist(),
        y.iloc[:, ::-1],
        records,
        words,
    ):
        found = BUFAMAssociator().fit(X, target).associations_
        assert found["z"].tolist() == pytest.approx(
            expected.associations_["z"].tolist()
        )
