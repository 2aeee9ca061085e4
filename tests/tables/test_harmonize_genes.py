import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from skhetero._core.genes.names import gene_names
from skhetero.tables import harmonize_genes


def table(*names):
    return pd.DataFrame([np.arange(len(names)) + 0.5], columns=list(names))


def renamed(*names, **options):
    return harmonize_genes(table(*names), **options).columns.tolist()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *[
            ("HNRPK", "HNRNPK"),
            ("SFRS1", "SRSF1"),
            ("CUGBP1", "CELF1"),
            ("HER2", "ERBB2"),
        ],
        *[
            ("HLA_A", "HLA-A"),
            ("NKX2.5", "NKX2-5"),
            (" tp53", "TP53"),
            ("MT.CO1", "MT-CO1"),
        ],
        *[("C1ORF112", "C1orf112"), ("SEPT2", "SEPTIN2"), ("MARCH1", "MARCHF1")],
        *[("2-Sep", "SEPTIN2"), ("Mar-05", "MARCHF5"), ("X7.Sep", "SEPTIN7")],
        *[("15-Sep", "SELENOF"), (pd.Timestamp("2021-09-09"), "SEPTIN9")],
        *[("ENSG00000141510.17", "TP53"), (7157, "TP53"), ("7157", "TP53")],
        *[("TP53|7157", "TP53"), ("TP53 (7157)", "TP53")],
    ],
)
def test_known_names(old, new):
    assert renamed("ESR1", old) == ["ESR1", new]


def test_every_current_symbol_stays():
    symbols = list(gene_names().symbols.values())
    assert renamed(*symbols) == symbols


def test_ambiguous_names_are_reported_and_left():
    before = table("ESR1", "OCT1", "1-Mar", "2-Mar", "HNRPK", "age")
    result, report = harmonize_genes(before, return_report=True)
    assert list(result) == ["ESR1", "OCT1", "1-Mar", "2-Mar", "HNRNPK", "age"]
    assert report.outcome.tolist() == ["ambiguous"] * 3 + ["renamed", "unknown"]
    assert report.candidates[:2].tolist() == [
        ("POU2F1", "SLC22A1"),
        ("MARCHF1", "MTARC1"),
    ]
    assert "HNRPK" in before


def test_the_table_can_settle_a_date():
    assert renamed("1-Mar", "MOSC1", "2-Mar") == ["MARCHF1", "MTARC1", "2-Mar"]
    assert renamed("1-Mar", "1-Mar", "MTARC1") == ["1-Mar", "1-Mar#2", "MTARC1"]


@pytest.mark.parametrize(
    "names",
    [
        ("ESR1", "TP53", "EGFR", "age", "ER", "PR", "OS", "ID", "NA", "eGFR", "met"),
        (0, 1, 2, 3),
        ("1", "2", "3"),
        ("007", "7892502", "7892505", "7157"),
        ("5-Mar", "6-Mar"),
    ],
)
def test_other_columns_pass_through(names):
    assert renamed(*names) == list(names)


def test_text_scores_and_kept_columns_pass_through():
    before = pd.DataFrame({"HER2": [0, 3], "p53": ["+", "-"], "HNRPK": [1.5, 2]})
    assert_frame_equal(harmonize_genes(before, keep="HNRPK"), before)


def test_a_table_in_lower_case():
    assert renamed("egfr", "esr1", "Actb", "age") == ["EGFR", "ESR1", "ACTB", "age"]


def test_columns_of_one_gene():
    before = table("HNRPK", "ESR1", "HNRNPK", "HNRNPK#2")
    result, report = harmonize_genes(before, return_report=True)
    assert_frame_equal(result, before)
    assert report.outcome.tolist() == ["duplicate"] * 2
    mean = harmonize_genes(before, duplicates="mean")
    assert list(mean.iloc[0].items()) == [("HNRNPK", 6.5 / 3), ("ESR1", 1.5)]
    with pytest.raises(ValueError, match="'HNRNPK': 'HNRPK'"):
        harmonize_genes(before, duplicates="error")


def test_own_map():
    mapping = pd.Series(["A", "B", "C", None, "MARCHF1"], ["p", "q", "q", "r", "1-Mar"])
    result = renamed("p", "q", "r", "1-Mar", "HNRPK", mapping=mapping)
    assert result == ["A", "q", "r", "MARCHF1", "HNRNPK"]
    assert renamed("TP53", "ESR1", mapping={"TP53": "ESR1", "ESR1": "TP53"}) == [
        "ESR1",
        "TP53",
    ]


NAMES = [
    "TP53",
    "tp53",
    "P53",
    "7157",
    "TP53#2",
    "HNRPK",
    "OCT1",
    "1-Mar",
    "MARC1",
    "age",
]


@given(st.lists(st.sampled_from(NAMES), min_size=1, max_size=8))
def test_no_value_is_lost(names):
    result = harmonize_genes(table(*names))
    assert result.columns.is_unique
    assert np.array_equal(result, table(*names))
    assert (
        harmonize_genes(table(*names), duplicates="sum").sum().sum()
        == result.sum().sum()
    )


@given(st.permutations(NAMES))
def test_order_does_not_matter(names):
    assert dict(zip(names, renamed(*names), strict=True)) == dict(
        zip(NAMES, renamed(*NAMES), strict=True)
    )


@pytest.mark.parametrize("cohort", ["gse1992", "gse3143", "gse4335"])
def test_old_cohorts_share_more_genes(public_data, cohort):
    old, new = (
        pd.read_parquet(public_data / n / "expression.parquet")
        for n in (cohort, "scanb")
    )
    result = harmonize_genes(old)
    assert np.array_equal(result, old, equal_nan=True)
    shared = result.columns.intersection(harmonize_genes(new).columns)
    assert len(shared) > 1.05 * len(old.columns.intersection(new.columns))
    assert not {"HNRPK", "SFRS1", "CUGBP1", "HLA_A"} & set(result)
