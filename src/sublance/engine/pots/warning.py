"""When to warn of an anode effect. The line's own log sets how readily.

Each row gets a danger, and a ladder of thresholds on it is tried in shadow, beside a plain slope
alarm. The warning takes the lowest rung that raises clearly fewer false alarms than that alarm.
"""

from typing import Self

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.store import stored
from sublance.engine.pots.bath import BathEstimate
from sublance.engine.pots.log import Balance
from sublance.engine.pots.per_pot import PerPot

LEAD_MINUTES = (4, 60)
"""A warning counts if it was on this long before: time to feed, yet about this anode effect."""
SAME_MINUTES = 20
"""Warnings, or anode effects, that are closer than this are one."""
FIRST_THRESHOLD = -2.0
_RUNGS = np.concatenate([np.arange(-2, -4, -1) / 2, np.arange(-10, -31, -1) / 5])
"""From the strictest down. They are closer where the ordinary feed cycle begins to reach them."""
_ISSUED, _PLAIN = -2, -1
"""The places, after the rungs, of the warning as it was issued and of the plain slope alarm."""
_SHARE_OF_PLAIN = 0.8
_BEARABLE_A_DAY, _CLEARLY_MORE = 2.0, 1.75
"""The plain alarm may itself be false many times a day. The warning then goes over two false alarms
a pot and day only until it catches clearly more anode effects than that alarm does."""
_ENOUGH_WARNED, _SENSITIVE_FROM = 0.95, -3.0
"""A line that misses hardly any anode effect need not use up the false alarms that it may have."""
_RELAPSE_HOURS, _DEEPEST_UNDERFEED = 2.0, 1.0


def is_rich(bath: BathEstimate, richest: float) -> Bools:
    """By the mean of the last hours, so that the top of each feed cycle raises no alarm.

    That mean lags, so a pot that has fallen further than an underfeed takes it is rich no more.
    """
    return (bath.mean_alumina > richest) & (bath.alumina > richest - _DEEPEST_UNDERFEED)


def danger(bath: BathEstimate, log: Balance) -> Floats:
    """Roughly the log of the odds of an anode effect in the next 20 minutes.

    The weights come from simulated lines. A plant's own has too few anode effects to fit them, so
    only the threshold is learned from it.
    """
    # After an anode effect the feed may still not reach the bath, so a wide margin is no comfort.
    # The climb that led up to it is old news, though.
    lately = log.since_effect < _RELAPSE_HOURS
    margin = np.minimum(bath.margin, np.where(lately, 0.5, 1.5))
    surge = np.where(lately, np.minimum(log.surge, log.slope), log.surge)
    leanness = -3.7 * margin + 2.9 * np.sqrt(bath.margin_variance)
    climbing = 3.8 * np.minimum(np.maximum(surge / 60, -1), 3)
    return np.asarray(leanness + climbing + 4.8 * bath.held_back - 4.5)


@stored("warning-trials")
class AlarmTally(PerPot):
    """(alarms, pots): each rung, then the warning as it was issued, then the plain slope alarm."""

    COUNTS = ("false_alarms", "warned", "effects", "days")

    quiet: Floats
    """The minutes since it was last on."""
    lead: Floats
    """The minutes since it last came on."""
    unproven: Bools
    """Whether no anode effect has followed since then."""
    false_alarms: Floats
    """The unproven one included."""
    warned: Floats
    effects: Floats
    """(pots)."""
    days: Floats
    """(pots)."""

    @classmethod
    def new(cls, pots: Ints) -> Self:
        shape = len(_RUNGS) + 2, len(pots)
        return cls(
            pots,
            quiet=np.full(shape, np.inf),
            lead=np.zeros(shape),
            unproven=np.zeros(shape, bool),
            false_alarms=np.zeros(shape),
            warned=np.zeros(shape),
            effects=np.zeros(len(pots)),
            days=np.zeros(len(pots)),
        )

    def see(
        self, danger: Floats, others: Bools, onset: Bools, elapsed: Floats, watched: Floats
    ) -> None:
        """`others` says if the last two alarms are on. A row that is not `watched` raises none."""
        self.quiet += 60 * elapsed
        self.lead += 60 * elapsed
        self.days += watched / 24
        if onset.any():
            followed = onset & (self.quiet <= LEAD_MINUTES[1])
            self.effects += onset
            self.warned += followed & (self.lead > LEAD_MINUTES[0] - 0.01)
            self.false_alarms -= followed & self.unproven
            self.unproven &= ~followed
            self.quiet[:, onset] = np.inf  # What comes on after this is a new alarm.
        on = np.concatenate([danger > _RUNGS[:, None], others]) & (watched > 0)
        if on.any():
            begins = on & (self.quiet > SAME_MINUTES + 0.01)
            self.false_alarms += begins
            self.unproven |= begins
            self.lead[begins], self.quiet[on] = 0, 0

    def threshold(self, most_a_day: float | None) -> float:
        """The rung to use next: down the ladder until one costs too much, or there is no need."""
        undecided = self.unproven & (self.quiet <= LEAD_MINUTES[1])
        false_alarms = (self.false_alarms - undecided).sum(axis=1).clip(0)
        warned, days = self.warned.sum(axis=1), self.days.sum()

        def within(allowed: float) -> Bools:
            """What was overspent before is saved up again."""
            overspent = max(false_alarms[_ISSUED] - allowed, 0)
            return np.asarray(false_alarms <= max(allowed - overspent, 0) + 1e-9)

        fewer = within(_SHARE_OF_PLAIN * false_alarms[_PLAIN])
        bearable = within(days * (_BEARABLE_A_DAY if most_a_day is None else most_a_day))
        chosen = 0
        for lower in range(1, len(_RUNGS)):
            is_sensitive = _RUNGS[chosen] <= _SENSITIVE_FROM
            if is_sensitive and warned[chosen] >= _ENOUGH_WARNED * self.effects.sum():
                break
            # One false alarm by chance must not make the warning deafer than the plain alarm.
            deaf = warned[chosen] < warned[_PLAIN] and _RUNGS[lower] >= FIRST_THRESHOLD
            behind = most_a_day is None and warned[chosen] < _CLEARLY_MORE * warned[_PLAIN]
            if not ((fewer[lower] or deaf) and (bearable[lower] or behind)):
                break
            chosen = lower
        return float(_RUNGS[chosen])
