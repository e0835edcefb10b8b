"""Solves ε-SVR by working sets, from any earlier solution. Importing this module loads numba."""

import numpy as np

from sublance.arrays import Floats, Ints
from sublance.numerics.gram import RowCache, Similarity
from sublance.numerics.smo import LANES, WIDEST, descend, subtract_rows, survey

_CACHE_BYTES = 256 << 20
_SPARE_ROWS = 192
_MOST_STEPS = 20_000_000


def memory_needed(samples: int) -> int:
    """The bytes that one solver may take: its cache of kernel rows, and its working set."""
    cache = min(4 * samples**2, _CACHE_BYTES)
    return cache + 4 * min(cache // (4 * samples), WIDEST) ** 2


class Solver:
    """The dual problem on one kernel and one set of samples. `smo` states it.

    Rows left out of a solve are held at zero weight, so their residuals are test errors.
    """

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

    def errors(self, rows: Ints) -> Floats:
        return self._residuals[rows] - self.intercept

    def solve(self, C: float, rows: Ints) -> None:
        """Fit `rows` under the bound C, starting from the last solution."""
        bounds, scores, steps = np.zeros(len(self._y)), np.empty(len(self._y)), 0
        bounds[rows] = C
        self._rescale(C)
        self._release(bounds)
        problem = self._residuals, self.weights, bounds, self._epsilon
        while True:
            gap, self.intercept, free = survey(*problem, scores)
            self.converged = gap < self._tolerance
            if self.converged or steps > _MOST_STEPS:
                return
            size = min((free + free // 8 + _SPARE_ROWS) // LANES * LANES, self._widest)
            # Cut at a value, as the order that argpartition gives to ties depends on the processor.
            limit = np.partition(scores, size - 1)[size - 1]
            chosen = scores < limit
            chosen[np.flatnonzero(scores == limit)[: size - np.count_nonzero(chosen)]] = True
            working = np.flatnonzero(chosen)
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

    def _release(self, bounds: Floats) -> None:
        """Zero the rows that are left out, then shrink others until the sum is zero again."""
        weights = np.where(bounds > 0, self.weights, 0.0)
        excess = weights.sum()
        donors = np.flatnonzero(weights * excess > 0)
        donors = donors[np.argsort(np.abs(weights[donors]), kind="stable")]
        sizes = np.abs(weights[donors])
        weights[donors] -= np.sign(excess) * np.clip(abs(excess) - sizes.cumsum() + sizes, 0, sizes)
        changes, self.weights = weights - self.weights, weights
        changed = np.flatnonzero(changes)
        for start in range(0, len(changed), self._cache.capacity):
            rows = changed[start : start + self._cache.capacity]
            slots = self._cache.slots(rows)
            subtract_rows(self._cache.values, slots, changes[rows], self._residuals)
