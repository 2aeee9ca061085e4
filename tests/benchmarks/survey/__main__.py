"""Usage: python -m tests.benchmarks.survey [NAME ...]

Prints each case's measurements as they come, and then a summary.
"""

import sys
import warnings

import pandas as pd
from threadpoolctl import threadpool_limits

from tests.benchmarks.harness import DATA

from . import CASES, public_names
from .measure import measure
from .report import details, summary


def main(names):
    names = names or sorted(public_names() | set(CASES), key=str.lower)
    if absent := [name for name in names if name not in CASES]:
        sys.exit(f"No case for {', '.join(absent)}. Add one in {__package__}.")
    if not DATA.is_dir():
        sys.exit(f"The survey needs the public tables in {DATA}.")
    measured = {}
    for name in names:
        parts = []
        for case in CASES[name]:
            with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
                parts.append(measure(case))
            print(details(name, parts[-1]), flush=True)
        measured[name] = pd.concat(parts, ignore_index=True)
    print(f"## Summary\n\n{summary(measured)}")


if __name__ == "__main__":
    main(sys.argv[1:])
