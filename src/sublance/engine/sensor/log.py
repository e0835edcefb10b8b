"""The latest rows, as they were issued, kept until their lab results can no longer come."""

from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.store import stored
from sublance.engine.events import Readings
from sublance.engine.sensor.normal.levels import TAGS

_LAB_COLUMNS = ("result", "learned", "level")


class _Room(NamedTuple):
    """Arrays with blank rows to spare. A log's columns are views of their first rows."""

    columns: dict[str, NDArray[Any]]
    vacant: dict[int, int]
    """The first blank row, and how many are blank. The log that pops it may fill them."""


@stored("sensor-log", version=2)
class Log:
    """A result is scored against the estimate kept here, and learned with these features.

    The latest rows are all here. Of the older ones, only those that are still needed are.
    A row's *place* is its index in the log, and its *number* is that of its reading.

    Copies of a log share their arrays. That is safe because only the rows that `extended` has
    just added are filled in, and the lab's columns only after `with_own_results`.
    """

    values: Floats
    time: Floats
    group: Ints
    running: Bools
    gap: Bools
    """Whether the reading follows a long gap or a stop in its group."""
    number: Ints
    believed: Floats
    """The inputs as the models get them: corrected, clipped, and blank where they are not used."""
    findings: NDArray[np.uint8]
    """A `Finding` for each tag."""
    causes: Ints
    """What the target may have offsets for: those of the reading, whatever row it serves."""
    features: Floats
    votes: Floats
    estimate: Floats
    """The models' estimate, to which the row's level was added."""
    scale: Floats
    """The size of error that was expected. The band is a multiple of it."""
    half_width: Floats
    result: Floats
    """The last lab result that came for the row, NaN if none has."""
    learned: Bools
    level: Floats
    """What was taken off the result before the models learned it."""
    _room: _Room | None = None

    @classmethod
    def empty(cls, tags: int, inputs: int, features: int, votes: int, labs: int) -> Self:
        """A log of no rows, with so many columns of each kind."""
        return cls(
            values=np.empty((0, tags)),
            time=np.empty(0),
            group=np.empty(0, np.int64),
            running=np.empty(0, bool),
            gap=np.empty(0, bool),
            number=np.empty(0, np.int64),
            believed=np.empty((0, inputs)),
            findings=np.empty((0, tags), np.uint8),
            causes=np.empty((0, TAGS + inputs), np.int64),
            features=np.empty((0, features)),
            votes=np.empty((0, votes)),
            estimate=np.empty(0),
            scale=np.empty(0),
            half_width=np.empty(0),
            result=np.empty((0, labs)),
            learned=np.empty(0, bool),
            level=np.empty(0),
        )

    def __len__(self) -> int:
        return len(self.number)

    def __getitem__(self, places: Any) -> Self:
        return type(self)(**{name: column[places] for name, column in self._columns().items()})

    @property
    def end(self) -> int:
        """The number that the next reading gets."""
        return self.number.item(-1) + 1 if self.number.size else 0

    def readings(self, places: slice | Ints) -> Readings:
        """These rows, with the values that are believed."""
        return Readings(
            self.believed[places], self.time[places], self.group[places], self.running[places]
        )

    def targets(self, places: Ints) -> Floats:
        """What the models learn of these rows' results."""
        return self.result[places, 0] - self.level[places]

    def places(self, numbers: Ints) -> Ints:
        """Where the rows of these numbers are, or -1 for one that is not in the log."""
        places = np.minimum(self.number.searchsorted(numbers), len(self) - 1)
        return np.where(self.number[places] == numbers, places, -1)

    def extended(self, new: Readings, gap: Bools) -> Self:
        """The log with rows for `new`, to be filled in. This one stays as it is."""
        room, start = self._room, len(self.number)
        stop = start + len(gap)
        # If a copy of this log has gone on first, the blank rows are no longer vacant.
        vacant = room.vacant.pop(start, 0) if room else 0
        if room is None or vacant < len(gap):
            vacant = len(gap) + start // 8 + 128
            room = self._with_room(vacant)
        room.vacant[stop] = vacant - len(gap)
        log = type(self)(*[column[:stop] for column in room.columns.values()], room)  # type: ignore[arg-type, call-arg]
        log.values[start:], log.time[start:], log.gap[start:] = new.values, new.time, gap
        log.group[start:], log.running[start:] = new.group, new.running
        return log

    def with_own_results(self) -> Self:
        """The log with the lab's columns in arrays of its own, which may be written to."""
        columns = self._room.columns if self._room else self._columns()
        columns = columns | {name: columns[name].copy() for name in _LAB_COLUMNS}
        return replace(
            self,
            **{name: columns[name][: len(self)] for name in _LAB_COLUMNS},
            _room=_Room(columns, self._room.vacant) if self._room else None,
        )

    def with_votes(self, votes: Floats) -> Self:
        """The log with the votes of another blend."""
        return replace(self, votes=votes, _room=None)

    def newest_learned(self, places: Ints) -> dict[int, int]:
        """The place of each group's newest learned sample, other than these and from them on."""
        first = int(places.min())
        learned = self.learned[first:].copy()
        learned[places - first] = False
        found = first + learned.nonzero()[0]
        return dict(zip(self.group[found].tolist(), found.tolist(), strict=True))

    def superseded(self, places: Ints) -> Bools:
        """Which of these samples, learned in this order, come after a newer one of their group."""
        newest, late = self.newest_learned(places), []
        for place, group in zip(places.tolist(), self.group[places].tolist(), strict=True):
            newest[group] = max(place, newest.get(group, place))
            late.append(place < newest[group])
        return np.array(late)

    def _columns(self) -> dict[str, Any]:
        return {name: column for name, column in vars(self).items() if name != "_room"}

    def _with_room(self, rows: int) -> _Room:
        columns, used = {}, len(self)
        for name, column in self._columns().items():
            columns[name] = np.zeros((used + rows, *column.shape[1:]), column.dtype)
            columns[name][:used] = column
        columns["number"][used:] = self.end + np.arange(rows)
        columns["result"][used:] = np.nan
        return _Room(columns, {})
