"""Mending clocks: a date and a time in two columns, and midnight under the wrong date."""

import numpy as np

from sublance.base.arrays import Ints
from sublance.io.reading.dates import mostly
from sublance.io.reading.draft import Column, Job, add_rejected
from sublance.io.reading.spelling import TIME_NAME
from sublance.io.reading.stamps import DAY, NO_TIME, times_of_day, to_moments, to_series


def merge_dates_and_times(columns: list[Column], job: Job) -> None:
    """Join each column of bare dates to the times of day beside it."""
    dates = [c for c in columns if c.is_time and not (to_moments(c.cells.drop_nulls()) % DAY).any()]
    if not dates:
        return
    clocks = [
        column
        for column in columns
        if column.is_text and not job.keeps_text(column.name) and mostly(column.cells, "time")
    ]
    for date in dates:
        at = columns.index(date)
        beside = [c for c in (*columns[at + 1 : at + 2], *columns[:at][-1:]) if c in clocks]
        named = [c for c in clocks if len(dates) == 1 and TIME_NAME.search(c.name)]
        for clock in (beside or named)[:1]:
            _merge(date, clock, {column.name for column in columns})
            job.notes.append(f"The date and the time of day are joined as {date.name!r}.")
            clocks.remove(clock)
            columns.remove(clock)


def _merge(date: Column, clock: Column, taken: set[str]) -> None:
    time, date.offsets = times_of_day(clock.cells)
    # Shift logs write the date on a day's first row only. An unreadable date is not a blank.
    days = to_moments(date.cells if date.rejected else date.cells.forward_fill())
    clock.become(to_series(np.where(time < 0, NO_TIME, time)))
    date.cells = to_series(np.where((time < 0) | (days == NO_TIME), NO_TIME, days + time))
    add_rejected(date.rejected, clock.rejected)
    date.aliases = (date.name, clock.name)
    joined = f"{date.name} {clock.name}"
    if joined not in taken and not date.unnamed and not clock.unnamed:
        date.name = joined


def mend_midnights(column: Column, job: Job) -> None:
    """Move on by a day each 00:00 that closes its date, as in 23:45, 00:00, then the next date."""
    moments = to_moments(column.cells)
    at = np.flatnonzero(moments != NO_TIME)
    is_midnight = moments[at] % DAY == 0
    if not is_midnight.any() or is_midnight.all():
        return
    steps = np.diff(moments[at][~is_midnight])
    if (steps < 0).sum() > (steps > 0).sum():
        at, steps = at[::-1], -steps
    steps = steps[steps != 0]
    if not len(steps) or (steps > 0).mean() < 0.9:
        return  # rows in no order have no neighbours to go by
    late = at[_late(moments[at], float(np.median(steps)))]
    if len(late):
        moments = moments.copy()
        moments[late] += DAY
        column.cells = to_series(moments)
        job.notes.append(
            f"In {column.name!r}, 00:00 carries the date of the day just ended, first in row "
            f"{column.rows[late.min()]}. It is read as the midnight that ends that day."
        )


def _late(moments: Ints, step: float) -> Ints:
    starts = np.diff(moments, prepend=moments[0] - 1) != 0  # several pots may share a time
    runs = moments[starts]
    since, until = np.append(0, runs[:-1] - runs[1:]), np.append(np.diff(runs), DAY)
    late = (runs % DAY == 0) & (since > 0) & (since < DAY) & (until >= DAY)
    # The last row has nothing after it, and the first nothing before it, so each needs more.
    late[-1] &= DAY - since[-1] <= 2 * step
    late[0] = late.any() and runs[0] % DAY == 0 and DAY < until[0] <= DAY + step
    return np.flatnonzero(late[np.cumsum(starts) - 1])
