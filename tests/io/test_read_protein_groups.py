import csv
import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from skhetero.datasets import load_liver_proteomics
from skhetero.io import read_protein_groups

FLAGS = "Only identified by site|Reverse|Potential contaminant"
TEXT = f"""Protein IDs|Protein names|Gene names|LFQ intensity 007|LFQ intensity NA|{FLAGS}
P1;P2|Albumin, serum|ALB;AFP|1500.25|0|||
REV__P3|||10|20||+|
CON__P4|Keratin|KRT1|30|40|||+
007|Protéine|NA|0|2.5E+10|||
P5|Site only|XYZ|1|2|+||
NA|Unnamed||12.5|NaN|||
""".replace("|", "\t")
ROWS = [line.split("\t") for line in TEXT.splitlines()]
EXPECTED = pd.DataFrame(
    [[1500.25, np.nan, 12.5], [np.nan, 2.5e10, np.nan]],
    ["007", "NA"],
    ["P1;P2", "007", "NA"],
)


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        path = tmp_path / "proteinGroups.txt"
        path.write_bytes(text.encode(options.pop("saved_as", "utf-8")))
        return read_protein_groups(path, **options)

    return read


def write(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def with_header(change):
    return write([map(change, ROWS[0]), *ROWS[1:]], delimiter="\t")


FORMS = {
    "clean": TEXT,
    "commas": write(ROWS),
    "all quoted": write(ROWS, quoting=csv.QUOTE_ALL),
    "decimal commas": write(ROWS, delimiter=";").replace(".", ","),
    "byte order mark": "\ufeff" + TEXT,
    "CR": TEXT.replace("\n", "\r"),
    "blank rows": TEXT.replace("\n", "\n\n\t\t\n"),
    "title": "Protein IDs\nPlasma, run 2\n\n" + TEXT,
    "spaces": TEXT.replace("\t", " \t "),
    "upper case": with_header(str.upper),
    "R's names": with_header(lambda name: name.replace(" ", ".")),
    "R's row numbers": write([ROWS[0], *([i, *r] for i, r in enumerate(ROWS[1:], 1))]),
    "pandas' row numbers": write([i or "", *row] for i, row in enumerate(ROWS)),
    "old contaminant": TEXT.replace("Potential contaminant", "Contaminant"),
    "majority ids": TEXT.replace("Protein IDs", "Majority protein IDs"),
    "trimmed": "\n".join(line.rstrip() for line in TEXT.splitlines()),
    "no last line end": TEXT[:-1],
    "long cell": TEXT.replace("Albumin", "1;" * 100_000),
    "line break in a cell": TEXT.replace("Keratin", '"Kera\ntin"'),
    "lone quote": TEXT.replace("Keratin", 'Keratin 2" chain'),
    "true for a flag": TEXT.replace("\t+", "\tTRUE"),
}


@pytest.mark.parametrize("form", FORMS)
def test_saved_forms_give_the_clean_table(read, form):
    limit = csv.field_size_limit()
    table, genes = read(FORMS[form], return_genes=True)
    assert_frame_equal(table, EXPECTED)
    assert genes.dropna().to_dict() == {"P1;P2": "ALB;AFP", "007": "NA"}
    assert csv.field_size_limit() == limit


def test_compressed_and_excel(tmp_path):
    (tmp_path / "a.txt.gz").write_bytes(gzip.compress(TEXT.encode()))
    pd.DataFrame(ROWS).to_excel(tmp_path / "a.xlsx", header=False, index=False)
    for name in ("a.txt.gz", "a.xlsx"):
        assert_frame_equal(read_protein_groups(tmp_path / name), EXPECTED)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_an_encoding_is_asked_for(read, encoding):
    with pytest.raises(ValueError, match="Pass its encoding"):
        read(TEXT, saved_as=encoding)
    assert_frame_equal(read(TEXT, saved_as=encoding, encoding=encoding), EXPECTED)


LABEL_FREE = (
    "Intensity|Intensity a|Intensity H|iBAQ peptides|iBAQ|iBAQ a|LFQ intensity a"
)
TMT = "|".join(
    f"Reporter intensity {kind}{channel}"
    for channel in ("1", "1 run")
    for kind in ("corrected ", "", "count ")
)
SILAC = (
    "Ratio H/L a|Ratio H/L normalized a|Ratio H/L count a|"
    "Intensity|Intensity L|Intensity H|Intensity a|Intensity L a|Intensity H a"
)


@pytest.mark.parametrize(
    ("headings", "quantity", "expected"),
    [
        (LABEL_FREE, "Intensity", {"a": 2, "H": 3}),
        (LABEL_FREE, "ibaq", {"a": 6}),
        ("Intensity|iBAQ", "Intensity", {"Intensity": 1}),
        (TMT, "Reporter intensity corrected", {"1 run": 4}),
        (TMT, "Reporter intensity", {"1 run": 5}),
        (
            "Reporter intensity 1|Reporter intensity 10",
            "Reporter intensity",
            {"1": 1, "10": 2},
        ),
        (SILAC, "Intensity", {"L a": 8, "H a": 9}),
        (SILAC, "Intensity H", {"a": 9}),
        (SILAC, "Ratio H/L", {"a": 1}),
        (SILAC, "Ratio H/L normalized", {"a": 2}),
    ],
)
def test_a_quantity_leaves_out_totals_and_namesakes(read, headings, quantity, expected):
    numbers = "|".join(str(j + 1) for j in range(headings.count("|") + 1))
    text = f"Protein IDs|{headings}|{FLAGS}\nP1|{numbers}|||\n"
    assert read(text, quantity=quantity)["P1"].to_dict() == expected


def test_options(read):
    assert read(TEXT, keep_contaminants=True)["CON__P4"].tolist() == [30, 40]
    assert_frame_equal(read(TEXT, ignore="007"), EXPECTED.loc[["NA"]])
    renamed = TEXT.replace("Protein IDs", "Accession")
    assert_frame_equal(read(renamed, index_col="Accession"), EXPECTED)


def test_genes_come_from_fasta_headers_where_they_are_not_listed(read):
    text = TEXT.replace("Protein names", "Fasta headers")
    text = text.replace("Unnamed", "sp|A OS=Homo GN=C3 PE=1;tr|B GN=C3;tr|C GN=HLA-A")
    genes = read(text, return_genes=True)[1]
    assert genes.tolist() == ["ALB;AFP", "NA", "C3;HLA-A"]


def test_without_flags_the_ids_tell_what_they_can(read):
    with pytest.warns(UserWarning, match="lacks 'Reverse'.*may remain"):
        table = read(write(row[:5] for row in ROWS))
    assert table.columns.tolist() == ["P1;P2", "007", "P5", "NA"]


def test_what_excel_broke_off_a_row_is_left_out(read):
    with pytest.warns(UserWarning, match=r"2 line\(s\).*from line 3 on"):
        table = read(TEXT.replace("REV__", "65;166;167\n;168\t4;5\nREV__"))
    assert_frame_equal(table, EXPECTED)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "is empty"),
        (write(ROWS[:1]), {}, "no rows below"),
        (TEXT.partition("\n")[2], {}, "no column 'Protein IDs'; it starts 'P1;P2'"),
        (write(ROWS[:1] + ROWS[2:4]), {}, "Every protein group"),
        (TEXT, {"quantity": "iBAQ"}, "no 'iBAQ' columns.*one of 'LFQ intensity'"),
        (TEXT, {"quantity": None}, "quantity must be text"),
        (TEXT, {"ignore": "7"}, "ignore names '7'"),
        (TEXT, {"ignore": ["007", "NA"]}, "every sample"),
        (
            TEXT.replace("12.5", "low"),
            {},
            "Line 7.*'low' in column 'LFQ intensity 007'",
        ),
        (TEXT.replace("\t+\t\t", "\tmaybe\t\t"), {}, "'maybe' in column 'Only.*'P5'"),
        (TEXT.replace("\nNA", "\n007"), {}, "repeats the groups '007'"),
        (
            TEXT.replace("intensity NA", "intensity 007"),
            {},
            "repeats the samples '007'",
        ),
        (TEXT.replace("Keratin", '"Keratin'), {}, "Line 4.*opens a quote"),
        (TEXT[: TEXT.index("40") + 1], {}, "cut short"),
        (TEXT[: TEXT.index("KRT1")], {}, "cut short"),
        (
            TEXT.replace("Gene names", "x"),
            {"return_genes": True},
            "neither 'Gene names'",
        ),
    ],
    ids=lambda value: value[-25:] if isinstance(value, str) else "",
)
def test_messages_name_the_cause(read, text, options, message):
    with pytest.raises(ValueError, match=message):
        read(text, **options)


@given(
    st.lists(st.tuples(st.floats(0, 1e13), st.booleans()), max_size=8),
    st.sampled_from("\t,;"),
)
def test_values_survive_exactly(tmp_path_factory, groups, sep):
    groups = [(0.5, False), *groups]
    rows = [[f"P{i};Q", v, "", "+" * flag, ""] for i, (v, flag) in enumerate(groups)]
    path = tmp_path_factory.getbasetemp() / "groups.txt"
    header = ["Protein IDs", "LFQ intensity a", *FLAGS.split("|")]
    path.write_text(write([header, *rows], delimiter=sep))
    expected = {name: value for name, value, _, flag, _ in rows if value and not flag}
    assert read_protein_groups(path).loc["a"].dropna().to_dict() == expected


def test_the_liver_file_gives_the_bundled_table(public_data):
    path = public_data / "proteomics_liver_plasma" / "proteinGroups.txt.gz"
    with pytest.warns(UserWarning, match="362 line"):
        table, genes = read_protein_groups(path, return_genes=True)
    assert table.shape == (48, 2047)
    table, plasma = table.dropna(axis=1, how="all"), load_liver_proteomics()
    assert (
        genes[table.columns].fillna("").tolist()
        == plasma.proteins["genes"].fillna("").tolist()
    )
    np.testing.assert_allclose(
        np.log2(table.loc[plasma.data.index]), plasma.data, atol=6e-4
    )
