"""Holds back a lab result that looks mistyped, without locking out a real change."""

import math
from dataclasses import field
from typing import Any

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.store import stored
from sublance.engine.events import Columns
from sublance.engine.sensor.lag_buffer import MAX_GROUPS
from sublance.engine.sensor.timing import previous_in_group

# These two are multiples of the usual error, which nine errors in ten stay under.
_FAR = 5.0  # eight standard deviations, if errors are normal
_FAR_IF_SLIPPED = 2.0  # for a value that a moved decimal point would explain
_DECIMAL_SLIPS = np.array([0.01, 0.1, 10, 100])
_ALIKE = 6.0  # errors of one sign within this factor agree, which lets a steep ramp through
# These two are multiples of the gate's floor.
_CODE = 400  # so far out, one value over and over is a code such as 9999
_ABSURD = 20_000  # so far out, any values are


@stored("arrivals")
class Arrivals(Columns):
    """Lab results at the gate, in order."""

    sample: Ints
    group: Ints
    value: Floats
    estimate: Floats
    inputs: Floats
    """The standardised inputs of each one's sample."""


@stored("gate", version=2)
class Gate:
    """A result is suspect when it is far from both its estimate and the result before it.

    It is held until it is corrected, or until the next ones show that the change is real.
    Here the estimate stays at 1.0 while the results step to 3.0, and the third frees them all:

    >>> gate = Gate(floor=0.1, errors=np.array([0.05]))
    >>> for sample, value in enumerate([1.0, 3.0, 3.0, 3.0]):
    ...     columns = [sample], [0], [value], [1.0], [[0.0]]
    ...     print(gate.judge(Arrivals(*map(np.array, columns))))
    [0]
    []
    []
    [1, 2, 3]
    """

    floor: float
    """No result nearer than this is suspect, however good the estimates have been."""
    errors: Floats
    """The latest absolute errors. At first, the jumps between results in training."""
    window: int = 128
    """How many errors the usual error is taken from."""
    period: int = 16
    """After how many results it is taken anew. Fixed counts let a block be judged at once."""
    in_a_row: int = 3
    """How many suspect results must agree for the change to be real."""
    max_groups: int = MAX_GROUPS
    count_: int = 0
    last_: dict[int, float] = field(default_factory=dict)
    """Each group's last accepted value."""
    held_: dict[int, list[tuple[int, float]]] = field(default_factory=dict)
    """Each group's suspect results since then, as sample and value."""

    def __post_init__(self) -> None:
        self.errors = np.resize(self.errors, self.window + self.period)

    @property
    def held_samples(self) -> list[int]:
        return [sample for held in self.held_.values() for sample, _ in held]

    def holds(self, groups: Ints) -> Bools:
        """Which of these groups have a result that is held."""
        if not self.held_:
            return np.zeros(len(groups), bool)
        return np.array([group in self.held_ for group in groups.tolist()], bool)

    def first_suspect(self, new: Arrivals) -> int | None:
        """Which result would be the first to be held, if all before it were accepted."""
        errors = np.abs(new.value - new.estimate)
        if not np.count_nonzero(errors > self.floor):
            return None
        distances = np.minimum(errors, np.abs(new.value - self._values_before(new)))
        far = (distances > self.floor).nonzero()[0]
        if not len(far):
            return None
        usual = self._usual_errors(errors, far)
        new, distances = new[far], distances[far]
        mended = np.abs(new.value[:, None] * _DECIMAL_SLIPS - new.estimate[:, None]).min(axis=1)
        size, near = np.abs(new.estimate), _FAR_IF_SLIPPED * usual
        slipped = (mended < np.minimum(near, size / 2)) & (near < size) & (near < distances)
        suspect = slipped | (distances > _FAR * usual * _leeway(new.inputs))
        return int(far[suspect][0]) if suspect.any() else None

    def leaps(self, values: Floats) -> Bools:
        """Which results are so far from the one before that even a trial with them is unsafe."""
        latest = next(reversed(self.last_.values()), math.inf)
        return np.abs(values - np.append(latest, values[:-1])) > _CODE * self.floor

    def accept(self, new: Arrivals) -> None:
        """Take these results for true."""
        errors = np.abs(new.value - new.estimate)
        self.errors = np.concatenate([self.errors, errors])[len(errors) :]
        self.count_ += len(errors)
        for group, value in zip(new.group.tolist(), new.value.tolist(), strict=True):
            self._put_last(self.last_, group, value)

    def withdraw(self, group: int, sample: int) -> None:
        """Forget the result of this sample, if it is held."""
        if others := [held for held in self.held_.get(group, []) if held[0] != sample]:
            self.held_[group] = others
        else:
            self.held_.pop(group, None)

    def judge(self, one: Arrivals) -> list[int]:
        """The samples to learn now: none if this one is held, several if it confirms others."""
        group, sample, value = one.group.item(), one.sample.item(), one.value.item()
        self.withdraw(group, sample)  # A correction takes the place of the value that it corrects.
        run = [*self.held_.pop(group, []), (sample, value)]
        if self.first_suspect(one) is None:
            run = run[-1:]
        elif not self._is_real_change(np.array([value for _, value in run]) - one.estimate):
            self._put_last(self.held_, group, run[1 - self.in_a_row :])
            return []
        self.accept(one)
        return [sample for sample, _ in run]

    def _values_before(self, new: Arrivals) -> Floats:
        """The result before each in its group, or its own estimate if there is none."""
        before = previous_in_group(new.group)
        values = new.value[before]
        for first in (before == np.arange(len(before))).nonzero()[0]:
            values[first] = self.last_.get(new.group.item(first), new.estimate[first])
        return values

    def _usual_errors(self, errors: Floats, which: Ints) -> Floats:
        """The usual error when each of `which` comes, if the new `errors` before it are true."""
        renewed_at = which - (self.count_ + which) % self.period
        renewals, renewal = np.unique(renewed_at, return_inverse=True)
        starts = self.period + renewals[:, None]
        windows = np.append(self.errors, errors)[starts + np.arange(self.window)]
        return np.sort(windows, axis=1)[renewal, int(0.9 * (self.window - 1))]

    def _is_real_change(self, errors: Floats) -> bool:
        """Whether suspect results, with these errors from the newest estimate, agree."""
        newest = errors[-1]
        limit = self.floor * (_ABSURD if np.ptp(errors) else _CODE)
        if len(errors) < self.in_a_row or not 0 < abs(newest) <= limit:
            return False
        ratios = errors / newest
        return bool(((ratios > 1 / _ALIKE) & (ratios < _ALIKE)).all())

    def _put_last(self, by_group: dict[int, Any], group: int, value: object) -> None:
        by_group.pop(group, None)
        by_group[group] = value
        if len(by_group) > self.max_groups:
            del by_group[next(iter(by_group))]


def _leeway(inputs: Floats) -> Floats:
    """How much more surprise to allow each sample.

    A slip of the finger does not care how the plant runs, but a real upset shows in the inputs.
    """
    ordinary = max(2.0, math.sqrt(2 * math.log(inputs.shape[1] + 1)))  # the largest of p normals
    return np.clip((np.abs(inputs).max(axis=1, initial=0) / ordinary) ** 4, 1, 15)
