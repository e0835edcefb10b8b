"""The recursion of a leaky echo state reservoir (Jaeger, 2007)."""

import numpy as np
from scipy.linalg import blas

from sublance.arrays import Floats


def echo_states(drive: Floats, W: Floats, leak: float, state: Floats) -> Floats:
    """state = (1 - leak) state + leak tanh(drive[i] + W state), for each row in turn.

    The states overwrite `drive`, which must be in C order.
    """
    # A step costs what its calls cost. In terms of state / leak it takes three, all in place.
    feedback, keep, previous = np.asfortranarray(leak * W), 1 - leak, state / leak
    gemv, axpy, tanh, units = blas.dgemv, blas.daxpy, np.tanh, len(W)
    for row in drive:
        gemv(1.0, feedback, previous, 1.0, row, 0, 1, 0, 1, 0, True)
        tanh(row, row)
        previous = axpy(previous, row, units, keep)
    drive *= leak
    return drive
