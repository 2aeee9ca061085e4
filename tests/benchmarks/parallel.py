"""Long jobs on one thread, on two, and on Dask; and how soon Ctrl-C stops them.

BLAS keeps to one thread throughout, so the ratios show what `n_jobs` alone does.

Usage: python -m tests.benchmarks.parallel [JOB ...]
"""

import os
import signal
import sys
import threading
import time

import joblib
import numpy as np
from distributed import Client, LocalCluster
from sklearn.base import clone

import skhetero
from skhetero._core.parallel import one_blas_thread
from skhetero.datasets import make_epistasis, make_multiomics
from tests.bayesnet.reference import draw_benchmark
from tests.benchmarks.harness import DATA, with_gaps


def association_blocks(rng):
    X = with_gaps(rng.normal(size=(3000, 2600)), rng)
    return skhetero.BUFAMAssociator(), (X,), lambda fitted: fitted.associations_["z"]


def permutations(rng):
    X = rng.normal(size=(1500, 4000))
    X[:, :50] += np.arange(1500)[:, None] % 3
    subtyper = skhetero.SparseKMeansSubtyper(3, random_state=0)
    return subtyper, (X,), lambda fitted: fitted.feature_weights_


def bootstraps(rng):
    X, _ = draw_benchmark(DATA / "bn_networks", "alarm", 5000, rng)
    network = skhetero.BayesianNetwork(n_bootstraps=400, random_state=0)
    return network, (X,), lambda fitted: fitted.edge_strengths_["strength"]


def class_pairs(rng):
    views = dict.fromkeys("abc", 300)
    data = make_multiomics(
        24_000, views=views, n_classes=8, random_state=0, return_X_y=True
    )
    return skhetero.SMOMKLClassifier(), data, lambda fitted: fitted.objective_


def snp_ranges(rng):
    data = make_epistasis(2000, 25_000, random_state=0, return_X_y=True)
    classifier = skhetero.MDRClassifier(random_state=0)
    return classifier, data, lambda fitted: fitted.predict_proba(data[0][:50])


JOBS = {
    job.__name__: job
    for job in (association_blocks, permutations, bootstraps, class_pairs, snp_ranges)
}


def timed(estimator, data, n_jobs):
    start = time.perf_counter()
    fitted = clone(estimator).set_params(n_jobs=n_jobs).fit(*data)
    return fitted, time.perf_counter() - start


def seconds_to_stop(estimator, data, n_jobs, after):
    """From Ctrl-C until the caller has control and every thread is idle."""
    start = time.perf_counter()
    threading.Timer(after, os.kill, [os.getpid(), signal.SIGINT]).start()
    try:
        timed(estimator, data, n_jobs)
        time.sleep(after)
    except KeyboardInterrupt:
        busy = -np.inf
        while time.process_time() - busy > 0.01:
            busy = time.process_time()
            time.sleep(0.05)
    return time.perf_counter() - start - after


def measure(name, client):
    estimator, data, result = JOBS[name](np.random.default_rng(0))
    timed(estimator, [part[:300] for part in data], 2)
    runs = [timed(estimator, data, n_jobs) for n_jobs in (1, 2)]
    with joblib.parallel_config(backend="dask", client=client):
        timed(estimator, [part[:300] for part in data], None)
        runs.append(timed(estimator, data, None))
    fits, (one, two, dask) = zip(*runs, strict=True)
    same = all(np.array_equal(result(fits[0]), result(other)) for other in fits[1:])
    stop = max(
        seconds_to_stop(estimator, data, n_jobs, share * two)
        for n_jobs in (1, 2)
        for share in (0.1, 0.3)
    )
    return f"| {name} | {one:.1f} | {one / two:.2f}x | {one / dask:.2f}x | {same} | {stop:.2f} |"


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)
    print("| job | one thread (s) | two | Dask | same result | Ctrl-C (s) |")
    print("|---|---|---|---|---|---|")
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
        one_blas_thread(),
    ):
        for name in sys.argv[1:] or JOBS:
            print(measure(name, client), flush=True)
