"""Independent pieces of compiled work, on all cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from sublance.numerics.linear import one_blas_thread

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

_MOST_BYTES = 640 << 20


def side_by_side(
    work: Callable[[Job], Outcome], jobs: Sequence[Job], bytes_each: int
) -> list[Outcome]:
    """`work` for each job, in order, on as many threads as cores and memory allow."""
    threads = max(min(os.cpu_count() or 1, _MOST_BYTES // bytes_each), 1)
    with one_blas_thread(), ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, jobs))
