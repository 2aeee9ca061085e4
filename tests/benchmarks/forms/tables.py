"""Clinical tables, expression matrices and protein groups."""

from datetime import datetime
from functools import partial

import numpy as np
import pandas as pd

from skhetero.io import read_clinical, read_expression, read_protein_groups

from .common import Form, Sample, cells, table_forms, text_forms, workbook, write


def clinical():
    rows = cells(
        "patient_id|cost|age|er|site\n007|1250.5|61|Positive|Orléans\n"
        "NA|980.25|47|Negative|\n010||55|Positive|Leeds\n011|22.75|72|Negative|Oslo"
    )
    expected = pd.DataFrame(
        {
            "cost": [1250.5, 980.25, np.nan, 22.75],
            "age": [61, 47, 55, 72],
            "er": ["Positive", "Negative", "Positive", "Negative"],
            "site": ["Orléans", np.nan, "Leeds", "Oslo"],
        },
        ["007", "NA", "010", "011"],
    )
    text = write(rows)
    forms = text_forms(text, "read_clinical") | table_forms(rows)
    forms |= {
        "id heading in capitals": Form(text.replace("patient_id", "PATIENT ID")),
        "ids last": Form(write([*row[1:], row[0]] for row in rows)),
        "R's header": Form(text.removeprefix("patient_id\t")),
        "an unknown id heading below export details": Form(
            "Exported\t2020\tby\tlab\n\n" + text.replace("patient_id", "code")
        ),
        "markers": Form(text.replace("\t\t", "\t[Not Available]\t")),
        "a division by zero": Form(text.replace("\t\t", "\t#DIV/0!\t")),
        "text taken for a formula": Form(text.replace("\t\t", "\t#NAME?\t"), "#NAME"),
        "blank ends trimmed": Form(text.replace("\t\n", "\n"), "Line 3"),
        "a second header": Form(
            write(
                [rows[0], ["Patient", "Cost", "Years", "Receptor", "Town"], *rows[1:]]
            ),
            "Line 2",
        ),
        "a cell lost": Form(text.replace("\t\t", "\t"), "Line 4"),
        "a total": Form(text + "Total\t2253.5\t235\t\t\n"),
        "a grand total": Form(text + "Grand Total:\t2253.5\t235\t\t\n"),
        "a patient twice": Form(write([*rows, rows[1]]), "repeats '007'"),
        "a column twice": Form(text.replace("site", "er"), "duplicate"),
        "thousands or decimals": Form("id;x\na;1,234\nb;5\n", "decimal="),
    }
    return Sample(
        lambda path, **options: read_clinical(path, **options).rename_axis(None),
        expected,
        forms,
    )


def expression():
    rows = cells(
        "gene|007|008|tumeur é\nNA|1250.5|4.25|3\nESR1|-2.25|5.5|7\nNAN|3|0.125|8.75\n"
        "SEPT7||7.5|6.5\nGATA3|11.25|10|2.5"
    )
    expected = pd.DataFrame(
        [
            [1250.5, -2.25, 3, np.nan, 11.25],
            [4.25, 5.5, 0.125, 7.5, 10],
            [3, 7, 8.75, 6.5, 2.5],
        ],
        ["007", "008", "tumeur é"],
        ["NA", "ESR1", "NAN", "SEPT7", "GATA3"],
    )
    text = write(rows)
    gct = "#1.2\n5\t3\n" + write([row[0], "Description", *row[1:]] for row in rows)
    geo = f'!Series_title\t"x"\n!series_matrix_table_begin\n{text}!series_matrix_table_end\n'
    dated = [[datetime(2020, 9, 7) if c == "SEPT7" else c for c in row] for row in rows]
    forms = text_forms(text, "read_expression") | table_forms(rows)
    forms |= {
        "corner in capitals": Form(text.replace("gene", "GENE SYMBOL")),
        "R's header": Form(text.removeprefix("gene\t")),
        "samples in rows": Form(expected.to_csv()),
        "a group for each sample above": Form("group\tLumA\tLumB\tBasal\n" + text),
        "a typographic minus": Form(text.replace("-2", "\u22122")),
        "a division by zero": Form(text.replace("\t\t", "\t#DIV/0!\t")),
        "text taken for a formula": Form(text.replace("\t\t", "\t#NAME?\t"), "#NAME"),
        "a cell lost": Form(text.replace("\t\t", "\t"), "Line 5"),
        "a total": Form(text + "Total\t1\t2\t3\n"),
        "a grand total": Form(text + "Grand Total:\t1\t2\t3\n"),
        "a gene as 7-Sep": Form(text.replace("SEPT7", "7-Sep"), "dates"),
        "a gene as 07.09.2020": Form(text.replace("SEPT7", "07.09.2020"), "dates"),
        "a gene as a workbook's date": Form(workbook(dated), "dates", suffix=".xlsx"),
        "a sample twice": Form(text.replace("008", "007"), "repeats the samples"),
        "GCT": Form(gct),
        "GCT saved by a spreadsheet": Form(
            gct.replace("#1.2\n5\t3", "#1.2\t\t\t\t\n5\t3\t\t\t").replace("\t", ",")
        ),
        "GCT with decimal commas": Form(
            gct.replace("\t", ";").replace(".", ",").replace("#1,2", "#1.2")
        ),
        "GCT cut at a line end": Form(gct[: gct.index("GATA3")], "cut short"),
        "GEO": Form(geo),
        "GEO cut at a line end": Form(geo[: geo.index("GATA3")], "cut short"),
        "a clinical table": Form(
            "id,age,er\np1,61,Positive\np2,47,Negative\n", "genes"
        ),
        "a GMT": Form(
            "a\tna\tESR1\tTP53\nb\tna\tATM\tEGFR\n", "no column of numbers|genes"
        ),
    }
    return Sample(read_expression, expected, forms)


def protein_groups():
    rows = cells(
        "Protein IDs|Gene names|LFQ intensity 007|LFQ intensity é|"
        "Only identified by site|Reverse|Potential contaminant|id\n"
        "P1;P2|NA|1250.5|0||||0\nREV__P3||10|20||+||1\nCON__P4|KRT1|30|40|||+|2\n"
        "007|SEPT7|0|2500.25||||3\nP5|XYZ|1|2|+|||4\nQ96|NAN|12.5|77||||5"
    )
    groups = ["P1;P2", "007", "Q96"]
    expected = (
        pd.DataFrame(
            [[1250.5, np.nan, 12.5], [np.nan, 2500.25, 77]], ["007", "é"], groups
        ),
        pd.Series(["NA", "SEPT7", "NAN"], groups),
    )
    text = write(rows)
    forms = text_forms(text, "read_protein_groups") | table_forms(rows)
    forms |= {
        "headings in other case": Form(
            text.replace("LFQ intensity", "lfq INTENSITY").replace(
                "Protein IDs", "PROTEIN IDS"
            )
        ),
        "R's headings": Form(
            write([[name.replace(" ", ".") for name in rows[0]], *rows[1:]])
        ),
        "columns in another order": Form(write([*row[4:], *row[:4]] for row in rows)),
        "flags kept as text": Form(text.replace("+", "'+")),
        "flags turned into errors": Form(text.replace("+", "#NAME?"), "#NAME"),
        "flags turned into broken links": Form(text.replace("+", "#REF!"), "#REF"),
        "flags deleted": Form(write(row[:4] for row in rows), "lacks 'Reverse'"),
        "a cell lost": Form(text.replace("\t30\t", "\t"), "Line 4"),
        "a flag's cell lost": Form(text.replace("\t2\t+\t\t", "\t+\t\t"), "Line 6"),
        "a total": Form(text + "Total\t\t1\t2\t\t\t\t\n"),
        "a gene as 7-Sep": Form(text.replace("SEPT7", "7-Sep"), "dates"),
        "peptides.txt": Form(
            "Sequence\tProteins\tLFQ intensity a\nAAK\tP1\t5\n", "proteinGroups.txt"
        ),
    }
    return Sample(partial(read_protein_groups, return_genes=True), expected, forms)
