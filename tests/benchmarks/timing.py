"""How every job is timed. Peers' environments import this too."""

import time


def best_time(job, budget=4.0, most=9):
    """The result and the shortest of several runs. The first run is a warm-up."""
    times = []
    while len(times) < 2 or (sum(times) < budget and len(times) < most):
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return result, min(times[1:])
