"""The readers of GMT, GAF and OBO files."""

import gzip

import pandas as pd
import pytest

from skhetero.genesets import GeneOntology
from skhetero.io import read_gaf, read_gmt, read_obo

GMT = "repair\thttp://x\tBRCA1\tNA\tBRCA1\t\t\nluminal\t\tESR1\n"
OBO = r"""format-version: 1.2
data-version: releases/2020-01-01
default-namespace: biological_process

[Term]
id: GO:0000001
name: root
[Term]
id: GO:0000002 ! child
name: 2-{[x]amino} loss\, early {source="a"} ! a comment

def: "Not \"late\"! Early." [PMID:1]
alt_id: GO:0000009
is_a: GO:0000001 {source="b"} ! root

[Term]
id: GO:0000003
namespace: biological_process
relationship: part_of GO:0000009 ! child
relationship: regulates GO:0000001

[Term]
id: GO:0000004
is_obsolete: true
replaced_by: GO:0000003

[Typedef]
id: part_of
is_a: overlaps
"""


def gaf_line(gene, term, code="IDA", qualifier="", aspect="P"):
    cells = ["DB", f"id{gene}", gene, qualifier, f"GO:{term:07}", "R", code, "", aspect]
    rest = ['"5 prime', "", "protein", "taxon:1|taxon:2", "20200101", "DB", "", ""]
    return "\t".join(cells + rest) + "\n"


GAF = "!gaf-version: 2.2\n" + "".join(
    [
        gaf_line("NA", 9),
        gaf_line("NA", 9),
        gaf_line("A", 4, "IEA", "involved_in"),
        gaf_line("B", 2, qualifier="NOT|involved_in"),
        gaf_line("B", 3, qualifier="NOT"),
        gaf_line("C", 1, "ND"),
        gaf_line("NOTCH1", 7, aspect="F"),
    ]
)
FORMS = {
    "plain": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "padded": lambda text: text.replace("\n", " \t\n\n").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.fixture
def write(tmp_path):
    def write(text, form="plain"):
        path = tmp_path / ("file.gz" if form == "gzip" else "file")
        path.write_bytes(FORMS[form](text))
        return path

    return write


@pytest.mark.parametrize("form", FORMS)
def test_gmt(write, form):
    assert read_gmt(write(GMT, form)) == {
        "repair": ["BRCA1", "NA"],
        "luminal": ["ESR1"],
    }


def test_gmt_with_quotes_weights_and_comments(write):
    text = '# note\n"a, b"\t"open\t"X"\tY,1.0\nc\t\tZ,0.5\nc\t\tZ\n'
    assert read_gmt(write(text)) == {"a, b": ["X", "Y"], "c": ["Z"]}


def test_gmt_warns_of_what_it_leaves_out(write):
    with pytest.warns(UserWarning, match="no genes.*'void'"):
        assert len(read_gmt(write(GMT + "void\tna\n"))) == 2
    with pytest.warns(UserWarning, match="seems to hold genes: 'X'"):
        read_gmt(write("a\tX\tY\nb\tZ\tX\n"))


@pytest.mark.parametrize("form", FORMS)
def test_gaf(write, form):
    assert read_gaf(write(GAF, form)).to_numpy().tolist() == [
        ["NA", "GO:0000009", "IDA", "P", "taxon:1"],
        ["A", "GO:0000004", "IEA", "P", "taxon:1"],
        ["NOTCH1", "GO:0000007", "IDA", "F", "taxon:1"],
    ]


@pytest.mark.parametrize(
    ("options", "genes"),
    [
        ({"aspect": "P"}, ["NA", "A"]),
        ({"aspect": ["molecular_function"]}, ["NOTCH1"]),
        ({"evidence": "IEA"}, ["A"]),
        ({"exclude_evidence": ["IEA", "ND"]}, ["NA", "NOTCH1"]),
        ({"exclude_evidence": None}, ["NA", "A", "C", "NOTCH1"]),
        ({"gene_names": "id"}, ["idNA", "idA", "idNOTCH1"]),
    ],
)
def test_gaf_options(write, options, genes):
    assert read_gaf(write(GAF), **options)["gene"].tolist() == genes


def test_gaf_filters_are_checked(write):
    with pytest.raises(ValueError, match="got 'IAE'"):
        read_gaf(write(GAF), exclude_evidence="IAE")
    with pytest.raises(ValueError, match="Widen"):
        read_gaf(write(GAF), aspect="C")


@pytest.mark.parametrize("form", FORMS)
def test_obo(write, form):
    graph = read_obo(write(OBO, form))
    assert list(graph) == ["GO:0000001", "GO:0000002", "GO:0000003"]
    assert graph.nodes["GO:0000002"] == {
        "name": "2-{[x]amino} loss, early",
        "namespace": "biological_process",
        "def": 'Not "late"! Early.',
        "alt_id": ["GO:0000009"],
    }
    assert set(graph.edges) == {
        ("GO:0000002", "GO:0000001", "is_a"),
        ("GO:0000003", "GO:0000002", "part_of"),
        ("GO:0000003", "GO:0000001", "regulates"),
    }
    assert graph.graph["obsolete"] == {"GO:0000004": ["GO:0000003"]}


def test_obo_warns_of_undefined_parents(write):
    with pytest.warns(UserWarning, match="'T:9'"):
        assert list(read_obo(write("[Term]\nid: T:1\nis_a: T:9\n"))) == ["T:1"]


def test_files_make_an_ontology_with_current_ids(write):
    ontology = GeneOntology(read_obo(write(OBO)), read_gaf(write(GAF), aspect="P"))
    assert ontology.terms_of("NA") == ["GO:0000002"]
    assert ontology.terms_of("A") == ["GO:0000003"]
    assert ontology.genes_of("GO:0000009") == ["A", "NA"]
    assert ontology.release == "releases/2020-01-01"


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_gmt, "", "no gene sets"),
        (read_gmt, GMT.replace("\t", ","), "Line 1 .* tabs"),
        (read_gmt, GMT + "repair\t\tATM\n", "Line 3 .* repeats"),
        (read_gmt, "a\tna\tX, Y\n", "several genes"),
        (read_gaf, "!gaf-version: 2.2\n", "no annotations"),
        (read_gaf, GAF[:-40], "Line 8 .* 15 columns"),
        (read_gaf, GAF.replace("DB\tid", "0\tDB\tid"), "Line 2 .* column 5"),
        (read_gaf, gaf_line("A", 1, aspect="BP"), "column 9 is 'BP'"),
        (read_obo, "format-version: 1.2\n", r"no \[Term\]"),
        (read_obo, '<?xml version="1.0"?>\n', "Line 1 .* not OBO"),
        (read_obo, "[Term]\nid: T:1\n\nid: T:2\n", "2 ids"),
        (read_obo, "[Term]\nid: T:1\nrelationship: part_of\n", "Line 3"),
    ],
)
def test_bad_files(write, read, text, message):
    with pytest.raises(ValueError, match=message):
        read(write(text))


@pytest.mark.parametrize("name", ["goa_yeast_slice.gaf", "goa_yeast_slice_v2.0.gaf"])
def test_public_gaf_equals_pandas(public_data, name):
    path = public_data / "gene_ontology" / name
    skip = sum(line.startswith("!") for line in path.read_text().splitlines())
    raw = pd.read_csv(path, sep="\t", header=None, skiprows=skip, na_filter=False)
    expected = raw.loc[raw[6] != "ND", [2, 4, 6, 8, 12]].drop_duplicates()
    assert read_gaf(path).to_numpy().tolist() == expected.to_numpy().tolist()


def test_public_gmt_and_obo(public_data):
    assert len(read_gmt(public_data / "gene_sets/h.all.v7.0.symbols.gmt")) == 50
    assert len(read_gmt(public_data / "gene_sets/ReactomePathways.2021.gmt")) == 2504
    slim = read_obo(public_data / "gene_ontology/goslim_generic.obo")
    assert slim.nodes["GO:0000003"]["alt_id"] == ["GO:0019952", "GO:0050876"]
    assert slim.has_edge("GO:0000228", "GO:0005634", "part_of")


def test_gmt_refuses_a_description_shifted_among_the_genes(tmp_path):
    path = tmp_path / "shifted.gmt"
    path.write_text("DNA\trepair\thttps://example.org/repair\tBRCA1\tATM\n")
    with pytest.raises(ValueError, match=r"Line 1 .* among its genes"):
        read_gmt(path)
