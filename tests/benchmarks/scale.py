"""Time and peak memory of large jobs, each in a process of its own.

Usage: python -m tests.benchmarks.scale [JOB ...]
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd

import skhetero
from skhetero.datasets import make_cohorts, make_multiomics
from tests.benchmarks.harness import DATA, THREADS, frame


def mkl_fit(n_samples, views, **params):
    X, y = make_multiomics(
        n_samples, views=views, separation=0.7, random_state=0, return_X_y=True
    )
    classifier = skhetero.SMOMKLClassifier(n_jobs=THREADS, **params)
    classifier.fit(X[:50], y[:50])
    return lambda: classifier.fit(X, y)


def mkl_samples():
    """MKL, 20,000 samples, 3 views of 500 features, 9 kernels"""
    return mkl_fit(20_000, dict.fromkeys("abc", 500))


def mkl_kernels():
    """MKL, 600 samples, 1,000 views of 20 features, a linear kernel each"""
    return mkl_fit(600, {f"v{i}": 20 for i in range(1000)}, kernels="linear")


def associations(X, **params):
    associator = skhetero.BUFAMAssociator(n_jobs=THREADS, **params)
    associator.fit(X.iloc[:200, :: X.shape[1] // 50])
    return lambda: f"{len(associator.fit(X).associations_):,} pairs stored"


def genes(shared=0.0):
    rng = np.random.default_rng(0)
    values = rng.standard_normal((1000, 20_000), np.float32)
    values += shared * rng.standard_normal((1000, 1), np.float32)
    values[:, :200] += rng.standard_normal((1000, 1), np.float32) * 2
    return frame(values)


def few_significant():
    """All pairs, 1,000 x 20,000, few significant"""
    return associations(genes())


def most_significant():
    """The same, nearly all significant"""
    return associations(genes(0.5))


def most_significant_mended():
    """The same, with `min_effect=0.5`"""
    return associations(genes(0.5), min_effect=0.5)


def scanb():
    """All pairs of SCAN-B, 400 x 10,000"""
    return associations(pd.read_parquet(DATA / "scanb" / "expression.parquet"))


def many_rows():
    """All pairs, 500,000 x 100 mixed columns in three cohorts, with gaps"""
    X, _ = make_cohorts(
        500_000,
        n_modules=10,
        module_size=8,
        n_noise=20,
        random_state=0,
        return_X_y=True,
    )
    return associations(X)


def probes():
    """`RankSumSelector`, 500 x 450,000 float32"""
    X = frame(np.random.default_rng(0).random((500, 450_000), np.float32), copy=False)
    selector, y = skhetero.RankSumSelector(n_jobs=THREADS), np.arange(500) % 2
    selector.fit(X.iloc[:, :10], y)
    return lambda: selector.fit_transform(X, y)


JOBS = {
    job.__name__: job
    for job in (
        *(few_significant, most_significant, most_significant_mended, scanb),
        *(many_rows, probes, mkl_samples, mkl_kernels),
    )
}


def measure(name):
    work = JOBS[name]()
    start = time.perf_counter()
    try:
        outcome = work()
    except ValueError as error:
        outcome = f"refused: {error}"
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    return seconds, peak, outcome if isinstance(outcome, str) else ""


if __name__ == "__main__":
    print("| job | seconds | peak memory (GB), input included | |\n|---|---|---|---|")
    for name in sys.argv[1:] or JOBS:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            seconds, peak, note = process.submit(measure, name).result()
        print(
            f"| {JOBS[name].__doc__} | {seconds:.3g} | {peak:.1f} | {note} |",
            flush=True,
        )
