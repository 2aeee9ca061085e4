"""Readers of the field's formats. They return plain tables, dicts and graphs."""

from ._clinical import read_clinical

__all__ = ["read_clinical"]
