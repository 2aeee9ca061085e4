"""Lines of the formats that have tabs between cells and no quoting of their own."""

from collections.abc import Iterator

from ._cells import FilePath, Row, open_text


def tab_lines(path: FilePath, encoding: str, comment: str) -> Iterator[Row]:
    """The rows that are neither blank nor comments.

    A lone quote is text in these formats, so it never joins cells or lines.
    """
    with open_text(path, encoding) as file:
        for number, line in enumerate(file, 1):
            cells = [cell.strip() for cell in line.split("\t")]
            if '"' in line:
                cells = [unquote(cell) for cell in cells]
            if any(cells) and not cells[0].startswith(comment):
                yield number, cells


def unquote(cell: str) -> str:
    """Undo the quoting of R and of spreadsheets."""
    if len(cell) > 1 and cell[0] == cell[-1] == '"':
        return cell[1:-1].replace('""', '"').strip()
    return cell
