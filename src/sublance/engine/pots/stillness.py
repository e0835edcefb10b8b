"""Tells a dead instrument from a quiet one, by how long each pot's own log has stood still before.

No fixed time would do. A voltage in millivolts hardly ever repeats, and one in hundredths of a volt
may stand for half an hour. Some controllers hold the feed every day, and some never do.
"""

from typing import NamedTuple, Self

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.store import stored
from sublance.engine.pots.per_pot import PerPot

VOLTAGE, FLICKER, CURRENT, NO_FEED, HIGH_FEED, OTHER_FEED, NO_WORK = range(7)
_USUAL_HOURS = {
    # The least and the most that a usual spell can be. Twice a usual spell is a dead instrument.
    VOLTAGE: (5 / 60, 1.5),
    FLICKER: (0.25, 3.0),  # A dead transducer may still stir its last digit.
    CURRENT: (0.25, 1e9),  # Some logs hold the set current, which never moves.
    NO_FEED: (5 / 60, 0.75),
    HIGH_FEED: (1.0, 3.0),  # The feed may repeat throughout an overfeed,
    OTHER_FEED: (3.0, 12.0),  # and an underfeed lasts much longer.
    NO_WORK: (24.0, 1e9),
}
_LEAST, _MOST = np.array(list(_USUAL_HOURS.values())).T[:, :, None]
_SPELLS_KEPT, _MEMORY_HOURS = 3, 240.0
_FIRST_HOURS = 3000.0
"""Over the square of the changes seen, this is what a log that is still new is allowed extra."""


class Verdict(NamedTuple):
    """For the voltage, the current, the feed and the operations: (4, pots)."""

    doubted: Bools
    """It has stood still for longer than usual, and is not used. That may yet be chance."""
    dead: Bools


@stored("pot-stillness")
class Stillness(PerPot):
    """A spell is a run of rows in which a signal stands still, in one of seven ways."""

    last: Floats
    """(3, pots): the last known voltage, current and feed."""
    voltage_step: Floats
    """By how much the voltage usually changes from row to row."""
    spell: Floats
    """(ways, pots): the hours of the present one."""
    longest: Floats
    """(kept, ways, pots): the longest lately, longest first. The last is what counts as usual, so
    that one or two failures teach nothing."""
    changes: Floats
    """(ways, pots): the rows in which it did not stand still."""

    @classmethod
    def new(cls, pots: Ints) -> Self:
        ways = len(_USUAL_HOURS), len(pots)
        last, longest = np.full((3, len(pots)), np.nan), np.zeros((_SPELLS_KEPT, *ways))
        return cls(pots, last, np.zeros(len(pots)), np.zeros(ways), longest, np.zeros(ways))

    def see(self, readings: Floats, high_feed: Bools, worked: Bools, hours: Floats) -> Verdict:
        """`readings` are as `last`. A blank one neither ends a spell nor adds to it."""
        step, fed = np.abs(readings - self.last), readings[2] > 0
        np.copyto(self.last, readings, where=np.isfinite(readings))
        # A counter's differences repeat only to within their rounding.
        same, known = step <= 1e-9 * readings, np.isfinite(step)
        flickers, repeats = step[0] <= self.voltage_step / 2, same[2] & fed
        feeds = readings[2] == 0, repeats & high_feed, repeats & ~high_feed
        still = np.array([same[0], flickers, same[1], *feeds, ~worked])
        changed = ~still
        changed[:NO_WORK] &= known[[0, 0, 1, 2, 2, 2]]

        usual = self.longest[-1] + _FIRST_HOURS / (self.changes**2 + 1e-9)
        usual = np.maximum(np.minimum(np.maximum(usual, _LEAST), _MOST), 2.25 * hours)
        ended = changed * np.minimum(self.spell, 2 * usual)
        self.longest *= np.exp(hours / -_MEMORY_HOURS)
        if (ended > self.longest[-1]).any():
            self.longest[:] = np.sort([*self.longest, ended], axis=0)[:0:-1]
        self.spell[:] = ~changed * (self.spell + still * hours)
        self.changes += changed

        overdue = self.spell / usual
        learning = known[0] & (overdue[VOLTAGE] <= 1) & (overdue[FLICKER] <= 1)
        # Anode effects and beam moves are not what the voltage usually does.
        stirred = np.fmin(step[0], 4 * self.voltage_step + 0.005)
        self.voltage_step += 0.01 * learning * (stirred - self.voltage_step)

        voltage, feed = overdue[:CURRENT].max(axis=0), overdue[NO_FEED:NO_WORK].max(axis=0)
        # What has stood for as long as a frozen voltage has most likely frozen with it.
        with_voltage = self.spell[NO_FEED:NO_WORK].max(axis=0) >= self.spell[VOLTAGE]
        feed = np.maximum(feed, with_voltage * overdue[VOLTAGE])
        overdue = np.array([voltage, overdue[CURRENT], feed, overdue[NO_WORK]])
        return Verdict(overdue > 1, overdue > 2)
