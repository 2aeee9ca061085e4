"""Every reader on files as people, Windows and spreadsheets save them."""

import csv

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from skhetero.io import read_clinical, read_expression, read_gmt, read_protein_groups
from tests.benchmarks.forms.common import Form, write
from tests.benchmarks.saved_forms import RIGHT, SAMPLES, judge


@pytest.mark.parametrize(
    ("reader", "form"),
    [(reader, form) for reader, sample in SAMPLES.items() for form in sample.forms],
)
def test_a_form_gives_the_clean_result_or_names_the_cause(reader, form, tmp_path):
    sample = SAMPLES[reader]
    verdict, detail = judge(sample, sample.forms[form], tmp_path)
    assert verdict in RIGHT, detail


def test_the_judge_sees_a_wrong_value_and_a_wrong_cause(tmp_path):
    sample = SAMPLES["read_clinical"]
    changed = sample.forms["clean"].content.replace("007", "7")
    assert judge(sample, Form(changed, "anything"), tmp_path)[0] == "misread"
    assert judge(sample, Form("", "encoding"), tmp_path)[0] == "unhelpful"


@st.composite
def saved(draw, rows):
    """A table under several habits at once, and its encoding."""
    sep, mark = draw(st.sampled_from("\t,;|")), draw(st.sampled_from(".,"))
    left, right = [""] * draw(st.integers(0, 1)), [""] * draw(st.integers(0, 2))
    rows = [[*left, *(cell.replace(".", mark) for cell in row), *right] for row in rows]
    titles = [[], [["Table 1"]], [["Study, final"], []], [["Exported", "May"], []]]
    rows.insert(draw(st.integers(1, len(rows))), draw(st.sampled_from([[], ["", ""]])))
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    text = write(draw(st.sampled_from(titles)) + rows, sep, quoting=quoting)
    text = text.replace("\n", draw(st.sampled_from(["\n", "\r\n", "\r"])))
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return text.encode(encoding), encoding.removesuffix("-sig")


@pytest.mark.parametrize(
    "reader", [read_clinical, read_expression, read_protein_groups]
)
@given(st.data())
def test_habits_combine(tmp_path_factory, reader, data):
    number = st.integers(1, 10**6).map(lambda n: n / 4)
    values = data.draw(st.lists(st.tuples(number, number), min_size=3, max_size=3))
    truth = pd.DataFrame(values, ["NA", "007", "NAN"], ["é", "b"])
    header, flags = ["gene" if reader is read_expression else "id", "é", "b"], []
    if reader is read_protein_groups:
        flags = ["Reverse", "Contaminant", "Only identified by site"]
        header = ["Protein IDs", "LFQ intensity é", "LFQ intensity b", *flags]
    body = [
        [name, str(a), str(b), *[""] * len(flags)] for name, a, b in truth.itertuples()
    ]
    content, encoding = data.draw(saved([header, *body]))
    path = tmp_path_factory.getbasetemp() / "habits.txt"
    path.write_bytes(content)
    table = reader(path, encoding=encoding)
    assert_frame_equal(
        table if reader is read_clinical else table.T,
        truth,
        check_names=False,
        check_exact=True,
    )


def test_a_clinical_table_cut_before_a_rows_last_cell_is_never_read_quietly(tmp_path):
    text, path = "id,age,er,site\np1,61,Positive,A\np2,47,Negative,B\n", tmp_path / "x"
    for end in range(text.index("p2") + 1, text.rindex(",") + 1):
        path.write_text(text[:end])
        with pytest.raises(ValueError, match="cut short: line 3"):
            read_clinical(path)


@pytest.mark.parametrize(
    ("reader", "text", "shape"),
    [
        (read_clinical, "name,state,age\na,ID,1\nb,TX,2\n", (2, 2)),
        (read_clinical, "id,x,y\na,<5,n.d.\nb,6,7\nc,8,9\n", (3, 2)),
        (read_clinical, "id,x,y\na,1\nb,2\nc,3,4\n", (3, 2)),
        (read_clinical, "id,x\n#1,\n#2,5\n#3,6\n", (3, 1)),
        (read_expression, ",ESR1,TP53\ncase,9,3\ncontrol,7,4\n", (2, 2)),
        (read_expression, "gene,a,b\nOct-4,1,2\nMARCH1,3,4\n", (2, 2)),
    ],
)
def test_tables_that_only_resemble_a_fault_are_read(tmp_path, reader, text, shape):
    (tmp_path / "x").write_text(text)
    assert reader(tmp_path / "x").shape == shape


def test_header_settles_a_first_patient_who_has_only_words(tmp_path):
    (tmp_path / "x").write_text("id,x,y\na,refused,withdrew\nb,6,7\nc,8,9\n")
    with pytest.raises(ValueError, match=r"Line 2 .* header="):
        read_clinical(tmp_path / "x")
    assert read_clinical(tmp_path / "x", header=0).index.tolist() == ["a", "b", "c"]


@pytest.mark.parametrize(
    "text",
    [
        "TP53_targets\tTP53\tMDM2\tBAX\nMYC_targets\tMYC\tNCL\tODC1\n",
        "a\t2\t672\t472\nb\t2\t2099\t2625\n",
        "1\tna\tMDM2\tBAX\n2\tna\tNCL\tODC1\n",
        "a\tNA\tNA\tBAX\nb\tNA\tNCL\tODC1\n",
    ],
)
def test_gene_sets_that_only_resemble_a_fault_are_read(tmp_path, text):
    (tmp_path / "x").write_text(text)
    rows = [line.split("\t") for line in text.splitlines()]
    assert read_gmt(tmp_path / "x") == {row[0]: row[2:] for row in rows}


@pytest.mark.parametrize("name", ["h.all.v7.0.symbols", "ReactomePathways.2021"])
@pytest.mark.parametrize("lost", [0, 1])
def test_public_gene_sets_without_a_column_are_refused(
    public_data, tmp_path, name, lost
):
    lines = (public_data / "gene_sets" / f"{name}.gmt").read_text("utf-8").splitlines()
    rows = [line.split("\t") for line in lines]
    text = "".join("\t".join(row[:lost] + row[lost + 1 :]) + "\n" for row in rows)
    (tmp_path / "x").write_text(text, "utf-8")
    with pytest.raises(
        ValueError, match="lacks its column of names or of descriptions"
    ):
        read_gmt(tmp_path / "x")
