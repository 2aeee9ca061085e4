"""How many saved forms of a file each reader gets right.

Run as `python -m tests.benchmarks.saved_forms`.
"""

import re
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from tests.benchmarks.forms import annotations, landscapes, tables

SAMPLES = {
    "read_clinical": tables.clinical(),
    "read_expression": tables.expression(),
    "read_protein_groups": tables.protein_groups(),
    "read_gmt": annotations.gmt(),
    "read_gaf": annotations.gaf(),
    "read_obo": annotations.obo(),
    "load_landscape": landscapes.landscape(),
}
RIGHT = ("read", "refused", "warned")
WRONG = ("misread", "unhelpful")


def is_same(result, expected):
    if isinstance(expected, tuple):
        return all(map(is_same, result, expected))
    if isinstance(expected, pd.DataFrame | pd.Series):
        return expected.equals(result)
    if isinstance(expected, np.ndarray):
        return result.shape == expected.shape and np.allclose(result, expected)
    return result == expected


def judge(sample, form, folder):
    """The verdict on one form, and the messages or the result behind it."""
    path, content = Path(folder, "x" + form.suffix), form.content
    path.write_bytes(content.encode() if isinstance(content, str) else content)

    def names_cause(message):
        # The path could hold the very word that is looked for.
        return form.cause and re.search(form.cause, message.replace(str(path), "x"))

    error = None
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = sample.read(path, **form.options)
        except Exception as raised:
            error = raised
    said = " ".join(str(warning.message) for warning in caught)
    if error:
        is_clear = isinstance(error, ValueError) and names_cause(f"{said} {error}")
        return "refused" if is_clear else "unhelpful", repr(error)
    if said:
        return "warned" if names_cause(said) else "unhelpful", said
    return "read" if is_same(result, sample.expected) else "misread", repr(result)


def main():
    print("| reader | forms |", " | ".join(RIGHT + WRONG), "|")
    print("|---" * 7 + "|")
    faults = []
    with tempfile.TemporaryDirectory() as folder:
        for reader, sample in SAMPLES.items():
            counts = Counter()
            for name, form in sample.forms.items():
                verdict, detail = judge(sample, form, folder)
                counts[verdict] += 1
                if verdict in WRONG:
                    faults.append(f"{reader}, {name}: {verdict}: {detail[:200]!r}")
            row = [counts.total(), *(counts[verdict] for verdict in RIGHT + WRONG)]
            print(f"| `{reader}` |", " | ".join(map(str, row)), "|")
    print(*faults, sep="\n")


if __name__ == "__main__":
    main()
