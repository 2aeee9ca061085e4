"""`map_chunks` inside other parallel work, abandoned, and beside the process's settings."""

import os
import subprocess
import sys
import threading
import time
import warnings

import joblib
import pytest
import sklearn
from distributed import Client
from joblib.parallel import ParallelBackendBase

from skhetero._core.parallel import map_chunks
from tests.paths import ROOT

THREAD_VARIABLES = ParallelBackendBase.MAX_NUM_THREADS_VARS
# Three workers on a machine that is said to have six cores.
NESTED = """
import joblib, threading, time
from unittest.mock import patch

def name_thread(task):
    time.sleep(0.05)
    return threading.get_native_id()

def count_threads():
    from skhetero._core import parallel
    parallel.cpu_count = lambda: 6
    return len(set(parallel.map_chunks(name_thread, range(16), n_jobs=8)))

with patch("joblib._parallel_backends.cpu_count", lambda: 6):
    for backend in ["loky", "threading"]:
        outer = joblib.Parallel(3, backend=backend)
        print(max(outer(joblib.delayed(count_threads)() for _ in range(2))))
"""


def name_thread(task):
    time.sleep(0.03)
    return threading.get_native_id()


def count_threads():
    return len(set(map_chunks(name_thread, range(8), n_jobs=4)))


@pytest.mark.parametrize("backend", ["loky", "threading"])
@pytest.mark.parametrize("variables", [[], THREAD_VARIABLES], ids=["none", "all"])
def test_nested_work_keeps_to_its_share_of_the_cores(backend, variables, monkeypatch):
    for name in variables:
        monkeypatch.setenv(name, str(joblib.cpu_count()))
    assert count_threads() > 1
    outer = joblib.Parallel(2, backend=backend)
    counts = outer(joblib.delayed(count_threads)() for _ in range(2))
    assert max(counts) <= max(joblib.cpu_count() // 2, 1)


@pytest.mark.parametrize(
    ("exported", "share"),
    [
        ({}, 2),
        ({"NUMBA_NUM_THREADS": "8", "OMP_NUM_THREADS": "1"}, 2),
        (dict.fromkeys(THREAD_VARIABLES, "8"), 1),
    ],
    ids=["none", "some", "all"],
)
def test_exported_thread_counts_do_not_widen_the_share(exported, share):
    environment = {k: v for k, v in os.environ.items() if k not in THREAD_VARIABLES}
    printed = subprocess.check_output(
        [sys.executable, "-c", NESTED], cwd=ROOT, env=environment | exported, text=True
    )
    assert printed.split() == [str(share), "1"]


@pytest.mark.parametrize("progress", [None, "bar"])
def test_abandoned_work_is_cancelled_quietly(recwarn, progress):
    started = []
    results = map_chunks(
        lambda i: (started.append(i), time.sleep(0.02)),
        range(10**4),
        n_jobs=2,
        progress=progress,
    )
    next(results)
    results.close()
    time.sleep(0.1)
    n_started = len(started)
    time.sleep(0.1)
    assert len(started) == n_started < 10**4
    assert not recwarn


def test_the_warning_filters_are_never_swapped(monkeypatch):
    filters, swaps = warnings.filters, []
    enter = warnings.catch_warnings.__enter__
    monkeypatch.setattr(
        warnings.catch_warnings, "__enter__", lambda c: swaps.append(c) or enter(c)
    )
    results = map_chunks(lambda _: warnings.filters is filters, range(100), n_jobs=2)
    assert all(next(results) for _ in range(10))
    results.close()
    assert not swaps


def test_a_task_that_fails_raises_its_own_error():
    with pytest.raises(ZeroDivisionError):
        list(map_chunks(lambda i: 1 / (i - 5), range(100), n_jobs=2))


def read_config(task):
    config = sklearn.get_config()
    return config["transform_output"], config["enable_metadata_routing"]


def configs_in_workers():
    with sklearn.config_context(
        transform_output="pandas", enable_metadata_routing=True
    ):
        return set(map_chunks(read_config, range(4), n_jobs=2))


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_the_config_of_scikit_learn_reaches_the_workers(backend):
    with joblib.parallel_config(backend=backend):
        assert configs_in_workers() == {("pandas", True)}
        assert set(map_chunks(read_config, range(4), n_jobs=2)) == {("default", False)}


def test_the_config_of_scikit_learn_reaches_dask():
    with (
        Client(
            n_workers=1,
            threads_per_worker=2,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            set_as_default=False,
        ) as client,
        joblib.parallel_config(backend="dask", client=client),
    ):
        assert configs_in_workers() == {("pandas", True)}
