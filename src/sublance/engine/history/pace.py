"""Which readings of fast tags get an estimate, where no lab sample says so.

Lags are counted in rows, so the estimated rows must keep the pace of the training samples.
"""

from dataclasses import replace

import numpy as np

from sublance.base.arrays import Bools, Ints
from sublance.engine.history.record import History
from sublance.engine.layout import Layout
from sublance.engine.rows import Rows


def on_pace(
    history: History, layout: Layout, readings: Rows, sampled: list[bool | None] | None = None
) -> Bools:
    """The readings that are `sampled`, or else nearest to a step after their group's last row.

    Where no tag is fast enough to be averaged, every reading is on pace.
    """
    step, last_row = layout.step, dict[int, float]()
    newest, previous = dict[int, float](), dict[int, float]()
    due = np.zeros(len(readings), bool)
    every = zip(readings.time.tolist(), readings.group.tolist(), strict=True)
    for index, (time, group) in enumerate(every):
        if group not in last_row:
            last_row[group] = history.latest.get(group, -np.inf)
            newest[group] = previous[group] = _last_reading(history, group, time, step)
        if time > newest[group]:  # Two tables may each bring a reading of the same time.
            previous[group], newest[group] = newest[group], time
        since = time - max(previous[group], last_row[group])
        if sampled and sampled[index] is not None:
            due[index] = sampled[index]
        else:
            nearest = since > step / 2 or time - last_row[group] + since / 2 > step
            due[index] = nearest or not layout.window
        if due[index]:
            last_row[group] = max(last_row[group], time)
    return due


def unsampled_rows(history: History, layout: Layout, groups: Ints) -> Rows:
    """Rows for the time after the last sample, as the service would have made them of the tables.

    A table that does not name the groups gives rows for each of `groups`.
    """
    tables = [history.tables[join.table].rows for join in layout.joins if not join.by_key]
    table = max(tables, key=len)
    table = table[np.searchsorted(table.time, history.newest, "right") :]
    time, group = table.time, table.group
    if layout.group and not group.any():
        time, group = np.repeat(time, len(groups)), np.tile(groups, len(time))
    rows = replace(Rows.blank(len(time), layout.numbers, layout.texts), time=time, group=group)
    return rows[on_pace(history, layout, rows)]


def _last_reading(history: History, group: int, time: float, within: float) -> float:
    """When a joined table last heard from the group before `time`, if that was `within` seconds."""
    last = -np.inf
    for kept in history.tables.values():
        start, stop = np.searchsorted(kept.rows.time, (time - within, time))
        own = kept.rows.time[start:stop][kept.rows.group[start:stop] == group]
        last = own.max(initial=last)
    return float(last)
