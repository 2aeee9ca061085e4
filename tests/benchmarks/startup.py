"""Import time, and what each estimator's first use compiles, in fresh processes.

Usage: python -m tests.benchmarks.startup [ESTIMATOR ...]
"""

import os
import subprocess
import sys
import tempfile
import time

from tests.estimators import CLASSES

FIRST_USE = """
import sys, time, warnings
from numba.core import event
from tests.estimators import *
warnings.simplefilter("ignore")
X, y = data_for(sys.argv[1])
with event.install_timer("numba:compile", lambda seconds: print(seconds)):
    outputs(make(sys.argv[1]).fit(X, y), X)
"""


def seconds_to_run(script):
    times = []
    for _ in range(5):
        start = time.perf_counter()
        subprocess.check_call([sys.executable, "-c", script])
        times.append(time.perf_counter() - start)
    return min(times)


def compile_seconds(name, cache):
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    command = [sys.executable, "-c", FIRST_USE, name]
    return float(subprocess.check_output(command, env=environment) or 0)


if __name__ == "__main__":
    for script in (
        "import sklearn, pandas",
        "import skhetero",
        "from skhetero import BUFAMAssociator",
    ):
        print(f"{script}: {seconds_to_run(script):.2f} s", flush=True)
    print("| estimator | first process compiles (s) | second |\n|---|---|---|")
    for name in sys.argv[1:] or CLASSES:
        with tempfile.TemporaryDirectory() as cache:
            first = compile_seconds(name, cache)
            second = compile_seconds(name, cache) if first else 0
        print(f"| {name} | {first:.1f} | {second:.1f} |", flush=True)
