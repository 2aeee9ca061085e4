"""Ours beside the fastest peer, on the same input, with two threads each.

Usage: python -m tests.benchmarks.speed [--seed N] [JOB ...]
"""

import argparse
import importlib
import pkgutil

import numpy as np

from tests.benchmarks import jobs
from tests.benchmarks.harness import JOBS


def main():
    for module in pkgutil.iter_modules(jobs.__path__):
        importlib.import_module(f"{jobs.__name__}.{module.name}")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"any of: {', '.join(JOBS)}")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    print("| job | ours (s) | peer | its time (s) | ratio | target | agreement |")
    print("|---|---|---|---|---|---|---|")
    for name in arguments.jobs or JOBS:
        for title, ours, peer, theirs, target, check in JOBS[name](
            np.random.default_rng(arguments.seed)
        ):
            ratio = theirs / ours
            goal = f"{target}x" + (" MISSED" if ratio < target else "")
            print(
                f"| {title} | {ours:.3g} | {peer} | {theirs:.3g} | {ratio:.1f}x | "
                f"{goal} | {check} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
