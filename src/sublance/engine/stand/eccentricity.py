"""The ripple that eccentric backup rolls print on the force and the gap, once a revolution."""

from typing import Self

import numpy as np

from sublance.base.arrays import Bools, Floats
from sublance.base.store import stored
from sublance.numerics.linear import exponential_means

_DIAMETERS = np.linspace(0.9, 1.1, 15)
"""Backup rolls are ground down and changed, so periods around the fitted one are all followed."""


@stored("eccentricity")
class Eccentricity:
    """Fits a sine of the rolled length to the latest revolutions of each signal.

    The fit is to the steps from row to row, which takes out the slow swings of hardness. The rolls
    turn unseen between coils, so it starts afresh with each run.
    """

    periods_m: Floats
    sums: Floats
    """The running means of the normal equations, for each period in turn."""
    power: Floats
    """How much of the first signal each period has explained, over many coils."""
    revolutions: float = 8.0
    """The memory of the fit."""
    power_memory_m: float = 3000.0
    penalty: float = 0.15
    """It keeps the sine small until a revolution or two have been seen."""

    @classmethod
    def of(cls, period_m: float, signals: int) -> Self:
        periods_m = period_m * _DIAMETERS
        sums = np.zeros(len(periods_m) * (3 + 2 * signals))
        return cls(periods_m, sums, np.zeros(len(periods_m)))

    def follow(self, steps: Floats, length_m: Floats, moved_m: Floats, begins: Bools) -> Floats:
        """The ripple in each signal (rows, signals), from its `steps` up to that row."""
        now, before = (
            2 * np.pi * at[:, None] / self.periods_m for at in (length_m, length_m - moved_m)
        )
        cos, sin = np.cos(now)[..., None], np.sin(now)[..., None]
        cos_step, sin_step = cos - np.cos(before)[..., None], sin - np.sin(before)[..., None]
        steps = steps[:, None]
        products = [
            cos_step**2,
            sin_step**2,
            cos_step * sin_step,
            cos_step * steps,
            sin_step * steps,
        ]
        terms = np.concatenate(products, axis=2) * ~begins[:, None, None]

        memory_m = self.revolutions * np.median(self.periods_m)
        keep = np.where(begins, 0.0, np.exp(-moved_m / memory_m))
        sums = exponential_means(terms.reshape(len(terms), -1), self.sums, keep)[1:]
        cc, ss, cs, cx, sx = np.split(sums.reshape(terms.shape), [1, 2, 3, 3 + steps.shape[2]], 2)
        # What one row adds to the sums, where the rolls turn far between rows or hardly at all.
        one_row = (cos_step**2 + sin_step**2).mean(axis=1, keepdims=True) / 2
        ridge = self.penalty * one_row + 1e-12
        determinant = (cc + ridge) * (ss + ridge) - cs**2
        of_cos = ((ss + ridge) * cx - cs * sx) / determinant
        of_sin = ((cc + ridge) * sx - cs * cx) / determinant

        explained = (of_cos * cx + of_sin * sx)[..., 0]
        power = exponential_means(explained, self.power, np.exp(-moved_m / self.power_memory_m))[1:]
        self.sums, self.power = sums[-1].copy(), power[-1].copy()
        return (of_cos * cos + of_sin * sin)[np.arange(len(steps)), power.argmax(axis=1)]
