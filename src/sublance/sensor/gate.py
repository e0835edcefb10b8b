"""Holds back a lab result that looks mistyped, without locking out a real change."""

import math
from dataclasses import field
from typing import Any

import numpy as np

from sublance.arrays import Floats
from sublance.sensor.memory import MAX_GROUPS
from sublance.store import stored

_WINDOW = 128
_RENEW_EVERY = 8
_FAR = 5.0  # times the error that nine in ten stay under: eight standard deviations, if normal
_SLIP = 2.0  # the same for a value that a moved decimal point would explain
_IN_A_ROW = 3


@stored
class Gate:
    """A result is suspect when it is far from both its estimate and the result before it."""

    floor: float
    """No result nearer than this is suspect, however good the estimates have been."""
    errors: list[float]
    """Recent absolute errors. At first, the jumps between results in training."""
    usual_: float = 0.0
    count_: int = 0
    last_: dict[str, float] = field(default_factory=dict)
    held_: dict[str, list[tuple[int, float]]] = field(default_factory=dict)

    def judge(
        self, sample: int, group: int, value: float, estimate: float, leeway: float
    ) -> list[int]:
        """The samples to learn now: none if this one is held, several if it confirms others."""
        if self.count_ % _RENEW_EVERY == 0:
            self.errors = self.errors[-_WINDOW:]
            self.usual_ = sorted(self.errors)[int(0.9 * (len(self.errors) - 1))]
        key, error = str(group), value - estimate
        # A correction takes the place of the value that it corrects.
        run = [held for held in self.held_.pop(key, []) if held[0] != sample]
        if not self._suspect(value, estimate, self.last_.get(key, estimate), leeway):
            run = []
        elif len(run) + 1 < _IN_A_ROW:
            _put_last(self.held_, key, [*run, (sample, error)])
            return []
        self.count_ += 1
        self.errors.append(abs(error))
        _put_last(self.last_, key, value)
        return [*(earlier for earlier, its_error in run if its_error * error > 0), sample]

    def _suspect(self, value: float, estimate: float, last: float, leeway: float) -> bool:
        distance = min(abs(value - estimate), abs(value - last))
        if distance <= max(_SLIP * self.usual_, self.floor):
            return False
        slipped = min(abs(value * 10.0**shift - estimate) for shift in (-2, -1, 1, 2))
        explained = slipped < _SLIP * self.usual_ < abs(estimate) and slipped < abs(estimate) / 2
        return explained or distance > _FAR * self.usual_ * leeway


def leeway(inputs: Floats) -> Floats:
    """How much more surprise to allow each sample, from its standardised inputs.

    A slip of the finger does not care how the plant runs, but a real upset shows in the inputs.
    """
    ordinary = max(2.0, math.sqrt(2 * math.log(inputs.shape[1] + 1)))  # the largest of p normals
    return np.clip((np.abs(inputs).max(axis=1, initial=0) / ordinary) ** 4, 1, 15)


def _put_last(by_group: dict[str, Any], key: str, value: object) -> None:
    by_group.pop(key, None)
    by_group[key] = value
    if len(by_group) > MAX_GROUPS:
        del by_group[next(iter(by_group))]
