"""The yields that advice uses: an element's, and an alloy's where the heats show it to differ.

A yield is all that was gained over all that was added. So each heat weighs as much as its dose: a
trim's noisy yield counts, but for little. It is never a slope on the dose, because operators
compensate: in their heats more alloy goes with no more in the steel.
"""

from typing import NamedTuple

import numpy as np

from sublance.base.arrays import Bools, Floats
from sublance.plants.alloy.heats import Heats
from sublance.plants.alloy.values import HIGHEST_YIELD

LATEST, FEWEST = 500, 10
LOWEST_YIELD = 0.02
_WILD = 5.0  # robust standard deviations
_MEDIAN_MISS = 0.6745  # of a normal distribution, in standard deviations
_SHOWN = 3.0  # standard errors; a list has many alloys, and chance must single out none
_LEAST_MIXING = 0.1  # the standard deviation of an alloy's share of the element
_LEAST_DIFFERENCE = 0.01
_MOST_FORESEEN = 0.05  # of a yield; further scatter is the lab's, which nobody foresees


class Yield(NamedTuple):
    mean: float
    error: float
    """Its standard error."""
    heats: int


class PooledYields:
    """What each heat was given of one element, and what it gained, in per cent of the steel."""

    def __init__(self, heats: Heats, element: str, start: Floats) -> None:
        """`start` is each heat's per cent before alloying, or NaN."""
        alloys = heats.alloys
        self._names, self._grades = alloys.names, heats.grades
        self._stated = alloys.yields_at(element, np.nan)
        self._is_open = np.isnan(self._stated)
        self._is_source = alloys.is_source(element)
        self._added = heats.added_by_alloy(element)
        self._gain = heats.final[element] - start * heats.steel_kg / heats.final_kg
        total = self._added.sum(axis=1)
        known = np.isfinite(self._gain) & (total > 0) & ~heats.has_odd_weight
        self.is_impossible = _is_impossible(self._gain, total, known)
        self._usable = known & ~self.is_impossible
        self.differences = self._differences()
        """By alloy, how far its yield lies above the element's."""

    def of(self, among: Bools) -> Yield | None:
        """The yield in the latest of these heats, from the alloys that have none of their own."""
        rows = np.flatnonzero(among & self._usable)[-LATEST:]
        if len(rows) < FEWEST:
            return None
        added = self._added[rows]
        known = np.nan_to_num(self._stated) + [self.differences.get(n, 0) for n in self._names]
        gain, dose = self._gain[rows] - added @ known, added @ self._is_open
        if not added[:, self._is_open & self._is_source].any() and (dose < added.sum(axis=1)).any():
            # The user gave every yield that matters, so their mean serves for the traces.
            stated = added[:, ~self._is_open].sum(axis=0)
            return Yield(float(stated @ known[~self._is_open] / stated.sum()), 0.0, len(rows))
        mean = float(gain.sum() / dose.sum())
        return Yield(mean, float(np.linalg.norm(gain - mean * dose) / dose.sum()), len(rows))

    def _differences(self) -> dict[str, float]:
        """From heats of one grade that got the element in different mixes.

        The alloy that brings the most is the measure of the others. One is singled out at a time,
        for as long as any is clearly apart.
        """
        rows = np.flatnonzero(self._usable & (self._added @ self._is_open > 0))[-LATEST:]
        if len(rows) < 3 * FEWEST:
            return {}
        added = self._added[rows] * self._is_open
        dose = added.sum(axis=1)
        gain = self._gain[rows] - self._added[rows] @ np.nan_to_num(self._stated)
        grades = np.unique(self._grades[rows], return_inverse=True)[1]

        def within_grade(values: Floats) -> Floats:
            return values - (np.bincount(grades, dose * values) / np.bincount(grades, dose))[grades]

        yields = within_grade(gain / dose)
        shares = np.column_stack([within_grade(each / dose) for each in added.T])
        mixing = np.sqrt(dose @ shares**2 / dose.sum())
        # A fixed dose that is topped up from another bin has a share that only follows the dose.
        by_dose = within_grade(1 / dose)[:, None] * np.sqrt(dose)[:, None]
        own = shares * np.sqrt(dose)[:, None]
        own -= by_dose @ np.linalg.lstsq(by_dose, own)[0]
        own_mixing = np.linalg.norm(own, axis=0) / np.sqrt(dose.sum())
        may_differ = self._is_source & (mixing >= _LEAST_MIXING) & (own_mixing >= _LEAST_MIXING / 2)
        may_differ &= np.count_nonzero(added, axis=0) >= FEWEST
        may_differ[added.sum(axis=0).argmax()] = False
        chosen: list[int] = []
        found = np.empty(0)
        while may_differ.any():
            trials = {
                index: _slopes(shares[:, [*chosen, index]], yields, dose)
                for index in np.flatnonzero(may_differ).tolist()
            }
            best = max(trials, key=lambda index: trials[index][1])
            if trials[best][1] < _SHOWN:
                break
            chosen, found, may_differ[best] = [*chosen, best], trials[best][0], False
        return {self._names[index]: float(by) for index, by in zip(chosen, found, strict=True)}


def _is_impossible(gain: Floats, added: Floats, among: Bools) -> Bools:
    """A yield out of all range is a slip in the record, unless the lab's noise explains it."""
    if not among.any():
        return among
    ratios = gain[among] / added[among]
    usual = np.quantile(ratios, 0.5, weights=added[among], method="inverted_cdf")
    miss = np.abs(gain - usual * added)
    is_wild = miss > _WILD * np.median(miss[among]) / _MEDIAN_MISS
    return np.asarray(is_wild & ((gain < 0) | (gain > HIGHEST_YIELD * added)))


def _slopes(shares: Floats, yields: Floats, weights: Floats) -> tuple[Floats, float]:
    """The yield's slope on each share, and by how many standard errors the last one is shown."""
    weighed = shares * weights[:, None]
    inverse = np.linalg.pinv(shares.T @ weighed)
    slopes = inverse @ weighed.T @ yields
    left = yields - shares @ slopes
    error = float(np.linalg.norm(weighed @ inverse[-1] * left))
    # Operators who foresee a poor yield top up with one alloy, which then looks poor itself. That
    # moves its share by at most a quarter of the yield's own scatter, and the slope by this.
    scatter = min(weights @ left**2, weights.sum() * _MOST_FORESEEN**2)
    beyond = abs(slopes[-1]) - max(0.25 * scatter * inverse[-1, -1], _LEAST_DIFFERENCE)
    return slopes, float(beyond / max(error, 1e-9))
