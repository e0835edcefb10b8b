"""Solves ε-SVR by working sets, from any earlier solution. Importing this module loads numba."""

from copy import copy

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.numerics.gram import Similarity
from sublance.numerics.row_cache import RowCache
from sublance.numerics.rows import slabs
from sublance.numerics.smo import LANES, WIDEST, descend, optimality_gap, subtract_rows

_CACHE_BYTES = 256 << 20
_BYTES_PER_VALUE = 4
_SPARE_ROWS = 192
_MOST_STEPS = 20_000_000


def memory_needed(samples: int) -> int:
    """The bytes that one solver may take: its cache of kernel rows, and its working set."""
    cache = min(_BYTES_PER_VALUE * samples**2, _CACHE_BYTES)
    working_rows = min(cache // (_BYTES_PER_VALUE * samples), WIDEST)
    return cache + _BYTES_PER_VALUE * working_rows**2


class Solver:
    """The dual problem on one kernel and one set of samples. `smo` states it."""

    def __init__(
        self, kernel: Similarity, X: Floats, y: Floats, epsilon: float, tolerance: float
    ) -> None:
        self._cache = RowCache(kernel, X, _CACHE_BYTES)
        self._widest = min(self._cache.capacity, WIDEST)
        self._scratch = np.empty(self._widest * (self._widest + LANES), np.float32)
        self._y, self._epsilon, self._C = y, float(epsilon), 1.0
        # Below this the gap is rounding, and would never close.
        self._tolerance = max(tolerance, 1e-13 * np.abs(y).max())
        self._residuals = y.astype(np.float64)
        self.weights = np.zeros(len(y))
        self.intercept = 0.0
        self.converged = True

    def solve(self, C: float, start: Floats | None = None) -> None:
        """Fit all rows under the bound C, from the last solution or from the weights `start`."""
        self._rescale(C)
        if start is not None:
            self._move_to(start)
        self._optimise(np.full(len(self._y), C))

    def held_out_errors(self, train: Ints, test: Ints) -> Floats:
        """The errors on `test` of a fit to `train` alone. The solver keeps its own solution.

        That solution is near to every fold's, and the kernel rows that it needed are in the cache.
        The other rows are held at zero weight, so their residuals are test errors.
        """
        fold, bounds = copy(self), np.zeros(len(self._y))
        bounds[train] = self._C
        fold._move_to(_balanced(np.where(bounds > 0, self.weights, 0.0)))
        fold._optimise(bounds)
        return fold._residuals[test] - fold.intercept

    def _optimise(self, bounds: Floats) -> None:
        working, steps = np.empty(0, np.int64), 0
        problem = self._residuals, self.weights, bounds, self._epsilon
        while True:
            gap, self.intercept, rises, falls = optimality_gap(*problem)
            self.converged = gap < self._tolerance
            if self.converged or steps > _MOST_STEPS:
                return
            working = _working_set(rises, falls, working, self._widest)
            slots = self._cache.slots(working)
            goal = max(gap / 10, 0.9 * self._tolerance)
            steps += descend(
                self._cache.values, slots, working, self._scratch, *problem, self.intercept, goal
            )

    def _rescale(self, C: float) -> None:
        """Most weights sit at the bound, and will under the next bound too."""
        self.weights = self.weights / self._C * C
        self._residuals = self._y - (self._y - self._residuals) * (C / self._C)
        self._C = C

    def _move_to(self, weights: Floats) -> None:
        changes = weights - self.weights
        self.weights, self._residuals = weights.copy(), self._residuals.copy()
        changed = np.flatnonzero(changes)
        for slab in slabs(len(changed), self._widest):
            rows = changed[slab]
            slots = self._cache.slots(rows)
            subtract_rows(self._cache.values, slots, changes[rows], self._residuals)


def _balanced(weights: Floats) -> Floats:
    """The weights, with the smallest of the heavier side shrunk until the sum is zero.

    >>> _balanced(np.array([3.0, 1.0, -2.0]))
    array([ 2.,  0., -2.])
    """
    excess, balanced = weights.sum(), weights.copy()
    donors = np.flatnonzero(weights * excess > 0)
    donors = donors[np.argsort(np.abs(weights[donors]), kind="stable")]
    sizes = np.abs(weights[donors])
    balanced[donors] -= np.sign(excess) * np.clip(abs(excess) - sizes.cumsum() + sizes, 0, sizes)
    return balanced


def _working_set(rises: Floats, falls: Floats, before: Ints, most: int) -> Ints:
    """The rows that are free of zero and their bound, and from each side the worst violators."""
    free = rises == falls
    count = np.count_nonzero(free)
    spare = count // 8 + max(len(free) // 64, _SPARE_ROWS)
    size = (count + spare) // LANES * LANES
    if most == len(free) <= size:
        return np.arange(most)
    if size <= most:
        rises[free], falls[free] = -np.inf, np.inf  # The free rows are in the set anyway.
        side = int(size - count) // 2
        return np.flatnonzero(free | _least(-rises, side) | _least(falls, side))
    # They do not all fit. A set of the worst alone swings to and fro without converging, so
    # most of it is the latest free rows of the set before, which are also in the cache.
    worst = _least(-rises, most // 8) | _least(falls, most // 8)
    return np.append(np.flatnonzero(worst), before[(free & ~worst)[before]])[:most]


def _least(values: Floats, count: int) -> Bools:
    """Ties go to the earlier row. How argpartition breaks them depends on the processor."""
    limit = np.partition(values, count - 1)[count - 1]
    chosen = values < limit
    chosen[np.flatnonzero(values == limit)[: count - np.count_nonzero(chosen)]] = True
    return chosen
