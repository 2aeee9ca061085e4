from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skhetero.io import read_clinical
from skhetero.tables import ihc_subtype

CLASSES = ["Luminal A", "Luminal B", "TNBC", "HER2+", "Unclear"]
YES = ["Positive", " POS ", "Positve", "+", "yes", True, 1, "1", "1:Positive", "P"]
NO = ["Negative", "neg", "-", "\u2212", "No", False, 0, "0.0", "(-)", "N"]
UNKNOWN = [
    *(None, np.nan, pd.NA, "", "[Not Evaluated]", "Not Performed", "Equivocal"),
    *("Indeterminate", "Performed but Not Available", "+/-", "not tested"),
]
SPELLINGS = {True: YES, False: NO, None: UNKNOWN}


def by_the_table(er, pr, her2, fish=None):
    her2 = fish if her2 is None else her2
    if her2 is not None and (er or pr):
        return "Luminal B" if her2 else "Luminal A"
    if her2 is not None and er is False and pr is False:
        return "HER2+" if her2 else "TNBC"
    return "Unclear"


def read_as(argument, values):
    """How one argument's values are read, with the others held fixed."""
    n = len(values)
    fixed = {
        "er": [0] * n,
        "pr": [0] * n,
        "her2": [None if argument == "fish" else 0] * n,
    }
    signs = {"Luminal A": "+", "HER2+": "+", "TNBC": "-", "Unclear": "?"}
    return "".join(signs[s] for s in ihc_subtype(**fixed | {argument: values}))


def test_every_combination():
    rows = list(product([True, False, None], repeat=4))
    er, pr, her2, fish = zip(*rows, strict=True)
    result = ihc_subtype(er, pr, her2, fish=fish)
    assert result.tolist() == [by_the_table(*row) for row in rows]
    assert result.cat.categories.tolist() == CLASSES
    assert ihc_subtype(er, pr, her2, require_both=True).tolist() == [
        "Unclear" if None in row[:3] else by_the_table(*row[:3]) for row in rows
    ]


cells = st.sampled_from([(s, text) for s, texts in SPELLINGS.items() for text in texts])


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(cells, cells, cells, cells), min_size=1, max_size=8))
def test_spelling_makes_no_difference(rows):
    er, pr, her2, fish = ([row[j][1] for row in rows] for j in range(4))
    expected = [by_the_table(*(status for status, _ in row)) for row in rows]
    assert ihc_subtype(er, pr, her2, fish=fish).tolist() == expected


@pytest.mark.parametrize(
    ("argument", "values", "expected"),
    [
        ("er", ["ER+", "ER-", "ER-positive", "ER-negative", "er_neg"], "+-+--"),
        ("pr", ["PgR+", "PR (-)", "present", "Low positive", "weakly pos"], "+-+++"),
        ("er", ["0%", "<1%", "0.5 %", "1%", "1-10%", "90-99%", "≥1%"], "---++++"),
        ("er", ["<10%", "≤1%", "0-5%", ">10%", "Positive (<10%)"], "???++"),
        ("er", [0, 0.5, 1, 95, np.nan], "--++?"),
        ("er", ["0", "1+", "2+", "4+", "+++"], "-++++"),
        ("her2", [0, 1], "-+"),
        ("her2", [0, 1, 2, 3], "--?+"),
        ("her2", [1.0, 3.0, np.nan], "-+?"),
        ("her2", ["1", "1+", "0+"], "---"),
        ("her2", ["-", "+", "++", "+++"], "--?+"),
        ("her2", ["HER2 3+", "IHC 2+", "Score 0", "+1", "HER2-low"], "+?---"),
        ("her2", ["Positive (2+)", "2+ equivocal", "Negative 1+", "HER2-"], "+?--"),
        ("her2", ["<10%", "10%", "10-19%", "90-99%"], "--??"),
        ("her2", ["Amplified", "Not amplified", "non-amplified"], "+--"),
        ("fish", ["AMP", "unamplified", "Nonamplified", "FISH+", "Equivocal"], "+--+?"),
        ("fish", [1.0, 1.99, 2.0, 7.3, None], "--++?"),
        ("fish", [0, 1], "-+"),
    ],
)
def test_scales(argument, values, expected):
    assert read_as(argument, values) == expected


@pytest.mark.parametrize(
    ("argument", "value"),
    [
        *(("er", v) for v in ["dead", "not sure", "low", 2, 0.4, -1, 250, "120%"]),
        *(("her2", v) for v in ["4+", 4, 1.5, "GAIN", "positive, negative"]),
        *(("fish", v) for v in ["3+", 2, -0.5, "polysomy"]),
    ],
)
def test_unknown_spellings_are_named(argument, value):
    with pytest.raises(ValueError, match=f"{argument} .*'lab'.*Recode") as error:
        read_as(argument, pd.Series(["Positive", value], name="lab"))
    assert f"holds {value!r}," in str(error.value)


def test_series_are_matched_by_id_and_the_rest_by_position():
    er = pd.Series(["+", "-", "-"], ["a", "b", "c"], dtype="category")
    her2 = pd.Series([2, 3, 2], ["c", "b", "a"], dtype="Int64")
    fish = pd.Series({"a": "Amplified", "z": "Negative"})
    result = ihc_subtype(er, pl.Series([None, "-", "-"]), her2, fish=fish)
    assert result.to_dict() == {"a": "Luminal B", "b": "HER2+", "c": "Unclear"}


def test_bad_shapes():
    with pytest.raises(ValueError, match="pr has 1 values for 2 patients"):
        ihc_subtype([1, 0], [1], [0, 0])
    with pytest.raises(TypeError, match="er must be one column"):
        ihc_subtype("ER_STATUS", [1], [0])
    with pytest.raises(ValueError, match="her2 has none of the samples' ids"):
        ihc_subtype(pd.Series({"a": 1}), [1], pd.Series({"b": 1}))
    assert ihc_subtype([], [], []).empty


@pytest.mark.parametrize(
    ("path", "columns"),
    [
        ("tcga_multiomics_348/clinical.csv", "er pr her2_ihc"),
        ("tcga_multiomics_705/clinical.csv", "ER.Status PR.Status HER2.Final.Status"),
        ("metabric/raw/data_clinical_sample.txt", "ER_STATUS PR_STATUS HER2_STATUS"),
        (
            "tcga_clinical/raw/cbioportal_older_data_clinical_sample.txt",
            "ER_STATUS_BY_IHC PR_STATUS_BY_IHC HER2_IHC_SCORE HER2_FISH_STATUS",
        ),
        (
            "tcga_clinical/raw/nationwidechildrens.org_clinical_patient_brca.txt",
            "er_status_by_ihc pr_status_by_ihc her2_status_by_ihc her2_fish_status",
        ),
    ],
)
def test_public_tables(public_data, path, columns):
    table = read_clinical(public_data / path)[columns.split()]
    status = {
        "Positive": True,
        "+": True,
        1: True,
        "Negative": False,
        "-": False,
        0: False,
    }
    score = {0: False, 1: False, 3: True}
    expected = [
        by_the_table(
            *((score if "SCORE" in c else status).get(v) for c, v in row.items())
        )
        for row in table.to_dict("records")
    ]
    er, pr, her2, *fish = (table[column] for column in table)
    result = ihc_subtype(er, pr, her2, fish=fish[0] if fish else None)
    assert result.tolist() == expected
    assert set(expected) == set(CLASSES)
