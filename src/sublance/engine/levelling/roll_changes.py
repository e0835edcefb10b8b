"""Finds the first bar after each roll change, which leaves every stand with a new zero."""

from typing import Self

import numpy as np

from sublance.base.arrays import Bools
from sublance.base.names import name_numbers
from sublance.base.store import stored
from sublance.engine.pipeline import Stage, Stream
from sublance.engine.rows import Column, is_filled, numbers_in

ROLL_CHANGE = "\0roll change"
_SHORTEST_PAUSE, _PAUSE_STEPS = 300.0, 3.0
"""A roll change takes at least so many seconds, and the time of so many bars."""
_NO = ("", "-", "0", "no", "n", "false", "否", "нет")


@stored("levelling-roll-changes")
class RollChanges(Stage):
    """By the mill's own column where it has one, and otherwise by a pause in the rolling."""

    column: str | None
    kind: str
    """A `flag` marks the first bar, a `count` starts afresh with it, and a `name` changes."""
    pause: float
    """In seconds."""
    last_time: float = np.nan
    last_value: float = np.nan

    @classmethod
    def of(cls, column: str | None, history: Stream) -> Self:
        """With the kind of column and the length of a pause that this history shows."""
        if column:
            return cls(column, _kind_of(history.cells[column]), np.inf)
        steps = np.diff(history.time)
        usual = np.median(steps[steps > 0]) if (steps > 0).any() else np.inf
        return cls(None, "", max(_SHORTEST_PAUSE, _PAUSE_STEPS * float(usual)))

    def run(self, stream: Stream) -> None:
        if self.column:
            stream.cells[ROLL_CHANGE] = self._logged(stream.cells[self.column])
            return
        times = np.append(self.last_time, stream.time)
        stream.cells[ROLL_CHANGE], self.last_time = np.diff(times) > self.pause, times.item(-1)

    def _logged(self, cells: Column) -> Bools:
        if self.kind == "flag":
            return _are_flagged(cells)
        values = numbers_in(cells)
        if self.kind == "name" and cells.dtype == object:
            values = np.where(is_filled(cells), name_numbers(cells), np.nan)
        filled, changed = np.isfinite(values), np.zeros(len(cells), bool)
        values = np.append(self.last_value, values[filled])
        steps, self.last_value = np.diff(values), values.item(-1)
        changed[filled] = steps < 0 if self.kind == "count" else np.abs(steps) > 0
        return changed


def _kind_of(cells: Column) -> str:
    flagged, steps = _are_flagged(cells), np.diff(numbers_in(cells[is_filled(cells)]))
    if np.sum(steps > 0) > len(cells) / 2:
        return "count"
    return "flag" if np.sum(flagged[1:] & flagged[:-1]) <= flagged.sum() / 2 else "name"


def _are_flagged(cells: Column) -> Bools:
    if cells.dtype != object:
        return np.asarray(np.abs(cells) > 0)
    return np.array([word.casefold() not in _NO for word in cells], bool)
