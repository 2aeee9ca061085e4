"""Time and peak memory of large jobs, each in a process of its own.

Usage: python -m tests.benchmarks.scale [JOB ...]
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import skhetero
from skhetero.datasets import make_multiomics
from tests.benchmarks.harness import THREADS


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


JOBS = {job.__name__: job for job in (mkl_samples, mkl_kernels)}


def measure(name):
    work = JOBS[name]()
    start = time.perf_counter()
    work()
    seconds = time.perf_counter() - start
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


if __name__ == "__main__":
    print("| job | seconds | peak memory (GB), input included |\n|---|---|---|")
    for name in sys.argv[1:] or JOBS:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            seconds, peak = process.submit(measure, name).result()
        print(f"| {JOBS[name].__doc__} | {seconds:.3g} | {peak:.1f} |", flush=True)
