"""The gauge and the gaugemeter check each other, reading by reading.

They share no instrument, so when they part one of them is wrong. Strip stays near its aim, and
near what it was a moment ago, so the one that has moved away from there is taken to be at fault.
"""

from enum import Enum, IntEnum, auto
from typing import NamedTuple

import numpy as np

from sublance.base.store import stored

_WILD, _REACH = 5.0, 8.0
"""In usual misses: a reading beyond the first is held, and a step beyond the second is a fault."""
_IN_A_ROW = 3
"""One bad reading spoils two pieces, as each lies between two readings. A third is no accident."""
_READINGS_TO_YIELD = 20
"""A head may be far from its aim, so the first readings of a dispute decide nothing for good."""
_SURPRISE_KEEP, _BLAME_KEEP, _LEVEL_KEEP = 0.99, 0.98, 0.5
_RECALIBRATED_AFTER_S = 86_400.0


class Suspect(IntEnum):
    """What the latest readings leave in doubt."""

    NONE = 0
    READING = 1
    """A reading or two, which may be water on the strip."""
    GAUGE = 2
    GAUGEMETER = 3


class Use(Enum):
    """What the filter is to do with a reading."""

    LEARN = auto()
    HOLD = auto()
    STEP = auto()
    """The gaugemeter's offset has really jumped."""
    AFRESH = auto()
    """An instrument has changed for good, so the weights no longer hold."""


class GaugeReading(NamedTuple):
    """The gauge's reading of one piece."""

    run: int
    campaign: int
    time: float
    over_aim_mm: float
    """Less what is usual. It is the thickness itself where the log has no aim."""
    gauge_is_dead: bool
    gaugemeter_is_dead: bool


@stored("cross-check")
class CrossCheck:
    reach_in_run_mm: float
    """The gaugemeter's offset can step by at least this much within a run."""
    reach_between_runs_mm: float
    has_aim: bool
    surprise: float = 4.0
    """The running mean of squared misses over their expected variances."""
    doubt: int = Suspect.NONE.value
    wild_in_a_row: int = 0
    agreed_in_a_row: int = 0
    agreed_run: int = -1
    """That of the last reading that was learned."""
    agreed_campaign: int = -1
    disputed: int = 0
    """How many readings the present dispute has lasted."""
    dispute_run: int = -1
    """That in which it began."""
    dispute_time: float = np.nan
    dispute_has_new_rolls: bool = False
    """Whether it began with the first readings after a roll change."""
    against_gauge_mm: float = 0.0
    """Over the dispute, how much further the gauge has strayed than the gaugemeter."""
    believes_gauge: bool = True
    """Whether the last reading is taken for the thickness of its piece."""
    level_mm: float = 0.0
    """A short mean of the readings that were believed, over the aim."""
    level_run: int = -1

    def judge(self, reading: GaugeReading, miss_mm: float, sd_mm: float) -> Use:
        """`miss_mm` is the reading less the filter's estimate, and `sd_mm` the size it expects."""
        if reading.gauge_is_dead:
            use, self.believes_gauge, self.doubt = Use.HOLD, False, Suspect.NONE.value
        elif reading.gaugemeter_is_dead:
            use, self.believes_gauge = Use.HOLD, self.doubt != Suspect.GAUGE
        elif self.doubt in (Suspect.GAUGE, Suspect.GAUGEMETER):
            use = self._while_they_differ(reading, miss_mm, sd_mm * self.surprise**0.5)
        else:
            use = self._while_they_agree(reading, miss_mm, sd_mm)

        if use != Use.HOLD:
            self.doubt, self.wild_in_a_row, self.believes_gauge = Suspect.NONE.value, 0, True
            self.agreed_run, self.agreed_campaign = reading.run, reading.campaign
        if self.believes_gauge:
            keep = _LEVEL_KEEP if reading.run == self.level_run else 0.0
            self.level_mm = keep * self.level_mm + (1 - keep) * reading.over_aim_mm
            self.level_run = reading.run
        return use

    def _while_they_agree(self, reading: GaugeReading, miss_mm: float, sd_mm: float) -> Use:
        usual_mm = sd_mm * self.surprise**0.5
        clipped = min(abs(miss_mm), _WILD * usual_mm) / sd_mm
        self.surprise += (1 - _SURPRISE_KEEP) * (clipped**2 - self.surprise)
        if abs(miss_mm) <= _WILD * usual_mm:
            return Use.LEARN

        if not self.wild_in_a_row:
            self.disputed, self.against_gauge_mm = 0, 0.0
        self.wild_in_a_row += 1
        blame = self._weigh_suspects(reading, miss_mm)
        if self.wild_in_a_row < _IN_A_ROW:
            self.doubt = Suspect.READING.value
            return Use.HOLD
        in_run = reading.run == self.agreed_run
        least_mm = self.reach_in_run_mm if in_run else self.reach_between_runs_mm
        if abs(miss_mm) <= max(_REACH * usual_mm, least_mm):
            return Use.STEP
        self.doubt, self.agreed_in_a_row = blame.value, 0
        self.dispute_run, self.dispute_time = reading.run, reading.time
        self.dispute_has_new_rolls = reading.campaign != self.agreed_campaign
        return Use.HOLD

    def _while_they_differ(self, reading: GaugeReading, miss_mm: float, usual_mm: float) -> Use:
        # After a roll change almost any miss is usual, and that must not pass for agreement.
        agrees = abs(miss_mm) <= min(_WILD * usual_mm, self.reach_in_run_mm + usual_mm / 2)
        self.agreed_in_a_row = self.agreed_in_a_row + 1 if agrees else 0
        if self.agreed_in_a_row >= _IN_A_ROW:
            return Use.LEARN
        self.doubt = self._weigh_suspects(reading, miss_mm).value
        if self.doubt == Suspect.GAUGE or self.disputed < _READINGS_TO_YIELD:
            return Use.HOLD
        is_small = abs(miss_mm) <= max(_WILD * usual_mm, self.reach_between_runs_mm)
        # A stand is zeroed anew with its rolls, by any amount.
        if self.dispute_has_new_rolls or (is_small and reading.run != self.dispute_run):
            return Use.STEP
        if reading.time - self.dispute_time > _RECALIBRATED_AFTER_S:
            return Use.AFRESH
        return Use.HOLD

    def _weigh_suspects(self, reading: GaugeReading, miss_mm: float) -> Suspect:
        """With nothing to go by, the gauge is believed, as the plant believes it."""
        in_run = reading.run == self.agreed_run
        self.disputed += 1
        if in_run or self.has_aim:
            gauge_off_mm = reading.over_aim_mm - (self.level_mm if in_run else 0.0)
            against_mm = abs(gauge_off_mm) - abs(gauge_off_mm - miss_mm)
            share = max(1 / self.disputed, 1 - _BLAME_KEEP)
            self.against_gauge_mm += share * (against_mm - self.against_gauge_mm)
        self.believes_gauge = self.against_gauge_mm <= 0
        return Suspect.GAUGEMETER if self.believes_gauge else Suspect.GAUGE
