"""A file as lines of text, or the reason why it is not text for this reader."""

import csv
import os
import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from gzip import BadGzipFile
from lzma import LZMAError
from pathlib import Path
from typing import TypeAlias

FilePath: TypeAlias = str | os.PathLike[str]

# How a file starts, what it then is, and its reader. Most would pass as some table.
_FORMATS = (
    (r"<(!doctype )?html", "a web page", None),
    (r"\{\\rtf", "rich text", None),
    (r'\[?\s*\{\s*("|$)|\[$', "JSON", None),
    (r"version https://git-lfs", "a Git LFS pointer, without the data", None),
    (r'"?#1\.[23]\W*$', "a GCT file", "read_expression"),
    (r'"?!series_', "a GEO series matrix", "read_expression"),
    (r"format-version:|\[term\]$", "an OBO file", "read_obo"),
    (r"!gaf-version:", "a GAF file", "read_gaf"),
)


def _check_format(first_line: str, path: FilePath, reader: str) -> None:
    for start, what, own_reader in _FORMATS:
        if own_reader != reader and re.match(start, first_line, re.IGNORECASE):
            mend = f"Use {own_reader}" if own_reader else "Download or save it again"
            raise ValueError(f"{path} is {what}, which {reader} does not take. {mend}.")


def _checked(lines: Iterable[str], path: FilePath, reader: str) -> Iterator[str]:
    started = False
    for number, line in enumerate(lines, 1):
        if not line.isascii():
            # Joined files have a byte-order mark each, and an accent has two spellings.
            line = unicodedata.normalize("NFC", line.lstrip("\ufeff"))
        if "\0" in line:
            raise ValueError(
                f"Line {number} of {path} holds a zero byte. The file is damaged, or "
                "needs encoding='utf-16'."
            )
        if not started and (started := bool(line.strip())):
            _check_format(line.strip(), path, reader)
        if line:
            yield line


@contextmanager
def open_text(path: FilePath, encoding: str, reader: str) -> Iterator[Iterator[str]]:
    """The lines of a file, compressed or not, for the public function named `reader`."""
    from xopen import xopen

    try:
        with xopen(Path(path).expanduser(), "rt", encoding=encoding, threads=0) as file:
            yield _checked(file, path, reader)
    except UnicodeError as error:
        raise ValueError(
            f"{path} is not {encoding} text. Pass its encoding, such as "
            "encoding='cp1252' for a Windows CSV or 'utf-16' for Excel's Unicode text. "
            "If it is a zip archive, unpack it; if a workbook, save it as text."
        ) from error
    except (csv.Error, EOFError, BadGzipFile, LZMAError, zlib.error) as error:
        raise ValueError(f"{path} is damaged or cut short: {error}.") from error
