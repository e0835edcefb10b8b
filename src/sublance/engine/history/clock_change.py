"""The hour that a wall clock shows twice, on the night when daylight saving ends.

The second pass of that hour is squeezed into its last tenth of a second, alike in every table.
So rows keep their order, and none is joined to its own future.
"""

from dataclasses import replace

import numpy as np

from sublance.base.arrays import Bools, Floats
from sublance.engine.rows import Rows
from sublance.engine.sensor.timing import previous_in_group

HOUR, _DAY = 3600, 86400
_SQUEEZE = 0.1
_SUNDAY = 3  # The days are counted from a Thursday, 1 January 1970.
_MONTHS = (3, 4, 9, 10, 11)


def may_be_doubled(time: Floats) -> Bools:
    """Where clocks go back, north or south, it is from 1 to 4 on a Sunday of certain months."""
    days, clock = np.divmod(time, _DAY)
    night = (days % 7 == _SUNDAY) & (clock >= HOUR) & (clock < 4 * HOUR)
    if not night.any():
        return night
    months = np.nan_to_num(days).astype("datetime64[D]").astype("datetime64[M]").astype(int)
    return night & np.isin(months % 12 + 1, _MONTHS)


def second_pass(time: Floats) -> Floats:
    """The times that these stamps get in the second pass of their hour.

    >>> second_pass(np.array([7200.0, 9000.0]))
    array([10799.9 , 10799.95])
    """
    hours, seconds = np.divmod(time, HOUR)
    squeezed = (hours + 1) * HOUR - _SQUEEZE * (1 - seconds / HOUR)
    return np.where(_is_squeezed(time), time, squeezed)


def with_second_pass(new: Rows, old: Rows, live: bool) -> Rows:
    """`new`, with the rows that go through the last hour of `old` again moved to its second pass.

    A file is already in order within itself, so only its first rows can show the step back.
    """
    last = old.time[-1:] if len(old) else new.time[:1]
    if not may_be_doubled(np.append(last, new.time[-1:])).any():
        return new
    time = new.time.copy()
    for hour in np.unique(new.time[may_be_doubled(new.time)] // HOUR):
        if last[0] // HOUR > hour:
            continue
        own, earlier = np.flatnonzero(new.time // HOUR == hour), old.time // HOUR == hour
        both, count = np.append(old.time[earlier], new.time[own]), int(earlier.sum())
        before = previous_in_group(np.append(old.group[earlier], new.group[own]))
        rows = np.arange(len(both))
        back = (both <= both[before]) & (before < rows) & (rows >= count)
        if not live:
            back &= before < count
        second = own[np.logical_or.accumulate(back | _is_squeezed(both))[count:]]
        time[second] = second_pass(time[second])
    return replace(new, time=time)


def _is_squeezed(time: Floats) -> Bools:
    return time % HOUR > HOUR - 1.001 * _SQUEEZE
