"""Where a shop's heats end, beside where the mass balance says that they should.

The mass balance errs on a single heat, since the recorded weight and end point do. Operators see
more than the record holds, and dose for it: a recipe that looks rich on paper ends where the others
do. A habit says how far that goes in one grade, for one element. Contents are in per cent.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sublance.base.arrays import Floats

_FADING = 2.0  # standard deviations of the dose, over which trust in a recipe is lost
_NO_LINE = (0.0, 0.0, 0.0)


class Habit(NamedTuple):
    level: Sequence[float]
    """The final content less the mass balance's, as a line: its mean, and a slope a condition."""
    spread: float
    """About that line, at the usual addition, and before the lab rounds."""
    heats: int
    final: float = 0.0
    """The mean final content."""
    resolution: float = 0.0
    initial: float = 0.0
    steel_kg: float = 1.0
    target: float = 0.0
    """With the two before it, the mean of the heats."""
    follows_orders: bool = False
    """Whether the heats had different targets, so that a new heat's own counts."""
    ranges: Sequence[Sequence[float]] = ((0.0, 0.0), (0.0, 0.0))
    """The lowest and highest of each condition. Beyond them, only the mass balance speaks."""
    end_points: float = 1.0
    """The share of the heats whose end point was known."""
    added: float = 1.0
    """The usual addition: its root mean square."""
    yield_share: float = 0.0
    """The share of the variance that grows with the addition, as a yield's does."""
    dose: Sequence[float] = _NO_LINE
    """How far over its target the mass balance puts the operators' usual recipe, as a line."""
    dose_spread: float = 0.0
    widest: float = 0.0
    """The largest departure from that which is still the operators' practice."""
    compensation: float = 0.0
    """The share of a recipe's departure that does not show in the steel."""
    planned_spread: float = 0.0
    """The spread that is left, once the operators' own recipe is known."""

    def conditions(self, initial: Floats, steel_kg: Floats, target: Floats) -> Floats:
        """(heats, 3): 1, the end point's excess, and what the weight's excess does to the gain.

        Either excess is partly an error of the record, which a slope on it takes back.
        """
        by_weight = (target - initial).clip(0) * (steel_kg / self.steel_kg - 1)
        both = np.column_stack([initial - self.initial, by_weight])
        return np.column_stack([np.ones(len(both)), both.clip(*np.transpose(self.ranges))])

    def widening(self, added: Floats) -> Floats:
        """The spread at these additions, over that at the usual one."""
        return np.sqrt(1 - self.yield_share + self.yield_share * (added / self.added) ** 2)

    def trust(self, departure: Floats) -> Floats:
        """From 1 for a recipe like the operators' usual ones, to 0 for one that is unlike any."""
        beyond = (np.abs(departure) - self.widest) / max(_FADING * self.dose_spread, 1e-9)
        return (1 - beyond).clip(0, 1)

    @property
    def own_spread(self) -> float:
        """The part of the spread that is there whatever is added."""
        return self.spread * math.sqrt(1 - self.yield_share)

    @property
    def yield_spread(self) -> float:
        return self.spread * math.sqrt(self.yield_share) / self.added
