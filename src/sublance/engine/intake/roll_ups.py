"""Rolls a heat's events up for each of its rows, from those that had ended by then."""

import numpy as np

from sublance.base.arrays import Bools, Floats
from sublance.base.names import fold
from sublance.base.store import stored
from sublance.engine.as_of import AsOf, sums_between
from sublance.engine.intake.heat_samples import HeatSamples
from sublance.engine.layout import TWO_WEEKS, EventTable, Join, Total
from sublance.engine.pipeline import Stage, Stream
from sublance.engine.rows import Rows


@stored("roll-ups")
class RollUps(Stage):
    """The history holds the events, and this stage the heats' earlier samples."""

    joins: list[Join]
    """Those that have `events`."""
    samples: HeatSamples | None = None
    """Where a heat has several."""

    def run(self, stream: Stream) -> None:
        sampled = self.samples.run(stream) if self.samples else np.full(len(stream), np.inf)
        for join in self.joins:
            assert join.events
            table = stream.tables[join.table]
            _roll_up(join.events, table[np.isin(table.key, stream.key)], sampled, stream)

    def columns_behind(self, names: list[str]) -> list[str]:
        behind = {name: list[str]() for name in (self.samples.made if self.samples else ())}
        for events in (join.events for join in self.joins if join.events):
            behind |= {name: events.columns_of(total) for name, total in events.totals.items()}
        return [column for name in names for column in behind.get(name, [name])]


def _roll_up(events: EventTable, table: Rows, sampled: Floats, stream: Stream) -> None:
    """`sampled` is the time of the sample that each row goes on from, or inf if there is none."""
    lookup = AsOf(table.key, table.time)
    table, end = table[lookup.order], lookup.count(stream.key, stream.time)
    # Heats' numbers come round again.
    began = lookup.count(stream.key, stream.time - TWO_WEEKS)
    since = np.minimum(lookup.count(stream.key, sampled), end)
    for name, total in events.totals.items():
        values, counts = _of_each_event(total, events, table), _counts(total, events, table)
        if total.kind == "latest":
            filled = np.flatnonzero(counts & ~np.isnan(values))
            place = np.append(filled, -1)[filled.searchsorted(end) - 1]
            is_own = (began <= place) & (place < end)
            stream.cells[name] = np.append(values, total.usual)[np.where(is_own, place, -1)]
        else:
            start = since if total.since_sample else began
            sums = sums_between(np.nan_to_num(values) * counts, start, end)
            if total.always_given and (is_lost := counts & np.isnan(values)).any():
                sums[sums_between(is_lost.astype(float), start, end) > 0] = np.nan
            stream.cells[name] = sums


def _of_each_event(total: Total, events: EventTable, table: Rows) -> Floats:
    values = table.cells[total.column] if total.column else np.ones(len(table))
    if total.kind == "minutes" and (minutes := events.minutes(table)) is not None:
        values = values * np.maximum(minutes, 0.0)
    return values


def _counts(total: Total, events: EventTable, table: Rows) -> Bools:
    """Which events are of the total's material."""
    if total.word is None:
        return np.ones(len(table), bool)
    words = table.cells[str(events.sorted_by)]
    return np.array([fold(word) == fold(total.word) for word in words], bool)
