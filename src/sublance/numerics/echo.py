"""The recursion of a leaky echo state reservoir (Jaeger, 2007)."""

import numpy as np
from scipy.linalg import blas

from sublance.base.arrays import Floats

_SQUARINGS = 16
_SATURATED = 1e30
"""A wild reading is cut to this, which single precision can hold."""


def spectral_radius(W: Floats) -> float:
    """The largest |eigenvalue| to four digits, as |W^k|^(1/k), far sooner than by `eigvals`.

    >>> round(spectral_radius(np.array([[0.0, -4.0], [1.0, 0.0]])), 3)
    2.0
    """
    power = W.astype(np.float32)
    logarithm, size = 0.0, float(np.linalg.norm(power))
    for squaring in range(_SQUARINGS):
        logarithm += np.log(size) / 2**squaring
        power /= size
        power = power @ power
        size = float(np.linalg.norm(power))
    return float(np.exp(logarithm + np.log(size) / 2**_SQUARINGS))


def echo_states(drive: Floats, W: Floats, leak: float, state: Floats) -> Floats:
    """state = (1 - leak) state + leak tanh(drive[i] + W state), for each row in turn.

    The states overwrite `drive`. The steps are taken in single precision, at twice the speed. The
    reservoir forgets rounding as it forgets all else, and a run that starts from one of its states
    goes on with the same bits.
    """
    # A step costs what its calls cost. In terms of state / leak it takes three, all in place.
    # The wrappers take arguments by position, since keywords are slow.
    feedback, previous = np.asfortranarray(leak * W, np.float32), (state / leak).astype(np.float32)
    rows = drive.clip(-_SATURATED, _SATURATED, out=np.empty(drive.shape, np.float32))
    gemv, axpy, tanh, units, keep = blas.sgemv, blas.saxpy, np.tanh, len(W), 1 - leak
    for row in rows:
        gemv(1.0, feedback, previous, 1.0, row, 0, 1, 0, 1, 0, True)  # row += feedback @ previous
        tanh(row, row)
        previous = axpy(previous, row, units, keep)  # row += keep * previous
    return np.multiply(rows, leak, out=drive, dtype=np.float64)
