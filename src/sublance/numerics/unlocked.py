"""Work on large lower triangles, through SciPy's own LAPACK, while other threads run.

SciPy's Python wrappers hold the interpreter's lock, and copy a matrix that lies in the corner of a
larger one. It also exports the routines for Cython, and those are called here. On two cores that
makes an LS-SVM's search 1.7 times as fast, and the default fit 1.2 times.

Each function takes a square of float32 or float64, in either order or a corner of one, and touches
only its lower triangle.
"""

import ctypes
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cython_blas, cython_lapack

from sublance.base.arrays import Floats

Matrix = NDArray[Any]

_LARGEST_UNSPLIT = 128
_CAPSULE_NAME = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_CAPSULE_POINTER = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def factorise(A: Matrix) -> None:
    """Turn A into L, with L L' = A. Raises LinAlgError unless A is positive definite."""
    _lapack("potrf", A)


def invert_factorised(L: Matrix) -> None:
    """Turn L into the inverse of L L'."""
    _lapack("potri", L)


def invert(L: Matrix) -> None:
    """Turn L, in Fortran's order, into its inverse. By halves it is faster than LAPACK's own."""
    if len(L) <= _LARGEST_UNSPLIT:
        _lapack("trtri", L, b"N")
        return
    half = len(L) // 32 * 16
    first, below, last = L[:half, :half], L[half:, :half], L[half:, half:]
    invert(first)
    invert(last)
    for side, sign, triangle in (b"R", 1.0, first), (b"L", -1.0, last):
        _call("trmm", L.dtype, side, b"L", b"N", b"N", *below.shape, sign, triangle, below)


def solve(L: Floats, B: Floats, transposed: bool) -> Floats:
    """L⁻¹b, or L'⁻¹b, for each row b of B."""
    X = np.empty((len(B), len(L)), L.dtype)
    X[:] = B  # BLAS checks no shapes, so this does.
    if not X.size:
        return X
    triangle = _triangle(L)
    transpose = b"T" if transposed == (triangle == b"L") else b"N"
    _call("trsm", L.dtype, b"L", triangle, transpose, b"N", len(L), len(X), 1.0, L, X)
    return X


def _triangle(square: Matrix) -> bytes:
    """LAPACK reads by columns, so it sees a matrix in C's order transposed."""
    return b"L" if square.strides[0] == square.itemsize else b"U"


def _lapack(name: str, square: Matrix, *options: bytes) -> None:
    status = ctypes.c_int()
    _call(name, square.dtype, _triangle(square), *options, len(square), square, status)
    if status.value:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")


def _call(name: str, dtype: np.dtype[Any], *arguments: Any) -> None:
    """Every argument goes by its address, and a matrix is followed by its leading dimension."""
    prefix, real = ("s", ctypes.c_float) if dtype == np.float32 else ("d", ctypes.c_double)
    addresses: list[Any] = []
    for argument in arguments:
        match argument:
            case np.ndarray():
                leading = ctypes.c_int(_leading_dimension(argument))
                addresses += [argument.ctypes.data, ctypes.byref(leading)]
            case int():
                addresses.append(ctypes.byref(ctypes.c_int(argument)))
            case float():
                addresses.append(ctypes.byref(real(argument)))
            case bytes():
                addresses.append(argument)
            case _:
                addresses.append(ctypes.byref(argument))
    _routine(prefix + name, len(addresses))(*addresses)


def _leading_dimension(matrix: Matrix) -> int:
    if matrix.size and matrix.itemsize not in matrix.strides:
        raise ValueError("LAPACK needs a matrix whose rows or columns are contiguous.")
    return max(*matrix.strides, matrix.itemsize) // matrix.itemsize


@cache
def _routine(name: str, arguments: int) -> Any:
    capsule = (vars(cython_blas)["__pyx_capi__"] | vars(cython_lapack)["__pyx_capi__"])[name]
    signature = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * arguments)
    return signature(_CAPSULE_POINTER(capsule, _CAPSULE_NAME(capsule)))
