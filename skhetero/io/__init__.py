"""Readers of the field's formats. They return plain tables, dicts and graphs."""

from ._clinical import read_clinical
from ._expression import read_expression
from ._gaf import read_gaf
from ._gmt import read_gmt
from ._obo import read_obo
from ._protein_groups import read_protein_groups

__all__ = [
    "read_clinical",
    "read_expression",
    "read_gaf",
    "read_gmt",
    "read_obo",
    "read_protein_groups",
]
