"""Running a case: processor time on one thread, and peak memory."""

import time
import tracemalloc
from dataclasses import asdict

import pandas as pd

from .cases import USUAL, Variant

REPEAT_SECONDS, MOST_RUNS = 0.05, 7


def seconds(call, least_runs):
    times = []
    while len(times) < least_runs or (
        sum(times) < REPEAT_SECONDS and len(times) < MOST_RUNS
    ):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)


def megabytes(call):
    """What Python, numpy and numba allocate beyond the input. BLAS's is not seen."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def _rows(case, variant):
    # A first run pays for imports, and on our side any variant may compile a kernel.
    least_runs = {"ours": 2, "theirs": 2 if variant == Variant() else 1}
    # Tracing slows Python several times, so it has runs of its own, and few.
    traced = not (variant.gaps or variant.array)
    for step in case.steps(variant):
        row = {"step": step.title, **asdict(variant), "same_job": step.same_job}
        for side, call in {"ours": step.ours, "theirs": step.baseline}.items():
            row[side] = seconds(call, least_runs[side])
            row[f"{side}_mb"] = megabytes(call) if traced else float("nan")
        yield row


def measure(case):
    """One row for each step and variant, with its ratio and growth from the usual."""
    rows = pd.DataFrame([row for v in case.variants for row in _rows(case, v)])
    rows["ratio"] = rows["ours"] / rows["theirs"]
    is_usual = rows["size"] == USUAL
    alike = [rows[column] for column in ("step", "gaps", "array")]
    for side in ("ours", "theirs"):
        usual = rows[side].where(is_usual).groupby(alike).transform("first")
        rows[f"{side}_growth"] = (rows[side] / usual).mask(is_usual)
    return rows.assign(data=case.data, baseline=case.baseline)
