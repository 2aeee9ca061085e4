import numpy as np
import pandas as pd
import pytest

from skhetero import merge_cohorts
from skhetero.tables import infer_feature_types


def merged(*columns, **params):
    tables = {c: pd.DataFrame({"x": v}) for c, v in zip("ABC", columns, strict=False)}
    return merge_cohorts(tables, **params)["x"]


@pytest.mark.parametrize(
    ("values", "levels"),
    [
        (["high", "normal", "low"], ["low", "normal", "high"]),
        (["severe", "normal", "mild"], ["normal", "mild", "severe"]),
        (["methylated", "Unmethylated"], ["Unmethylated", "methylated"]),
        (["RX", "R2", "R0", "R1"], ["R0", "R1", "R2"]),
        (["M0", "MX"], ["M0"]),
        (["1", "X"], ["X", "1"]),
    ],
)
def test_level_order(values, levels):
    assert infer_feature_types(pd.DataFrame({"x": values}))["levels"]["x"] == levels


def test_replicates_are_not_residual_tumour():
    table = pd.DataFrame({"x": ["R1", "R2", "R3"]})
    assert infer_feature_types(table)["type"]["x"] == "nominal"


def test_a_cohorts_recode_adds_to_the_common_one():
    x = merged([1, 9], [2, 9, 4], recode={"x": {9: None}, "B": {"x": {4: 3}}})
    np.testing.assert_array_equal(x, [1, np.nan, 2, np.nan, 3])


@pytest.mark.parametrize("rule", [{"top": None}, {"top": "hi"}])
def test_recoding_keeps_a_declared_order(rule):
    steps = ["lo", "mid", "hi", "top"]
    x = merged(pd.Categorical(steps, steps, True), ["lo", "hi"], recode={"x": rule})
    assert x.cat.ordered
    assert x.cat.categories.tolist() == steps[:3]


def test_dates_need_not_be_shared():
    dates = pd.to_datetime(["2020-01-01", "2020-02-01", "2021-03-01"])
    x = merged(dates[:2], [np.nan], dates[2:])
    assert x.isna().tolist() == [False, False, True, False]
    assert x.dropna().tolist() == dates.tolist()


def test_an_abbreviated_level_is_not_a_third_level():
    with pytest.raises(ValueError, match="'Pos': 'Positive'"):
        merged(["Positive", "Negative"], ["Pos", "Negative"])


def test_recodes_that_cannot_be_applied_are_named():
    with pytest.raises(ValueError, match=r"'x' of cohort 'B'.*'<2'"):
        merged([1, 2], ["1", "<2"], recode={"x": lambda mm: mm / 10})
    with pytest.raises(ValueError, match="fillna"):
        merged(["yes", None], ["yes", "no"], recode={"x": {np.nan: "no"}})
