"""Lines of the formats that have tabs between cells and no quoting of their own."""

import re
from collections.abc import Iterable, Iterator

from ._cells import Row

_CELL = re.compile(r'("(?:[^"]|"")*+"|[^\t]*)\t')


def tab_lines(lines: Iterable[str], comment: str) -> Iterator[Row]:
    """The rows that are neither blank nor comments.

    A lone quote is text in these formats: only a whole quoted cell may hold a tab.
    """
    for number, line in enumerate(lines, 1):
        if '"' in line:
            quoted = _CELL.findall(line.rstrip("\n") + "\t")
            cells = [unquote(cell.strip()) for cell in quoted]
        else:
            cells = [cell.strip() for cell in line.split("\t")]
        if any(cells) and not cells[0].startswith(comment):
            yield number, cells


def unquote(cell: str) -> str:
    """Undo the quoting of R and of spreadsheets."""
    if len(cell) > 1 and cell[0] == cell[-1] == '"':
        return cell[1:-1].replace('""', '"').strip()
    return cell
