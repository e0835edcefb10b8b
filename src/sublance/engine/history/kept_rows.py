"""Rows that grow at the end, at a cost that does not rise with how many there are."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sublance.base.arrays import Ints
from sublance.base.store import stored
from sublance.engine.rows import Rows

_LEAST_SPARE_ROWS = 256


@dataclass
class _Room:
    """Longer arrays, of which the rows are the first `used` entries."""

    columns: list[NDArray[Any]]
    used: int


@stored("kept-rows")
class KeptRows:
    """Forks share the spare room. The first to write there has it, and the other moves out."""

    rows: Rows
    _room: _Room | None = None

    def append(self, new: Rows) -> None:
        names, start = list(self.rows.cells), len(self.rows)
        if not start:  # A whole training table comes this way, and is not worth copying.
            self.replace(replace(new, cells={name: new.cells[name] for name in names}))
            return
        room, stop = self._room, start + len(new)
        if room is None or room.used != start or stop > len(room.columns[0]):
            size = stop + max(start // 4, _LEAST_SPARE_ROWS)
            room = self._room = _Room([_grown(c, size) for c in _columns(self.rows, names)], start)
        for column, values in zip(room.columns, _columns(new, names), strict=True):
            column[start:stop] = values
        room.used = stop
        id, time, key, group, *cells = [column[:stop] for column in room.columns]
        self.rows = Rows(id, time, key, group, dict(zip(names, cells, strict=True)))

    def insert(self, places: Ints, new: Rows) -> None:
        """Put each new row before the row that is now at its place."""
        count = len(self.rows)
        self.append(new)
        self.replace(self.rows[np.insert(np.arange(count), places, count + np.arange(len(new)))])

    def replace(self, rows: Rows) -> None:
        self.rows, self._room = rows, None


def _columns(rows: Rows, names: list[str]) -> list[NDArray[Any]]:
    return [rows.id, rows.time, rows.key, rows.group, *(rows.cells[name] for name in names)]


def _grown(column: NDArray[Any], size: int) -> NDArray[Any]:
    longer = np.empty(size, column.dtype)
    longer[: len(column)] = column
    return longer
