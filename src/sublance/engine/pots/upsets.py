"""What work on a pot, and an anode effect, do to its bath. The whole line's log shows how much.

An anode change drops crust into the bath, which nobody weighs. The log's columns need not say which
work that is: after it, the resistance keeps correcting the alumina upwards.
"""

from typing import NamedTuple, Self

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.store import stored
from sublance.engine.pots.per_pot import PerPot
from sublance.engine.pots.work import KINDS

_BITS = 1 << np.arange(KINDS)[:, None]
_RARE_HOURS = 12.0
"""Work that comes much oftener than this is a beam move, which does little."""
_UNREST_HOURS, _QUENCH_HOURS, _REPEAT_HOURS = 2.0, 0.5, 2.0
_CRUST_GAIN = 4.0
"""The corrections that follow show only a part of the crust, so they count several times."""
_PRIOR_JOBS = 4.0


class Upset(NamedTuple):
    """What a row's work and anode effects mean for each pot."""

    heavy: Floats
    """From 0 to 1: how rare, and so how heavy, the row's work is."""
    crust: Floats
    """The points that it drops into the bath."""
    unrest: Floats
    """1 straight after heavy work, while a cold anode shakes the resistance, and fading to 0."""
    stirred: Floats
    """The same after an anode effect, whose quenching stirs up sludge."""


@stored("pot-upsets")
class Upsets(PerPot):
    COUNTS = ("jobs", "crusts", "blocked_effects", "repeats")

    since: Floats
    """(kinds, pots): the hours since each kind of work."""
    trace: Floats
    """(kinds, pots): how far each kind accounts for a correction now."""
    jobs: Floats
    """(kinds, pots): how often each was done."""
    crusts: Floats
    """(kinds, pots): the points that those jobs seem to have dropped."""
    since_effect: Floats
    was_blocked: Floats
    """The chance that a feeder was blocked at the last anode effect."""
    blocked_effects: Floats
    repeats: Floats
    """How many of those another soon followed."""

    @classmethod
    def new(cls, pots: Ints) -> Self:
        by_kind, none = np.zeros((4, KINDS, len(pots))), np.zeros((3, len(pots)))
        return cls(pots, *by_kind, np.full(len(pots), np.inf), *none)  # type: ignore[call-arg]

    def see_work(self, work: Ints, elapsed: Floats, crusts: Floats) -> Upset:
        """`work` has a bit for each kind, and `crusts` is what the line has learned of each."""
        self.since += elapsed
        self.since_effect += elapsed
        self.trace *= np.exp(elapsed / -_UNREST_HOURS)
        heavy = crust = np.zeros(len(work))
        if work.any():
            done = (work & _BITS) > 0
            rare = done * np.minimum(self.since / _RARE_HOURS, 1) ** 2
            dropped = rare * crusts[:, None]
            self.since *= ~done
            self.trace += rare
            self.jobs += rare
            self.crusts += dropped
            heavy, crust = rare.max(axis=0), dropped.sum(axis=0)
        stirred = np.exp(self.since_effect / -_QUENCH_HOURS)
        return Upset(heavy, crust, self.trace.max(axis=0), stirred)

    def see_correction(self, points: Floats) -> None:
        self.crusts += self.trace * (_CRUST_GAIN * points)

    def see_effects(self, onset: Bools, blocked: Floats) -> None:
        self.repeats += onset * (self.since_effect < _REPEAT_HOURS) * self.was_blocked
        self.blocked_effects += onset * blocked
        self.was_blocked[onset], self.since_effect[onset] = blocked[onset], 0

    def crust_of_each_kind(self) -> Floats:
        return np.asarray(self.crusts.sum(1) / (self.jobs.sum(1) + _PRIOR_JOBS)).clip(0, 1)

    def stays_blocked(self) -> float:
        """The chance that a blockage outlasts its anode effect. Some crews clear it, some do not.

        One that does brings a second anode effect about every other time.
        """
        repeated = (self.repeats.sum() + 1) / (self.blocked_effects.sum() + 3)
        return float(np.clip(2 * repeated, 0.4, 1))
