"""Reads a stand's inputs, and stands in for those that cannot be used."""

from dataclasses import field
from typing import NamedTuple

import numpy as np

from sublance.base.arrays import Bools, Floats
from sublance.base.store import stored
from sublance.engine.pipeline import Stream
from sublance.engine.stand.signal_watch import SignalWatch


class Watched(NamedTuple):
    """Each is (pieces, inputs)."""

    values: Floats
    """With the last good value in place of one that is blank or wild."""
    is_missing: Bools
    is_wild: Bools
    is_frozen: Bools


@stored("stand-inputs")
class StandInputs:
    names: list[str]
    """In the order of `terms`: gap and force first, and then speed if there is one."""
    factors: Floats
    """They turn the gap into mm, the force into mm of stretch, and the speed into m/s."""
    wild_beyond: Floats
    """A new product may lie far outside the old ones, so this is several times any value seen."""
    never_zero: Bools
    missing_after: Floats
    """For how many rows an input that is logged at a slower pace may be blank."""
    silence: SignalWatch
    absent: list[str] = field(default_factory=list)
    """Inputs that are gone for good, and so are not missed."""

    def follow(self, stream: Stream) -> Watched:
        """For the rows in which the stand is rolling."""
        raw = np.array([stream.cells[name] for name in self.names]).T[stream.running]
        values = raw * self.factors
        is_wild = (np.abs(values) > self.wild_beyond) | (self.never_zero & (values == 0))
        signals = self.silence.follow(np.where(is_wild, np.nan, values))
        is_present = [name not in self.absent for name in self.names]
        is_missing = (signals.blank_for > self.missing_after) & ~is_wild & is_present
        return Watched(signals.values, is_missing, is_wild, signals.is_frozen & is_present)
