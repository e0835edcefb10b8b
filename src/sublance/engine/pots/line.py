"""All the pots of a line: what each knows of itself, and what they learn from each other.

A pot has an analysis every day or two, and an anode effect a week. That is too little to learn its
traits from, so every two hours the pots pool what they have found.
"""

from collections.abc import Iterator
from dataclasses import field
from typing import NamedTuple, Self

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.store import stored
from sublance.engine.pots.bath import BathEstimate, Baths
from sublance.engine.pots.log import Balance
from sublance.engine.pots.log_memory import QUENCH_HOURS
from sublance.engine.pots.noise import ResistanceNoise
from sublance.engine.pots.per_pot import NO_POTS, Rounds
from sublance.engine.pots.states import BathConstants
from sublance.engine.pots.upsets import Upsets
from sublance.engine.pots.warning import FIRST_THRESHOLD, AlarmTally, danger
from sublance.engine.pots.work import KINDS

POOLING_HOURS = 2.0
_DRAWN_HOURS, _MEMORY_HOURS = 48.0, 30 * 24.0
_LOUDER = 3.5
"""By how many times its usual variance the resistance is noisier under a cold anode. The same is
allowed where the current is assumed, since the current's own ripple is then in it."""


class Round(NamedTuple):
    """The pots of one round, or of all."""

    baths: Baths
    noise: ResistanceNoise
    upsets: Upsets


@stored("pot-line")
class Line:
    constants: BathConstants
    slope_alarm_mv: float
    most_false_alarms: float | None
    """For each pot and day, if the plant sets a limit."""
    traits: Floats
    """The typical pot's, which a new one starts from."""
    baths: Baths
    noise: ResistanceNoise = field(default_factory=lambda: ResistanceNoise.new(NO_POTS))
    upsets: Upsets = field(default_factory=lambda: Upsets.new(NO_POTS))
    trials: AlarmTally = field(default_factory=lambda: AlarmTally.new(NO_POTS))
    crusts: Floats = field(default_factory=lambda: np.zeros(KINDS))
    """The points that each kind of work drops into the bath."""
    stays_blocked: float = 0.7
    threshold: float = FIRST_THRESHOLD

    @classmethod
    def of(
        cls, constants: BathConstants, slope_alarm_mv: float, most_false_alarms: float | None
    ) -> Self:
        traits = constants.first_traits()
        baths = Baths.new(NO_POTS, 0, constants, traits)
        return cls(constants, slope_alarm_mv, most_false_alarms, traits, baths)

    def taken(self, pots: Ints, slots: int) -> Round:
        """A copy of these pots to step, some of which may be new, with so many slots."""
        self.baths = self.baths.with_slots(slots).with_pots(
            pots, lambda new: Baths.new(new, slots, self.constants, self.traits)
        )
        self.noise = self.noise.with_pots(pots, ResistanceNoise.new)
        self.upsets = self.upsets.with_pots(pots, Upsets.new)
        return Round(self.baths.taken(pots), self.noise.taken(pots), self.upsets.taken(pots))

    def put_back(self, working: Round) -> None:
        self.baths = self.baths.updated(working.baths)
        self.noise = self.noise.updated(working.noise)
        self.upsets = self.upsets.updated(working.upsets)

    def step(self, pots: Round, log: Balance, rows: Ints) -> None:
        """Take each of these pots through one row."""
        (baths, noise, upsets), constants = pots, self.constants
        fed, elapsed, resistance = log.fed[rows], log.elapsed[rows], log.resistance[rows]
        counted, assumed = np.isfinite(fed), log.current_assumed[rows]
        hours, fed, used = np.where(counted, [log.hours[rows], fed, log.used[rows]], 0.0)
        upset = upsets.see_work(log.work[rows], elapsed, self.crusts)
        loudness = 1 + _LOUDER * (upset.unrest + assumed)

        baths.balance(constants, hours, fed, used)
        baths.wander(elapsed, noise, upset, loudness)
        baths.coast(elapsed - hours, hours * np.isnan(resistance))
        baths.apply_priors(hours)
        if (onset := log.onset[rows]).any():
            baths.see_anode_effects(onset)
            upsets.see_effects(onset, baths.blocked)
            baths.quench(onset, self.stays_blocked)

        before = baths.alumina()
        jitter = noise.jitter * loudness
        surprise, usable = baths.see_resistance(constants, resistance, log.moved[rows], jitter)
        teaches = usable & counted & ~assumed
        upsets.see_correction(teaches * (baths.alumina() - before))
        noise.learn(teaches * surprise, teaches * hours)
        noise.follow_feed(fed - used, hours)
        baths.restart_lost_pots(constants, noise)

    def warn(self, rounds: Rounds, log: Balance, bath: BathEstimate) -> Bools:
        """Whether each row warns. While an anode effect is quenched, that would be no news."""
        dangers = danger(bath, log)
        watched = np.isfinite(log.resistance) & (log.since_effect > QUENCH_HOURS)
        alarms = np.array([dangers > self.threshold, log.slope > self.slope_alarm_mv]) & watched
        hours = np.where(watched & np.isfinite(log.fed) & ~log.current_assumed, log.hours, 0.0)
        trials = self.trials.with_pots(rounds.pots, AlarmTally.new)
        working = trials.taken(rounds.pots)
        for rows, pots in zip(rounds.rows, rounds.over(working), strict=True):
            pots.see(
                dangers[rows], alarms[:, rows], log.onset[rows], log.elapsed[rows], hours[rows]
            )
        self.trials = trials.updated(working)
        return np.asarray(alarms[0])

    def pool(self) -> None:
        if not len(self.baths.pot):
            return
        self.traits = self.baths.typical_traits()
        self.baths = self.baths.drawn_to(self.traits, POOLING_HOURS / _DRAWN_HOURS)
        self.crusts = self.upsets.crust_of_each_kind()
        self.stays_blocked = self.upsets.stays_blocked()
        self.threshold = self.trials.threshold(self.most_false_alarms)
        kept = 1 - POOLING_HOURS / _MEMORY_HOURS
        self.upsets, self.trials = self.upsets.faded(kept), self.trials.faded(kept)


def in_rounds(rounds: Rounds, working: Round) -> Iterator[Round]:
    return map(
        Round, rounds.over(working.baths), rounds.over(working.noise), rounds.over(working.upsets)
    )
