"""Which piece of strip a reading of the exit gauge belongs to."""

from typing import NamedTuple, Self

import numpy as np

from sublance.base.arrays import Floats, Ints
from sublance.base.store import stored
from sublance.engine.events import Columns

_ROUNDING_M = 1e-9


class Pairs(NamedTuple):
    """The pieces that the gauge has read, in the order in which they were rolled."""

    rolled: Ints
    """The row in which each piece left the roll bite."""
    read: Ints
    """The row that brought its reading."""
    thickness_mm: Floats

    def by_row(self, rows: int) -> Floats:
        """The thickness of the piece that was rolled in each row, or NaN."""
        thickness_mm = np.full(rows, np.nan)
        thickness_mm[self.rolled] = self.thickness_mm
        return thickness_mm


@stored("strip-track", fixed=True)
class StripTrack(Columns):
    """For each row of a stand's log: how far the strip had moved, and what the gauge read."""

    run: Ints
    """Counts the stretches of one coil that have no stop and no hole in the log."""
    length_m: Floats
    """Rolled so far. It always rises, but only differences within a run mean anything."""
    gauge_mm: Floats
    """NaN where there is no reading."""

    @classmethod
    def empty(cls) -> Self:
        return cls(np.empty(0, np.int64), np.empty(0), np.empty(0))

    def pair(self, distance_m: float) -> Pairs:
        """Give each piece the reading that was taken when it had moved on by `distance_m`.

        A piece passes the gauge between two rows, so its reading is known only with the second.
        A tail that is still short of the gauge when its run ends has none.

        >>> track = StripTrack(np.zeros(3, int), np.array([0.0, 4, 8]), np.array([2.0, 2.2, 2.6]))
        >>> track.pair(distance_m=6.0)
        Pairs(rolled=array([0]), read=array([2]), thickness_mm=array([2.4]))
        """
        read = self._rows_at_gauge(distance_m)
        rolled = np.flatnonzero(read < len(read))
        rolled = rolled[self.run[read[rolled]] == self.run[rolled]]
        read = read[rolled]

        thickness_mm = self.gauge_mm[read]
        overshoot_m = self.length_m[read] - (self.length_m[rolled] + distance_m)
        between = overshoot_m > _ROUNDING_M
        after, before = read[between], read[between] - 1
        share_before = overshoot_m[between] / (self.length_m[after] - self.length_m[before])
        thickness_mm[between] += share_before * (self.gauge_mm[before] - self.gauge_mm[after])
        known = np.isfinite(thickness_mm)
        return Pairs(rolled[known], read[known], thickness_mm[known])

    def on_the_way(self, distance_m: float) -> Self:
        """The last rows, whose pieces have yet to reach the gauge."""
        short = self._rows_at_gauge(distance_m) == len(self.run)
        return self[short & (self.run == self.run[-1:])]

    def _rows_at_gauge(self, distance_m: float) -> Ints:
        """For each piece, the first row by which it has moved so far; past the end if none."""
        return self.length_m.searchsorted(self.length_m + (distance_m - _ROUNDING_M))
