import gzip

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from skhetero import BUFAMAssociator
from skhetero.io import read_clinical
from skhetero.tables import infer_feature_types

CLEAN = "id,age,er,site\n007,61.5,Positive,05\nNA,[Not Available],-,12\n9,1040,None,\n"
EXPECTED = pd.DataFrame(
    {
        "age": [61.5, np.nan, 1040],
        "er": ["Positive", "-", "None"],
        "site": ["05", "12", np.nan],
    },
    pd.Index(["007", "NA", "9"], name="id"),
)
HEADER, BODY = CLEAN.split("\n", 1)
SAVED_AS = {
    "clean": CLEAN,
    "tabs and CR": CLEAN.replace(",", "\t").replace("\n", "\r"),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "decimal commas": CLEAN.replace(",", ";")
    .replace(".", ",")
    .replace("1040", "1.040"),
    "thousands": CLEAN.replace("1040", '"1,040"'),
    "title and blank rows": f"Patients, May\n,,,\n\n{HEADER}\n\n{BODY},,,\n",
    "note below": f"{CLEAN}\nExported from the registry\n",
    "total": f"{CLEAN}Total,1101.5,,\n",
    "stray spaces": CLEAN.replace(",", " , "),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "cBioPortal": f"#Id,Age,ER,Site\n#STRING,NUMBER,STRING,STRING\n{CLEAN}",
    "commented header": f"#{CLEAN}",
    "GDC": f"{HEADER}\nid,years,estrogen,place\nCDE_ID:,CDE_ID:1,CDE_ID:2,CDE_ID:3\n{BODY}",
}


def read(tmp_path, text, **options):
    (tmp_path / "table.txt").write_bytes(
        text.encode() if isinstance(text, str) else text
    )
    return read_clinical(tmp_path / "table.txt", **options)


@pytest.mark.parametrize("form", SAVED_AS)
def test_every_way_of_saving_gives_the_same_table(tmp_path, form):
    assert_frame_equal(read(tmp_path, SAVED_AS[form]), EXPECTED)


def test_workbooks_compression_and_encodings(tmp_path):
    EXPECTED.to_excel(
        tmp_path / "table.xlsx", sheet_name="data", startrow=2, startcol=1
    )
    assert_frame_equal(read_clinical(tmp_path / "table.xlsx", sheet="data"), EXPECTED)
    (tmp_path / "table.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    assert_frame_equal(read_clinical(tmp_path / "table.csv.gz"), EXPECTED)
    assert_frame_equal(
        read(tmp_path, CLEAN.encode("utf-16"), encoding="utf-16"), EXPECTED
    )


@pytest.mark.parametrize(
    ("text", "index"),
    [
        ("PATIENT_ID,SAMPLE_ID,x\np,s1,1\np,s2,2\n", ["s1", "s2"]),
        ("x\ty\nr1\t1\t2\nr2\t3\t4\n", ["r1", "r2"]),
        ("age,sex\n61,F\n47,M\n", [0, 1]),
        ("centroid,sex\n6.1,F\n4.7,M\n", [0, 1]),
    ],
)
def test_the_index(tmp_path, text, index):
    assert read(tmp_path, text).index.tolist() == index


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("id,x\n", "no rows below"),
        ("id x\na 1\n", "single column.*sep="),
        ("id,x\na,1\nb,2,3\nc,4\n", "Line 3 .* has 3 cells"),
        ("id,x\na,1\na,2\n", "repeats 'a', first on line 3"),
        ("id,x\na,1\n,2\n", "Line 3 .* has no 'id'"),
        ("id,x,x\na,1,2\n", "duplicate column names: 'x'"),
        ("a,1,F\nb,2,F\nc,3,F\n", "looks like a patient"),
        ("id;x\na;1,234\n", "'1,234'.*decimal="),
        ("id;x;y\na;1,5;2.5\n", "decimal marks disagree"),
        ('id,x\na,"1\nb,2\nc,3\n', "Line 2 opens a quote"),
        ("id,x\nRen\xe9,1\n".encode("cp1252"), "encoding='cp1252'"),
    ],
)
def test_ambiguous_files_name_the_cause(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("levels", "unassessed"),
    [
        (["Stage 0", "Stage I", "Stage IIA", "STAGE IIB", "Stage IV"], ["Stage X"]),
        (["T0", "Tis", "pT1mi", "T1a", "T2"], ["TX"]),
        (["N0", "N0 (i-)", "N0 (i+)", "N1"], []),
        (["1", "2", "3"], ["4=Indeterminate"]),
        (["low", "Moderate", "HIGH"], []),
        (["CIMP-low", "CIMP-intermediate", "CIMP-high"], []),
        (["Well differentiated", "Moderately differentiated", "Undifferentiated"], []),
        (["<10%", "10-19%", "90-99%"], []),
        (["0", "1+", "2+", "3+"], []),
    ],
)
def test_scales_are_put_in_order(levels, unassessed):
    row = infer_feature_types(
        pd.DataFrame({"x": sorted(levels + unassessed)[::-1]})
    ).iloc[0]
    assert (row["type"], row["levels"], row["n"]) == ("ordinal", levels, len(levels))


@pytest.mark.parametrize(
    "levels",
    [["CA", "NY", "TX"], ["M1", "M2", "M3"], ["I", "N", "P"], ["C1", "C2", "C3"]],
)
def test_other_codes_stay_nominal(levels):
    row = infer_feature_types(pd.DataFrame({"x": levels})).iloc[0]
    assert (row["type"], row["n"]) == ("nominal", 3)


GDC = "tcga_clinical/raw/nationwidechildrens.org_clinical_patient_brca.txt"


@pytest.mark.parametrize(
    ("file", "shape", "index", "numeric"),
    [
        ("metabric/raw/data_clinical_patient.txt", (2509, 19), "PATIENT_ID", "NPI"),
        (
            "metabric/raw/data_clinical_patient_with_rfs_commas.txt",
            (2509, 23),
            "PATIENT_ID",
            "RFS_MONTHS",
        ),
        ("metabric/raw/data_clinical_sample.txt", (2509, 9), "SAMPLE_ID", "TUMOR_SIZE"),
        (
            "tcga_clinical/raw/cbioportal_older_data_clinical_patient.txt",
            (817, 44),
            "PATIENT_ID",
            "DAYS_TO_DEATH",
        ),
        (
            "tcga_clinical/raw/cbioportal_older_data_clinical_sample.txt",
            (818, 61),
            "SAMPLE_ID",
            "DAYS_TO_COLLECTION",
        ),
        (
            "tcga_clinical/raw/cbioportal_pancan_data_clinical_patient.txt",
            (1084, 37),
            "PATIENT_ID",
            "OS_MONTHS",
        ),
        (GDC, (1097, 111), "bcr_patient_barcode", "death_days_to"),
    ],
)
def test_portal_files(public_data, file, shape, index, numeric):
    table = read_clinical(public_data / file)
    assert (table.shape, table.index.name, table[numeric].dtype) == (
        shape,
        index,
        float,
    )


def test_gdc_equals_its_tidy_copy(public_data):
    table = read_clinical(public_data / GDC)
    tidy = pd.read_csv(public_data / "tcga_clinical/gdc_biotab.csv", index_col=0)
    assert table.dtypes.tolist() == tidy.dtypes.tolist()
    assert_frame_equal(
        table.select_dtypes("number").rename_axis(None),
        tidy.select_dtypes("number").rename_axis(None),
    )


def test_markers_and_header_rows_do_not_tie_er_to_her2(public_data):
    tables = read_clinical(public_data / GDC), pd.read_csv(public_data / GDC, sep="\t")
    clean, bare = (
        BUFAMAssociator()
        .fit(table[["er_status_by_ihc", "her2_status_by_ihc"]])
        .associations_
        for table in tables
    )
    assert_frame_equal(clean, bare)
    assert clean["pvalue"].item() > 0.1
