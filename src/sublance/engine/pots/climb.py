"""How fast each pot's resistance climbs, in millivolts at its rated current, with moves skipped."""

from typing import Self

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.store import stored
from sublance.engine.pots.per_pot import PerPot, push

SLOPE_MINUTES = 10
_MARKS, _MARK_HOURS = 14, 50 / 3600
_SURGE_HOURS = 25 / 60


@stored("pot-climb")
class ResistanceClimb(PerPot):
    resistance: Floats
    """The last that a change can be counted from, in volts for each kA."""
    heights: Floats
    """(marks, pots): how far it has climbed since each of the latest marks, oldest first."""
    ages: Floats
    """(marks, pots): the hours since each."""
    surge: Floats
    """How far it is above its mean of the last half hour or so."""

    @classmethod
    def new(cls, pots: Ints) -> Self:
        heights, ages = np.zeros((_MARKS, len(pots))), np.ones((_MARKS, len(pots)))
        return cls(pots, np.full(len(pots), np.nan), heights, ages, np.zeros(len(pots)))

    def see(self, resistance: Floats, rated: Floats, moved: Bools, elapsed: Floats) -> Floats:
        """Gives the climb over the last ten minutes, which is what a plain slope alarm watches."""
        step = 1000 * rated * (resistance - self.resistance)
        step[moved | np.isnan(step)] = 0
        np.copyto(self.resistance, resistance, where=moved | np.isfinite(resistance))
        self.surge[:] = np.exp(elapsed / -_SURGE_HOURS) * (self.surge + step)
        self.heights += step
        self.ages += elapsed
        old_enough = (self.ages > 0.97 * SLOPE_MINUTES / 60).sum(axis=0)
        slope = self.heights[np.maximum(old_enough - 1, 0), np.arange(len(step))]
        due, none = self.ages[-1] >= _MARK_HOURS, np.zeros(len(step))
        push(self.heights, none, due)
        push(self.ages, none, due)
        return np.asarray(slope)
