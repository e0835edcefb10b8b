"""A tag that has leapt away by itself, and the correction that brings it back."""

import math
from dataclasses import field
from typing import Self

import numpy as np

from sublance.base.arrays import Floats, empty
from sublance.base.store import stored

MOST_READINGS = 256
"""How many readings, before and after the leap, a correction rests on."""
_FIRST_REVIEW = 4
_FEWEST_BEFORE = 8
_UNLIKE = 8
"""An instrument whose steps are this many times smaller or larger than before does not measure."""


@stored("departure")
class Departure:
    """Finds the gain and the offset under which the readings go on as they were before the leap.

    A flow of about 3,500 m³/h now comes in thousands:

    >>> flow = 3500 + 100 * np.sin(np.arange(40) / 3)
    >>> departure = Departure.after(flow[:32], usual_step=20.0, cause=-1, disagrees=False)
    >>> for readings in (flow[32:33], flow[33:36]):
    ...     departure.take_in(readings / 1000, np.full(len(readings), np.nan))
    >>> departure.measures, bool(abs(departure.corrected(flow[39] / 1000) - flow[39]) < 40)
    (True, True)
    """

    cause: int
    """What names it among the causes that the target may have an offset for."""
    disagrees: bool
    """Whether it was the tags that it follows that gave it away."""
    last: float
    """The last good reading."""
    level: float
    step: float
    persistence: float
    """The mean, the mean step and the autocorrelation of the readings before the leap."""
    gain: float = 1.0
    offset: float = 0.0
    measures: bool = False
    """Whether the readings move as a working instrument's do. Until then they are not used."""
    is_erratic: bool = False
    """Whether they move too much for any correction, so that it must start afresh."""
    age_: int = 0
    """How many readings it has had."""
    readings_: Floats = field(default_factory=empty)
    expected_: Floats = field(default_factory=empty)
    """The latest of them, and what the other tags gave for each, if they give anything."""

    @classmethod
    def after(cls, before: Floats, usual_step: float, cause: int, disagrees: bool) -> Self:
        """`before` holds at least one good reading. `usual_step` is 0 for a set point."""
        step, persistence, steps = usual_step, 0.0, np.diff(before)
        if usual_step and len(before) >= _FEWEST_BEFORE and steps.any():
            step = float(np.abs(steps).mean())
            persistence = max(1 - float(np.mean(steps**2) / (2 * before.var())), 0.0)
        return cls(cause, disagrees, before.item(-1), float(before.mean()), step, persistence)

    @property
    def is_dead(self) -> bool:
        return self.age_ >= _FIRST_REVIEW and not (self.measures or self.is_erratic)

    @property
    def until_review(self) -> int:
        """How many more readings the correction holds for. Reviews thin out as it ages."""
        if self.age_ == 0:
            return 1
        if self.age_ < MOST_READINGS:
            return max(2 ** self.age_.bit_length(), _FIRST_REVIEW) - self.age_
        return 2**62 if self.measures else MOST_READINGS - self.age_ % MOST_READINGS

    def corrected(self, readings: Floats) -> Floats:
        return self.gain * readings + self.offset

    def take_in(self, readings: Floats, expected: Floats) -> None:
        """Learn from no more readings than `until_review` allows."""
        is_due = len(readings) == self.until_review
        self.age_ += len(readings)
        self.readings_ = np.append(self.readings_, readings)[-MOST_READINGS:]
        self.expected_ = np.append(self.expected_, expected)[-MOST_READINGS:]
        if is_due:
            self._review()

    def _review(self) -> None:
        if self.age_ >= _FIRST_REVIEW:
            step = float(np.abs(np.diff(self.readings_)).mean())
            self.gain = self._gain(step)
            self.is_erratic = 0 < _UNLIKE * self.step < step * self.gain
            self.measures = not self.is_erratic and _UNLIKE * step * self.gain >= self.step
        self.offset = self._offset(self.gain * self.readings_)

    def _gain(self, step: float) -> float:
        """Another unit scales the steps as it does the level. A shifted zero leaves them alone."""
        first = self.readings_.item(0)
        ratio = (self.level + self.persistence * (self.last - self.level)) / (first or math.inf)
        if not (step and self.step and ratio > 0):
            return 1.0
        by_steps = math.log(self.step / step)
        return ratio if abs(by_steps - math.log(ratio)) < abs(by_steps) else 1.0

    def _offset(self, readings: Floats) -> float:
        if np.isfinite(self.expected_).any():
            return float(np.nanmedian(self.expected_ - readings))
        # Generalised least squares for a first-order autoregression. A tag that wanders slowly is
        # joined up at the leap, and one that does not is brought back to its mean.
        deviations = np.append(self.last, readings) - self.level
        surprises = deviations[1:] - self.persistence * deviations[:-1]
        weights = np.append(1.0, np.full(len(readings) - 1, 1 - self.persistence))
        return -float(weights @ surprises / (weights @ weights))
