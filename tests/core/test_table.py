import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from skhetero import BUFAMAssociator, CohortScaler, SMOMKLClassifier
from skhetero._core.survival import read_survival


def typed(column, **params):
    X = pd.DataFrame({"x": column})
    fitted = BUFAMAssociator(**params).fit(X)
    return fitted.feature_types_["x"], fitted.categories_.get("x")


@pytest.mark.parametrize(
    ("low", "high"),
    [
        ("-", "+"), ("ER-", "ER+"), ("Negative", "Positive"), ("No", "Yes"), (False, True),
        ("Living", "Deceased"), ("0:LIVING", "1:DECEASED"), ("N", "P"), ("Pre", "Post"),
        ("Not Amplified", "Amplified"), ("low", "high"), ("N0", "N1"), (1, 2), (-1, 0), (1, 10),
        ("NodeNegative", "NodePositive"), ("WT", "Mutant"),
    ],
)  # fmt: skip
def test_the_high_level_comes_last(low, high):
    assert typed([high, low, None, high]) == ("binary", [low, high])


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ([1.5, 2, 3], ("numeric", None)),
        (["1", " 2.5", "3e1", "[Not Available]", ""], ("numeric", None)),
        (["3", "3.0", "2"], ("binary", ["2", "3"])),
        (
            ["Yes", "yes ", "NO", "Not Performed", "[Not Evaluated]"],
            ("binary", ["NO", "Yes"]),
        ),
        (["b10", "b9", "None"], ("nominal", ["b9", "b10", "None"])),
        (["AA", "Aa", "aa"], ("nominal", ["AA", "Aa", "aa"])),
        (pd.Categorical([3, 1, 2]), ("nominal", [1, 2, 3])),
        (
            pd.Categorical(list("bca"), list("cdba"), ordered=True),
            ("ordinal", list("cdba")),
        ),
        (
            pd.Categorical(list("aca"), list("cba"), ordered=True),
            ("binary", list("ca")),
        ),
    ],
)
def test_inferred_types(column, expected):
    assert typed(column) == expected


def test_declared_types():
    assert typed(["b", "a", "c"], feature_types={"x": ["c", "a", "b"]}) == (
        "ordinal",
        ["c", "a", "b"],
    )
    assert typed([2, 0, 1], feature_types={0: "nominal"}) == ("nominal", [0, 1, 2])
    assert typed([0, 1, 1], feature_types={"x": "numeric"}) == ("numeric", None)


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ({"x": ["a", "b"]}, "column holds 'c'"),
        ({"x": "ordinal"}, "give a list of its levels"),
        ({"x": "binary"}, "it has 3 values"),
        ({"x": "numeric"}, "'x' holds 'b', which is not a number"),
        ({"x": "continuous"}, "Use one of 'numeric'"),
        ({"z": "nominal"}, "names 'z', which is not among"),
    ],
)
def test_wrong_declared_types(declared, message):
    with pytest.raises(ValueError, match=message):
        typed(["b", "a", "c"], feature_types=declared)


LABELS = ["b", "a", "b", None, "a", ""]


@pytest.mark.parametrize(
    ("X", "cohort"),
    [
        (pd.DataFrame({"x": range(6)}, pd.Index(LABELS, name="cohort")), "auto"),
        (
            pd.DataFrame({"x": range(6), "COHORT": 1}, pd.Index(LABELS, name="cohort")),
            "auto",
        ),
        (pd.DataFrame({"x": range(6)}, pd.Index(LABELS, name="site")), "site"),
        (pd.DataFrame({"x": range(6)}, pd.Index(LABELS, name="Batch ID")), "auto"),
        (pd.DataFrame({"x": range(6), "Cohort": LABELS}), "auto"),
        (pd.DataFrame({"x": range(6), "remainder__cohort": LABELS}), "auto"),
        (pd.DataFrame({"x": range(6), "site": LABELS, "cohort": 1}), "site"),
        (np.array([LABELS, range(6)], dtype=object).T, 0),
    ],
)
def test_ways_to_give_cohorts(X, cohort):
    scaler = CohortScaler(cohort=cohort).fit(X)
    assert scaler.cohorts_.tolist() == ["a", "b", None]
    x = X.columns.get_loc("x") if isinstance(X, pd.DataFrame) else 1
    assert_allclose(scaler.mean_[:, x], [2.5, 1, 4])


def test_pooling_still_leaves_the_cohort_column_out():
    scaler = CohortScaler(cohort=None).fit(
        pd.DataFrame({"x": range(6), "cohort": LABELS})
    )
    assert scaler.cohorts_.tolist() == [None]
    assert scaler.get_feature_names_out().tolist() == ["x"]


def test_unclear_cohorts_are_errors():
    X = pd.DataFrame({"x": range(4), "cohort": [1, 1, 2, 2], "COHORT": [1, 2, 1, 2]})
    with pytest.raises(ValueError, match="all look like cohort labels"):
        CohortScaler().fit(X)
    with pytest.raises(TypeError, match="Put the labels in X"):
        CohortScaler(cohort=[1, 1, 2, 2]).fit(X)


@pytest.mark.parametrize(
    ("names", "views", "expected"),
    [
        ("a__x b__y a__z__1", "auto", {"a": ["a__x", "a__z__1"], "b": ["b__y"]}),
        ("a__x cohort b__y", "auto", {"a": ["a__x"], "b": ["b__y"]}),
        ("a__x y", "auto", {"a": ["a__x"], "other": ["y"]}),
        ("HLA__A x y", "auto", {"all": ["HLA__A", "x", "y"]}),
        (
            "num__aa__x num__aa__y num__bb__x num__bb__y cat__bb__z cat__w",
            "auto",
            {
                "aa": ["num__aa__x", "num__aa__y"],
                "bb": ["num__bb__x", "num__bb__y", "cat__bb__z"],
                "cat": ["cat__w"],
            },
        ),
        # Ranks of taxa, and names that merely hold the separator, are not views.
        (
            "m__g__a m__g__b m__s__a m__s__b",
            "auto",
            {"m": ["m__g__a", "m__g__b", "m__s__a", "m__s__b"]},
        ),
        (
            "p__AA__BB p__CC__DD p__EE__FF",
            "auto",
            {"p": ["p__AA__BB", "p__CC__DD", "p__EE__FF"]},
        ),
        ("num__aa__x num__bb__x y", {"u": ["x"]}, {"u": ["num__aa__x", "num__bb__x"]}),
        ("x cohort y z", {"u": slice(0, 3), "v": [-1]}, {"u": ["x", "y"], "v": ["z"]}),
        ("x y z", {"u": slice("y", "z"), "v": "x"}, {"u": ["y", "z"], "v": ["x"]}),
    ],
)
def test_ways_to_give_views(names, views, expected):
    X = pd.DataFrame({name: [0.0, 1, 2, 3] for name in names.split()})
    assert SMOMKLClassifier(views=views).fit(X, [0, 0, 1, 1]).views_ == expected


@pytest.mark.parametrize(
    ("no", "yes"),
    [("No", "YES"), ("n", "y"), ("Alive", "Died"), ("0:LIVING", "1:DECEASED")],
)
def test_events_and_levels_agree_on_which_word_is_yes(no, yes):
    words = pd.Series([yes, no, no, yes])
    assert typed(words) == ("binary", [no, yes])
    assert read_survival(pd.Series([1, 2, 3, 4]), words)[1].tolist() == [1, 0, 0, 1]


def test_a_word_that_only_sorts_high_is_no_event():
    with pytest.raises(ValueError, match="'High', 'Low'"):
        read_survival(pd.Series([1, 2]), pd.Series(["High", "Low"]))
