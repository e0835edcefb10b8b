"""A bounded store of kernel rows for the SVR solver. Importing this module loads numba."""

import numpy as np

from sublance.base.arrays import Floats, Ints
from sublance.numerics.distances import squared_distances_to, with_norms
from sublance.numerics.gram import LEAST_EXPONENT, Gaussian, Similarity, tiles
from sublance.numerics.smo import Singles, compiled

_LOG_2 = np.log(2.0)


class RowCache:
    """The rows of kernel(X, X) that were last asked for, in single precision as LIBSVM's are."""

    def __init__(self, kernel: Similarity, X: Floats, most_bytes: int) -> None:
        self._kernel = kernel
        # A Gaussian depends only on distances, which keep more digits near zero.
        self._X = X - X.mean(axis=0) if isinstance(kernel, Gaussian) else X
        self._with_norms = with_norms(self._X)
        self.capacity = min(len(X), max(most_bytes // (4 * len(X)), 64))
        self.values: Singles = np.empty((self.capacity, len(X)), np.float32)
        self._slot_of = np.full(len(X), -1)
        self._row_in = np.full(self.capacity, -1)
        self._used = np.zeros(self.capacity, np.int64)
        self._clock = 0

    def slots(self, rows: Ints) -> Ints:
        """Where in `values` these rows are, until the next call. At most `capacity` of them."""
        self._clock += 1
        slots = self._slot_of[rows]
        absent = slots < 0
        self._used[slots[~absent]] = self._clock
        if absent.any():
            new = rows[absent]
            slots[absent] = stale = np.argsort(self._used, kind="stable")[: len(new)]
            evicted = self._row_in[stale]
            self._slot_of[evicted[evicted >= 0]] = -1
            self._slot_of[new], self._row_in[stale], self._used[stale] = stale, new, self._clock
            self._fill(self._X[new], stale)
        return slots

    def _fill(self, A: Floats, slots: Ints) -> None:
        for rows, columns in tiles(len(A), len(self._X)):
            if isinstance(self._kernel, Gaussian):
                squares = squared_distances_to(self._with_norms[columns], A[rows])
                store_gaussian(squares, self._kernel.gamma, self.values, slots[rows], columns.start)
            else:
                self.values[slots[rows], columns] = self._kernel(A[rows], self._X[columns])


@compiled
def store_gaussian(squares: Floats, gamma: float, values: Singles, slots: Ints, left: int) -> None:
    """Write exp(-gamma squares) into rows `slots` of `values`, from column `left` on.

    Large fits spend most of their time here, and the compiler cannot vectorise the library's exp.
    This one is a power of two times a Taylor series, and is right to single precision.
    """
    for i in range(len(squares)):
        row = values[slots[i], left:]
        for t in range(squares.shape[1]):
            exponent = -gamma * squares[i, t]
            exponent = exponent if exponent > LEAST_EXPONENT else LEAST_EXPONENT
            twos = np.floor(exponent * (1 / _LOG_2) + 0.5)
            rest, series = np.float32(exponent - twos * _LOG_2), np.float32(1 / 5040)
            for term in (1 / 720, 1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):
                series = series * rest + np.float32(term)
            # A float32 keeps its exponent, plus 127, above 23 bits of fraction.
            power_of_two = np.int32((np.int32(twos) + 127) << 23).view(np.float32)
            row[t] = series * power_of_two
