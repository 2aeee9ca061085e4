"""Work that splits: on a real Dask cluster, inside other parallel work, and interrupted."""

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
from numpy.testing import assert_allclose

from skhetero._core.parallel import map_chunks
from tests.estimators import make, make_data, names_with, outputs

# Settings under which an estimator has several tasks to hand out.
SPLITTING = {"n_bootstraps": 3, "n_permutations": 3}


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


@pytest.mark.parametrize("name", names_with("n_jobs"))
def test_dask_gives_the_same_result(name, client):
    X, y = make_data(n=120, p=60, signal=0.3)
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.02)
    expected = outputs(make(name, **SPLITTING).fit(X, y), X)
    with joblib.parallel_config(backend="dask", client=client):
        assert_allclose(
            outputs(make(name, **SPLITTING).fit(X, y), X), expected, rtol=1e-9
        )


def count_threads():
    return len(
        {
            thread
            for _, thread in map_chunks(partial(look_up, Counted()), range(8), n_jobs=4)
        }
    )


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_nested_work_keeps_to_its_share_of_the_cores(backend, monkeypatch):
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)
    assert count_threads() > 1
    outer = joblib.Parallel(2, backend=backend)
    counts = outer(joblib.delayed(count_threads)() for _ in range(2))
    assert max(counts) <= max(joblib.cpu_count() // 2, 1)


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


def test_abandoned_work_is_cancelled_quietly(recwarn):
    started = []
    results = map_chunks(
        lambda i: (started.append(i), time.sleep(0.02)), range(10**4), n_jobs=2
    )
    next(results)
    results.close()
    assert len(started) < 10**4
    assert not recwarn
