"""A bounded store of kernel rows for the SVR solver. Importing this module loads numba."""

import numpy as np

from sublance.base.arrays import Floats, Ints
from sublance.numerics.gram import LEAST_EXPONENT, Gaussian, Similarity, tiles
from sublance.numerics.smo import Singles, compiled

_LOG_2 = np.log(2.0)
_MOST_HALVINGS = np.float32(-LEAST_EXPONENT / _LOG_2)
_COLUMNS_AT_ONCE = 512
"""So many samples stay in the processor's nearest cache while every row passes over them."""


class RowCache:
    """The rows of kernel(X, X) that were last asked for, in single precision as LIBSVM's are."""

    def __init__(self, kernel: Similarity, X: Floats, most_bytes: int) -> None:
        self._kernel, self._X = kernel, X
        if isinstance(kernel, Gaussian):
            # In these units the kernel is 2^-distance², and distances keep more digits near zero.
            scaled = (X - np.median(X, axis=0)) * np.sqrt(kernel.gamma / _LOG_2)
            self._columns = np.array(scaled.T, np.float32, order="C")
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
            self._fill(new, stale)
        return slots

    def _fill(self, rows: Ints, slots: Ints) -> None:
        if isinstance(self._kernel, Gaussian):
            _fill_gaussian(self._columns, rows, self.values, slots)
            return
        for down, across in tiles(len(rows), len(self._X)):
            self.values[slots[down], across] = self._kernel(self._X[rows[down]], self._X[across])


@compiled
def _fill_gaussian(columns: Singles, rows: Ints, values: Singles, slots: Ints) -> None:
    """values[slots[i], t] = 2^-|columns[:, rows[i]] - columns[:, t]|².

    Large fits spend much of their time here.
    """
    features, samples = columns.shape
    squares = np.empty(_COLUMNS_AT_ONCE, np.float32)
    for left in range(0, samples, _COLUMNS_AT_ONCE):
        width = min(_COLUMNS_AT_ONCE, samples - left)
        for i in range(len(rows)):
            squares[:] = 0
            for feature in range(features):
                own, others = columns[feature, rows[i]], columns[feature, left:]
                for t in range(width):
                    squares[t] += (own - others[t]) * (own - others[t])
            row = values[slots[i], left:]
            for t in range(width):
                row[t] = _power_of_half(squares[t])


@compiled
def _power_of_half(power: np.float32) -> np.float32:
    """2^-power to single precision. The compiler cannot vectorise the library's exp."""
    power = power if power < _MOST_HALVINGS else _MOST_HALVINGS
    whole = np.floor(power + np.float32(0.5))
    rest, series = (whole - power) * np.float32(_LOG_2), np.float32(1 / 5040)
    for term in (1 / 720, 1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):  # Taylor's series for exp(rest)
        series = series * rest + np.float32(term)
    # A float32 keeps its exponent, plus 127, above 23 bits of fraction.
    return series * np.int32((127 - np.int32(whole)) << 23).view(np.float32)
