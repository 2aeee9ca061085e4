"""The rows of a matrix, read a block at a time into one array."""

import math
from collections.abc import Hashable, Iterator, Sequence
from itertools import islice

import numpy as np

from .._core.checks import check_memory, examples, warn
from .._core.missing import is_marker
from .._core.typing import Array
from ._cells import split_lines
from ._header import is_prose, is_total
from ._matrix_layout import Layout
from ._numbers import DASHES, find_decimal, is_number, parse_number, spells_number
from ._scan import scan_lines
from ._tab_lines import unquote

_BLOCK_CELLS = 250_000
_CELLS_FOR_DECIMAL = 20_000
_GEO_END = "!series_matrix_table_end"


class MatrixReader:
    """Plain lines go through the kernel, and the rest cell by cell.

    Each row's text in the columns at the positions `notes` is left in `self.notes`.
    """

    def __init__(
        self, layout: Layout, decimal: str | None, notes: Sequence[int] = ()
    ) -> None:
        self.notes: list[list[str]] = []
        self.note_columns = list(notes)
        self.layout, self.decimal = layout, decimal
        self.ended = False
        width, numbers = len(layout.header), set(layout.numbers)
        self.texts = [j for j in range(width) if j not in numbers]
        self.unnamed = [
            j
            for j in self.texts
            if j and not layout.header[j] and j not in layout.labels
        ]
        self.targets = np.empty(width, np.int64)
        self.targets[layout.numbers] = np.arange(len(numbers))
        self.targets[self.texts] = ~np.arange(len(self.texts))

    def read(self, lines: Iterator[str]) -> tuple[list[str], Array]:
        """Each row's label, and the values."""
        layout, n_columns = self.layout, len(self.layout.numbers)
        labels: list[str] = []
        values, number, last = np.empty((0, n_columns)), layout.first_line, ""
        while block := list(islice(lines, _BLOCK_CELLS // len(layout.header) + 1)):
            names, rows = self._read_block(block, number)
            size = len(labels) + len(names)
            if size > len(values):
                shape = (size + size // 8, n_columns)
                job = f"Reading past row {size:,} of {layout.path}"
                check_memory(8 * shape[0] * n_columns, job, "Split the file.")
                # Growing in place spares the second copy that joining blocks takes.
                values.resize(shape, refcheck=False)
            values[len(labels) : size] = rows
            labels += names
            number, last = number + len(block), block[-1]
        self._check_complete(len(labels), last)
        while (
            not layout.kind
            and labels
            and _is_footer(labels[-1], values[len(labels) - 1])
        ):
            labels.pop()
        if not labels:
            raise ValueError(f"{layout.path} has column names, and no rows below.")
        values.resize((len(labels), n_columns), refcheck=False)
        return labels, values

    def _check_complete(self, n_rows: int, last: str) -> None:
        path, declared = self.layout.path, self.layout.declared_rows
        if declared not in (None, n_rows):
            raise ValueError(
                f"{path} declares {declared} genes, and has {n_rows}. It is cut short, "
                "or was edited without mending its second line."
            )
        if self.layout.kind and declared is None and not self.ended:
            raise ValueError(f"{path} is cut short: it lacks the line {_GEO_END}.")
        *others, final = (
            len(cell.partition(self.decimal or ".")[2])
            for cell in last.split(self.layout.sep)[-len(self.layout.numbers) :]
        )
        if last[-1:] != "\n" and len(others) > 2 and final < min(others) == max(others):
            warn(
                f"{path} may be cut short: it ends in {last[-20:]!r}, with no line end."
            )

    def _scan(self, text: bytes, n_lines: int) -> tuple[Array, Array, Array]:
        values = np.full((n_lines, len(self.layout.numbers)), np.inf)
        spans = np.zeros((n_lines, len(self.texts), 2), np.int64)
        # Until the mark is settled, every number that has one is left unread.
        mark = ord(self.decimal) if self.decimal else -1
        widths = scan_lines(
            np.frombuffer(text, np.uint8),
            ord(self.layout.sep),
            mark,
            self.targets,
            values,
            spans,
        )
        return values, spans, widths

    def _split(self, line: str) -> list[str]:
        return next(split_lines([line], self.layout.sep), (0, []))[1]

    def _settle_decimal(self, lines: list[str]) -> None:
        layout, count = self.layout, 0
        marked: dict[Hashable, list[str]] = {}
        for cells in map(self._split, lines):
            for j in layout.numbers:
                cell = cells[j] if j < len(cells) else ""
                if ("." in cell or "," in cell) and is_number(cell):
                    marked.setdefault(layout.header[j], []).append(cell)
                    count += 1
            if count > _CELLS_FOR_DECIMAL:
                break
        if marked:
            self.decimal = find_decimal(marked, layout.sep, None)

    def _read_block(self, block: list[str], first: int) -> tuple[list[str], Array]:
        layout = self.layout
        text = "".join([*block, "\n"]).encode()
        values, spans, widths = self._scan(text, len(block))
        if self.decimal is None:
            unread = np.flatnonzero(np.isinf(values).any(axis=1))
            self._settle_decimal([block[i] for i in unread])
            if self.decimal:
                values, spans, widths = self._scan(text, len(block))
        plain = (widths == len(layout.header)) & ~np.isinf(values).any(axis=1)
        if self.unnamed:
            plain &= ~np.diff(spans[:, ~self.targets[self.unnamed]]).any(axis=(1, 2))
        label_spans = spans[:, ~self.targets[layout.labels[:1]]].reshape(len(block), -1)
        labels, kept = [], []
        for i, span in enumerate(label_spans.tolist()):
            label: str | None = text[slice(*span)].decode().strip() if span else ""
            if label and label[0] == label[-1] == '"':
                label = label[1:-1].strip()
            if not (plain[i] and label and '"' not in label and label[0] not in "!#"):
                label = self._read_line(block[i], first + i, values[i], widths[i])
            elif (
                label == layout.header[layout.labels[0]]
                and self._split(block[i]) == layout.header
            ):
                label = None
            if label is not None:
                labels.append(label)
                kept.append(i)
        self.notes += [
            [unquote(text[start:end].decode().strip()) for start, end in row]
            for row in spans[:, ~self.targets[self.note_columns]][kept].tolist()
        ]
        return labels, values[kept]

    def _read_line(self, line: str, number: int, row: Array, width: int) -> str | None:
        """Fill what the kernel left unread. The label is None for a line without data."""
        layout, cells = self.layout, self._split(line)
        where, header = f"Line {number} of {layout.path}", layout.header
        if not cells or cells in (header, header[1:]):
            return None
        if cells[0].lower() == _GEO_END:
            self.ended = True
            return None
        if width < 0:
            raise ValueError(f"{where} opens a quote that it does not close.")
        if not any(cells[1:]) and (cells[0].startswith("#") or is_prose(cells[0])):
            return None
        if len(cells) <= max(layout.numbers + layout.labels):
            raise ValueError(
                f"{where}, starting {cells[0][:40]!r}, has {len(cells)} cells, and the "
                f"header has {len(header)}. The file is cut short or damaged. If the "
                "line is a note, delete it."
            )
        stray = [
            *(cells[j] for j in self.unnamed if j < len(cells)),
            *cells[len(header) :],
        ]
        if any(stray):
            raise ValueError(
                f"{where} has {next(filter(None, stray))!r} in a column with no name. Name "
                "the column, or quote any value that holds the separator."
            )
        label = next((cells[j] for j in layout.labels if cells[j]), "")
        if layout.labels and not label:
            raise ValueError(
                f"{where} holds {examples(filter(None, cells), 3)}, and has no name in "
                f"column {header[layout.labels[0]]!r}. Delete it if it is a row of units "
                "or totals. Otherwise name it, or pick another column with index_col=."
            )
        unread = np.isinf(row) | (width != len(header))
        for k in np.flatnonzero(unread).tolist():
            row[k] = self._parse(
                cells[layout.numbers[k]], header[layout.numbers[k]], where
            )
        return label

    def _parse(self, cell: str, column: str, where: str) -> float:
        decimal = self.decimal or "."
        if spells_number(cell, decimal):
            return parse_number(cell, decimal)
        if is_marker(cell) or cell in DASHES:
            return math.nan
        if cell.lower() in ("inf", "+inf", "-inf", "infinity", "-infinity"):
            return float(cell)
        raise ValueError(
            f"{where} has {cell!r} in column {column!r}, which is not a number with the "
            f"decimal mark {decimal!r}. Mend it, or leave the column out with ignore=."
        )


def _is_footer(label: str, row: Array) -> bool:
    return is_total(label) or (is_prose(label) and bool(np.isnan(row).all()))
