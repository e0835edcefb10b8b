"""The latest rows, as they were issued, kept until their lab results can no longer come."""

from typing import Self

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.store import stored
from sublance.engine.events import Readings


@stored("sensor-log")
class Log(Readings):
    """A result is scored against the estimate kept here, and learned with these features."""

    number: Ints
    features: Floats
    votes: Floats
    estimate: Floats
    scale: Floats
    half_width: Floats
    result: Floats
    """The last lab result that came for the row, NaN if none has."""
    learned: Bools

    @classmethod
    def blank(cls, new: Readings, first: int, features: int, votes: int, labs: int) -> Self:
        n = len(new)
        return cls(
            new.values,
            new.time,
            new.group,
            new.running,
            number=first + np.arange(n),
            features=np.zeros((n, features)),
            votes=np.zeros((n, votes)),
            estimate=np.zeros(n),
            scale=np.zeros(n),
            half_width=np.zeros(n),
            result=np.full((n, labs), np.nan),
            learned=np.zeros(n, bool),
        )

    @property
    def first(self) -> int:
        return int(self.number[0]) if len(self) else 0

    @property
    def end(self) -> int:
        """The number that the next reading gets."""
        return self.first + len(self)

    @property
    def readings(self) -> Readings:
        return Readings(self.values, self.time, self.group, self.running)

    def extended(self, new: Readings) -> Self:
        """A copy with blank rows for `new`. It shares no array, so it may be filled in place."""
        widths = (part.shape[1] for part in (self.features, self.votes, self.result))
        return self.then(self.blank(new, self.end, *widths))

    def superseded(self, places: Ints) -> Bools:
        """Which of these samples, learned in this order, come after a newer one of their group."""
        learned, late = self.learned.copy(), np.zeros(len(places), bool)
        if not len(places):
            return late
        newest = np.maximum.accumulate(np.append(np.flatnonzero(learned)[-1:], places))
        for index in np.flatnonzero(places < newest[len(newest) - len(places) :]):
            learned[places[:index]] = True
            after = slice(places[index] + 1, None)
            late[index] = (learned[after] & (self.group[after] == self.group[places[index]])).any()
        return late
