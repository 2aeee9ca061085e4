"""Where a matrix starts in its file, and which columns hold names or numbers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain

from .._core.checks import examples
from .._core.missing import is_marker
from ._cells import HEAD_LINES, Row, find_separator, split_lines
from ._header import find_header, heading_key
from ._numbers import DASHES, is_number
from ._orientation import GENE_WORDS, SAMPLE_WORD, is_gene
from ._text import FilePath

_ANNOTATIONS = GENE_WORDS | {
    *("name", "description", "desc", "genedescription", "genetitle", "genetype"),
    *("biotype", "genebiotype", "chr", "chrom", "chromosome", "start", "end", "stop"),
    *("strand", "length", "genelength", "effectivelength", "width", "cytoband"),
    *("locusid", "gweight", "transcriptids", "genomiccoordinate", "position"),
}
_ID_HEADINGS = GENE_WORDS | {"sample", "sampleid", "samplename", "patientid"}
# Second header rows of Firehose, RSEM and Cluster files.
_SUBHEADERS = {"compositeelementref", "geneid", "gene", "eweight"}
_ROW_NUMBERS = ("", "index", "row", "unnamed0")
_ENOUGH_TEXT = 200_000


@dataclass
class Layout:
    """What the top of a file says about the rest."""

    path: FilePath
    sep: str
    header: list[str]
    first_line: int
    # Positions in the header. A blank label is filled from the next label column.
    labels: list[int]
    numbers: list[int]
    unexpected_text: list[str] = field(default_factory=list)
    kind: str | None = None
    declared_rows: int | None = None


def _gct_counts(rows: list[Row], path: FilePath) -> list[int]:
    """The numbers of genes, samples, gene annotations and sample annotations."""
    version = rows[0][1][0]
    counts = " ".join(rows[1][1]).split() if len(rows) > 2 else []
    if (
        len(counts) != {"#1.2": 2, "#1.3": 4}[version]
        or not "".join(counts).isdecimal()
    ):
        raise ValueError(
            f"{path} starts as GCT {version[1:]}, but its size and a header do not "
            "follow. It is damaged or cut short."
        )
    return [*map(int, counts), 1, 0][:4]


def _read_head(lines: Iterator[str], path: FilePath) -> tuple[list[str], int, bool]:
    """The first lines, the number of the first of them, and whether GEO wrote them."""
    head: list[str] = []
    first, is_geo, filled, size = 1, False, 0, 0
    for number, line in enumerate(lines, 1):
        start = line[:40].lstrip('" ').lower()
        if not filled and start.startswith(("!series_", "!sample_")):
            is_geo, head, first = True, [], number + 1
            continue
        head.append(line)
        if line.strip(",;|\t \n") and not start.startswith("#"):
            filled, size = filled + 1, size + len(line)
        if filled >= HEAD_LINES or (filled >= 8 and size > _ENOUGH_TEXT):
            break
    if is_geo and filled <= 2 and not any(line[:1] != "!" for line in head[1:]):
        raise ValueError(
            f"{path} is a GEO series matrix without values. It is cut short, or the "
            "series keeps them in supplementary files, as sequencing studies do."
        )
    return head, first, is_geo


def _looks_like_values(names: list[str]) -> bool:
    cells = [cell for cell in names[1:] if not is_marker(cell)]
    numbers = [cell for cell in cells if is_number(cell)]
    # Whole numbers may be ids, unless a gene stands before them.
    return 2 * len(numbers) >= max(len(cells), 1) and (
        is_gene(names[0]) or not all(map(str.isdecimal, numbers))
    )


def _find_names(rows: list[Row], header: int | None, path: FilePath) -> int:
    """The position of the row of column names."""
    at = find_header(rows, header, _ID_HEADINGS, path)
    line, names = rows[at]
    if header is not None or not _looks_like_values(names):
        return at
    above = rows[at - 1][1] if at else []
    if len(above) >= len(names) - 1 > 0 and above[-1] and not _looks_like_values(above):
        return at - 1
    raise ValueError(
        f"Line {line} of {path} looks like values, not like column names: "
        f"{examples(names)}. Add a header, or say where it is with header=."
    )


def _is_text(cells: list[str]) -> bool:
    measured = [cell for cell in cells if not is_marker(cell) and cell not in DASHES]
    return bool(measured) and not any(
        is_number(cell) or cell.lstrip("<>+-")[:3].lower() == "inf" or cell[0] in "<>"
        for cell in measured
    )


def _label_columns(
    names: list[str], columns: list[list[str]], others: list[int], index_col: str | None
) -> list[int]:
    if index_col is not None:
        if index_col not in names:
            raise ValueError(
                f"index_col is {index_col!r}, but the columns are {examples(names, 8)}."
            )
        chosen = names.index(index_col)
    else:
        chosen = next(j for j, name in enumerate(names) if name or any(columns[j]))
        cells, after = columns[chosen], chosen + 1
        words = [heading_key(name) for name in names]
        # Sample ids may be numbers, so only their heading tells them from values.
        ids = [j for j, word in enumerate(words) if SAMPLE_WORD.fullmatch(word)]
        counts_rows = any(
            cells == [str(i + n) for i in range(len(cells))] for n in (0, 1)
        )
        if (
            counts_rows
            and after in others + ids
            and len(set(columns[after])) > len(cells) // 2
        ):
            chosen = after if words[chosen] in _ROW_NUMBERS else chosen
        elif all(is_number(cell) or is_marker(cell) for cell in cells) and (
            is_gene(names[chosen])
            or any(re.fullmatch(r"-?\d+[.,]\d*[1-9]\d*", c) for c in cells)
        ):
            texts = [j for j in others if _is_text(columns[j])]
            return (texts or ids)[:1]
        chosen = words.index("hugosymbol") if "hugosymbol" in words[:8] else chosen
    return [
        chosen,
        *(j for j in others if j != chosen and heading_key(names[j]) in GENE_WORDS),
    ]


def read_layout(
    lines: Iterator[str],
    path: FilePath,
    sep: str | None,
    header: int | None,
    index_col: str | None,
    ignore: list[str],
) -> tuple[Layout, Iterator[str]]:
    """The layout, and the lines from the first row of values on."""
    head, first, is_geo = _read_head(lines, path)
    sep = sep or find_separator([line for line in head if line[0] != "#"])
    rows = list(split_lines(head, sep, first))
    kind, counts = "GEO series matrix" if is_geo else None, None
    if rows and rows[0][1][0] in ("#1.2", "#1.3"):
        kind, counts, at = "GCT", _gct_counts(rows, path), 2
    else:
        at = 0 if is_geo else _find_names(rows, header, path)
    (line, names), body = rows[at], rows[at + 1 :]
    rest = chain(head[line - first + 1 :], lines)
    has_subheader = bool(body) and heading_key(body[0][1][0]) in _SUBHEADERS
    skipped = counts[3] if counts else int(has_subheader)
    while skipped and (text := next(rest, None)) is not None:
        line, skipped = line + 1, skipped - bool(text.strip(f"{sep} \n"))
    body = [(n, cells) for n, cells in body if n > line and cells != names]
    full = [cells for _, cells in body if any(cells[1:])]
    if not body and not (counts and counts[3]):
        raise ValueError(f"{path} has column names, and no rows below.")

    names = [names[0].lstrip("# "), *names[1:]]
    used = max(j for j, name in enumerate(["", *names]) if name or not j)
    longer = [any(cells[used : used + 1]) for cells in full]
    # R leaves the corner cell out.
    may_lack_corner = not kind and names[0] and heading_key(names[0]) not in GENE_WORDS
    if may_lack_corner and 2 * sum(longer) > len(longer):
        names = ["", *names]
    columns = [
        [cells[j] if j < len(cells) else "" for cells in full]
        for j in range(len(names))
    ]
    if absent := set(ignore).difference(names):
        raise ValueError(f"ignore names {examples(absent)}, which {path} lacks.")
    if counts:
        others, text_columns = list(range(counts[2] + 1)), []
    else:
        others = [
            j for j, name in enumerate(names) if heading_key(name) in _ANNOTATIONS
        ]
        text_columns = [
            j
            for j, cells in enumerate(columns)
            if not is_number("".join(cells[:1])) and _is_text(cells)
        ]
        text_columns = sorted(set(text_columns).difference(others))
        others = sorted(others + text_columns)
    if kind and index_col is None:
        labels = [0]
    else:
        labels = _label_columns(names, columns, others, index_col)
    left_out = {
        *labels,
        *others,
        *([0] if heading_key(names[0]) in _ROW_NUMBERS else []),
    }
    measured = [j for j, name in enumerate(names) if name and j not in left_out]
    if counts and len(measured) != counts[1]:
        raise ValueError(
            f"{path} declares {counts[1]} samples, and names {len(measured)}."
        )
    numbers = [j for j in measured if names[j] not in ignore]
    if not numbers:
        raise ValueError(f"{path} has no column of numbers among {examples(names)}.")
    unexpected = [
        names[j] for j in text_columns if j not in labels and names[j] not in ignore
    ]
    layout = Layout(
        path,
        sep,
        names,
        line + 1,
        labels,
        numbers,
        [name for name in unexpected if name],
        kind,
        counts[0] if counts else None,
    )
    return layout, rest
