import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lifelines.statistics import multivariate_logrank_test
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from skhetero import BUFAMAssociator, RDNModuleFinder
from skhetero.datasets import load_rotterdam_gbsg
from skhetero.subtyping import compare_survival
from tests.paths import STORED

R = pd.read_csv(STORED / "survival_results.csv")
R = R.groupby("name")["value"].apply(np.array)
RFS = {"time": "rfs_days", "event": "rfs_event"}
SURVIVAL = {"rfs": ("rfs_days", "rfs_event")}


@pytest.fixture
def table():
    return load_rotterdam_gbsg().data


def assert_equals_r(ratios, model, name, ph=True):
    assert_allclose(ratios[model], R[f"{name} ratio"], rtol=1e-6)
    assert_allclose(ratios[f"{model}_lower"], R[f"{name} lower"], rtol=1e-6)
    assert_allclose(ratios[f"{model}_pvalue"], R[f"{name} pvalue"], rtol=1e-4)
    if ph:
        assert_allclose(ratios["ph_pvalue"], R[f"{name} ph"], rtol=1e-4)


def test_groups_equal_r(table):
    result = compare_survival(
        table, **RFS, group="size", covariates=["age", "nodes", "grade"]
    )
    assert result.hazard_ratios.index.tolist() == ["20-50", ">50"]
    assert_equals_r(result.hazard_ratios, "crude", "size crude", ph=False)
    assert_equals_r(result.hazard_ratios, "adjusted", "size adjusted")
    assert_allclose(result.logrank_pvalue, R["size logrank"], rtol=1e-8)
    time = result.curves.index.get_level_values("time")
    before = result.curves[time <= 2000].groupby("size", sort=False).last()
    after = result.curves[time >= 2000].groupby("size", sort=False).first()
    assert_allclose(before["survival"], R["survival at 2000"])
    assert_allclose(before["lower"], R["lower at 2000"])
    assert_allclose(after["at_risk"], R["at risk at 2000"])


def test_pooled_groups_equal_r(table):
    result = compare_survival(table, **RFS, group="size", cohort=None)
    assert_equals_r(result.hazard_ratios, "crude", "size pooled")
    assert_allclose(result.logrank_pvalue, R["size pooled logrank"], rtol=1e-8)


def test_treatments_within_groups_equal_r(table):
    result = compare_survival(
        table,
        **RFS,
        group="size",
        treatment="hormone_therapy",
        covariates=["age", "nodes"],
    )
    assert_equals_r(result.hazard_ratios, "crude", "therapy crude", ph=False)
    assert_equals_r(result.hazard_ratios, "adjusted", "therapy adjusted")
    assert_allclose(result.logrank_pvalue, R["therapy logrank"], rtol=1e-8)
    assert_allclose(result.interaction_pvalue, R["interaction"], rtol=1e-6)
    assert result.arms["n"].sum() == len(table)


def test_spellings_names_and_arrays_make_no_difference(table):
    table = table.iloc[::6]
    expected = compare_survival(table, **RFS, group="menopause", covariates=["age"])
    odd = pd.DataFrame(
        {
            "a $ b": table["rfs_days"].astype(str),
            "time": table["rfs_event"].map({0: "0:LIVING", 1: "1:DECEASED"}),
            "C(x) + 'y'": table["age"],
        }
    )
    for group in (table["menopause"].to_numpy(), table["menopause"].iloc[::-1]):
        result = compare_survival(
            odd, time="a $ b", event="time", group=group, covariates="C(x) + 'y'"
        )
        assert_allclose(result.hazard_ratios, expected.hazard_ratios)
    flipped = compare_survival(table, **RFS, group="menopause", reference=1)
    assert_allclose(flipped.hazard_ratios["crude"], 1 / expected.hazard_ratios["crude"])


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (
            {},
            {"time": "rfs_event", "event": "rfs_days"},
            "'rfs_days'.*look like durations",
        ),
        (
            {"rfs_event": lambda t: t["rfs_event"] + 1},
            {},
            "'rfs_event' holds 2.*Recode",
        ),
        ({"rfs_days": lambda t: t["rfs_days"] - 10}, {}, "'rfs_days' holds 1 negative"),
        ({"menopause": 1}, {}, "'menopause' = 1, so the other arm is empty"),
        (
            {"chemotherapy": lambda t: t["chemotherapy"] * (1 - t["menopause"])},
            {"treatment": "chemotherapy"},
            "arm is empty.*'menopause' = 1 and 'chemotherapy' = 1",
        ),
        ({"rfs_event": 0}, {}, "No patient has an event"),
        ({}, {"group": "age"}, "Cut it into a few levels"),
        ({}, {"group": "subtype"}, "group names 'subtype'"),
        ({}, {"group": [0, 1]}, "each of the 3668 rows"),
        ({}, {"covariates": ["menopause"]}, "given twice"),
        ({}, {"covariates": ["size_mm", "year"]}, "No patient has all"),
        ({}, {"reference": 7}, "reference is 7"),
    ],
)
def test_bad_input_is_named(table, change, options, message):
    with pytest.raises(ValueError, match=message):
        compare_survival(
            table.assign(**change), **(RFS | {"group": "menopause"} | options)
        )


def test_ratios_that_the_data_cannot_give_are_nan(table):
    table = table.iloc[::4]
    spared = table.assign(rfs_event=table["rfs_event"].where(table["size"] != ">50", 0))
    with pytest.warns(UserWarning, match="cannot be estimated for '>50'"):
        ratios = compare_survival(spared, **RFS, group="size").hazard_ratios["crude"]
    rest = compare_survival(table[table["size"] != ">50"], **RFS, group="size")
    assert_allclose(ratios, [rest.hazard_ratios["crude"].item(), np.nan])
    # Groups b and c are only in one cohort, and the reference only in the other.
    in_gbsg = table.index.get_level_values("cohort") == "gbsg"
    group = np.where(in_gbsg, "a", np.where(table["menopause"], "b", "c"))
    with pytest.warns(UserWarning, match="cannot be estimated for 'b', 'c'"):
        compare_survival(table, **RFS, group=group)


@pytest.mark.filterwarnings("ignore:A hazard ratio cannot")
@given(st.integers(0, 10**6), st.integers(2, 4))
def test_logrank_equals_lifelines_with_ties(seed, k):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "t": rng.integers(8, size=40),
            "e": rng.random(40) < 0.7,
            "g": np.arange(40) % k,
        }
    )
    expected = multivariate_logrank_test(table["t"], table["g"], table["e"]).p_value
    assert_allclose(
        compare_survival(table, time="t", event="e", group="g").logrank_pvalue, expected
    )


def test_survival_as_a_feature_equals_coin(table):
    X = table[["menopause", "pgr", "size", "rfs_days", "rfs_event"]]
    fitted = BUFAMAssociator(
        survival=SURVIVAL, feature_types={"size": "nominal"}, null="asymptotic"
    ).fit(X)
    assert_allclose(
        fitted.to_matrix("z").loc["rfs", ["menopause", "pgr"]],
        [*R["coin binary"], *R["coin numeric"]],
        rtol=1e-5,
    )
    assert_allclose(
        np.log(fitted.to_matrix("pvalue").loc["rfs", "size"]),
        -R["coin nominal"] / 2,
        rtol=1e-5,
    )
    assert fitted.feature_types_["rfs"] == "survival"
    assert "log-rank" in fitted.associations_["test"].tolist()
    assert_frame_equal(fitted.transform(X), X)


def test_log_rank_scores_are_taken_among_the_shared_samples(table):
    X = table[["pgr", "rfs_days", "rfs_event"]].assign(
        pgr=table["pgr"].where(table["age"] > 60)
    )
    whole, shared = (
        BUFAMAssociator(survival=SURVIVAL).fit(x).associations_ for x in (X, X.dropna())
    )
    assert_frame_equal(whole, shared)


def test_survival_as_a_target(table):
    X, y = table[["age", "pgr", "grade"]], table[["rfs_days", "rfs_event"]]
    expected = BUFAMAssociator(survival=SURVIVAL).fit(X.join(y)).to_matrix("z").iloc[-1]
    records = np.rec.fromarrays([y["rfs_event"] > 0, y["rfs_days"]], names="event,time")
    for fitted in (
        BUFAMAssociator(target_type="survival").fit(X, y),
        BUFAMAssociator().fit(X, records),
    ):
        assert_allclose(fitted.to_matrix("z").iloc[-1], expected)


@pytest.mark.parametrize("long_share", [0.1, 0.5, 0.9])
def test_unequal_follow_up_is_not_an_association(long_share):
    rng, pvalues = np.random.default_rng(0), []
    for _ in range(40):
        long = rng.random(400) < long_share
        times, ends = rng.exponential(size=(400, 25)), np.where(long, 2.0, 0.1)[:, None]
        X = pd.DataFrame(np.hstack([np.minimum(times, ends), times < ends]))
        survival = {f"s{j}": (j, j + 25) for j in range(25)}
        pvalues += (
            BUFAMAssociator(survival=survival)
            .fit(X, long)
            .associations_["pvalue"]
            .tolist()
        )
    assert len(pvalues) == 1000
    assert np.mean(np.array(pvalues) < 0.05) < 0.065


def test_survival_is_a_node_but_never_in_a_score(table):
    X = table.drop(columns=["os_days", "os_event"])
    finder = RDNModuleFinder(BUFAMAssociator(survival=SURVIVAL), random_state=0).fit(X)
    assert finder.graph_.nodes["rfs"]["type"] == "survival"
    assert finder.graph_.edges["rfs", "nodes"]["sign"] == -1
    assert (
        finder.labels_[-1] == finder.labels_[-2] == finder.graph_.nodes["rfs"]["module"]
    )
    assert_frame_equal(
        finder.transform(X.drop(columns=["rfs_days", "rfs_event"])), finder.transform(X)
    )
