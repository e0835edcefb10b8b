"""Enters the new rows of joined tables, and finds the estimated rows that they bear on."""

from dataclasses import replace

import numpy as np

from sublance.base.arrays import Ints
from sublance.engine.as_of import AsOf
from sublance.engine.history.clock_change import with_second_pass
from sublance.engine.history.events import enter_events
from sublance.engine.history.kept_rows import KeptRows
from sublance.engine.history.overlap import (
    last_of_each_label,
    repeats_by_content,
    repeats_by_label,
    share_labels,
)
from sublance.engine.history.record import History
from sublance.engine.layout import Join, Layout
from sublance.engine.rows import Rows, is_filled


def enter_table(history: History, join: Join, new: Rows, layout: Layout, live: bool) -> int | None:
    """Add the rows that the table lacks. Gives the first estimated row that should have had one."""
    if not len(new):
        return None
    if join.events:
        news = enter_events(history.tables[join.table], join, new, layout, live)
        return _first_of_their_keys(history, news)
    if join.by_key:
        return _enter_by_key(history, join, new, layout)
    return _enter_by_time(history, join, new, layout, live)


def _enter_by_key(history: History, join: Join, new: Rows, layout: Layout) -> int | None:
    table = history.tables[join.table]
    old, new = map(last_of_each_label, (table.rows[np.isin(table.rows.key, new.key)], new))
    new = new[repeats_by_content(new, old, list(join.columns), layout) < 0]
    table.append(new)
    return _first_of_their_keys(history, new)


def _first_of_their_keys(history: History, new: Rows) -> int | None:
    """The first estimated row that has the key of one of these rows, and is not earlier."""
    rows = history.rows
    alike = np.flatnonzero(np.isin(rows.key, new.key[new.key != 0]))
    affected = alike[AsOf(new.key, new.time).last_record(rows.key[alike], rows.time[alike]) >= 0]
    return history.first + int(affected[0]) if len(affected) else None


def _enter_by_time(
    history: History, join: Join, new: Rows, layout: Layout, live: bool
) -> int | None:
    table = history.tables[join.table]
    last = table.rows.time[-1] if len(table.rows) else -np.inf
    if new.time[0] > last and (np.diff(new.time) >= 0).all():
        table.append(new)
        return _first_affected(history, new)

    start, names = int(np.searchsorted(table.rows.time, new.time.min())), list(join.columns)
    old = table.rows[start:]
    # Live tags of one stamp may come in several messages, so only a file can amend a row.
    places = same = repeats_by_content(new, old, names, layout)
    if not live and (same[new.time <= last] < 0).any():
        places = repeats_by_label(new, old, names, layout, shared=share_labels(table.rows))
    differs = (places >= 0) & (same < 0)
    amended = _amend(table, start + places[differs], new[differs])
    new = new[places < 0]
    if len(new):
        if layout.utc_offset is None:
            new = with_second_pass(new, table.rows, live)
        new = new[np.argsort(new.time, kind="stable")]
        if new.time[0] >= last:
            table.append(new)
        else:
            table.insert(np.searchsorted(table.rows.time, new.time, "right"), new)
    affected = [_first_affected(history, rows) for rows in (amended, new) if len(rows)]
    return min((row for row in affected if row is not None), default=None)


def _amend(table: KeptRows, places: Ints, new: Rows) -> Rows:
    """Write the filled cells of `new` over the rows at these places. Gives those that change."""
    if not len(places):
        return new
    cells, changed = {}, np.zeros(len(new), bool)
    for name, column in table.rows.cells.items():
        other = is_filled(new.cells[name]) & (new.cells[name] != column[places])
        cells[name] = column.copy()
        cells[name][places[other]] = new.cells[name][other]
        changed |= other
    table.replace(replace(table.rows, cells=cells))
    return new[changed]


def _first_affected(history: History, new: Rows) -> int | None:
    """The first estimated row that could draw on one of these rows, which are in order of time."""
    past = new[: np.searchsorted(new.time, history.newest, "right")]
    # A table that does not name the groups bears on them all.
    overdue = past.time[(past.group == 0) | (past.time <= history.latest_of(past.group))]
    if not len(overdue):
        return None
    return history.first + int(np.searchsorted(history.clock(), overdue[0]))
