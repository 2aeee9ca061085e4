import ast
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from skhetero import merge_cohorts, merge_views


def merged(columns, **params):
    tables = {cohort: pd.DataFrame({"x": values}) for cohort, values in columns.items()}
    return merge_cohorts(tables, **params)["x"]


@given(
    st.lists(
        st.lists(st.sampled_from("uvwxyz"), min_size=1, unique=True),
        min_size=1,
        max_size=4,
    )
)
def test_each_cohort_comes_back_unchanged(column_lists):
    rng = np.random.default_rng(0)
    tables = {
        f"c{i}": pd.DataFrame(
            rng.random((3, len(names))), [f"{i}-{j}" for j in range(3)], names
        )
        for i, names in enumerate(column_lists)
    }
    X = merge_cohorts(tables)
    assert X.index.names == ["cohort", "sample"]
    for cohort, table in tables.items():
        assert_frame_equal(
            X.loc[cohort].dropna(axis=1), table, check_like=True, check_names=False
        )


def test_case_spacing_and_markers():
    x = merged(
        {
            "a": ["Node positive", "negative", "[Unknown]"],
            "b": ["NodePositive ", "NEGATIVE", ""],
        }
    )
    assert x.fillna("missing").tolist() == ["Node positive", "negative", "missing"] * 2
    assert merged({"a": ["3", "2.0", "NA"], "b": [1, 3]}).fillna(0).tolist() == [
        3,
        2,
        0,
        1,
        3,
    ]


def test_dtypes_survive():
    grades = pd.CategoricalDtype(["low", "mid", "high"], ordered=True)
    assert (
        merged(
            {"a": pd.Series(["mid", "low"], dtype=grades), "b": ["High", "low"]}
        ).dtype
        == grades
    )
    X = merge_cohorts(
        {"a": pd.DataFrame({"x": [True, False], "y": 1}), "b": pd.DataFrame({"y": [2]})}
    )
    assert X.dtypes.astype(str).to_dict() == {"x": "boolean", "y": "int64"}
    assert merge_cohorts({"a": pl.DataFrame({"x": ["u", None]})})[
        "x"
    ].isna().tolist() == [False, True]


@pytest.mark.parametrize(
    ("columns", "problem"),
    [
        (
            {"a": [0, 1], "b": ["Negative", "Positive"]},
            "numeric in some cohorts and text",
        ),
        ({"a": ["Negative", "Positive"], "b": ["N", "P"]}, "share no level"),
        (
            {"a": ["Negative", "Positive"], "b": ["-", "+"], "c": ["-", "+"]},
            "share no level",
        ),
        (
            {"a": ["Negative", "Positive"], "b": ["Negative", "Positve"]},
            "spelt in two ways",
        ),
    ],
)
def test_the_recode_in_the_error_mends_it(columns, problem):
    with pytest.raises(ValueError, match=f"Column 'x' .*{problem}.*'b' has") as error:
        merged(columns)
    recode = ast.literal_eval(re.search(r"recode=(\{.*?\}\}\})", str(error.value))[1])
    assert merged(columns, recode=recode).tolist() == columns["a"] * len(columns)


def test_a_stray_word_among_numbers_is_shown():
    with pytest.raises(
        ValueError, match=re.escape("{'b': {'x': {'4=Indeterminate': ...}}}")
    ):
        merged({"a": [1, 2, 3], "b": ["3", "3.0", "4=Indeterminate"]})


def test_columns_that_differ_by_nature():
    assert (
        merged({"a": ["Lund", "Malmo"], "b": ["Houston"]}, recode={"x": {}}).nunique()
        == 3
    )
    assert merged({"nki": ["NKI", "NKI2"], "b": ["Uppsala"]}).nunique() == 3
    assert merged({c: [f"{c}-{i}" for i in range(12)] for c in "ab"}).nunique() == 24


def test_rename_and_recode_for_all_cohorts_or_one():
    a, b = (
        pd.DataFrame({"ER": ["1.0", "0"], "days": [730] * 2}),
        pd.DataFrame({"ihc": ["P", "I"], "time": [3, 4]}),
    )
    X = merge_cohorts(
        {"a": a, "b": b},
        rename={"ER": "er", "days": "time", "b": {"ihc": "er"}},
        recode={
            "er": {1: "P", 0: "N", "I": None},
            "a": {"time": lambda days: days / 365},
        },
    )
    assert X["er"].fillna("missing").tolist() == ["P", "N", "P", "missing"]
    assert X["time"].tolist() == [2, 2, 3, 4]
    assert list(a) == ["ER", "days"]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"rename": {"z": "x"}}, "'z', which no cohort has"),
        ({"rename": {"c": {"x": "y"}}}, "names the cohort 'c'"),
        ({"rename": {"y": "x"}}, "'x', 'y' of cohort 'a' the same name"),
        ({"recode": {"a": {"z": {1: 2}}}}, "which cohort 'a' lacks"),
    ],
)
def test_rules_that_match_nothing_are_errors(params, message):
    with pytest.raises(ValueError, match=message):
        merge_cohorts({"a": pd.DataFrame({"x": [1], "y": [2]})}, **params)


def test_conflicting_orders_are_an_error():
    a, b = (
        pd.Categorical(["u", "v"], order, ordered=True)
        for order in (["u", "v"], ["v", "u"])
    )
    with pytest.raises(ValueError, match="same ordered categories"):
        merged({"a": a, "b": b})


def test_patients_who_recur_get_a_warning():
    table = pd.DataFrame({"x": [1, 2]}, ["p1", "p2"])
    with pytest.warns(
        UserWarning, match="1 id.* recur across the cohorts 'a', 'b': 'p2'"
    ):
        merge_cohorts({"a": table, "b": table[1:]})


def test_views_are_joined_by_patient():
    views = {
        "rna": pd.DataFrame({7157: [1.0, 2]}, ["q", "p"]),
        "cna": pd.DataFrame({"x": [3.0, 4]}, ["p", "r"]),
    }
    expected = pd.DataFrame(
        {"rna__7157": [1, 2, np.nan], "cna__x": [np.nan, 3, 4]}, ["q", "p", "r"]
    )
    assert_frame_equal(merge_views(views), expected)
    assert_frame_equal(merge_views(views, how="inner"), expected.dropna())


@pytest.mark.parametrize(
    ("name", "ids", "message"),
    [
        ("b", ["p", "p"], "duplicate patients: 'p'"),
        ("b", ["P", "Q"], "shares no patient"),
        ("b__c", ["p", "q"], "must not hold '__'"),
    ],
)
def test_views_that_cannot_be_joined(name, ids, message):
    with pytest.raises(ValueError, match=message):
        merge_views(
            {
                "a": pd.DataFrame({"x": [1, 2]}, ["p", "q"]),
                name: pd.DataFrame({"x": [1, 2]}, ids),
            }
        )


@pytest.mark.parametrize(
    ("short", "long"),
    [
        ("TCGA-A1-0001", "TCGA-A1-0001-01A"),
        ("TCGA-A1-0001-01", "TCGA-A1-0001-01A"),
        ("P7", "P7_T"),
    ],
)
def test_a_longer_barcode_is_not_a_new_patient(short, long):
    a, b = (pd.DataFrame({"x": [1, 2]}, ["both", own]) for own in (short, long))
    for views in ({"a": a, "b": b}, {"b": b, "a": a}):
        with pytest.raises(ValueError, match=f"view 'b' are longer forms.*{long}"):
            merge_views(views)


def test_ids_that_merely_begin_alike_are_other_patients():
    a = pd.DataFrame({"x": 1}, ["both", "P1", "S-1", "GSM100"])
    b = pd.DataFrame({"x": 1}, ["both", "P10", "S-12", "GSM1001"])
    assert len(merge_views({"a": a, "b": b})) == 7
