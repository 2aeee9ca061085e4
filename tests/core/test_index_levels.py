"""What index levels are taken for, and labels whose order is checked against them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skhetero._core.cohorts import find_cohorts
from skhetero._core.index_levels import repeated_patients
from skhetero._core.row_order import check_row_order

ROWS = np.arange(60)
THREE, FOUR, PAIRS = ROWS // 20, ROWS % 4, ROWS // 2
IDS = [f"p{row}" for row in ROWS]


def table(*levels):
    names, arrays = zip(*levels, strict=True)
    index = pd.MultiIndex.from_arrays(arrays, names=names)
    return pd.DataFrame(
        {"x": ROWS}, index if len(levels) > 1 else index.get_level_values(0)
    )


@pytest.mark.parametrize(
    ("levels", "source"),
    [
        ([("study", THREE), ("id", IDS)], "study"),
        ([("id", IDS), ("Centre", THREE)], "Centre"),
        ([("site_id", THREE)], "site_id"),
        ([("batch", THREE), (None, ROWS % 20)], "batch"),
        ([("site", FOUR), ("source", PAIRS), ("cohort", THREE)], "cohort"),
        ([("study", 0 * ROWS), ("batch", THREE), ("id", IDS)], "batch"),
        ([("site", THREE), ("patient", PAIRS), ("eye", ROWS % 2)], "site"),
        ([("bcr_patient_barcode", PAIRS), ("visit", ROWS % 2)], None),
        ([("visit", THREE), ("subject", ROWS % 20)], None),
        ([("series", THREE), ("time", ROWS % 20)], None),
        ([("set", PAIRS), ("member", ROWS % 2)], None),
        ([("source", 0 * ROWS), ("id", IDS)], None),
        # Ids that only sound like cohorts, stacked tables, and a resampled one.
        ([("hospital_id", IDS)], None),
        ([(None, ROWS % 5)], None),
        ([(None, IDS[:30] * 2)], None),
        ([("geo_accession", IDS[:40] + IDS[:20])], None),
    ],
)
def test_levels_that_need_no_declaring(levels, source):
    cohorts = find_cohorts(table(*levels), "auto", [])
    assert cohorts.source == source
    assert len(cohorts.labels) == (3 if source else 1)


@pytest.mark.parametrize(
    "levels",
    [
        [("source", THREE)],
        [(None, np.array(list("abc"))[THREE])],
        [(None, THREE), (None, ROWS % 20)],
        [("source", THREE), ("id", ROWS % 20)],
        [("study", THREE), ("family", PAIRS), ("id", IDS)],
        [("study_id", PAIRS), ("visit", ROWS % 2)],
        [("sample_type", THREE), ("id", IDS)],
        [("study", THREE), ("batch", FOUR), ("id", IDS)],
    ],
)
def test_levels_that_must_be_declared(levels):
    with pytest.raises(ValueError, match="cohort="):
        find_cohorts(table(*levels), "auto", [])


def test_an_id_is_one_patient_only_within_its_cohort():
    numbered = table(("cohort", THREE), ("id", ROWS % 20)).index
    assert repeated_patients(numbered, 0 * ROWS) is None
    assert repeated_patients(table((None, PAIRS)).index, 0 * ROWS) is None
    assert repeated_patients(table(("id", [None] * 60)).index, 0 * ROWS) is None
    visits = table(("visit", THREE), ("id", ROWS % 20)).index
    assert repeated_patients(visits, 0 * ROWS).tolist() == (ROWS % 20).tolist()


@given(
    st.permutations(range(8)), st.sampled_from(["text", "named", "unnamed", "pairs"])
)
def test_any_other_order_of_the_ids_is_refused(order, kind):
    index = {
        "text": pd.Index(IDS[:8]),
        "named": pd.RangeIndex(8, name="id"),
        "unnamed": pd.Index(np.arange(1001, 1009)),
        "pairs": pd.MultiIndex.from_product([["a", "b"], range(4)]),
    }[kind]
    X, y = pd.DataFrame(index=index), pd.Series(0, index[order])
    if order == sorted(order):
        check_row_order(X, y=y)
    else:
        with pytest.raises(ValueError, match=r"another order.*y\.loc\[X\.index\]"):
            check_row_order(X, y=y)


def test_a_fold_of_misordered_labels_is_refused():
    X, y = pd.DataFrame(index=IDS), pd.Series(0, IDS[::-1])
    with pytest.raises(ValueError, match="another order"):
        check_row_order(X[:48], y=y[:48])


def test_row_numbers_are_not_ids():
    order = np.random.default_rng(0).permutation(60)
    plain, shuffled = pd.Series(0, ROWS), pd.Series(0, order)
    for X, y in [(plain, shuffled), (shuffled, plain), (plain, pd.Series(0, 2 * ROWS))]:
        for rows in (ROWS, ROWS[FOUR > 0], order[:40]):
            check_row_order(X.iloc[rows].to_frame(), y=y.iloc[rows])
