"""How every job is timed. Run as a script, it times one function of a peer."""

import importlib
import sys
import time
import warnings
from pathlib import Path

import numpy as np

THREADS = 2


def best_time(job, budget=4.0, most=9):
    """The result and the shortest of several runs. The first run is a warm-up."""
    times = []
    while len(times) < 2 or (sum(times) < budget and len(times) < most):
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return result, min(times[1:])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    script, function, folder = sys.argv[1:]
    prepare = getattr(importlib.import_module(script), function)
    answer, seconds = best_time(prepare(**np.load(Path(folder) / "inputs.npz")))
    np.savez(Path(folder) / "answer.npz", answer=answer, seconds=seconds)
