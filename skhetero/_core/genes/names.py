"""The bundled names of human genes, and the genes that one name may stand for."""

import lzma
import re
from functools import cache
from importlib.resources import files
from typing import NamedTuple, TypeAlias

# A name, and the symbols that it may stand for, joined by bars.
Lookup: TypeAlias = dict[str, str]

_MONTHS = (
    "JAN",
    "FEB",
    "MAR",
    "APR",
    "MAY",
    "JUN",
    "JUL",
    "AUG",
    "SEP",
    "OCT",
    "NOV",
    "DEC",
)
_MONTH = f"(?P<month>{'|'.join(_MONTHS)})T?"
_DATES = (
    re.compile(rf"X?(?P<day>\d\d?)[-._ /]{_MONTH}(?:[-._ /](?:\d\d){{1,2}})?"),
    re.compile(rf"{_MONTH}[-._ /](?P<day>\d\d?)"),
)
_ISO_DATE = re.compile(r"(\d{4})-(0[1-9]|1[0-2])-(\d\d)(?:[ T]00:00:00)?")
_ENSEMBL = re.compile(r"(ENSG\d{11})(?:\.\d+)?(?:_\d+)?(?:_PAR_Y)?(?:\|.*)?")
# 7157, LOC7157, TCGA's TP53|7157 and DepMap's TP53 (7157).
_NUMBER = re.compile(r"([1-9]\d*)(?:\.0)?")
_TAGGED_NUMBER = re.compile(r"(?:LOC|\S+\||\S+ \()([1-9]\d*)\)?")
_PUNCTUATION = str.maketrans("_.", "--")


class GeneNames(NamedTuple):
    """Symbols by each kind of name. Keys are in upper case."""

    symbols: Lookup
    aliases: Lookup
    ids: Lookup


class Match(NamedTuple):
    """The kind of a name, and the symbols that it may stand for."""

    kind: str
    genes: tuple[str, ...]


@cache
def gene_names() -> GeneNames:
    """The bundled map, read once."""
    packed = (files(__package__) / "data" / "gene_names.tsv.xz").read_bytes()
    names = GeneNames({}, {}, {})
    for line in lzma.decompress(packed).decode().splitlines()[1:]:
        entrez, symbol, ensembl, aliases = line.split("\t")
        names.symbols[symbol.upper()] = names.ids[entrez] = symbol
        for lookup, keys in ((names.ids, ensembl), (names.aliases, aliases.upper())):
            for key in keys.split("|") if keys else ():
                lookup[key] = f"{lookup[key]}|{symbol}" if key in lookup else symbol
    return names


def _find(lookup: Lookup, *keys: str) -> tuple[str, ...]:
    found = (lookup[key].split("|") for key in keys if key in lookup)
    return tuple(sorted({gene for genes in found for gene in genes}))


def _genes_of_day(month: str, day: int) -> tuple[str, ...]:
    names = gene_names()
    # These families held the symbols outright until they were renamed to escape
    # spreadsheets, so they outrank the loose aliases of other genes.
    families = {"MAR": ("MARCHF", "MTARC"), "SEP": ("SEPTIN",)}.get(month, ())
    spellings = [f"{month}{joint}{day}" for joint in ("", "-", "T")]
    return (
        _find(names.symbols, *(f"{family}{day}" for family in families))
        or _find(names.symbols, *spellings)
        or _find(names.aliases, *spellings)
    )


def _genes_of_date(key: str) -> tuple[str, ...]:
    for pattern in _DATES:
        if date := pattern.fullmatch(key):
            return _genes_of_day(date["month"], int(date["day"]))
    if date := _ISO_DATE.fullmatch(key):
        year, month, day = map(int, date.groups())
        # Some locales read SEPT2 as the first of September 2002.
        days = [day, year - 2000] if day == 1 else [day]
        genes = (_genes_of_day(_MONTHS[month - 1], number) for number in days)
        return tuple(sorted({gene for found in genes for gene in found}))
    return ()


def match_gene(name: str) -> Match:
    """What a name may stand for. A current symbol wins over being another's alias."""
    names, key = gene_names(), name.strip().upper()
    if symbol := names.symbols.get(key):
        return Match("symbol" if symbol == name else "spelling", (symbol,))
    dashed = key.translate(_PUNCTUATION)
    if genes := _find(names.symbols, dashed):
        return Match("spelling", genes)
    if found := _ENSEMBL.fullmatch(key):
        return Match("ensembl", _find(names.ids, found[1]))
    if found := _NUMBER.fullmatch(key):
        return Match("number", _find(names.ids, found[1]))
    if (found := _TAGGED_NUMBER.fullmatch(key)) and found[1] in names.ids:
        return Match("entrez", _find(names.ids, found[1]))
    if genes := _genes_of_date(key):
        return Match("date", genes)
    # NCBI also lists SEPT2 under SEPTIN6, but it was SEPTIN2's approved symbol.
    if key.startswith("SEPT") and (genes := _find(names.symbols, f"SEPTIN{key[4:]}")):
        return Match("alias", genes)
    return Match("alias", _find(names.aliases, key) or _find(names.aliases, dashed))
