"""Brings the joined tables' columns to the estimated rows, using only what was already known."""

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.store import stored
from sublance.engine.as_of import AsOf, sums_between
from sublance.engine.intake.stops import Comparison, Condition
from sublance.engine.layout import Join
from sublance.engine.pipeline import Stage, Stream
from sublance.engine.rows import Cells, Column, Rows, is_filled

CONDITION_HOLDS = 86400.0
"""Seconds for which a value that the condition tests still says whether the plant runs."""


@stored("joins", fixed=True)
class Joins(Stage):
    """It keeps no state: the history holds the tables."""

    joins: list[Join]
    condition: Condition | None = None
    """When the plant runs. Rows of a stop stay out of the means."""

    def run(self, stream: Stream) -> None:
        for join in self.joins:
            table = stream.tables[join.table]
            if join.by_key:
                stream.cells |= _by_key(table, stream.key, stream.time)
                continue
            for name in join.on_change:
                changes = table[is_filled(table.cells[name])]
                lookup = TimeLookup(changes, stream.time, stream.group)
                stream.cells |= lookup.latest([name], max_age=np.inf)
            table = _during(table, stream.time, max(join.max_age, join.window))
            lookup = TimeLookup(table, stream.time, stream.group)
            paced = [name for name in join.columns if name not in join.on_change]
            stream.cells |= lookup.latest(paced, join.max_age)
            if join.window:
                means = lookup.means(join.averaged, join.window, self._running(table, stream))
                stream.cells |= {join.mean_of(name): mean for name, mean in means.items()}

    def columns_behind(self, names: list[str]) -> list[str]:
        means = {join.mean_of(name): name for join in self.joins for name in join.numbers}
        return [means.get(name, name) for name in names]

    def _running(self, fast: Rows, stream: Stream) -> Bools:
        """Whether the plant ran at each row of a fast table, whichever tables show it.

        A column of the estimated rows' own table says nothing of the time between them.
        """
        holders = {name: join for join in self.joins if not join.by_key for name in join.columns}
        if not (self.condition and all(name in holders for name in self.condition.columns)):
            return np.ones(len(fast), bool)

        def outcome_of(comparison: Comparison) -> Bools:
            name, join = comparison.column, holders[comparison.column]
            max_age = np.inf if name in join.on_change else max(join.max_age, CONDITION_HOLDS)
            table = _during(stream.tables[join.table], fast.time, max_age)
            cells = TimeLookup(table, fast.time, fast.group).latest([name], max_age)[name]
            return comparison.outcomes(cells) != 0

        return self.condition.holds(outcome_of)


class TimeLookup:
    """A table's values as they stood at given times, each in the asking row's own group."""

    def __init__(self, table: Rows, time: Floats, group: Ints) -> None:
        self._table, self._time = table, time
        self._sorted = AsOf(table.group, table.time)
        # A table that does not name the groups serves them all.
        start, stop = self._sorted.span(group)
        self._lane = np.where(stop > start, group, 0)
        self._end = self._sorted.count(self._lane, time)

    def latest(self, names: list[str], max_age: float) -> Cells:
        """Each column's last value that is not blank, and not over `max_age` seconds old."""
        oldest, found = self._sorted.count(self._lane, self._time - max_age, "left"), {}
        for name in names:
            column = self._table.cells[name][self._sorted.order]
            filled = np.flatnonzero(is_filled(column))
            count = np.searchsorted(filled, self._end)
            fresh = count > np.searchsorted(filled, oldest)
            found[name] = _taken(column, np.where(fresh, np.append(filled, -1)[count - 1], -1))
        return found

    def means(self, names: list[str], window: float, counted: Bools) -> Cells:
        """Each column's mean over the `counted` rows of the `window` seconds up to each time."""
        start, order = self._sorted.count(self._lane, self._time - window), self._sorted.order
        found: Cells = {}
        for name in names:
            column = self._table.cells[name][order]
            filled = np.flatnonzero(is_filled(column) & counted[order])
            first, last = np.searchsorted(filled, start), np.searchsorted(filled, self._end)
            sums = sums_between(column[filled], first, last)
            found[name] = np.where(last > first, sums / np.maximum(last - first, 1), np.nan)
        return found


def _by_key(table: Rows, key: Ints, time: Floats) -> Cells:
    """A repeated key is taken for an amended record: the last counts, but not one from later."""
    table = table[np.isin(table.key, key[key != 0])]
    places = AsOf(table.key, table.time).last_record(key, time)
    return {name: _taken(column, places) for name, column in table.cells.items()}


def _during(table: Rows, time: Floats, before: float) -> Rows:
    """The rows from `before` seconds ahead of the first time, up to the last time."""
    if not len(time):
        return table[:0]
    start = np.searchsorted(table.time, time.min() - before)
    return table[start : np.searchsorted(table.time, time.max(), "right")]


def _taken(column: Column, places: Ints) -> Column:
    """The cells at these places, with a blank for -1."""
    taken = np.full(len(places), "" if column.dtype == object else np.nan, column.dtype)
    taken[places >= 0] = column[places[places >= 0]]
    return taken
