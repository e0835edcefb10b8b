"""Which piece of strip a gauge reading belongs to."""

from typing import NamedTuple

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints

_LONGEST_STEP = 5.0  # times the usual one


class Track(NamedTuple):
    """How the strip moved. A run is a stretch of one coil with no stop and no hole in the log."""

    run: Ints
    length_m: Floats
    """Rolled so far. Only differences within a run mean anything."""

    @classmethod
    def of(cls, seconds: Floats, speed_m_s: Floats, breaks: Bools, step_s: float) -> "Track":
        steps = np.diff(seconds, prepend=seconds[:1])
        moved = steps * (speed_m_s + np.append(speed_m_s[:1], speed_m_s[:-1])) / 2
        breaks = breaks | (steps > _LONGEST_STEP * step_s) | ~(moved > 0)
        return cls(np.cumsum(breaks), np.cumsum(np.where(breaks, 1.0, moved)))

    def believed(self, readings: Floats, jump: float) -> Floats:
        """Without the readings that jump away from both of the two before them in their run.

        Steam or water does that, and strip does not. No later reading is looked at, so a real step
        costs its first reading.
        """
        rows = np.flatnonzero(np.isfinite(readings))
        values, run, kept = readings[rows], self.run[rows], readings.copy()
        near = [
            (np.abs(values - np.roll(values, back)) <= jump)
            & (run == np.roll(run, back))
            & (np.arange(len(rows)) >= back)
            for back in (1, 2)
        ]
        first = np.diff(run, prepend=-1) != 0
        kept[rows[~(near[0] | near[1] | first)]] = np.nan
        return kept

    def pair(self, readings: Floats, distance_m: float) -> tuple[Floats, Ints]:
        """For the piece rolled in each row: the gauge's reading of it, and the row that brings it.

        The piece passes the gauge between two rows, so its reading is known only with the second.
        A tail that is still short of the gauge when its run ends has none.
        """
        passes, rows = self.length_m + distance_m, np.arange(len(readings))
        after = np.searchsorted(self.length_m, passes - 1e-9).clip(max=len(rows) - 1)
        before = np.maximum(after - 1, rows)
        span = self.length_m[after] - self.length_m[before]
        early = (self.length_m[after] - passes) / np.where(span > 0, span, 1.0)
        between = readings[after] + early * (readings[before] - readings[after])
        paired = np.where(early < 1e-6, readings[after], between)
        return np.where((self.run[after] == self.run) & (early > -1e-6), paired, np.nan), after
