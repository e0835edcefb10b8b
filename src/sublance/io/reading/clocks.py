"""Mending clocks: a date and a time in two columns, drift, and midnight under the wrong date."""

from collections.abc import Collection

import numpy as np

from sublance.base.arrays import Ints
from sublance.base.languages import _
from sublance.io.reading.dates import are_mostly_times
from sublance.io.reading.draft import Column, ReadJob, add_rejected
from sublance.io.reading.spelling import START_OR_END, TIME_NAME
from sublance.io.reading.stamps import DAY, NO_TIME, SECOND, times_of_day, to_moments, to_series

# How far from a whole second drift may take a time. Outside a workbook, the fraction is more
# likely the logger's own.
_DRIFT_IN_WORKBOOK, _DRIFT_ELSEWHERE = SECOND // 4, SECOND // 50


def merge_dates_and_times(
    columns: list[Column], durations: Collection[Column], job: ReadJob
) -> None:
    """Join each column of bare dates to the times of day beside it."""
    dates = [c for c in columns if c.is_time and not (to_moments(c.cells.drop_nulls()) % DAY).any()]
    if not dates:
        return
    clocks = [
        column
        for column in columns
        if column not in durations
        and column.is_text
        and not job.keeps_text(column.name)
        and are_mostly_times(column.cells)
    ]
    for date in dates:
        at = columns.index(date)
        beside = [c for c in (*columns[at + 1 : at + 2], *columns[:at][-1:]) if c in clocks]
        named = [c for c in clocks if len(dates) == 1 and TIME_NAME.search(c.name)]
        if not (beside or named):
            continue
        clock = (beside or named)[0]
        _merge(date, clock, {column.name for column in columns})
        job.notes.append(
            _("The date and the time of day are joined as {column!r}.", column=date.name)
        )
        clocks.remove(clock)
        columns.remove(clock)
        if len(dates) == 1 and START_OR_END.search(clock.name):
            for other in clocks:
                if START_OR_END.search(other.name):
                    _date_by_start(other, date)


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


def _date_by_start(clock: Column, start: Column) -> None:
    """Give an event's end the date of its start, or the next date if it is past midnight."""
    time, _offsets = times_of_day(clock.cells)
    starts = to_moments(start.cells)
    known = (time >= 0) & (starts != NO_TIME)
    starts = np.where(known, starts, 0)
    moments = starts // DAY * DAY + time
    moments[moments < starts - DAY // 2] += DAY
    clock.become(to_series(np.where(known, moments, NO_TIME)))
    clock.offsets = start.offsets


def mend_drift(column: Column, job: ReadJob) -> None:
    """Filling a column down in Excel adds up rounding errors, so 08:00 becomes 07:59:59.996."""
    moments = to_moments(column.cells)
    known = moments != NO_TIME
    written = moments[known]
    whole = (written + SECOND // 2) // SECOND * SECOND
    drift = np.abs(written - whole).max(initial=0)
    if not 0 < drift <= (_DRIFT_IN_WORKBOOK if job.is_workbook else _DRIFT_ELSEWHERE):
        return
    # A few rows of a fast log may also lie this near to a whole second.
    seconds = len(np.unique(whole))
    if 2 * seconds <= len(np.unique(written)) or (seconds < 3 and not job.is_workbook):
        return
    moments = moments.copy()
    moments[known] = whole
    column.cells = to_series(moments)
    job.notes.append(
        _("Times in {column!r} were just off whole seconds, and are rounded.", column=column.name)
    )


def mend_midnights(column: Column, job: ReadJob) -> None:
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
    late = at[_closing_midnights(moments[at], float(np.median(steps)))]
    if len(late):
        moments = moments.copy()
        moments[late] += DAY
        column.cells = to_series(moments)
        job.notes.append(
            _(
                "In {column!r}, 00:00 carries the date of the day just ended, first in row {row}. "
                "It is read as the midnight that ends that day.",
                column=column.name,
                row=column.rows[late.min()],
            )
        )


def _closing_midnights(moments: Ints, step: float) -> Ints:
    """The places of the midnights that fall back within their date, just before the next date."""
    starts = np.diff(moments, prepend=moments[0] - 1) != 0  # several pots may share a time
    runs = moments[starts]
    since, until = np.append(0, runs[:-1] - runs[1:]), np.append(np.diff(runs), DAY)
    late = (runs % DAY == 0) & (since > 0) & (since < DAY) & (until >= DAY)
    # The last row has nothing after it, and the first nothing before it, so each needs more.
    late[-1] &= DAY - since[-1] <= 2 * step
    late[0] = late.any() and runs[0] % DAY == 0 and DAY < until[0] <= DAY + step
    return np.flatnonzero(late[np.cumsum(starts) - 1])
