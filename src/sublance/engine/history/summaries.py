"""Tables with many rows a key, such as the points of a curve, which are too long to be kept.

Their rows wait until the estimated row with that key has come. It then holds their summary in
columns of its own, and they are let go.
"""

from dataclasses import replace

import numpy as np

from sublance.base.arrays import Ints
from sublance.engine.history.overlap import repeats_by_content
from sublance.engine.history.record import SPARE_KEYED_ROWS, History
from sublance.engine.layout import Join, Layout, Summary
from sublance.engine.rows import Rows


def summarised(
    history: History, join: Join, new: Rows | None, rows: Rows, layout: Layout, floor: int
) -> Rows:
    """`rows`, with the summary of what the table has for each, `new` included.

    A row of the history that still lacks its summary gets it too, from row `floor` on.
    """
    assert join.summary
    table = history.tables[join.table]
    waiting = table.rows
    if new:
        # Only the key says which row they belong to, so any stamps of their own are left out.
        new = replace(layout.without_codes(new), time=np.full(len(new), np.nan))
        if len(waiting):
            new = new[repeats_by_content(new, waiting, list(join.columns), layout) < 0]
        waiting = waiting.then(new[new.key != 0])
    if not len(waiting):
        return rows

    _complete_history(history, join.summary, waiting, floor)
    waiting_on = waiting[~np.isin(waiting.key, rows.key)]
    if len(waiting_on):
        waiting_on = _newest(waiting_on[~np.isin(waiting_on.key, history.rows.key)])
    table.replace(waiting_on)
    return _with_summary(rows, np.arange(len(rows)), join.summary, waiting) or rows


def _complete_history(history: History, summary: Summary, table: Rows, floor: int) -> None:
    old = history.rows
    lacking = np.flatnonzero(np.isnan([old.cells[name] for name in summary.names]).all(axis=0))
    lacking = lacking[history.first + lacking >= floor]
    if len(lacking):
        lacking = lacking[np.isin(old.key[lacking], table.key)]
    if completed := _with_summary(old, lacking, summary, table):
        history.kept.replace(completed)
        history.note_change(history.first + int(lacking[0]))


def _with_summary(rows: Rows, places: Ints, summary: Summary, table: Rows) -> Rows | None:
    """The rows with a summary at each of these places that the table gives one for, if any."""
    if not len(places):
        return None
    table = table[np.argsort(table.key, kind="stable")]
    starts = np.searchsorted(table.key, rows.key[places])
    stops = np.searchsorted(table.key, rows.key[places], "right")
    values, found = np.array([rows.cells[name] for name in summary.names]), False
    for place, start, stop in zip(places, starts, stops, strict=True):
        if start < stop and (made := summary.of(table[start:stop].cells)):
            values[:, place], found = made, True
    if not found:
        return None
    return replace(rows, cells=rows.cells | dict(zip(summary.names, values, strict=True)))


def _newest(waiting: Rows) -> Rows:
    """As many as may wait. A key goes whole, since a part would give a wrong summary."""
    return waiting[~np.isin(waiting.key, waiting.key[:-SPARE_KEYED_ROWS])]
