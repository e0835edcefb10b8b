"""An extended Kalman filter of the bath, which steps many pots at once.

The mass balance moves the concentration, and the resistance curve and the analyses correct it.
No two pots are alike, so what sets one apart is part of its state, and is learned.
Alumina is in per cent of the bath ("points"), and resistances in per cent of the resistance.
"""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.store import stored
from sublance.engine.pots.per_pot import PerPot


class _Prior(NamedTuple):
    """What is taken for granted about one state, in that state's unit."""

    deviation: float
    """Its standard deviation when a pot is first seen."""
    wander: float
    """The standard deviation of its random change in an hour."""
    least: float
    most: float
    """The bounds keep a run of bad readings from carrying the filter beyond return."""


CONCENTRATION, LAB_OFFSET, DOSE, FEEDER_FAULT, STEEPNESS, LEVEL, DRIFT, WAVE = range(8)
_PRIORS = {
    # Points: the alumina at which the line's curve behaves as this pot does.
    CONCENTRATION: _Prior(deviation=0.5, wander=0.08, least=0.5, most=8),
    # Points: what the pot's analyses are above that, which only they can show.
    LAB_OFFSET: _Prior(deviation=0.4, wander=0.01, least=-2, most=4),
    # The share by which feed and sludge give more than is counted.
    DOSE: _Prior(deviation=0.12, wander=0.005, least=-0.7, most=1),
    # The same for a few hours, as when a feeder is blocked.
    FEEDER_FAULT: _Prior(deviation=0.03, wander=0.06, least=-1, most=1),
    # The log of a factor on the curve.
    STEEPNESS: _Prior(deviation=0.2, wander=0.002, least=-1, most=1),
    # Per cent: the resistance that is not due to alumina.
    LEVEL: _Prior(deviation=30, wander=0.08, least=-np.inf, most=np.inf),
    # Per cent an hour: the change of that level, as anodes burn and metal rises.
    DRIFT: _Prior(deviation=0.1, wander=0.03, least=-3, most=3),
    # Per cent: what comes and goes with the heave of the metal.
    WAVE: _Prior(deviation=0.1, wander=0.2, least=-9, most=9),
}
_DEVIATION, _WANDER, _LEAST, _MOST = np.array(list(_PRIORS.values())).T[:, :, None]
_OWN = np.arange(len(_PRIORS))
_FADING_HOURS = {FEEDER_FAULT: 2.0, DRIFT: 4.0, WAVE: 0.2}

# Under feed control a pot stays about so many points above its anode effect, and returns there.
_USUAL_MARGIN, _USUAL_DEVIATION, _SETTLING_HOURS = 1.2, 0.5, 0.7
_POLE = 0.4
"""Points below the anode effect, where the curve would rise without end."""
_BRINK, _BRINK_HOURS = 0.3, 1.0
"""Points above the anode effect, and how long a pot lasts there."""
_POINTS_PER_FAULT = 3.0
"""The doubt that a feeder fault adds, since when it began or ended is a guess."""
_WILD_DEVIATIONS, _RUN_DEVIATIONS = 4.0, 1.7
_MEAN_HOURS = 3.0
"""The time constant of a pot's mean concentration, which spans a few feed cycles."""


@stored("bath-constants", fixed=True)
class BathConstants:
    """What is known of a line's pots beforehand. Concentrations are in points."""

    anode_effect: float
    """The concentration at an anode effect."""
    curve_lowest: float
    """The concentration at the lowest resistance."""
    curve_rise: float
    """The per cent by which the resistance rises from there up to an anode effect."""
    dissolving_minutes: float
    analysis_error: float
    """An analysis's standard deviation."""
    wanted: float
    """The concentration that the controllers aim at."""

    @property
    def usual(self) -> float:
        return self.anode_effect + _USUAL_MARGIN

    def curve(self, concentration: Floats, steepness: Floats) -> tuple[Floats, Floats]:
        """The per cent by which the resistance is above its lowest, and its slope for each point.

        The rich arm is too shallow to steer by, and to read a rise there as "richer" would miss a
        starving pot. So it counts as flat, and a rise that lasts calls the estimate back.

        >>> line = BathConstants(1.3, 4.0, 12.0, dissolving_minutes=5, analysis_error=0.1, wanted=2)
        >>> line.curve(np.array([1.3, 4.0, 6.0]), steepness=np.zeros(3))[0].round(9)
        array([12.,  0.,  0.])
        """
        pole = self.anode_effect - _POLE
        lowest = self.curve_lowest - pole
        above = np.minimum(np.maximum(concentration - pole, _POLE / 2), lowest)
        scale = self.curve_rise * _POLE / (lowest - _POLE) ** 2 * np.exp(steepness)
        return scale * (above - lowest) ** 2 / above, scale * (1 - (lowest / above) ** 2)


class Outlook(NamedTuple):
    """What the filter makes of each pot, or of each row."""

    alumina: Floats
    variance: Floats
    margin: Floats
    """The points between the pot and its own anode effect."""
    swing: Floats
    """The points by which it is above its mean of the last hours."""


@stored("baths")
class Baths(PerPot):
    """After a pot's own states come its slots, each a copy of its alumina when it was sampled.

    An analysis measures that copy, and so corrects the present without rewriting the past.
    """

    state: Floats
    """(states, pots)."""
    covariance: Floats
    """(states, states, pots)."""
    undissolved: Floats
    """Points that have been fed, and still float on the bath."""
    noise_variance: Floats
    """Of the pot's resistance."""
    level_lost: Bools
    """Whether the next resistance sets the level anew."""
    doubted: Bools
    """Whether the last analysis was passed over as wild."""
    climb: Floats
    """By how many standard deviations the resistance has lately outrun the mass balance."""
    lean_hours: Floats
    """How long the pot has seemed to be on the brink of an anode effect."""
    mean_concentration: Floats
    mean_weight: Floats
    """How many rows that mean rests on, with older ones counting for less."""

    @classmethod
    def new(cls, pots: Ints, slots: int, line: BathConstants) -> Self:
        size, count = len(_OWN) + slots, len(pots)
        state, covariance = np.zeros((size, count)), np.zeros((size, size, count))
        state[CONCENTRATION], state[LAB_OFFSET] = line.usual, line.wanted - line.usual
        covariance[_OWN, _OWN] = _DEVIATION**2
        return cls(
            pots,
            state,
            covariance,
            undissolved=np.zeros(count),
            noise_variance=np.full(count, 0.2**2),
            level_lost=np.ones(count, bool),
            doubted=np.zeros(count, bool),
            climb=np.zeros(count),
            lean_hours=np.zeros(count),
            mean_concentration=np.zeros(count),
            mean_weight=np.zeros(count),
        )

    def with_slots(self, slots: int) -> Self:
        """The same baths with so many slots. An unused slot changes nothing, but costs time."""
        size = len(_OWN) + slots
        if size == len(self.state):
            return self
        added, none = (0, max(size - len(self.state), 0)), (0, 0)
        return replace(
            self,
            state=np.pad(self.state[:size], (added, none)),
            covariance=np.pad(self.covariance[:size, :size], (added, added, none)),
        )

    def outlook(self, line: BathConstants) -> Outlook:
        x, P = self.state, self.covariance
        variance = (
            P[CONCENTRATION, CONCENTRATION]
            + 2 * P[CONCENTRATION, LAB_OFFSET]
            + P[LAB_OFFSET, LAB_OFFSET]
            + (_POINTS_PER_FAULT * x[FEEDER_FAULT]) ** 2
        )
        return Outlook(
            alumina=x[CONCENTRATION] + x[LAB_OFFSET],
            variance=variance,
            margin=x[CONCENTRATION] - line.anode_effect,
            swing=x[CONCENTRATION] - self.mean_concentration,
        )

    def advance(
        self, line: BathConstants, hours: Floats, fed: Floats, used: Floats, elapsed: Floats
    ) -> None:
        """`fed` and `used` are the points of `hours`. The rest of `elapsed` went unseen."""
        x, P = self.state, self.covariance
        share = 1 - np.exp(-60 / line.dissolving_minutes * hours)
        dissolved = share * (self.undissolved + fed / 2)
        self.undissolved += fed - dissolved
        # Unseen, the pot is still under control, and so tends to the usual concentration.
        kept = np.exp((hours - elapsed) / _SETTLING_HOURS)
        fading = {name: np.exp(elapsed / -life) for name, life in _FADING_HOURS.items()}
        for rows in (x, P, P.transpose(1, 0, 2)):  # F x and F P F', with F nearly the identity
            excess = dissolved * (rows[DOSE] + rows[FEEDER_FAULT])
            rows[CONCENTRATION] = kept * (rows[CONCENTRATION] + excess)
            rows[LEVEL] += elapsed * rows[DRIFT]
            for name, left in fading.items():
                rows[name] *= left
        x[CONCENTRATION] += kept * (dissolved - used) + (1 - kept) * line.usual
        P[_OWN, _OWN] += _WANDER**2 * np.minimum(elapsed, 4.0)
        P[CONCENTRATION, CONCENTRATION] += (1 - kept**2) * _USUAL_DEVIATION**2

        # That control also counts as one rough reading an hour. Without it, a wrong dose can
        # carry the estimate over the flat bottom of the curve, where nothing calls it back.
        precision = hours / (hours * P[CONCENTRATION, CONCENTRATION] + _USUAL_DEVIATION**2)
        self._correct(P[:, CONCENTRATION].copy(), precision, line.usual - x[CONCENTRATION])
        # Any leaner, and the pot would have had its anode effect.
        x[CONCENTRATION] = np.maximum(x[CONCENTRATION], line.anode_effect)
        lean = x[CONCENTRATION] < line.anode_effect + _BRINK
        self.lean_hours[:] = lean * (self.lean_hours + hours)
        if len(stuck := (self.lean_hours > _BRINK_HOURS).nonzero()[0]):
            self._restart(line, stuck)

    def disturb(self, moved: Bools) -> None:
        """A beam move, tapping or an anode change sets the resistance anew."""
        self.level_lost |= moved
        self.covariance[DRIFT, DRIFT] += moved * 0.3**2  # A new anode drifts as it warms up.

    def see_resistance(self, line: BathConstants, resistance: Floats) -> None:
        """100 ln of the pseudo-resistance, which suits pots of any size. NaN where unknown."""
        x, P, seen = self.state, self.covariance, np.isfinite(resistance)
        rise, slope = line.curve(x[CONCENTRATION], x[STEEPNESS])

        def sensed(rows: Floats) -> Floats:
            return slope * rows[CONCENTRATION] + rise * rows[STEEPNESS] + rows[LEVEL] + rows[WAVE]

        innovation = np.where(seen, resistance - x[LEVEL] - x[WAVE] - rise, 0.0)
        cross_covariance = sensed(P)
        variance = sensed(cross_covariance) + self.noise_variance
        # Pots differ in noise, and a pot's own changes. This holds its surprises near one.
        surprise = np.minimum(innovation**2 / variance, 9.0)
        growth = 1 + 0.01 * (seen & ~self.level_lost) * (surprise - 1)
        self.noise_variance[:] = np.maximum(growth * self.noise_variance, 0.03**2)

        # A step that nobody logged is a move too, unless a lean bath could rise by that much.
        lean_step = 0.3 * slope * (innovation > 0)
        stepped = innovation**2 > _WILD_DEVIATIONS**2 * variance + lean_step**2
        jumped = seen & (self.level_lost | stepped)
        self.level_lost &= ~seen
        freed = jumped * _PRIORS[LEVEL].deviation ** 2
        x[LEVEL] += jumped * innovation
        P[LEVEL, LEVEL] += freed
        cross_covariance[LEVEL] += freed
        innovation *= ~jumped
        self._correct(cross_covariance, seen / (variance + freed), innovation)

        # A resistance that keeps outrunning the balance is the mark of a blocked feeder, and one
        # that then keeps falling short of it, of the feeder's return.
        self.climb += 0.3 * (innovation / np.sqrt(variance) - self.climb)
        blocked = self.climb > _RUN_DEVIATIONS
        cleared = (self.climb < -_RUN_DEVIATIONS) & (x[FEEDER_FAULT] < -0.1)
        P[FEEDER_FAULT, FEEDER_FAULT] += (blocked | cleared) * 0.1**2

    def follow_mean(self, elapsed: Floats) -> None:
        self.mean_weight[:] = np.exp(elapsed / -_MEAN_HOURS) * self.mean_weight + 1
        away = self.state[CONCENTRATION] - self.mean_concentration
        self.mean_concentration += away / self.mean_weight

    def see_anode_effect(self, line: BathConstants) -> None:
        """It shows where the pot is on the curve. Quenching it stirs up sludge and crust."""
        cross_covariance = self.covariance[:, CONCENTRATION].copy()
        precision = 1 / (cross_covariance[CONCENTRATION] + 0.15**2)
        self._correct(cross_covariance, precision, line.anode_effect - self.state[CONCENTRATION])
        self.covariance[CONCENTRATION, CONCENTRATION] += 0.3**2
        self.undissolved += 0.3
        self.lean_hours[:] = 0

    def take_sample(self, slot: int) -> None:
        x, P, copy = self.state, self.covariance, len(_OWN) + slot
        for rows in (x, P, P.transpose(1, 0, 2)):
            rows[copy] = rows[CONCENTRATION] + rows[LAB_OFFSET]
        P[copy, copy] += (_POINTS_PER_FAULT * x[FEEDER_FAULT]) ** 2

    def see_analysis(self, line: BathConstants, slot: int, alumina: float) -> bool:
        """For a single pot. Gives whether the analysis is believed.

        One wild analysis is a slip, and is passed over. A second in a row is a real change.
        """
        copy = len(_OWN) + slot
        cross_covariance, innovation = self.covariance[:, copy].copy(), alumina - self.state[copy]
        variance = cross_covariance[copy] + line.analysis_error**2
        wild = innovation.item() ** 2 > _WILD_DEVIATIONS**2 * variance.item()
        passed_over = wild and not self.doubted.item()
        self.doubted[:] = passed_over
        if not wild:
            self._correct(cross_covariance, 1 / variance, innovation)
        elif not passed_over:
            # The samples that are still in the lab were taken since the change.
            changed = [LAB_OFFSET, *range(len(_OWN), len(self.state))]
            self.state[changed] += innovation
            self.covariance[np.ix_(changed, changed)] += variance
        return not passed_over

    def _restart(self, line: BathConstants, places: Ints) -> None:
        """No pot stays long on the brink without an anode effect, so the estimate was wrong.

        It cannot find that out by itself: where the curve is so steep, any resistance fits.
        """
        afresh = (CONCENTRATION, line.usual, _USUAL_DEVIATION), (FEEDER_FAULT, 0.0, 0.2)
        for name, value, deviation in afresh:
            self.covariance[name, :, places] = self.covariance[:, name, places] = 0
            self.state[name, places], self.covariance[name, name, places] = value, deviation**2
        self.level_lost[places] = True

    def _correct(self, cross_covariance: Floats, precision: Floats, innovation: Floats) -> None:
        """The Kalman update. `precision` is 1 over the innovation's variance, or 0 to skip."""
        gain, own = cross_covariance * precision, self.state[: len(_OWN)]
        self.state += gain * innovation
        self.covariance -= gain[:, None] * cross_covariance
        own.clip(_LEAST, _MOST, out=own)
