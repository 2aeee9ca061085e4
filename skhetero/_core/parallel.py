"""Chunked work under joblib, with progress."""

import os
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from functools import cache
from typing import Any, TypeVar

import numpy as np
import psutil
from joblib import Parallel, cpu_count, delayed, effective_n_jobs
from joblib.parallel import ParallelBackendBase, get_active_backend
from sklearn import config_context, get_config
from sklearn.utils import check_random_state
from threadpoolctl import ThreadpoolController

from .typing import Seed

Task = TypeVar("Task")
Result = TypeVar("Result")

_thread_pools = cache(ThreadpoolController)


def slices(length: int, size: int) -> list[slice]:
    """Cut `range(length)` into slices of at most `size`."""
    size = max(size, 1)
    return [slice(i, min(i + size, length)) for i in range(0, length, size)]


def draw_seed(random_state: Seed) -> int:
    """One integer from which every task derives its own stream of numbers."""
    return int(check_random_state(random_state).randint(np.iinfo(np.int32).max))


def one_blas_thread() -> AbstractContextManager[Any]:
    """Keep matrix products on the calling thread."""
    return _thread_pools().limit(limits=1, user_api="blas")


def _share_of_cores() -> int:
    """The cores of one joblib worker, or 1 where the number of workers is unknown."""
    if threading.current_thread() is not threading.main_thread():
        return 1
    # joblib writes a process's share to each of these variables that is not set yet.
    exported = psutil.Process(os.getppid()).as_dict(["environ"])["environ"] or {}
    names = set(ParallelBackendBase.MAX_NUM_THREADS_VARS).difference(exported)
    values = [os.environ.get(name, "1") for name in names]
    # The parent may have set more since it started, but it has at least two workers.
    share = min((int(value) for value in values if value.isdigit()), default=1)
    return max(min(share, cpu_count() // 2), 1)


def _n_workers(n_jobs: int | None) -> int:
    """`n_jobs`, but no more than this worker's share inside other parallel work."""
    wanted = effective_n_jobs(n_jobs)
    if wanted > 1 and get_active_backend()[0].nesting_level:
        return min(wanted, _share_of_cores())
    return wanted


class _SentOnce:
    """A function with its data. joblib sends an argument to Dask once if it is large."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function
        self.config = get_config()

    def __sizeof__(self) -> int:
        return 2**16


def _call(shared: _SentOnce, task: Any) -> Any:
    # scikit-learn's own `delayed` would also reset the warning filters of all threads.
    with config_context(**shared.config):
        return shared.function(task)


class _Abandoned(Exception):
    """Nobody waits for the remaining results."""


def _abandon(results: Generator[Any, None, None]) -> None:
    """Cancel what is left. joblib warns of wasted work on `close`, not on an error."""
    with suppress(_Abandoned):
        results.throw(_Abandoned())


def map_chunks(
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    *,
    n_jobs: int | None = None,
    progress: str | None = None,
) -> Iterator[Result]:
    """Yield `function(task)` for each task, in order.

    Callers cut their tasks without regard to `n_jobs`, and `function` returns
    its result rather than writing to shared memory, so that the outcome is the
    same on any number of threads or processes. `progress` titles a bar.
    """
    with ExitStack() as stack:
        if len(tasks) > 1 and (n_workers := _n_workers(n_jobs)) > 1:
            stack.enter_context(one_blas_thread())
            pool = Parallel(n_jobs=n_workers, prefer="threads", return_as="generator")
            shared = _SentOnce(function)
            results = pool(delayed(_call)(shared, task) for task in tasks)
            stack.callback(_abandon, results)
        else:
            results = map(function, tasks)
        if progress is not None:
            from tqdm import tqdm

            results = stack.enter_context(tqdm(results, progress, len(tasks)))
        # Not `yield from`, which would close the results before `_abandon` can.
        for result in results:  # noqa: UP028
            yield result
