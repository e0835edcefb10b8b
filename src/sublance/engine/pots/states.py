"""What the filter keeps track of in a pot, and what it takes for granted before the log speaks.

Alumina is in per cent of the bath ("points"), and resistances in per cent of the resistance.
"""

from typing import NamedTuple

import numpy as np

from sublance.base.arrays import Floats
from sublance.base.store import stored

SATURATED = 8.0
"""The points at which a bath dissolves no more."""
RICHEST_ANALYSIS = SATURATED + 1
"""A higher one is a slip of the lab's."""
USUAL_MARGIN = 1.2
"""Feed control holds a pot about so many points above its anode effect."""
USUAL_ALUMINA = 2.5
SINKING_SHARE, SLUDGE_HOURS = 0.12, 18.0
"""So much of the feed settles under the metal, and takes so long to dissolve from there."""
_WALL_REACH = 0.55
"""The length of the lean arm's bend, as a share of the way up to the lowest resistance."""


class _Prior(NamedTuple):
    """What is taken for granted about one state, in that state's unit."""

    deviation: float
    """Its standard deviation when a pot is first seen."""
    wander: float
    """The standard deviation of its random change in an hour."""
    least: float
    most: float
    """The bounds keep a run of bad readings from carrying the filter beyond return."""
    spread: float = 0.0
    """For a trait, its standard deviation among the pots of one line."""


ALUMINA, SLUDGE, FEEDER_FAULT, LEVEL, DRIFT, WAVE = range(6)
CRITICAL, DOSE, STEEPNESS, RICH_SLOPE, SLOW_SHARE, MASS_ERROR = TRAITS = range(6, 12)
"""Traits last, and are much alike along a line."""
_PRIORS = {
    # Points, as the lab would find them.
    ALUMINA: _Prior(deviation=0.5, wander=0.03, least=0.4, most=SATURATED + 0.5),
    # Points that lie under the metal.
    SLUDGE: _Prior(deviation=0.5, wander=0.08, least=0, most=20),
    # The share of the feed that a blocked feeder holds back, with a minus sign.
    FEEDER_FAULT: _Prior(deviation=0, wander=0.075, least=-1, most=0),
    # Per cent: the resistance that is not due to alumina. Its first reading sets it.
    LEVEL: _Prior(deviation=0, wander=0, least=-np.inf, most=np.inf),
    # Per cent an hour: the change of that level, as anodes burn and metal rises.
    DRIFT: _Prior(deviation=0.1, wander=0, least=-9, most=9),
    # Per cent: what comes and goes with the heave of the metal.
    # How much these three wander is learned for each pot, in `ResistanceNoise`.
    WAVE: _Prior(deviation=0.1, wander=0, least=-9, most=9),
    # The critical concentration: the points at which the pot has an anode effect.
    CRITICAL: _Prior(deviation=0.5, wander=0.005, least=0.3, most=3.5, spread=0.1),
    # The share by which the feed gives more than is counted.
    DOSE: _Prior(deviation=0.12, wander=0.003, least=-0.7, most=1, spread=0.05),
    # The log of a factor on the curve's lean arm.
    STEEPNESS: _Prior(deviation=0.4, wander=0.005, least=-2, most=2, spread=0.15),
    # Per cent for each point: the curve's rich arm.
    RICH_SLOPE: _Prior(deviation=0.15, wander=0.002, least=0, most=3, spread=0.1),
    # The share of the feed that forms lumps, which dissolve late.
    SLOW_SHARE: _Prior(deviation=0.3, wander=0.002, least=0, most=0.9, spread=0.05),
    # The share by which a kilogram moves the alumina more than the bath's given mass implies.
    MASS_ERROR: _Prior(deviation=0.12, wander=0.002, least=-0.6, most=1, spread=0.08),
}
DEVIATION, WANDER, LEAST, MOST, SPREAD = np.array(list(_PRIORS.values())).T[:, :, None, None]
OWN = np.arange(len(_PRIORS))


@stored("bath-constants", fixed=True)
class BathConstants:
    """What is known of a line's pots beforehand. Concentrations are in points."""

    anode_effect: float
    """The concentration at an anode effect."""
    curve_lowest: float
    """The concentration at the lowest resistance."""
    curve_rise: float
    """The per cent by which the resistance rises up to an anode effect."""
    dissolving_minutes: float
    analysis_error: float
    """An analysis's standard deviation."""
    consumption: float
    """The points that the rated current takes in an hour."""
    richest: float
    """The most that is wanted."""

    @property
    def usual_sludge(self) -> float:
        return SINKING_SHARE * self.consumption * SLUDGE_HOURS

    def lean_arm(self, margin: Floats) -> tuple[Floats, Floats]:
        """The per cent that it adds so far above an anode effect, and its slope for each point.

        >>> line = BathConstants(1.3, 4.0, 12.0, 5, analysis_error=0.1, consumption=3, richest=3.5)
        >>> line.lean_arm(np.array([0.0, 1.0, 6.0]))[0].round(1)
        array([12. ,  2.6,  0.1])
        """
        reach = _WALL_REACH * (self.curve_lowest - self.anode_effect)
        nearness = reach / (reach + np.maximum(margin, -0.15 * reach))
        rise = self.curve_rise * nearness**3
        return rise, rise * nearness * (-3 / reach)

    def first_traits(self) -> Floats:
        """The two arms' slopes cancel at `curve_lowest`, which gives the rich one's."""
        _, slope = self.lean_arm(np.array([self.curve_lowest - self.anode_effect]))
        known = {CRITICAL: self.anode_effect, RICH_SLOPE: -slope.item(), SLOW_SHARE: 0.2}
        return np.array([known.get(trait, 0.0) for trait in TRAITS])
