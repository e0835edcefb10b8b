"""A dead instrument repeats its last value, or reads zero. A live one does so only by chance."""

from dataclasses import replace
from typing import Self

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.store import stored
from sublance.numerics.runs import run_lengths

_CAUTION = 1.5
"""Chance repeats come in clusters, so their chance is taken as so many times what was counted."""


@stored("levelling-repeats")
class Repeats:
    """Counts how many values running each of several instruments has repeated."""

    surprise: Floats
    """Of one repeat: the log of its chance, without the sign. It is 0 where repeats are usual."""
    last: Floats
    runs: Ints

    @classmethod
    def with_chances(cls, chances: Floats, usual_from: float) -> Self:
        surprise = np.where(chances < usual_from, -np.log(chances), 0.0)
        return cls(surprise, np.full(len(chances), np.nan), np.zeros(len(chances), np.int64))

    @classmethod
    def of(cls, history: Floats, usual_from: float) -> Self:
        """From (bars, instruments). From the chance `usual_from` on, repeats say nothing."""
        return cls.with_chances(_CAUTION * np.array([*map(_chance, history.T)]), usual_from)

    def afresh(self) -> Self:
        return replace(self, last=np.full_like(self.last, np.nan), runs=np.zeros_like(self.runs))

    def after(self, values: Floats) -> Floats:
        """For these next (bars, instruments): the surprise of the run that each value ends."""
        surprises = np.zeros(values.shape)
        for bar, seen in enumerate(values):
            known = np.isfinite(seen)
            runs = np.where((seen == self.last) | (seen == 0), self.runs + 1, 0)
            self.runs = np.where(known, runs, self.runs)
            self.last = np.where(known, seen, self.last)
            surprises[bar] = runs * self.surprise
        return surprises


def are_dead(surprises: Floats, chance: float) -> Bools:
    """For instruments that fail together: which have repeated beyond chance, alone or as one."""
    together = (surprises > 0).all(axis=1) & (surprises.sum(axis=1) > -np.log(chance))
    return (surprises > -np.log(chance)) | together[:, None]


def _chance(values: Floats) -> float:
    """That a run begins. A dead spell in the history is one run, and so hardly counts."""
    values = values[np.isfinite(values)]
    if len(values) < 2:
        return 1.0
    runs = run_lengths((values[1:] == values[:-1]) | (values[1:] == 0))
    fresh = np.append(values[0], values[1:][runs == 0])
    counts = np.unique(fresh, return_counts=True)[1]
    any_two = (counts @ (counts - 1) + 2) / len(fresh) ** 2
    return float(max(2 * any_two, (np.sum(runs == 1) - 1) / len(fresh)))
