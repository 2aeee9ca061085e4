"""Chunked work under joblib, with progress."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import cache
from typing import Any, TypeVar

import numpy as np
from joblib import effective_n_jobs
from sklearn.utils import check_random_state
from sklearn.utils.parallel import Parallel, delayed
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
        if len(tasks) > 1 and effective_n_jobs(n_jobs) > 1:
            stack.enter_context(one_blas_thread())
            pool = Parallel(n_jobs=n_jobs, prefer="threads", return_as="generator")
            results = pool(delayed(function)(task) for task in tasks)
        else:
            results = map(function, tasks)
        if progress is not None:
            from tqdm import tqdm

            results = stack.enter_context(tqdm(results, progress, len(tasks)))
        yield from results
