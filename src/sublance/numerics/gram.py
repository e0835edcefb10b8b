"""Kernel matrices a tile at a time, so that the work stays in the processor's cache."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from sublance.arrays import Floats, Ints
from sublance.numerics.distances import squared_distances

Similarity = Callable[[Floats, Floats], Floats]
Singles = NDArray[np.float32]

_TILE = 256


def gaussian(A: Floats, B: Floats, gamma: float) -> Floats:
    """exp(-gamma |a - b|²) for each pair of rows."""
    origin = B[:1].sum(axis=0)  # measured from a row, a large offset costs no digits
    values = squared_distances(A - origin, B - origin)
    values *= -gamma
    # Smaller values count for nothing, and their products are subnormal, which is slow.
    np.maximum(values, -40.0, out=values)
    return np.exp(values, out=values)


def _tiles(height: int, width: int) -> Iterator[tuple[slice, slice]]:
    across = _TILE * max(_TILE // max(height, 1), 1)
    for top in range(0, height, _TILE):
        for left in range(0, width, across):
            yield slice(top, top + _TILE), slice(left, left + across)


def kernel_sums(kernel: Similarity, A: Floats, B: Floats, weights: Floats) -> Floats:
    """kernel(A, B) @ weights, without the matrix."""
    sums = np.zeros(len(A))
    for rows, columns in _tiles(len(A), len(B)):
        sums[rows] += kernel(A[rows], B[columns]) @ weights[columns]
    return sums


def upper_gram(kernel: Similarity, X: Floats) -> Floats:
    """kernel(X, X) on and above the diagonal, and zero below."""
    gram = np.zeros((len(X), len(X)))
    for rows, columns in _tiles(len(X), len(X)):
        if rows.start <= columns.start:
            tile = kernel(X[rows], X[columns])
            gram[rows, columns] = tile if rows.start < columns.start else np.triu(tile)
    return gram


class RowCache:
    """The rows of kernel(X, X) that were last asked for, in single precision as LIBSVM's are."""

    def __init__(self, kernel: Similarity, X: Floats, most_bytes: int) -> None:
        self._kernel, self._X = kernel, X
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
            A = self._X[new]
            for some, columns in _tiles(len(new), len(self._X)):
                self.values[stale[some], columns] = self._kernel(A[some], self._X[columns])
        return slots
