"""Offsets of the target, each put down to a cause, which the models never see."""

from dataclasses import field, replace

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.recent import put_last
from sublance.base.store import stored
from sublance.engine.sensor.lag_buffer import MAX_GROUPS

UNIT, GRADE, STOP, TAGS = range(4)
"""The columns of a row's *causes*. From `TAGS` on, each input has one for its departure.

A cause is a number: 0 for none, and negative for one that the training rows did not have.
"""
_STEP_KNOWN_TO = 0.1


@stored("level", fixed=True)
class Level:
    offset: float = 0.0
    results: int = 0
    """How many results it rests on. They are counted only until it has settled."""
    is_large: bool = False
    """Whether it is far beyond the usual error, so that the results have moved with its cause."""


@stored("step", fixed=True)
class Step:
    cause: int
    size: float
    count: int
    """How many results the gate had seen before the one that settled it."""


@stored("levels")
class Levels:
    """A row's level is the sum of the offsets of its causes.

    >>> levels = Levels()
    >>> levels.take_step(Step(cause=7, size=30.0, count=0))
    >>> levels.of(np.array([[1, 7], [1, 8]]))
    array([30.,  0.])
    >>> levels.steps_back(np.array([-29.0, 29.0]), within=2.0)
    array([ True, False])
    """

    adapts: bool = True
    """If not, there are no offsets, and a real change goes to the models as it is."""
    settled_after: int = 32
    """For so many results, a new cause's offset is the mean of their errors."""
    max_causes: int = 2 * MAX_GROUPS
    levels_: dict[int, Level] = field(default_factory=dict)
    """By cause, for those that have had a result; the last changed at the end."""
    step_: Step | None = None
    """The latest step, unless it proved false."""

    def of(self, causes: Ints) -> Floats:
        """The level of each row."""
        if not self.levels_:
            return np.zeros(len(causes))
        if len(causes) == 1:
            return np.array([sum(self[cause].offset for cause in causes[0].tolist() if cause)])
        used = causes[:, causes.any(axis=0)]
        distinct, which = np.unique(used, return_inverse=True)
        offsets = np.array([self[cause].offset for cause in distinct.tolist()])
        return offsets[which].reshape(used.shape).sum(axis=1)

    def __getitem__(self, cause: int) -> Level:
        return self.levels_.get(cause, _UNKNOWN)

    def is_young(self, cause: int) -> bool:
        """Whether its offset is still being learned."""
        is_followed = cause < 0 or cause in self.levels_
        return self.adapts and is_followed and self[cause].results < self.settled_after

    def any_young(self, causes: Ints) -> Bools:
        """Which rows have such a cause."""
        young = list(filter(self.is_young, np.unique(causes[:, GRADE:]).tolist()))
        if not young:
            return np.zeros(len(causes), bool)
        return np.asarray(np.isin(causes, young).any(axis=1))

    def meet(self, grade: int) -> None:
        """Note a grade of the training rows whose first result was as expected."""
        if grade > 0 and grade not in self.levels_:
            self._put(grade, Level(results=self.settled_after))

    def refine(self, cause: int, error: float, far: float) -> None:
        """Move a young cause's offset towards one more result. `far` is what counts as large."""
        level = self[cause]
        offset = level.offset + error / (level.results + 2)
        self._put(cause, Level(offset, level.results + 1, abs(offset) > far))

    def take_step(self, step: Step) -> None:
        self._move(step.cause, step.size)
        self.step_ = step

    def undo_step(self) -> None:
        """Take back the latest step, as one that never happened."""
        assert self.step_
        self._move(self.step_.cause, -self.step_.size)
        self.step_ = None

    def steps_back(self, errors: Floats, within: Floats | float) -> Bools:
        """Which errors would be explained if the results were where they were before that step."""
        if self.step_ is None:
            return np.zeros(len(errors), bool)
        size = self.step_.size
        return np.abs(errors + size) < np.maximum(within, _STEP_KNOWN_TO * abs(size))

    def _move(self, cause: int, size: float) -> None:
        self._put(cause, replace(self[cause], offset=self[cause].offset + size))

    def _put(self, cause: int, level: Level) -> None:
        put_last(self.levels_, cause, level, self.max_causes)


_UNKNOWN = Level()
