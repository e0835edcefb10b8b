"""Independent pieces of compiled work, on all cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from sublance.numerics.linear import one_blas_thread

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

_MOST_BYTES = 640 << 20


def thread_count(bytes_each: int = 1) -> int:
    """How many jobs cores and memory allow at once, if each takes `bytes_each`."""
    return max(min(os.cpu_count() or 1, _MOST_BYTES // bytes_each), 1)


def side_by_side(
    work: Callable[[Job], Outcome], jobs: Sequence[Job], bytes_each: int = 1, worth_it: bool = True
) -> list[Outcome]:
    """`work` for each job, in order. Jobs too small to be `worth_it` run in turn."""
    threads = min(thread_count(bytes_each), len(jobs))
    if threads < 2 or not worth_it:
        with one_blas_thread():
            return list(map(work, jobs))
    with one_blas_thread(), ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, jobs))
