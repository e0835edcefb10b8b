"""Why a lab result, taken by itself, may not be what it seems."""

from enum import IntEnum
from typing import Self

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.store import stored
from sublance.engine.sensor.timing import previous_in_group

FAR = 5.0
"""In usual errors, which nine errors in ten stay under: eight standard deviations, if normal."""
NEAR = 2.0
_DECIMAL_SLIPS = np.array([0.01, 0.1, 10, 100])
_UNLIKELY = 0.003


class Doubt(IntEnum):
    """The numbers are stored with held results, so new ones go at the end."""

    NONE = 0
    FAR = 1
    """It is far from both its estimate and the result before it."""
    STEPS_BACK = 2
    """It is where the results were before a step."""
    SLIP = 3
    """A moved decimal point would explain it."""
    CODE = 4
    """It is a zero or a negative whole number, where the target has no such values."""
    IMPOSSIBLE = 5
    """It is outside the bounds that the user gave."""
    STUCK = 6
    """It repeats to the last digit, more often than this lab's results do."""


@stored("lab-habits", fixed=True)
class LabHabits:
    """What the training rows show of the lab's numbers."""

    low: float
    high: float
    """The range of all but its rarest results. A few zeros do not count."""
    most_repeats: int
    """How many times in a row a value can come again by chance."""

    @classmethod
    def of(cls, values: Floats, groups: Ints) -> Self:
        """
        >>> LabHabits.of(np.sin(np.arange(1.0, 400)), np.zeros(399, int)).most_repeats
        0
        >>> LabHabits.of(np.sin(np.arange(1.0, 400) / 9).round(1), np.zeros(399, int)).most_repeats
        7
        """
        by_group = groups.argsort(kind="stable")
        values, before = values[by_group], previous_in_group(groups[by_group])
        repeats = (values == values[before]) & (before != np.arange(len(values)))
        runs = np.sort(np.diff(np.flatnonzero(np.append(~repeats, True))) - 1)
        # An analyser that stuck once or twice in training must not make that a habit.
        usual = runs[:-2] if len(runs) > 2 else runs
        chance = (usual.sum() + 0.5) / (usual.sum() + len(usual) + 1)
        most_repeats = max(int(np.log(_UNLIKELY) / np.log(chance)), int(1.5 * usual[-1]))
        if np.mean(values == 0) < 0.05:
            values = values[values != 0]
        low, high = np.quantile(values, [0.005, 0.995]).tolist()
        return cls(low, high, most_repeats)

    def are_stuck(
        self, values: Floats, errors: Floats, level: Floats, repeats: Ints, usual: Floats
    ) -> Bools:
        """A run that is merely unlikely needs the plant to have moved as well.

        A method's lowest or highest reading comes again for as long as the plant stays beyond it,
        which is for the models to say, and not for a level that this very run may have set.
        """
        at_limit = (values <= self.low) & (errors + level > -NEAR * usual)
        at_limit |= (values >= self.high) & (errors + level < NEAR * usual)
        is_unlikely = (repeats > self.most_repeats) & (np.abs(errors) > usual)
        return ~at_limit & (is_unlikely | (repeats > 2 * self.most_repeats + 2))


def have_slipped(values: Floats, estimates: Floats, near: Floats) -> Bools:
    """Which values would be `near` their estimates if their decimal points were moved."""
    mended = np.abs(values[:, None] * _DECIMAL_SLIPS - estimates[:, None]).min(axis=1)
    size = np.abs(estimates)
    return (mended < np.minimum(near, size / 2)) & (near < size)


def is_row_of_nines(value: float) -> bool:
    """
    >>> is_row_of_nines(-999.9), is_row_of_nines(9.0), is_row_of_nines(990.0)
    (True, False, False)
    """
    digits = f"{abs(value):.10g}".replace(".", "")
    return len(digits) > 1 and set(digits) == {"9"}
