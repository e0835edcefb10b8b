"""Enters a heat's events: heatings, additions and the like, each at the time when it ended."""

from dataclasses import replace

import numpy as np

from sublance.engine.history.kept_rows import KeptRows
from sublance.engine.history.overlap import have_labels_of, repeats_by_content
from sublance.engine.layout import Join, Layout
from sublance.engine.rows import Rows, is_filled


def as_events(join: Join, rows: Rows) -> Rows:
    """A row for each event. A live row's own time stands in for one that it does not give."""
    assert join.events
    ends = join.events.ends
    parts = []
    for end in dict.fromkeys(ends.values()):
        own = [name for name in ends if ends[name] == end]
        time = np.where(np.isnan(rows.cells[end]), rows.time, rows.cells[end])
        cells = Rows.blank(len(rows), join.numbers, join.texts).cells
        cells |= {name: rows.cells[name] for name in own} | {end: time}
        if join.events.stamped_at_start:
            seconds = rows.cells[str(join.events.duration)] * join.events.unit
            time = time + np.where(np.isnan(rows.cells[end]), 0.0, np.nan_to_num(seconds).clip(0))
        happened = np.any([is_filled(rows.cells[name]) for name in (*own, end)], axis=0)
        kept = happened & np.isfinite(time) & (rows.key != 0)
        parts.append(replace(rows, time=time, cells=cells)[kept])
    return parts[0].then(*parts[1:])


def enter_events(table: KeptRows, join: Join, new: Rows, layout: Layout, live: bool) -> Rows:
    """Gives the events that are news. A file's take the place of those of the same heat and time.

    Live events are told apart by the ids of their readings, so two may be just alike.
    """
    new = as_events(join, new)
    if live or not len(table.rows):
        table.append(new)
        return new
    restated = np.flatnonzero(have_labels_of(table.rows, new))
    old = table.rows[restated]
    is_known = repeats_by_content(new, old, list(join.columns), layout) >= 0
    is_kept = repeats_by_content(old, new, list(join.columns), layout) >= 0
    if not is_kept.all():
        table.replace(table.rows[np.delete(np.arange(len(table.rows)), restated[~is_kept])])
    table.append(new[~is_known])
    return new[~is_known].then(old[~is_kept])
