"""Tells a failed instrument from a quiet one, by what each pot's own log has done before.

No fixed time would do. A voltage in millivolts hardly ever repeats, and one in hundredths of a volt
may stand for half an hour. Some controllers hold the feed every day, and some never do.
"""

from typing import NamedTuple, Self

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.store import stored
from sublance.engine.pots.per_pot import PerPot


class _Sign(NamedTuple):
    """The bounds on what can count as a usual spell of one sign of failure, in hours."""

    least: float
    most: float


_SIGNS = [
    _Sign(5 / 60, 1.5),  # The voltage repeats.
    _Sign(0.25, 3.0),  # It stirs only its last digit, as a dead transducer may.
    _Sign(0.25, np.inf),  # The current repeats. Some logs hold the set one, which never moves.
    _Sign(5 / 60, 0.75),  # Nothing is fed.
    _Sign(1.0, 3.0),  # A high feed repeats, as it may throughout an overfeed.
    _Sign(1.5, 12.0),  # A lower one repeats. An underfeed lasts much longer.
    _Sign(24.0, np.inf),  # No work is logged.
    _Sign(0.75, 2.0),  # The same work is logged in every row.
    _Sign(0.25, 2.0),  # For hours the feed has been far from what the current consumes.
]
_VOLTAGE, _FLICKER, _CURRENT, _NO_FEED, _HIGH_FEED, _LOW_FEED, _IDLE, _BUSY, _UNBALANCED = range(9)
_FEEDS = slice(_NO_FEED, _IDLE)
_VOLTS, _AMPS, _FED = range(3)
"""The order of a row's readings."""
_SIGNAL_OF_SIGN = [_VOLTS, _VOLTS, _AMPS, _FED, _FED, _FED]
_LEAST, _MOST = np.array(_SIGNS).T[:, :, None]
_FEWEST_ROWS = 3.25
_SPELLS_KEPT, _MEMORY_HOURS = 3, 240.0
_FIRST_HOURS = 3000.0
"""Over the square of the changes seen, this is what a log that is still new is allowed extra."""
_FLICKER_VOLTS = 0.0025
"""Not a whole millivolt, or a rounding of the unit would decide."""
_SHAKING_VOLTS, _SHAKING_HOURS = 0.06, 0.25
"""A voltage that jumps by this much from row to row hides the whole of a feed cycle."""
_OVERFEED = 1.15
_OFF_BALANCE, _BALANCE_HOURS = (1.3, 1.65), 1.5
"""The factors between feed and consumption, over about so long, that end and begin that sign."""


class InstrumentFaults(NamedTuple):
    """For each pot or row. What has stood still for longer than usual is doubted, and not used.

    That may yet be chance, so only twice as long is called dead.
    """

    doubted_voltage: Bools
    doubted_feed: Bools
    stuck_work: Ints
    """A bit for each kind of work that has been logged without a break for too long."""
    dead_voltage: Bools
    dead_current: Bools
    dead_feed: Bools
    dead_operations: Bools
    shaking: Bools
    unbalanced: Bools


@stored("pot-instruments")
class Instruments(PerPot):
    """A spell is a run of rows that show one sign of failure."""

    last: Floats
    """(3, pots): the last known voltage, current and feed."""
    resting_voltage: Floats
    """What it was when it last did more than flicker."""
    voltage_step: Floats
    """By how much it usually changes from row to row."""
    recent_step: Floats
    """The same of the last minutes."""
    feed_share: Floats
    """The feed of the last hours, as a share of the consumption."""
    lasting_work: Ints
    """The kinds that every row has shown since the last that had none of them."""
    spell: Floats
    """(signs, pots): the hours of the present one."""
    longest: Floats
    """(kept, signs, pots): the longest lately, longest first. The last is what counts as usual, so
    that one or two failures teach nothing."""
    changes: Floats
    """(signs, pots): the rows that did not show it."""

    @classmethod
    def new(cls, pots: Ints) -> Self:
        count, signs = len(pots), (len(_SIGNS), len(pots))
        return cls(
            pots,
            last=np.full((3, count), np.nan),
            resting_voltage=np.zeros(count),
            voltage_step=np.zeros(count),
            recent_step=np.zeros(count),
            feed_share=np.ones(count),
            lasting_work=np.zeros(count, np.int64),
            spell=np.zeros(signs),
            longest=np.zeros((_SPELLS_KEPT, *signs)),
            changes=np.zeros(signs),
        )

    def see(
        self, readings: Floats, feed_share: Floats, work: Ints, effect: Bools, hours: Floats
    ) -> InstrumentFaults:
        """`readings` are as `last`. A blank one neither ends a spell nor adds to it."""
        step = np.abs(readings - self.last)
        np.copyto(self.last, readings, where=np.isfinite(readings))
        # A counter's differences repeat only to within their rounding.
        same, known = step <= 1e-9 * readings, np.isfinite(step)
        repeats, overfed = same[_FED] & (feed_share > 0), feed_share > _OVERFEED
        lasting = self.lasting_work & work
        self.lasting_work[:] = np.where(lasting > 0, lasting, work)
        shown = np.array(
            [
                *(same[_VOLTS], self._flickers(readings[_VOLTS]), same[_AMPS]),
                *(readings[_FED] == 0, repeats & overfed, repeats & ~overfed),
                *(work == 0, lasting > 0, self._is_unbalanced(feed_share, effect, hours)),
            ]
        )
        absent = ~shown
        absent[:_IDLE] &= known[_SIGNAL_OF_SIGN]
        overdue = self._timed(shown, absent, hours)

        voltage = np.maximum(overdue[_VOLTAGE], overdue[_FLICKER])
        shaking = self._shakes(np.where(known[_VOLTS], step[_VOLTS], self.recent_step), hours)
        # Anode effects and beam moves are not what the voltage usually does.
        usual_step = np.fmin(step[_VOLTS], 4 * self.voltage_step + 0.005)
        rate = np.where(known[_VOLTS] & (voltage <= 1), 0.01, 0.0)
        self.voltage_step += rate * (usual_step - self.voltage_step)
        # What has stood for as long as a frozen voltage has most likely frozen with it.
        with_voltage = self.spell[_FEEDS].max(axis=0) >= self.spell[_VOLTAGE]
        feed = np.maximum(overdue[_FEEDS].max(axis=0), with_voltage * overdue[_VOLTAGE])
        unbalanced, busy = overdue[_UNBALANCED] > 1, overdue[_BUSY] > 1
        return InstrumentFaults(
            doubted_voltage=(voltage > 1) | shaking,
            doubted_feed=(feed > 1) | unbalanced,
            stuck_work=np.where(busy, lasting, 0),
            dead_voltage=voltage > 2,
            dead_current=overdue[_CURRENT] > 2,
            dead_feed=feed > 2,
            dead_operations=(overdue[_IDLE] > 2) | busy,
            shaking=shaking,
            unbalanced=unbalanced,
        )

    def _flickers(self, voltage: Floats) -> Bools:
        away = np.abs(voltage - self.resting_voltage)
        reach = np.minimum(self.voltage_step / 2, _FLICKER_VOLTS)
        np.copyto(self.resting_voltage, voltage, where=away > reach)
        return np.asarray(away <= reach)

    def _shakes(self, step: Floats, hours: Floats) -> Bools:
        """The few great steps of an anode effect count for little."""
        step = np.minimum(step, 1.5 * _SHAKING_VOLTS)
        self.recent_step += (step - self.recent_step) * hours / (_SHAKING_HOURS + 3 * hours)
        return np.asarray(self.recent_step > _SHAKING_VOLTS)

    def _is_unbalanced(self, feed_share: Floats, effect: Bools, hours: Floats) -> Bools:
        """A pot with anode effects is fed hard for a reason, and no feed is a sign of its own."""
        counted = np.where(feed_share >= 0, np.minimum(feed_share, 6), self.feed_share)
        hours = np.where(self.spell[_NO_FEED] < _LEAST[_NO_FEED], hours, 0.0)
        self.feed_share += (counted - self.feed_share) * hours / (_BALANCE_HOURS + hours)
        self.feed_share[effect & (self.feed_share > 1)] = 1
        # Once out, it must come well back, or each underfeed would clear a doubled counter.
        factor = np.where(self.spell[_UNBALANCED] > _LEAST[_UNBALANCED], *_OFF_BALANCE)
        return np.asarray((self.feed_share > factor) | (self.feed_share < 1 / factor))

    def _timed(self, shown: Bools, absent: Bools, hours: Floats) -> Floats:
        """Each sign's present spell, over its usual one."""
        usual = self.longest[-1] + _FIRST_HOURS / (self.changes**2 + 1e-9)
        usual = np.maximum(np.minimum(np.maximum(usual, _LEAST), _MOST), _FEWEST_ROWS * hours)
        ended = np.where(absent, np.minimum(self.spell, 2 * usual), 0.0)
        self.longest *= np.exp(hours / -_MEMORY_HOURS)
        if (ended > self.longest[-1]).any():
            self.longest[:] = np.sort([*self.longest, ended], axis=0)[:0:-1]
        self.spell[:] = np.where(absent, 0.0, self.spell + shown * hours)
        self.changes += absent
        return np.asarray(self.spell / usual)
