"""Gene sets, annotations and ontologies."""

import csv

from skhetero.io import read_gaf, read_gmt, read_obo

from .common import Form, Sample, cells, cut_after, text_forms, workbook, write

MATRIX = "gene\ta\tb\tc\nu\t1.5\t2.5\t3.5\nv\t4.5\t5.5\t6.5\n"


def _tab_forms(rows, reader):
    """These formats prescribe tabs and have no title, so saying so is right."""
    text = write(rows)
    return text_forms(text, reader) | {
        "all quoted": Form(write(rows, quoting=csv.QUOTE_ALL)),
        "spaces around cells": Form(text.replace("\t", " \t ")),
        "commas": Form(write(rows, ","), "tabs"),
        "semicolons": Form(write(rows, ";"), "tabs"),
        "tabs turned into spaces": Form(text.replace("\t", "    "), "tabs"),
        "a title": Form("Our study\n\n" + text, "Line 1 .* before a line"),
        "a gene as 7-Sep": Form(text.replace("SEPT7", "7-Sep"), "dates"),
        "row numbers": Form(
            write([i, *row] for i, row in enumerate(rows, 1)), "Line 1|row numbers"
        ),
        "workbook": Form(workbook(rows), "workbook", suffix=".xlsx"),
    }


def gmt():
    rows = cells(
        "réparation|DNA repair|BRCA1|NA|NAN\n007|second set|ESR1|GATA3|SEPT7|FOXA1\n"
        "cycle|cell cycle|CDK1|MKI67"
    )
    expected = {
        "réparation": ["BRCA1", "NA", "NAN"],
        "007": ["ESR1", "GATA3", "SEPT7", "FOXA1"],
        "cycle": ["CDK1", "MKI67"],
    }
    text, padded = write(rows), [[*row, "", ""][:6] for row in rows]
    forms = _tab_forms(rows, "read_gmt") | {
        "padded by a spreadsheet": Form(write(padded)),
        "blank descriptions": Form(write([row[0], "", *row[2:]] for row in rows)),
        "names as descriptions": Form(
            write([row[0], row[0], *row[2:]] for row in rows)
        ),
        "weights": Form(
            write([*row[:2], *(f"{g},1.0" for g in row[2:])] for row in rows)
        ),
        "a quoted tab": Form(text.replace("DNA repair", '"DNA\trepair"')),
        "a header": Form("Name\tDescription\tGenes\n" + text, "Line 1"),
        "no descriptions": Form(
            write([row[0], *row[2:]] for row in rows), "description"
        ),
        "no descriptions, Entrez ids": Form(
            "a\t672\t472\nb\t2099\t2625\n", "description"
        ),
        "no names": Form(write(row[1:] for row in rows), "name"),
        "only genes": Form(write(row[2:] for row in rows), "name"),
        "genes in one cell": Form(
            write([*row[:2], ", ".join(row[2:])] for row in rows), "one cell"
        ),
        "a set to a column": Form(
            write(zip(*padded, strict=True)), "Transpose|to a column"
        ),
        "a gene to a line": Form("a\tESR1\na\tTP53\n", "third column"),
        "cut in a description": Form(cut_after(text, "cell cy"), "no genes"),
        "cut in a name": Form(cut_after(text, "\ncy"), "Line 3"),
        "a matrix": Form(MATRIX, "numbers"),
        "a matrix of counts": Form(MATRIX.replace(".5", ""), "numbers"),
    }
    return Sample(read_gmt, expected, forms)


def gaf():
    line = "DB|{}|{}|{}|GO:000000{}|R|IDA||P|protéine||protein|taxon:9606|20200101|DB||"
    entries = [
        ("P1", "NA", "", 1),
        ("P2", "ATM", "NOT", 2),
        ("P3", "SEPT7", "", 3),
        ("007", "", "", 4),
        ("P5", "NAN", "involved_in", 5),
    ]
    rows = cells("\n".join(line.format(*entry) for entry in entries))
    expected = [
        [gene, f"GO:000000{term}", "IDA", "P", "taxon:9606"]
        for gene, term in [("NA", 1), ("SEPT7", 3), ("007", 4), ("NAN", 5)]
    ]
    text = write(rows)
    forms = _tab_forms(rows, "read_gaf") | {
        "its version line": Form("!gaf-version: 2.2\t\t\n" + text),
        "a quoted comment": Form('"!made by us, today"\t\t\n' + text),
        "blank ends trimmed": Form(text.replace("\t\t\n", "\n")),
        "codes in lower case": Form(
            text.replace("IDA\t\tP", "ida\t\tp")
            .replace("GO:", "go:")
            .replace("NOT", "not")
        ),
        "taxon in capitals": Form(text.replace("taxon", "Taxon")),
        "a quoted tab": Form(text.replace("protéine", '"a\tb"')),
        "a bare tab in a name": Form(text.replace("protéine", "a\tb"), "Line 1"),
        "a header": Form(write([[f"column {j}" for j in range(17)], *rows]), "heading"),
        "terms without their zeros": Form(text.replace("GO:000000", ""), "column 5"),
        "cut in the last row": Form(cut_after(text, "GO:000"), "Line 5"),
        "a matrix": Form(MATRIX, "not a GAF"),
    }
    return Sample(
        lambda path, **options: read_gaf(path, **options).to_numpy().tolist(),
        expected,
        forms,
    )


def _names_and_edges(path, **options):
    graph = read_obo(path, **options)
    return [dict(graph.nodes(data="name")), list(graph.edges)]


def obo():
    text = (
        "format-version: 1.2\n\n[Term]\nid: T:007\nname: NA\n\n[Term]\nid: T:008\n"
        'name: décès, early\ndef: "Not late." []\nis_a: T:007 ! NA\n\n'
        "[Typedef]\nid: part_of\n"
    )
    expected = [{"T:007": "NA", "T:008": "décès, early"}, [("T:008", "T:007", "is_a")]]
    forms = text_forms(text, "read_obo") | {
        "indented": Form(text.replace("\n", "\n  ")),
        "tags in capitals": Form(
            text.replace("[Term]", "[TERM]").replace("is_a", "IS_A")
        ),
        "spaces before colons": Form(text.replace(": ", " : ")),
        "no header": Form(text.partition("\n")[2]),
        "a title": Form("Our ontology\n" + text, "Line 1"),
        "saved by a spreadsheet": Form(
            write(([line] for line in text.splitlines() if line), ","), "Line 7"
        ),
        "cut in an id": Form(cut_after(text, "\nid: T:00"), "cut short"),
        "cut in a name": Form(cut_after(text, "name: dé"), "cut short"),
        "cut in a definition": Form(cut_after(text, "Not la"), "cut short"),
        "cut in a link": Form(cut_after(text, "is_a: T:0"), "cut short|complete"),
        "OWL": Form('<?xml version="1.0"?>\n<rdf:RDF>\n', "not OBO|XML"),
        "a matrix": Form(MATRIX, "not OBO"),
    }
    return Sample(_names_and_edges, expected, forms)
