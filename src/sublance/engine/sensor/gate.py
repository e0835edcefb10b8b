"""Holds back a lab result that looks mistyped, without locking out a real change."""

import math
from dataclasses import field
from typing import Any

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.store import stored
from sublance.engine.events import Columns
from sublance.engine.sensor.memory import MAX_GROUPS
from sublance.engine.sensor.timing import previous_in_group

_WINDOW = 128
_RENEW_EVERY = 16
_FAR = 5.0  # times the error that nine in ten stay under: eight standard deviations, if normal
_SLIP = 2.0  # the same for a value that a moved decimal point would explain
_SHIFTS = np.array([0.01, 0.1, 10, 100])
_IN_A_ROW = 3
_ALIKE = 6.0  # errors of one sign within this factor agree, which lets a steep ramp through
# In floors. So far out, one value over and over is a code such as 9999; further, anything is.
_CODE, _ABSURD = 400, 20_000


@stored("arrivals")
class Arrivals(Columns):
    """Lab results at the gate, in order."""

    sample: Ints
    group: Ints
    value: Floats
    estimate: Floats
    inputs: Floats
    """The standardised inputs of each one's sample."""


@stored("gate")
class Gate:
    """A result is suspect when it is far from both its estimate and the result before it."""

    floor: float
    """No result nearer than this is suspect, however good the estimates have been."""
    errors: Floats
    """The latest absolute errors. At first, the jumps between results in training."""
    count_: int = 0
    last_: dict[str, float] = field(default_factory=dict)
    held_: dict[str, list[tuple[int, float]]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.errors = np.resize(self.errors, _WINDOW + _RENEW_EVERY)

    def first_suspect(self, new: Arrivals) -> int | None:
        """Which result would be the first to be held, if all before it were accepted."""
        errors, before = np.abs(new.value - new.estimate), previous_in_group(new.group)
        last = new.value[before]
        for first in np.flatnonzero(before == np.arange(len(new))):
            last[first] = self.last_.get(str(new.group[first]), new.estimate[first])
        distances = np.minimum(errors, np.abs(new.value - last))
        far = np.flatnonzero(distances > self.floor)
        if not len(far):
            return None

        # The usual error is renewed at fixed counts, from the errors before then.
        ends, which = np.unique(far - (self.count_ + far) % _RENEW_EVERY, return_inverse=True)
        windows = np.append(self.errors, errors)[_RENEW_EVERY + ends[:, None] + np.arange(_WINDOW)]
        usual = np.sort(windows, axis=1)[which, int(0.9 * (_WINDOW - 1))]
        new, distances = new[far], distances[far]
        slipped = np.abs(new.value[:, None] * _SHIFTS - new.estimate[:, None]).min(axis=1)
        size, near = np.abs(new.estimate), _SLIP * usual
        explained = (slipped < np.minimum(near, size / 2)) & (near < size) & (near < distances)
        suspect = explained | (distances > _FAR * usual * _leeway(new.inputs))
        return int(far[suspect][0]) if suspect.any() else None

    def leaps(self, values: Floats) -> Bools:
        """Which results are so far from the one before that even a trial with them is unsafe."""
        latest = next(reversed(self.last_.values()), math.inf)
        return np.abs(values - np.append(latest, values[:-1])) > _CODE * self.floor

    def accept(self, new: Arrivals) -> None:
        self.errors = np.append(self.errors, np.abs(new.value - new.estimate))[len(new) :]
        self.count_ += len(new)
        newest_first = dict.fromkeys(new.group[::-1].tolist())
        values = dict(zip(new.group.tolist(), new.value.tolist(), strict=True))
        for group in reversed(newest_first):
            _put_last(self.last_, str(group), values[group])

    def withdraw(self, group: int, sample: int) -> None:
        """Forget the result of this sample, if it is held."""
        if others := [held for held in self.held_.get(str(group), []) if held[0] != sample]:
            self.held_[str(group)] = others
        else:
            self.held_.pop(str(group), None)

    def judge(self, one: Arrivals) -> list[int]:
        """The samples to learn now: none if this one is held, several if it confirms others."""
        key, sample, value = str(one.group[0]), int(one.sample[0]), float(one.value[0])
        estimate = float(one.estimate[0])
        # A correction takes the place of the value that it corrects.
        run = [held for held in self.held_.pop(key, []) if held[0] != sample]
        if self.first_suspect(one) is None:
            run = []
        else:
            errors = np.array([*(earlier for _, earlier in run), value]) - estimate
            agree = len(errors) == _IN_A_ROW and bool(
                (errors * _ALIKE / (errors[-1] or np.inf) > 1).all()
            )
            agree &= np.abs(errors).max() < _ALIKE * abs(errors[-1])
            absurd = abs(errors[-1]) > self.floor * (_ABSURD if np.ptp(errors) else _CODE)
            if absurd or not agree:
                _put_last(self.held_, key, [*run, (sample, value)][1 - _IN_A_ROW :])
                return []
        self.accept(one)
        return [*(held for held, _ in run), sample]


def _leeway(inputs: Floats) -> Floats:
    """How much more surprise to allow each sample.

    A slip of the finger does not care how the plant runs, but a real upset shows in the inputs.
    """
    ordinary = max(2.0, math.sqrt(2 * math.log(inputs.shape[1] + 1)))  # the largest of p normals
    return np.clip((np.abs(inputs).max(axis=1, initial=0) / ordinary) ** 4, 1, 15)


def _put_last(by_group: dict[str, Any], key: str, value: object) -> None:
    by_group.pop(key, None)
    by_group[key] = value
    if len(by_group) > MAX_GROUPS:
        del by_group[next(iter(by_group))]
