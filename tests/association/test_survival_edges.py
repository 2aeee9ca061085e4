import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special

from skhetero import BUFAMAssociator
from skhetero.datasets import load_rotterdam_gbsg
from skhetero.subtyping import compare_survival

RFS = {"time": "rfs_days", "event": "rfs_event"}


@pytest.fixture
def table():
    return load_rotterdam_gbsg().data


@pytest.mark.parametrize("seed", range(12))
def test_cox_reaches_the_peak_with_a_skewed_covariate(seed):
    rng = np.random.default_rng(seed)
    arm, marker = rng.integers(2, size=100), rng.lognormal(0, 2.5, 100)
    time = rng.exponential(np.exp(-arm) / marker**2)
    x = np.column_stack([arm, marker / marker.std()])[np.argsort(time)]

    def loss(beta):
        eta = x @ beta
        return sum(special.logsumexp(eta[i:]) - eta[i] for i in range(len(eta)))

    peak = optimize.minimize(loss, [0, 0])
    result = compare_survival(
        pd.DataFrame({"t": time, "e": 1, "arm": arm, "marker": marker}),
        time="t",
        event="e",
        group="arm",
        covariates=["marker"],
    )
    assert_allclose(result.hazard_ratios["adjusted"], np.exp(peak.x[0]), rtol=1e-4)


# In R: survfit(Surv(1:10, rep(1, 10)) ~ 1) and survfit(Surv(1:4, c(1, 1, 0, 0)) ~ 1)
@pytest.mark.parametrize(("events", "median"), [([1] * 10, 5.5), ([1, 1, 0, 0], 2)])
def test_the_median_of_a_curve_that_rests_at_a_half_equals_r(events, median):
    arm = pd.DataFrame({"t": np.arange(len(events)) + 1, "e": events})
    both = pd.concat([arm.assign(g=0), arm.assign(g=1)])
    result = compare_survival(both, time="t", event="e", group="g")
    assert result.arms["median"].tolist() == [median, median]


def test_groups_that_are_the_cohorts_get_no_pvalue(table):
    with pytest.warns(UserWarning, match="cohort=None"):
        assert np.isnan(compare_survival(table, **RFS, group="cohort").logrank_pvalue)


def test_a_group_cut_from_a_covariate_is_not_that_covariate(table):
    old = table["age"] > 50
    named, bare = (
        compare_survival(table, **RFS, group=group, covariates=["age"]).hazard_ratios
        for group in (old, old.to_numpy())
    )
    assert_allclose(named, bare)


def test_fresh_row_numbers_are_not_matched_to_a_filtered_table(table):
    some = table.reset_index().iloc[::2]
    with pytest.raises(ValueError, match="to_numpy"):
        compare_survival(some, **RFS, group=pd.Series(some["menopause"].to_numpy()))


@pytest.mark.parametrize("words", [("LIVING", "DECEASED"), ("Alive", "Dead")])
def test_vital_status_is_an_event(table, words):
    spelt = table.assign(rfs_event=np.array(words)[table["rfs_event"]])
    assert_allclose(
        *(compare_survival(t, **RFS, group="size").arms for t in (spelt, table))
    )


def test_unusable_times_and_covariates_are_named(table):
    days = pd.to_timedelta(table["rfs_days"], "D")
    with pytest.raises(ValueError, match=r"'rfs_days'.*dt\.days"):
        compare_survival(table.assign(rfs_days=days), **RFS, group="size")
    with pytest.raises(ValueError, match="No patient has both a time"):
        compare_survival(table.assign(rfs_days=np.nan), **RFS, group="size")
    dated = table.assign(born=pd.Timestamp("2000") - pd.to_timedelta(table["age"], "D"))
    with pytest.raises(ValueError, match=r"'born'.*dates"):
        compare_survival(dated, **RFS, group="size", covariates=["born"])


@pytest.mark.parametrize(
    ("time", "covariates"), [("rfs_event", None), ("rfs_days", ["rfs_days"])]
)
def test_a_survival_column_has_one_role(table, time, covariates):
    survival = {"rfs": (time, "rfs_event")}
    with pytest.raises(ValueError, match="must be two columns"):
        BUFAMAssociator(survival=survival, covariates=covariates).fit(table)


def confounded_pvalue(rng, effect):
    """The marker sets the length of follow-up, and goes with a prognostic covariate."""
    stage = rng.normal(size=1000)
    marker = 0.7 * (stage + rng.normal(size=1000))
    time = rng.exponential(np.exp(-1.2 * stage - effect * marker))
    end = rng.exponential(np.exp(1.5 * marker))
    X = pd.DataFrame(
        {"marker": marker, "stage": stage, "t": np.minimum(time, end), "e": time < end}
    )
    associator = BUFAMAssociator(survival={"os": ("t", "e")}, covariates=["stage"])
    return associator.fit(X).associations_["pvalue"][0]


def test_adjusted_survival_holds_when_follow_up_depends_on_the_feature():
    rng = np.random.default_rng(0)
    assert np.mean([confounded_pvalue(rng, 0) < 0.05 for _ in range(100)]) < 0.1
    assert np.mean([confounded_pvalue(rng, 0.6) < 0.05 for _ in range(20)]) > 0.9
