"""The mass balance of one heat, and its chance of being on grade."""

from collections.abc import Sequence
from functools import cache
from itertools import count, islice

import numpy as np
from scipy.special import ndtr, ndtri

from sublance.base.arrays import Bools, Floats
from sublance.plants.alloy.elements import CARBON_EQUIVALENT
from sublance.plants.alloy.request import Request
from sublance.plants.alloy.windows import unrounded

_POINTS = 8192
_EXACT = 1e-9  # a spread below this, in per cent, is none
_TOLERANCE = 1e-6  # per cent; the solver may leave a content this far past its limit


class MassBalance:
    """Contents in per cent: (start + gain @ kg) / (1 + growth x total kg).

    There is a row for each element, and a last one for the carbon equivalent if that is limited.
    """

    def __init__(self, request: Request) -> None:
        elements, steel, alloys = request.elements, request.steel_kg, request.alloys
        self.names = [*elements, "Ceq"] if "Ceq" in request.windows else elements
        self._terms = np.eye(len(self.names), len(elements))
        if "Ceq" in request.windows:
            self._terms[-1] = [CARBON_EQUIVALENT.get(element, 0) for element in elements]
        self.low, self.high = _columns([request.windows.get(n, (0, np.inf)) for n in self.names])
        steps = [request.anchor.resolution.get(name, 0) for name in self.names]
        self._least, self._most = self.low, self.high
        if any(steps):
            self._least, self._most = unrounded(self.low, self.high, np.array(steps))
        self.growth = 1 / steel.mean if request.weight == "tapped" else 0.0
        self._weight_spread = steel.spread / steel.mean

        self._initial, self._own_spread = _columns(request.initial)
        self._yields, spreads = _columns(request.yields)
        self._yield_covariance = request.correlation * spreads * spreads[:, None]
        shape = len(elements), len(alloys.names)
        self._added = np.array([alloys.content(e) for e in elements]).reshape(shape)
        self._added *= 100 / steel.mean
        kept = self._added * self._yields[:, None]
        for row, element in enumerate(elements):
            if element in alloys.yields:
                kept[row] = self._added[row] * alloys.yields_at(element, self._yields[row])
        self.unalloyed = self._terms @ self._initial
        """What each row is before anything is added."""
        start = self._anchor(request, kept)
        self._own_covariance = (
            request.anchor.correlation * self._own_spread * self._own_spread[:, None]
        )
        self.start, self.gain = self._terms @ start, self._terms @ kept
        self.is_exact = not (spreads.any() or self._own_spread.any() or steel.spread)

    def _anchor(self, request: Request, kept: Floats) -> Floats:
        """Each element's start, such that the anchor's recipe gives what the practice says.

        A yield's error then counts only on the change from that recipe.
        """
        plan = np.zeros(kept.shape[1]) if request.planned is None else request.planned
        start, self._added_before = self._initial.copy(), np.zeros(len(kept))
        for row, element in enumerate(request.elements):
            if element in request.anchor.final:
                final, mass = request.anchor.final[element], self.mass(plan)
                level, self._own_spread[row] = mass * final.mean, mass * final.spread
                self._initial[row], start[row] = level, level - kept[row] @ plan
                self._added_before[row] = self._added[row] @ plan
        return start

    def mass(self, kg: Floats) -> float:
        """The final weight over the stated one."""
        return 1 + self.growth * float(kg.sum())

    def mean(self, kg: Floats) -> Floats:
        return (self.start + self.gain @ kg) / self.mass(kg)

    def covariance(self, kg: Floats) -> Floats:
        """To first order. An error of weight moves all the elements together."""
        mass, added = self.mass(kg), self._added @ kg - self._added_before
        rise = (self._initial + self._yields * added) / mass - self._initial
        covariance = self._yield_covariance * np.outer(added, added)
        covariance += np.outer(rise, rise) * self._weight_spread**2
        covariance += self._own_covariance
        return self._terms @ covariance @ self._terms.T / mass**2

    def spread(self, kg: Floats) -> Floats:
        if self.is_exact:
            return np.zeros(len(self.names))
        return np.sqrt(self.covariance(kg).diagonal().clip(0))

    def spread_at(self, row: int, contents: Floats, near: Floats) -> Floats:
        """A row's spread were its mean each of `contents`, in a recipe like `near`."""
        if row >= len(self._initial):  # the carbon equivalent, whose mix is that of `near`
            return np.full(len(contents), self.spread(near)[row])
        mass, initial, kept = self.mass(near), self._initial[row], self._yields[row]
        added = ((contents * mass - initial) / (kept or np.inf)).clip(-self._added_before[row])
        variance = self._yield_covariance[row, row] * added**2 + self._own_spread[row] ** 2
        return np.sqrt(variance + ((contents - initial) * self._weight_spread) ** 2) / mass

    def inside(self, row: int | slice, mean: Floats, spread: Floats) -> Floats:
        """The chance that a row lies in its window. No content can fall below a limit of 0."""
        scale, least, most = np.maximum(spread, _EXACT), self._least[row], self._most[row]
        below = ndtr((least - mean) / scale) * (least > 0)
        is_inside = (least - _TOLERANCE <= mean) & (mean <= most + _TOLERANCE)
        return np.where(spread > _EXACT, ndtr((most - mean) / scale) - below, is_inside)

    def missed(self, kg: Floats) -> Bools:
        """The rows that are expected to be outside their windows."""
        mean = self.mean(kg).clip(0)
        return (mean < self._least - _TOLERANCE) | (mean > self._most + _TOLERANCE)

    def chance(self, kg: Floats) -> float:
        """That all rows lie in their windows at once, mishaps aside."""
        if self.is_exact:
            return float(not self.missed(kg).any())
        mean, covariance = self.mean(kg), self.covariance(kg)
        spread = np.sqrt(covariance.diagonal().clip(_EXACT**2))
        if (self.missed(kg) & (spread <= 2 * _EXACT)).any():
            return 0.0
        low = np.where(self._least > 0, self._least - mean, -np.inf) / spread
        high = (self._most - mean) / spread
        rows = np.flatnonzero((spread > 2 * _EXACT) & (np.minimum(-low, high) < 5))
        if len(rows) < 2:
            return float(np.prod(ndtr(high[rows]) - ndtr(low[rows])))
        sizes, axes = np.linalg.eigh((covariance / np.outer(spread, spread))[np.ix_(rows, rows)])
        errors = (axes * np.sqrt(sizes.clip(0))) @ axes.T @ _normal_points(len(rows))
        missed = (errors < low[rows, None]) | (errors > high[rows, None])
        each, missed_any = ndtr(high[rows]) - ndtr(low[rows]), missed.any(axis=0)
        if each.prod() < 0.5:
            together = 1 - missed_any.mean()
        else:  # Each row's own misses are known exactly, so the points only count their overlap.
            overlap = (np.count_nonzero(missed) - np.count_nonzero(missed_any)) / _POINTS
            together = 1 - np.sum(1 - each) + overlap
        return float(min(together, *each))


def _columns(pairs: Sequence[tuple[float, float]]) -> Floats:
    return np.array([number for pair in pairs for number in pair], float).reshape(-1, 2).T


@cache
def _normal_points(dimensions: int) -> Floats:
    """Standard normal points, far more even than random ones: Richtmyer's sequence."""
    primes = islice((n for n in count(2) if all(n % d for d in range(2, n))), dimensions)
    return ndtri(np.outer(np.sqrt(list(primes)), np.arange(_POINTS) + 0.5) % 1)
