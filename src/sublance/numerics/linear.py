"""Cholesky solves without SciPy's checks, which cost more than the work on small matrices."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
from scipy.linalg import blas, lapack
from threadpoolctl import ThreadpoolController

from sublance.arrays import Floats


@cache
def _pools() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """NumPy's and SciPy's thread pools fight on small matrices, and change the rounding."""
    with _pools().limit(limits=1, user_api="blas"):
        yield


def cholesky(A: Floats) -> Floats:
    """Lower L with L L' = A, for symmetric A. Raises LinAlgError unless A is positive definite."""
    L, info = lapack.dpotrf(A.T, lower=True)
    if info:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")
    return L


def forward(L: Floats, B: Floats) -> Floats:
    """L⁻¹b for a vector, or for each row of a matrix."""
    if B.ndim == 1:
        return blas.dtrsv(L, B, lower=True)
    return blas.dtrsm(1.0, L, B.T, lower=True).T


def backward(L: Floats, B: Floats) -> Floats:
    """L'⁻¹b for a vector, or for each row of a matrix."""
    if B.ndim == 1:
        return blas.dtrsv(L, B, lower=True, trans=1)
    return blas.dtrsm(1.0, L, B.T, lower=True, trans_a=True).T


def prefix_solutions(A: Floats, b: Floats) -> Floats:
    """Row m solves the leading m equations of A x = b, padded with zeros: (n + 1, n).

    The Cholesky factor of a leading block is the leading block of the factor, so one
    factorisation gives what a recursive update would give after each sample.
    """
    inverse, _ = lapack.dtrtri(cholesky(A), lower=True, overwrite_c=True)
    solutions = np.zeros((len(b) + 1, len(b)))
    np.cumsum(inverse * (inverse @ b)[:, None], axis=0, out=solutions[1:])
    return solutions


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
