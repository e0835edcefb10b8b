"""SciPy's own BLAS and LAPACK, called so that other threads can run meanwhile.

Its Python wrappers hold the interpreter's lock, but it also exports the routines for Cython.
"""

import ctypes
from functools import cache
from typing import Any

import numpy as np
from scipy.linalg import cython_blas, cython_lapack

_NAME = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_POINTER = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@cache
def _routine(name: str, arguments: int) -> Any:
    capsule = (vars(cython_blas)["__pyx_capi__"] | vars(cython_lapack)["__pyx_capi__"])[name]
    kind = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * arguments)
    return kind(_POINTER(capsule, _NAME(capsule)))


def call(name: str, *arguments: Any) -> None:
    """Arrays are read in Fortran's order and changed in place. Nothing checks their shapes."""
    _routine(name, len(arguments))(*map(_address, arguments))


def on_triangle(name: str, square: Any, *options: bytes) -> int:
    """Run potrf, potri or trtri in place on a contiguous matrix, and give its status."""
    status, prefix = np.zeros(1, np.intc), "s" if square.dtype == np.float32 else "d"
    call(prefix + name, *options, len(square), square, len(square), status)
    return int(status[0])


def _address(argument: Any) -> Any:
    if isinstance(argument, np.ndarray):
        return argument.ctypes.data
    if isinstance(argument, bytes):
        return argument
    return ctypes.byref((ctypes.c_int if isinstance(argument, int) else ctypes.c_double)(argument))
