"""Time and memory of every public name, beside a plain baseline."""

from . import estimators, files, functions
from .cases import CASES, public_names

__all__ = ["CASES", "estimators", "files", "functions", "public_names"]
