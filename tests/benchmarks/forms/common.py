"""What a form is, and the forms that any text file or any table can take."""

import csv
import gzip
import io
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import zip_longest

import pandas as pd


@dataclass
class Form:
    """A file. With a `cause`, a message that matches it is as right as the result."""

    content: str | bytes
    cause: str | None = None
    options: dict = field(default_factory=dict)
    suffix: str = ".txt"


@dataclass
class Sample:
    """A reader, what it should give, and the forms that should give it."""

    read: Callable
    expected: object
    forms: dict[str, Form]


def cells(text):
    return [line.split("|") for line in text.splitlines()]


def write(rows, sep="\t", **dialect):
    text = io.StringIO()
    csv.writer(text, delimiter=sep, lineterminator="\n", **dialect).writerows(rows)
    return text.getvalue()


def workbook(*sheets, **placement):
    content = io.BytesIO()
    with pd.ExcelWriter(content) as book:
        for number, rows in enumerate(sheets):
            pd.DataFrame(zip_longest(*rows)).T.to_excel(
                book, sheet_name=f"s{number}", header=False, index=False, **placement
            )
    return content.getvalue()


def zipped(content):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(zipfile.ZipInfo("file", (2020, 1, 1, 0, 0, 0)), content, 8)
    return packed.getvalue()


def cut_after(text, part):
    return text[: text.rindex(part) + len(part)]


# Saying what a file is not names the cause, as does saying what it is.
NOT_MINE = "not OBO|not a GAF|is not a name|no column 'Protein|no column of numbers"
FOREIGN = {
    "a web page": Form(
        '<!DOCTYPE html>\n<meta content="width=1, scale=1">\n<p>Sorry, sign in</p>\n',
        "web page",
    ),
    "JSON": Form('[{"id": "a", "x": 1},\n {"id": "b", "x": 2}]\n', "JSON"),
    "rich text": Form(
        "{\\rtf1\\ansi\n{\\fonttbl Arial;}\nid,x\\\na,1\\\n}", "rich text"
    ),
    "a Git LFS pointer": Form(
        "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12\n", "LFS"
    ),
    "a GEO series matrix": Form(
        '!Series_title\t"x"\n!Sample_title\t"a"\t"b"\n!series_matrix_table_begin\n'
        '"ID_REF"\t"GSM1"\t"GSM2"\n"1007_s_at"\t1\t2\n!series_matrix_table_end\n',
        "read_expression",
    ),
    "a GCT": Form(
        "#1.2\n2\t2\nName\tDescription\ta\tb\nESR1\tna\t1\t2\nTP53\tna\t3\t4\n",
        "read_expression",
    ),
    "an OBO": Form(
        "format-version: 1.2\n\n[Term]\nid: T:1\nname: death, early\n\n"
        "[Term]\nid: T:2\nname: growth, late\n",
        "read_obo",
    ),
    "a GAF": Form(
        "!gaf-version: 2.2\n"
        "DB\tP1\tTP53\t\tGO:0000001\tR\tIDA\t\tP\t\t\tprotein\ttaxon:1\t20200101\tDB\n",
        "read_gaf",
    ),
}


def text_forms(text, reader):
    """The forms of a text that holds an é, and the files that are not for `reader`."""
    packed, wide = gzip.compress(text.encode()), text.encode("utf-16")
    lines = text.splitlines(keepends=True)
    return {
        "clean": Form(text),
        "byte-order mark": Form("\ufeff" + text),
        "byte-order mark, encoding='utf_8'": Form(
            "\ufeff" + text, options={"encoding": "utf_8"}
        ),
        "two files with byte-order marks joined": Form(
            "".join(["\ufeff", *lines[:-1], "\ufeff", lines[-1]])
        ),
        "CRLF": Form(text.replace("\n", "\r\n")),
        "CR": Form(text.replace("\n", "\r")),
        "CR CR LF": Form(text.replace("\n", "\r\r\n")),
        "no last line end": Form(text[:-1]),
        "blank lines": Form("\n" + text.replace("\n", "\n \n")),
        "trailing spaces": Form(text.replace("\n", "  \n")),
        "trailing tabs": Form(text.replace("\n", "\t\t\n")),
        "rows of tabs": Form(text.replace("\n", "\n\t\t\t\n")),
        "decomposed accents": Form(text.replace("é", "e\u0301")),
        "UTF-16": Form(wide, "encoding"),
        "UTF-16, with encoding": Form(wide, options={"encoding": "utf-16"}),
        "UTF-16, with encoding='utf-16-le'": Form(
            ("\ufeff" + text).encode("utf-16-le"), options={"encoding": "utf-16-le"}
        ),
        "UTF-16 without a mark": Form(
            text.replace("é", "e").encode("utf-16-le"), "encoding"
        ),
        "UTF-16, with encoding='cp1252'": Form(
            wide, "encoding", {"encoding": "cp1252"}
        ),
        "cp1252": Form(text.encode("cp1252"), "encoding"),
        "cp1252, with encoding": Form(
            text.encode("cp1252"), options={"encoding": "cp1252"}
        ),
        "gzip": Form(packed, suffix=".gz"),
        "gzip without its suffix": Form(packed),
        "unpacked, and still named .gz": Form(text, "gzip", suffix=".gz"),
        "gzip cut short": Form(packed[:-20], "cut short", suffix=".gz"),
        "zip": Form(zipped(text), "zip", suffix=".zip"),
        "a download that ends in zeros": Form(
            "".join(lines[:-1]) + "\0" * 40, "damaged"
        ),
        "empty": Form("", "is empty|has no"),
        **{
            name: Form(form.content, f"{form.cause}|{NOT_MINE}")
            for name, form in FOREIGN.items()
            if form.cause != reader
        },
    }


def table_forms(rows):
    """The forms of a table whose first column has the ids, and which holds 1250.5."""
    header, *body = rows
    text, commas, blank = write(rows), write(rows, ","), [""] * (len(header) - 1)
    german = [[cell.replace(".", ",") for cell in row] for row in rows]
    book = workbook(rows)
    return {
        "commas": Form(commas),
        "semicolons": Form(write(rows, ";")),
        "bars": Form(write(rows, "|")),
        "spaces": Form(write(rows, " "), "sep="),
        "spaces and quotes, with sep": Form(
            write(rows, " ", quoting=csv.QUOTE_ALL), options={"sep": " "}
        ),
        "spaces and blank cells, with sep": Form(
            write(rows, " "), r"[Ll]ine \d", {"sep": " "}
        ),
        "spaces and decimal commas": Form(write(german, " "), "sep="),
        "semicolons and decimal commas": Form(write(german, ";")),
        "tabs and decimal commas": Form(write(german)),
        "commas and quoted decimal commas": Form(write(german, ",")),
        "commas and bare decimal commas": Form(commas.replace(".", ","), "separator"),
        "one decimal comma": Form(text.replace("1250.5", "1250,5"), "decimal"),
        "thousands": Form(text.replace("1250.5", "1,250.5")),
        "German thousands": Form(write(german, ";").replace("1250,5", "1.250,5")),
        "French thousands": Form(write(german, ";").replace("1250,5", "1\u202f250,5")),
        "scientific notation": Form(text.replace("1250.5", "1.2505E+03")),
        "a column too narrow to show": Form(text.replace("1250.5", "#####"), "#####"),
        "Excel's sep= line": Form("sep=;\n" + write(german, ";")),
        "all quoted": Form(write(rows, ",", quoting=csv.QUOTE_ALL)),
        "each line quoted": Form(
            write(
                [line] for line in write(rows, ",", quoting=csv.QUOTE_ALL).splitlines()
            ),
            "single column|no column",
        ),
        "ids kept by a formula": Form(
            text.replace("\t007", '\t="007"').replace("\n007", '\n="007"')
        ),
        "spaces around cells": Form(text.replace("\t", " \t ")),
        "no-break spaces around cells": Form(text.replace("\t", "\u00a0\t")),
        "trailing commas": Form(commas.replace("\n", ",,\n")),
        "trailing commas below the header": Form(
            write([header, *([*r, ""] for r in body)], ",")
        ),
        "a blank first column": Form(write(["", *row] for row in rows)),
        "a title": Form("Our study\n\n" + text),
        "a title with commas": Form("Breast study, May, final\n" + commas),
        "a padded title": Form(write([["Table S1", *blank], ["", *blank], *rows], ",")),
        "export details": Form("Exported\t2020-05-01\nBy\tlab\n\n" + text),
        "a title as wide as the table": Form(
            write([[f"note {j}" for j in range(len(header))], [], *rows])
        ),
        "groups above the header": Form(write([["", "First", *blank[1:]], *rows])),
        "comments above": Form("# made by a script, v2\n" + commas),
        "a comment among the rows": Form(write([*rows[:3], ["# batch 2"], *rows[3:]])),
        "the header repeated": Form(write([*rows[:3], header, *rows[3:]])),
        "units below the header": Form(
            write([header, ["", *["mm"] * len(blank)], *body]), "units"
        ),
        "a note below": Form(text + "\nValues were checked twice\n"),
        "a source right below": Form(write([*rows, ["Source: registry", *blank]])),
        "a note with a comma below": Form(
            commas + "\nSource: our registry, May\n", "Source"
        ),
        "a code fence": Form(f"```\n{text}```\n", "```"),
        "no header": Form(write(body), "header|no column"),
        "only the header": Form(write([header]), "no rows"),
        "cut in the last row": Form(
            write([*rows[:-1], rows[-1][:2]])[:-2], "cut short"
        ),
        "cut in the last id": Form(write(rows[:-1]) + rows[-1][0][:2], "cut short"),
        "a quote left open": Form(write(rows[:2]) + '"' + write(rows[2:]), "quote"),
        "workbook": Form(book, suffix=".xlsx"),
        "workbook, table at C3": Form(
            workbook(rows, startrow=2, startcol=2), suffix=".XLSX"
        ),
        "workbook, notes first": Form(
            workbook([["Read me"], ["Notes"]], rows), "sheet=", suffix=".xlsx"
        ),
        "workbook, with sheet": Form(
            workbook([["Read me"]], rows), options={"sheet": "s1"}, suffix=".xlsx"
        ),
        "workbook cut short": Form(book[:-200], "cut short", suffix=".xlsx"),
        "workbook named .csv": Form(book, "workbook", suffix=".csv"),
        "text named .xls": Form(text, "[Rr]ename", suffix=".xls"),
    }
