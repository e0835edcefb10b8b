"""The recursion of a leaky echo state reservoir (Jaeger, 2007)."""

import numpy as np
from scipy.linalg import blas

from sublance.base.arrays import Floats

_SQUARINGS = 16


def spectral_radius(W: Floats) -> float:
    """The largest |eigenvalue| to four digits, as |W^k|^(1/k), in a third of the time of `eigvals`.

    >>> round(spectral_radius(np.array([[0.0, -4.0], [1.0, 0.0]])), 3)
    2.0
    """
    logarithm, size = 0.0, np.linalg.norm(W)
    for squaring in range(_SQUARINGS):
        logarithm += np.log(size) / 2**squaring
        W = W / size
        W = W @ W
        size = np.linalg.norm(W)
    return float(np.exp(logarithm + np.log(size) / 2**_SQUARINGS))


def echo_states(drive: Floats, W: Floats, leak: float, state: Floats) -> Floats:
    """state = (1 - leak) state + leak tanh(drive[i] + W state), for each row in turn.

    The states overwrite `drive`, which must be in C order.
    """
    # A step costs what its calls cost. In terms of state / leak it takes three, all in place.
    # The wrappers take arguments by position, since keywords are slow: row += feedback @ previous.
    feedback, keep, previous = np.asfortranarray(leak * W), 1 - leak, state / leak
    gemv, axpy, tanh, units = blas.dgemv, blas.daxpy, np.tanh, len(W)
    for row in drive:
        gemv(1.0, feedback, previous, 1.0, row, 0, 1, 0, 1, 0, True)
        tanh(row, row)
        previous = axpy(previous, row, units, keep)
    drive *= leak
    return drive
