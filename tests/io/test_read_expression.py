import bz2
import gzip
import lzma
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from skhetero.io import _matrix_values, read_expression

TRUTH = pd.DataFrame(
    [[1.5, -2.25, 3, np.nan], [4, 5.5, 1e-3, 7]],
    ["007", "008"],
    ["ESR1", "TP53", "NA", "NAN"],
)
BODY = "ESR1,1.5,4\nTP53,-2.25,5.5\nNA,3,1e-3\nNAN,NA,7\n"
CSV = "gene,007,008\n" + BODY


def tabs(text):
    return text.replace(",", "\t")


def annotated(*cells):
    return "".join(
        line.replace(",", f",{','.join(cells)},", 1) for line in BODY.splitlines(True)
    )


GCT2 = tabs("#1.2\n4,2\nName,Description,007,008\n" + annotated("na"))
GCT3 = tabs(
    "#1.3\n4,2,2,2\nid,a,b,007,008\nage,na,na,50,60\nsex,na,na,F,M\n"
    + annotated("1", "x")
)
GEO = tabs(
    '!Series_title,"5" disc"\n\n!Sample_title,"a","b"\n!series_matrix_table_begin\n'
    f'"ID_REF","007","008"\n{BODY.replace(",NA", ",null")}!series_matrix_table_end\n'
)
FORMS = {
    "csv": CSV,
    "gct 1.2": GCT2,
    "gct 1.3": GCT3,
    "geo": GEO,
    "cbioportal": tabs("Hugo_Symbol,Entrez_Gene_Id,007,008\n" + annotated("12")),
    "featurecounts": tabs(
        "# v2\nGeneid,Chr,Start,Length,007,008\n" + annotated("1", "5;9", "80")
    ),
    "firehose": tabs("Hybridization REF,007,008\ngene_id,count,count\n" + BODY),
    "no corner": '"007","008"\n' + BODY,
    "commented header": "#" + CSV,
    "decimal commas": CSV.replace(",", ";").replace(".", ","),
    "windows": "\ufeff" + CSV.replace("\n", "\r\n"),
    "mac": CSV.replace("\n", "\r"),
    "title and note": f"My study,,\n,,\n{CSV}\nTotal,1,2\nSource: our lab,,\n",
    "spaces": CSV.replace(",", " , "),
    "trailing separators": CSV.replace("\n", ",,\n"),
    "repeated header": CSV.replace("NA,3", "gene,007,008\nNA,3"),
    "quoted": "".join(
        '"' + line.replace(",", '","') + '"\n' for line in CSV.splitlines()
    ),
    "row numbers": TRUTH.T.rename_axis("gene").reset_index().to_csv(),
    "samples in rows": TRUTH.to_csv(),
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("matrices")

    def read(content, name="x.txt", **options):
        (folder / name).write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        return read_expression(folder / name, **options)

    return read


@pytest.mark.parametrize("block", [1, 1000])
@pytest.mark.parametrize("form", FORMS)
def test_saved_forms(read, form, block, monkeypatch):
    monkeypatch.setattr(_matrix_values, "_BLOCK_CELLS", block)
    assert_frame_equal(read(FORMS[form]), TRUTH, check_exact=True)


@pytest.mark.parametrize(
    ("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)]
)
def test_compressed(read, suffix, module):
    packed = module.compress(CSV.encode())
    assert_frame_equal(read(packed, f"x.csv.{suffix}"), TRUTH)
    with pytest.raises(ValueError, match="cut short"):
        read(packed[:-12], f"x.csv.{suffix}")


def test_workbook(tmp_path):
    TRUTH.T.to_excel(tmp_path / "x.xlsx")
    assert_frame_equal(read_expression(tmp_path / "x.xlsx"), TRUTH)


@pytest.mark.parametrize(
    "spelling", ["{!r}", "{:.18e}", "{:.16g}", "{:.4f}", "{:.25f}"]
)
def test_numbers_equal_pythons_to_the_last_bit(read, spelling):
    rng = np.random.default_rng(0)
    edges = np.outer(
        2.0 ** np.arange(-25, 25), 1 + np.arange(-10, 10) * 2.0**-53
    ).ravel()
    values = np.r_[rng.normal(size=20000) * 10.0 ** rng.integers(-12, 22, 20000), edges]
    cells = [spelling.format(value) for value in values.tolist()]
    text = "gene,a\n" + "".join(f"g{i},{cell}\n" for i, cell in enumerate(cells))
    assert read(text).iloc[0].tolist() == [float(cell) for cell in cells]


@given(
    st.lists(
        st.text('ab0,"; é', min_size=1).map(lambda s: f"g{s}x"),
        min_size=1,
        max_size=5,
        unique=True,
    ),
    st.sampled_from(",\t;"),
    st.booleans(),
    st.data(),
)
def test_what_pandas_writes_comes_back(read, names, sep, transposed, data):
    row = st.lists(st.floats(), min_size=len(names), max_size=len(names))
    truth = pd.DataFrame([[0.5] * len(names), data.draw(row)], ["01", "02"], names)
    text = (truth.T if transposed else truth).to_csv(sep=sep, na_rep="NA")
    result = read(text, sep=sep, genes="rows" if transposed else "columns")
    assert_frame_equal(result, truth, check_exact=True)


@pytest.mark.parametrize(
    ("genes", "samples"),
    [
        (["ESR1", "Actb"], ["C2", "C3", "C5", "C6"]),
        (["1007_s_at", "1053_at"], ["a", "b"]),
        (["ENSMUSG00000000001.4"], ["WT1", "WT2"]),
        (["u", "v", "w"], ["GSM1", "GSM2"]),
    ],
)
def test_names_settle_orientation(read, genes, samples):
    truth = pd.DataFrame(1.5, samples, genes)
    assert_frame_equal(read(truth.to_csv()), truth)
    assert_frame_equal(read(truth.T.to_csv()), truth)


def test_names_overrule_the_corner_cell_as_in_xena(read):
    assert list(read("sample,a,b\nESR1,1,2\nTP53,3,4\n")) == ["ESR1", "TP53"]


def test_shape_is_no_evidence(read):
    text = "id,a,b\n" + "".join(f"r{i},1,2\n" for i in range(5000))
    with pytest.raises(ValueError, match=r"ambiguous.*genes='rows'"):
        read(text)
    assert read(text, genes="columns").shape == (5000, 2)


def test_lines_wider_than_the_csv_modules_limit(read):
    truth = pd.DataFrame(0.5, ["a", "b"], [f"ENSG{j:011}" for j in range(10000)])
    assert_frame_equal(read(truth.to_csv()), truth)


def test_without_sample_ids(read):
    assert read("ESR1,TP53\n1,2\n3,4\n").to_dict("list") == {
        "ESR1": [1, 3],
        "TP53": [2, 4],
    }


def test_duplicate_genes(read):
    text = "gene,a,b\nTP53,1,NA\nESR1,5,6\nTP53,3,4\n"
    with pytest.warns(UserWarning, match="TP53#2"):
        assert list(read(text)) == ["TP53", "ESR1", "TP53#2"]
    assert read(text, duplicates="mean").to_numpy().tolist() == [[2, 5], [4, 6]]
    assert read(text, duplicates="sum")["TP53"].tolist() == [4, 4]
    with pytest.raises(ValueError, match="repeats 1 of its genes"):
        read(text, duplicates="error")


def test_choice_of_label(read):
    text = "Hugo_Symbol,Entrez_Gene_Id,a\nTP53,7157,1\n,2099,2\n"
    assert list(read(text)) == ["TP53", "2099"]
    assert list(read(text, index_col="Entrez_Gene_Id")) == ["7157", "2099"]


def test_text_columns_are_not_dropped_silently(read):
    text = "sample,ESR1,subtype\na,1,LumA\nb,2,Basal\n"
    with pytest.warns(UserWarning, match="subtype"):
        assert list(read(text)) == ["ESR1"]
    assert list(read(text, ignore="subtype")) == ["ESR1"]


@pytest.mark.parametrize("text", [GCT2, GCT3, GEO], ids=["gct2", "gct3", "geo"])
def test_every_cut_of_a_sized_format_is_an_error(read, text):
    for end in range(len(text) - 2):
        with pytest.raises(ValueError, match=r"x\.txt"):
            read(text[:end])


def test_a_last_number_that_is_cut_warns(read):
    with pytest.warns(UserWarning, match="may be cut short"):
        read("gene,a,b,c,d\nTP53,1.25,2.25,3.25,4.2")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("gene,a,b\n", "no rows"),
        (BODY, "looks like values"),
        (CSV + "EGFR,1", "Line 6 .* cut short"),
        (CSV + "EG", "Line 6 .* cut short"),
        (CSV + "EGFR,1,2,3\n", "Line 6 .* no name"),
        (CSV + ",1,2\n", "Line 6 .* no name"),
        (CSV + "EGFR,1,2x\n", "Line 6 .* '2x' in column '008'"),
        (CSV + "EGFR,1,2e\n", "'2e'"),
        (CSV + '"EGFR,1,2\n', "quote"),
        (CSV.replace("008", "007"), "repeats the samples '007'"),
        ("gene\ta\nTP53\t1,234\n", "decimal="),
    ],
)
def test_refusals(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Leukemia_hgu95av2.gct", {"skiprows": 2}),
        ("GSE42872_series_matrix.txt.gz", {"comment": "!"}),
    ],
)
def test_public_files_equal_pandas(public_data, name, options):
    path = public_data / "file_formats" / name
    # Only this reads numbers exactly before pandas 3.1, which deprecates it.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        expected = pd.read_csv(
            path, sep="\t", index_col=0, float_precision="round_trip", **options
        )
    expected = expected.select_dtypes("number").rename(index=str).rename_axis(None).T
    assert_frame_equal(read_expression(path), expected.astype(float), check_exact=True)


@pytest.mark.parametrize(
    "text",
    [
        "ESR1,TP53,sample\n9.5,3,007\n7,4.5,010\n",
        ",Patient ID,ESR1,TP53\n1,007,9.5,3\n2,010,7,4.5\n",
    ],
)
def test_numeric_sample_ids_after_the_first_column_are_not_a_gene(tmp_path, text):
    path = tmp_path / "ids.csv"
    path.write_text(text)
    assert read_expression(path).to_dict("index") == {
        "007": {"ESR1": 9.5, "TP53": 3},
        "010": {"ESR1": 7, "TP53": 4.5},
    }


def test_a_sample_named_case_is_kept(tmp_path):
    path = tmp_path / "pair.csv"
    path.write_text("gene,case,control\nESR1,9,3\nTP53,7,4\n")
    assert read_expression(path).index.tolist() == ["case", "control"]
