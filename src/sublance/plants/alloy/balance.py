"""The mass balance of one heat, and its chance of being on grade."""

from functools import cache
from itertools import count, islice

import numpy as np
from scipy.special import ndtr, ndtri

from sublance.base.arrays import Floats
from sublance.plants.alloy.elements import terms_of
from sublance.plants.alloy.request import Request

_POINTS = 8192
_EXACT = 1e-9  # a spread below this, in per cent, is none


class Balance:
    """Contents in per cent: (start + gain @ kg) / (1 + growth x total kg).

    There is a row for each element, and a last one for the carbon equivalent if that is limited.
    """

    def __init__(self, request: Request) -> None:
        elements, steel = request.elements, request.steel_kg
        self.names = [*elements, "Ceq"] if "Ceq" in request.windows else elements
        self._terms = np.array([[terms_of(n).get(e, 0) for e in elements] for n in self.names])
        self.low, self.high = np.array([request.windows.get(n, (0, np.inf)) for n in self.names]).T
        initial, self._initial_spread = np.array(request.initial).T
        yields, spreads = np.array(request.yields).T
        self._added = 100 * np.array([request.alloys.content(e) for e in elements]) / steel.mean
        self._initial, self._yields = initial, yields
        self._yield_covariance = request.correlation * np.outer(spreads, spreads)
        self._weight_spread = steel.spread / steel.mean
        self.start, self.gain = self._terms @ initial, (self._terms * yields) @ self._added
        self.growth = 1 / steel.mean if request.weight == "tapped" else 0.0
        self.is_exact = not (spreads.any() or self._initial_spread.any() or steel.spread)

    def mass(self, kg: Floats) -> float:
        """The final weight over the stated one."""
        return 1 + self.growth * float(kg.sum())

    def mean(self, kg: Floats) -> Floats:
        return (self.start + self.gain @ kg) / self.mass(kg)

    def covariance(self, kg: Floats) -> Floats:
        """To first order. An error of weight moves all the elements together."""
        mass, added = self.mass(kg), self._added @ kg
        rise = (self._initial + self._yields * added) / mass - self._initial
        covariance = self._yield_covariance * np.outer(added, added)
        covariance += np.outer(rise, rise) * self._weight_spread**2
        covariance += np.diag(self._initial_spread**2)
        return self._terms @ covariance @ self._terms.T / mass**2

    def spread(self, kg: Floats) -> Floats:
        return np.sqrt(self.covariance(kg).diagonal().clip(0))

    def spread_at(self, row: int, contents: Floats, near: Floats) -> Floats:
        """A row's spread were its mean each of `contents`, in a recipe like `near`."""
        if row >= len(self._initial):  # the carbon equivalent, whose mix is that of `near`
            return np.full(len(contents), self.spread(near)[row])
        mass, initial, kept = self.mass(near), self._initial[row], self._yields[row]
        added = (contents * mass - initial).clip(0) / (kept or np.inf)
        variance = self._yield_covariance[row, row] * added**2 + self._initial_spread[row] ** 2
        return np.sqrt(variance + ((contents - initial) * self._weight_spread) ** 2) / mass

    def inside(self, row: int, mean: Floats, spread: Floats) -> Floats:
        """The chance that one row lies in its window. No content can fall below a limit of 0."""
        scale = np.maximum(spread, _EXACT)
        below = ndtr((self.low[row] - mean) / scale) if self.low[row] else 0
        return np.where(spread > _EXACT, ndtr((self.high[row] - mean) / scale) - below, 1.0)

    def chance(self, kg: Floats) -> float:
        """That all rows lie in their windows at once, for a recipe whose mean does."""
        if self.is_exact:
            return 1.0
        mean, covariance = self.mean(kg), self.covariance(kg)
        spread = np.sqrt(covariance.diagonal().clip(_EXACT**2))
        low = np.where(self.low > 0, self.low - mean, -np.inf) / spread
        high = (self.high - mean) / spread
        rows = np.flatnonzero((spread > 2 * _EXACT) & (np.minimum(-low, high) < 5))
        if len(rows) < 2:
            return float(np.prod(ndtr(high[rows]) - ndtr(low[rows])))
        sizes, axes = np.linalg.eigh((covariance / np.outer(spread, spread))[np.ix_(rows, rows)])
        errors = (axes * np.sqrt(sizes.clip(0))) @ axes.T @ _normal_points(len(rows))
        missed = (errors < low[rows, None]) | (errors > high[rows, None])
        # Each row's own misses are known exactly, so the points need only count their overlap.
        overlap = (np.count_nonzero(missed) - np.count_nonzero(missed.any(axis=0))) / _POINTS
        each = ndtr(high[rows]) - ndtr(low[rows])
        counted = 1 - missed.any(axis=0).mean() if each.prod() < 0.5 else None
        return float(min(1 - np.sum(1 - each) + overlap if counted is None else counted, *each))


@cache
def _normal_points(dimensions: int) -> Floats:
    """Standard normal points, far more even than random ones: Richtmyer's sequence."""
    primes = islice((n for n in count(2) if all(n % d for d in range(2, n))), dimensions)
    return ndtri(np.outer(np.sqrt(list(primes)), np.arange(_POINTS) + 0.5) % 1)
