"""What each pot's next row of the log is read against: its pace, current, counter and beam."""

from typing import Self

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.store import stored
from sublance.engine.pots.per_pot import PerPot, push

QUENCH_HOURS = 0.25
"""For so long after an anode effect, the voltage still belongs to it."""
_STEPS_KEPT = 9
_CURRENTS_KEPT, _CURRENT_EVERY_ROWS = 31, 10
_SQUEEZED_HOURS = 0.1 / 3600
"""Rows that are closer than this are of an hour that the clock showed twice."""


@stored("pot-log-memory")
class LogMemory(PerPot):
    """NaN stands for what the pot has not shown yet."""

    time: Floats
    feed: Floats
    beam_position: Floats
    last_effect: Floats
    """The time of its last row with an anode effect."""
    disturbed: Bools
    feed_lost: Bools
    steps: Floats
    """(kept, pots): the hours between the latest rows, oldest first."""
    currents: Floats
    """(kept, pots): its current over the last few hundred rows, oldest first."""
    currents_seen: Ints
    rated_current: Floats

    @classmethod
    def new(cls, pots: Ints) -> Self:
        count = len(pots)
        return cls(
            pots,
            time=np.full(count, np.nan),
            feed=np.full(count, np.nan),
            beam_position=np.full(count, np.nan),
            last_effect=np.full(count, -np.inf),
            disturbed=np.zeros(count, bool),
            feed_lost=np.zeros(count, bool),
            steps=np.full((_STEPS_KEPT, count), np.nan),
            currents=np.full((_CURRENTS_KEPT, count), np.nan),
            currents_seen=np.zeros(count, np.int64),
            rated_current=np.full(count, np.nan),
        )

    def see_time(self, time: Floats) -> tuple[Floats, Floats]:
        """The hours since the row before, and those that this row's feed covers."""
        elapsed = np.fmax(time - self.time, 0) / 3600
        np.fmax(self.time, time, out=self.time)
        ordinary = elapsed >= _SQUEEZED_HOURS
        push(self.steps, elapsed, ordinary)
        usual = np.fmax(_median(self.steps), 0)
        elapsed = np.where(ordinary | (elapsed == 0), elapsed, usual)
        # A row's feed covers one usual step, even where rows before it were lost.
        return elapsed, np.where(elapsed > 1.5 * usual, usual, elapsed)

    def see_current(self, current: Floats) -> Floats:
        """The rated current: a median, which a cut of an hour or two does not move."""
        known, seen = current > 0, self.currents_seen
        kept = known & ((seen < _CURRENTS_KEPT) | (seen % _CURRENT_EVERY_ROWS == 0))
        self.currents_seen += known
        if kept.any():
            push(self.currents, current, kept)
            self.rated_current[kept] = _median(self.currents[:, kept])
        return self.rated_current

    def see_counter(self, total: Floats) -> Floats:
        """What a running total has added. Where it was reset, that is not known."""
        added, self.feed[:] = total - self.feed, total
        return np.where(added >= 0, added, np.nan)

    def see_beam(self, position: Floats) -> Bools:
        """Whether it has moved since its position was last known."""
        moved = np.abs(position - self.beam_position) > 0
        np.copyto(self.beam_position, position, where=np.isfinite(position))
        return moved

    def see_effect(self, effect: Bools, time: Floats) -> tuple[Bools, Floats]:
        """Whether an anode effect begins, and the hours since one was last on."""
        lately = time - self.last_effect <= 3600 * QUENCH_HOURS
        np.copyto(self.last_effect, time, where=effect)
        return effect & ~lately, (time - self.last_effect) / 3600

    def see_disturbance(self, disturbed: Bools) -> Bools:
        """A row may be a mean over its minutes, so a move also shows in the row after its own."""
        either, self.disturbed[:] = disturbed | self.disturbed, disturbed
        return either

    def see_lost_feed(self, lost: Bools) -> Bools:
        """A counter that comes back to life may bring all that it missed in its first row."""
        either, self.feed_lost[:] = lost | self.feed_lost, lost
        return either


def _median(window: Floats) -> Floats:
    """Of each pot's values that are not blank. `np.nanmedian` takes several times as long.

    >>> _median(np.array([[np.nan, 1, np.nan], [4, 9, np.nan], [2, 3, np.nan]]))
    array([ 3.,  3., nan])
    """
    ordered, count = np.sort(window, axis=0), np.isfinite(window).sum(axis=0)
    pots = np.arange(len(count))
    return np.asarray((ordered[(count - 1) // 2, pots] + ordered[count // 2, pots]) / 2)
