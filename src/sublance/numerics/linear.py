"""Linear algebra on small matrices, where SciPy's checks and threads cost more than the work."""

from contextlib import ContextDecorator
from functools import cache
from threading import Lock
from typing import Any

import numpy as np
from scipy.linalg import blas, lapack
from threadpoolctl import ThreadpoolController

from sublance.base.arrays import Floats
from sublance.numerics import unlocked

_LARGE = 300
"""From this size on, a call is long enough to be worth letting other threads run."""


class _OneBlasThread(ContextDecorator):
    """The limit holds for the whole process, so the first to enter sets it and the last lifts it.

    Setting it is slow beside the work on one reading. Every entry after the first only counts.
    """

    def __init__(self) -> None:
        self._lock = Lock()
        self._users = 0
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                self._limit = _pools().limit(limits=1, user_api="blas")
                _give_up_control()
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._limit.restore_original_limits()
                _give_up_control()


_ONE_BLAS_THREAD = _OneBlasThread()


@cache
def _pools() -> ThreadpoolController:
    return ThreadpoolController()


def _give_up_control() -> None:
    """Let any thread make the next change, since the last to leave need not be the first in.

    threadpoolctl heeds only the thread that last set a limit, until that thread leaves a `with`.
    """
    with _pools().limit(limits=None):
        pass


def one_blas_thread() -> _OneBlasThread:
    """A context, or a decorator, in which BLAS runs on one thread.

    NumPy's and SciPy's thread pools fight on small matrices, and change the rounding. It may be
    nested, and entered from several threads at once.
    """
    return _ONE_BLAS_THREAD


def cholesky(A: Floats) -> Floats:
    """Lower L with L L' = A, for symmetric A. Raises LinAlgError unless A is positive definite."""
    if len(A) >= _LARGE:
        L = np.triu(A).T
        unlocked.factorise(L)
        return L
    L, failed = lapack.dpotrf(A.T, lower=True)
    if failed:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")
    return L


def forward(L: Floats, B: Floats, transposed: bool = False) -> Floats:
    """L⁻¹b for a vector, or for each row of a matrix."""
    if B.size == len(L):  # The routine for matrices takes three times as long over one row.
        return blas.dtrsv(L, B.ravel(), lower=True, trans=int(transposed)).reshape(B.shape)
    if len(L) >= _LARGE:
        return unlocked.solve(L, B, transposed)
    return blas.dtrsm(1.0, L, B.T, lower=True, trans_a=transposed).T


def backward(L: Floats, B: Floats) -> Floats:
    """L'⁻¹b for a vector, or for each row of a matrix."""
    return forward(L, B, transposed=True)


def exponential_means(values: Floats, start: Floats, keep: float | Floats) -> Floats:
    """m[0] = start and m[i + 1] = keep m[i] + (1 - keep) values[i], for values (n, d).

    >>> exponential_means(np.array([[4.0], [4.0]]), np.zeros(1), 0.5).ravel()
    array([0., 2., 3.])
    """
    # The recursion is a bidiagonal system, which LAPACK runs at compiled speed.
    bands = np.ones((2, len(values) + 1), order="F")
    bands[1, :-1] = -keep
    means = np.empty((len(values) + 1, len(start)), order="F")
    means[0] = start
    means[1:] = values * (1 + bands[1, :-1, None])
    if not means.size:
        return means
    return lapack.dtbtrs(bands, means, uplo="L", diag="U", overwrite_b=True)[0]
