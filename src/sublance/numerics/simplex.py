"""The least of a quadratic form over weights that are not negative and sum to one."""

import numpy as np
from scipy.linalg import lapack

from sublance.base.arrays import Bools, Floats

_BLOCK_TURNS = 10


def simplex_minimum(S: Floats, guess: Bools) -> Floats:
    """Minimise w'Sw for positive definite S. `guess` marks the weights likely to be positive.

    The answer is proportional to the u >= 0 that minimises u'Su/2 - sum(u), which is found by
    block principal pivoting with Murty's single-pivot rule as its guard against cycling.

    >>> simplex_minimum(np.diag([1.0, 3.0]), np.ones(2, bool))
    array([0.75, 0.25])
    """
    free, u = guess.copy(), np.zeros(len(S))
    for turn in range(50 * len(S)):
        chosen = np.flatnonzero(free)
        u[:] = 0
        if len(chosen):
            u[chosen] = lapack.dposv(S[chosen][:, chosen], np.ones(len(chosen)))[1]
        wrong = np.where(free, u < 0, S @ u < 1 - 1e-12)
        if not wrong.any():
            break
        if turn < _BLOCK_TURNS:
            free ^= wrong
        else:
            last = np.flatnonzero(wrong)[-1]
            free[last] = not free[last]
    u = np.maximum(u, 0)
    return u / u.sum()
