"""Enters the new rows of joined tables, and finds the estimated rows that they bear on."""

import numpy as np

from sublance.engine.as_of import AsOf
from sublance.engine.history.clock_change import with_second_pass
from sublance.engine.history.overlap import repeats_by_content
from sublance.engine.history.record import History
from sublance.engine.layout import Join, Layout
from sublance.engine.rows import Rows


def enter_table(history: History, join: Join, new: Rows, layout: Layout, live: bool) -> int | None:
    """Add the rows that the table lacks. Gives the first estimated row that should have had one."""
    if not len(new):
        return None
    if join.by_key:
        return _enter_by_key(history, join, new, layout)
    return _enter_by_time(history, join, new, layout, live)


def _enter_by_key(history: History, join: Join, new: Rows, layout: Layout) -> int | None:
    table, rows = history.tables[join.table], history.rows
    old = table.rows[np.isin(table.rows.key, new.key)]
    new = new[repeats_by_content(new, old, list(join.columns), layout) < 0]
    table.append(new)
    alike = np.flatnonzero(np.isin(rows.key, new.key[new.key != 0]))
    stamps, now = np.nan_to_num(new.time, nan=-np.inf), np.nan_to_num(rows.time[alike], nan=np.inf)
    affected = alike[AsOf(new.key, stamps).latest(rows.key[alike], now) >= 0]
    return history.first + int(affected[0]) if len(affected) else None


def _enter_by_time(
    history: History, join: Join, new: Rows, layout: Layout, live: bool
) -> int | None:
    table = history.tables[join.table]
    last = table.rows.time[-1] if len(table.rows) else -np.inf
    if new.time[0] > last and (np.diff(new.time) >= 0).all():
        table.append(new)
    else:
        old = table.rows[np.searchsorted(table.rows.time, new.time.min()) :]
        new = new[repeats_by_content(new, old, list(join.columns), layout) < 0]
        if not len(new):
            return None
        if layout.utc_offset is None:
            new = with_second_pass(new, table.rows, live)
        new = new[np.argsort(new.time, kind="stable")]
        if new.time[0] >= last:
            table.append(new)
        else:
            table.insert(np.searchsorted(table.rows.time, new.time, "right"), new)

    past = new[: np.searchsorted(new.time, history.newest, "right")]
    # A table that does not name the groups bears on them all.
    overdue = past.time[(past.group == 0) | (past.time <= history.latest_of(past.group))]
    return (
        history.first + int(np.searchsorted(history.clock(), overdue[0])) if len(overdue) else None
    )
