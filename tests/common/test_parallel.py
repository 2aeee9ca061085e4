"""Work that splits: on threads, on a real Dask cluster, and interrupted."""

import signal
import subprocess
import sys
import threading
import time
from functools import partial

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from joblib.parallel import ThreadingBackend

from skhetero._core.parallel import map_chunks
from tests.estimators import (
    JOBS,
    data_for,
    differences,
    learned,
    make,
    names_with,
    outputs,
    with_gaps,
)

with_n_jobs = pytest.mark.parametrize("name", names_with("n_jobs"))


class CountingThreads(ThreadingBackend):
    """joblib's threads, which count the tasks that they finish."""

    n_tasks = 0

    def batch_completed(self, batch_size, duration):
        self.n_tasks += batch_size


def run_job(name, n_jobs, count_tasks=lambda: 0):
    """All that is learned and returned, and the stages that handed out tasks."""
    job = JOBS[name]
    X, y = data_for(name, *job.shape, signal=0.3)
    X = with_gaps(X, 0.02)
    y[::5] = job.n_classes - 1
    at_start = count_tasks()
    fitted = make(name, n_jobs=n_jobs, **job.settings).fit(X, y)
    after_fit = count_tasks()
    result = {"outputs": outputs(fitted, X)}
    n_tasks = {"fit": after_fit - at_start, "use": count_tasks() - after_fit}
    return result | learned(fitted), tuple(s for s, n in n_tasks.items() if n > 1)


def on_threads(name, n_jobs):
    backend = CountingThreads()
    with joblib.parallel_config(backend=backend):
        return run_job(name, n_jobs, lambda: backend.n_tasks)


@with_n_jobs
def test_n_jobs_starts_threads_and_makes_no_difference(name):
    expected, stages = on_threads(name, 1)
    assert stages == ()
    result, stages = on_threads(name, 2)
    assert stages == JOBS[name].stages
    assert differences(result, expected, rtol=0, atol=0) == []


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


class Counted:
    """Data that counts how often it is sent."""

    def __init__(self):
        self.values, self.n_sent = np.arange(1000), 0

    def __getstate__(self):
        self.n_sent += 1
        return self.__dict__


def look_up(data, position):
    time.sleep(0.03)
    return data.values[position], threading.get_native_id()


def test_dask_gets_the_data_once_and_uses_both_workers(client):
    data = Counted()
    with joblib.parallel_config(backend="dask", client=client):
        values, threads = zip(
            *map_chunks(partial(look_up, data), range(60)), strict=True
        )
    assert values == tuple(range(60))
    assert data.n_sent == 1
    assert len(set(threads) - {threading.get_native_id()}) == 2


@with_n_jobs
def test_dask_does_the_work_and_gives_the_same_result(name, client):
    def count_tasks():
        counts = client.run(lambda dask_worker: dask_worker.state.executed_count)
        return sum(counts.values())

    with joblib.parallel_config(backend="dask", client=client):
        result, stages = run_job(name, None, count_tasks)
    assert stages == JOBS[name].stages
    assert differences(result, run_job(name, 1)[0], rtol=1e-9, atol=0) == []


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_an_interrupt_ends_a_job_that_would_take_hours(n_jobs):
    script = (
        "import signal, numpy as np; from skhetero import BayesianNetwork;"
        "signal.signal(signal.SIGINT, signal.default_int_handler);"
        "X = np.random.default_rng(0).normal(size=(500, 200));"
        f"network = BayesianNetwork(n_jobs={n_jobs}).fit(X); print(flush=True);"
        "network.set_params(n_bootstraps=10**6).fit(X)"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
        try:
            process.stdout.readline()
            time.sleep(0.3)
            process.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in process.communicate(timeout=120)[1]
        finally:
            process.kill()
