"""An extended Kalman filter of the bath, which steps all pots at once.

The mass balance moves the concentration, and the resistance curve and the analyses correct it.
No two pots are alike, so what sets one apart is part of its state, and is learned.
Alumina is in per cent of the bath ("points"), and resistances in per cent of the resistance.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints

METAL_KG_PER_KA_HOUR = 0.3356
ALUMINA_PER_METAL = 1.889
BACK_EMF_VOLTS = 1.65

PLACE, SHIFT, DOSE, FAULT, STEEPNESS, LEVEL, DRIFT, WAVE = range(8)
# For each state: its first standard deviation, how far it wanders in an hour, and the bounds
# that keep a run of bad readings from carrying the filter beyond return.
_STATES = {
    PLACE: (0.5, 0.08, 0.5, 8),  # the alumina at which the line's curve behaves as this pot does
    SHIFT: (0.4, 0.01, -2, 4),  # what its analyses are above that, which only they can show
    DOSE: (0.12, 0.005, -0.7, 1),  # the share by which feed and sludge give more than is counted
    FAULT: (0.03, 0.06, -1, 1),  # the same for a few hours, as when a feeder is blocked
    STEEPNESS: (0.2, 0.002, -1, 1),  # the log of a factor on the curve
    LEVEL: (30, 0.08, -np.inf, np.inf),  # the resistance that is not due to alumina
    DRIFT: (0.1, 0.03, -3, 3),  # of that level in an hour, as anodes burn and metal rises
    WAVE: (0.1, 0.2, -9, 9),  # what comes and goes with the heave of the metal
}
_FIRST, _WANDER, _LEAST, _MOST = np.array(list(_STATES.values())).T[:, :, None]
_OWN = np.arange(len(_STATES))
_FADING_HOURS = {FAULT: 2.0, DRIFT: 4.0, WAVE: 0.2}
_USUAL_MARGIN, _USUAL_SPREAD, _SETTLING_HOURS = 1.2, 0.5, 0.7  # of a pot under feed control
_POLE = 0.4  # points below the anode effect, where the curve would rise without end
_BRINK, _BRINK_HOURS = 0.3, 1.0  # points above the anode effect, and how long a pot lasts there
_UPSET = 3.0  # points of doubt for each unit of FAULT: when a fault began or ended is a guess
_WILD, _RUN = 4.0, 1.7  # standard deviations


class Baths:
    """`state` is (n, pots) and `spread` its covariance.

    After a pot's own states come `slots`, each a copy of its concentration when a sample was
    taken. An analysis measures that copy, and so corrects the present without rewriting the past.
    """

    def __init__(self, pots: int, slots: int, settings: Mapping[str, Any]) -> None:
        self.settings, size = settings, len(_OWN) + slots
        self.state, self.spread = np.zeros((size, pots)), np.zeros((size, size, pots))
        self._usual = settings["anode_effect"] + _USUAL_MARGIN
        self.state[PLACE], self.spread[_OWN, _OWN] = self._usual, _FIRST**2
        self.state[SHIFT] = np.mean(settings["window"]) - self._usual
        self.floating, self.noise = np.zeros(pots), np.full(pots, 0.2**2)
        self.adrift, self.doubted = np.ones(pots, bool), np.zeros(pots, bool)
        self._pole = settings["anode_effect"] - _POLE
        self._lowest = settings["curve_lowest"] - self._pole
        self._scale = settings["curve_rise"] * _POLE / (self._lowest - _POLE) ** 2
        self.climb, self.lean_hours = np.zeros(pots), np.zeros(pots)

    def outlook(self) -> tuple[Floats, Floats, Floats]:
        """Each pot's alumina, its variance, and the points between it and its own anode effect."""
        x, P = self.state, self.spread
        variance = (
            P[PLACE, PLACE] + 2 * P[PLACE, SHIFT] + P[SHIFT, SHIFT] + (_UPSET * x[FAULT]) ** 2
        )
        return x[PLACE] + x[SHIFT], variance, x[PLACE] - self.settings["anode_effect"]

    def advance(self, hours: Floats, fed: Floats, used: Floats, blind_hours: Floats) -> None:
        """`fed` and `used` are in points. For `blind_hours` more, neither is known."""
        x, P, elapsed = self.state, self.spread, hours + blind_hours
        share = 1 - np.exp(-60 * hours / self.settings["dissolving_minutes"])
        dissolved = share * (self.floating + fed / 2)
        self.floating += fed - dissolved
        # Unseen, the pot is still under control, and so tends to the usual concentration.
        kept = np.exp(-blind_hours / _SETTLING_HOURS)
        fading = {name: np.exp(-elapsed / life) for name, life in _FADING_HOURS.items()}
        for rows in (x, P, P.transpose(1, 0, 2)):  # F x and F P F', with F nearly the identity
            rows[PLACE] = kept * (rows[PLACE] + dissolved * (rows[DOSE] + rows[FAULT]))
            rows[LEVEL] += elapsed * rows[DRIFT]
            for name, left in fading.items():
                rows[name] *= left
        x[PLACE] += kept * (dissolved - used) + (1 - kept) * self._usual
        P[_OWN, _OWN] += _WANDER**2 * np.minimum(elapsed, 4.0)
        P[PLACE, PLACE] += (1 - kept**2) * _USUAL_SPREAD**2
        # That control also counts as one rough reading an hour. Without it, a wrong dose can
        # carry the estimate over the flat bottom of the curve, where nothing calls it back.
        weight = hours / (hours * P[PLACE, PLACE] + _USUAL_SPREAD**2)
        self._correct(slice(None), P[:, PLACE].copy(), weight, self._usual - x[PLACE])
        x[PLACE] = np.maximum(x[PLACE], self.settings["anode_effect"])  # or it would have had one
        lean = x[PLACE] < self.settings["anode_effect"] + _BRINK
        self.lean_hours = lean * (self.lean_hours + hours)
        if (stuck := self.lean_hours > _BRINK_HOURS).any():
            self._restart(np.flatnonzero(stuck))

    def disturb(self, moved: Bools) -> None:
        """A beam move, tapping or an anode change sets the resistance anew."""
        self.adrift |= moved
        self.spread[DRIFT, DRIFT] += moved * 0.3**2  # as when a new anode warms up

    def see_resistance(self, resistance: Floats) -> None:
        """100 ln of the pseudo-resistance, which suits pots of any size. NaN where unknown."""
        x, P, seen = self.state, self.spread, np.isfinite(resistance)
        # The rich arm is too shallow to steer by, and to read a rise there as "richer" would miss
        # a starving pot. So it counts as flat, and a rise that lasts calls the estimate back.
        above = np.clip(x[PLACE] - self._pole, _POLE / 2, self._lowest)
        scale = self._scale * np.exp(x[STEEPNESS])
        curve = scale * (above - self._lowest) ** 2 / above
        slope = scale * (1 - (self._lowest / above) ** 2)

        def sensed(rows: Floats) -> Floats:
            return slope * rows[PLACE] + curve * rows[STEEPNESS] + rows[LEVEL] + rows[WAVE]

        miss, shared = np.where(seen, resistance - x[LEVEL] - x[WAVE] - curve, 0.0), sensed(P)
        expected = sensed(shared) + self.noise
        surprise = miss**2 / expected
        # Pots differ in noise, and a pot's own changes. This holds its surprises near one.
        self.noise *= 1 + 0.01 * (seen & ~self.adrift) * (np.minimum(surprise, 9.0) - 1)
        self.noise = np.maximum(self.noise, 0.03**2)
        # A step that nobody logged is a move too, unless a lean bath could rise by that much.
        lean_step = 0.3 * slope * (miss > 0)
        jumped = seen & (self.adrift | (miss**2 > _WILD**2 * expected + lean_step**2))
        self.adrift &= ~seen
        freed = jumped * _FIRST[LEVEL] ** 2
        x[LEVEL] += jumped * miss
        P[LEVEL, LEVEL] += freed
        shared[LEVEL] += freed
        self._correct(slice(None), shared, seen / (expected + freed), miss * ~jumped)
        # A resistance that keeps outrunning the balance is the mark of a blocked feeder, and one
        # that then keeps falling short of it, of the feeder's return.
        self.climb += 0.3 * (miss / np.sqrt(expected) * ~jumped - self.climb)
        blocked, cleared = self.climb > _RUN, (self.climb < -_RUN) & (x[FAULT] < -0.1)
        P[FAULT, FAULT] += (blocked | cleared) * 0.1**2

    def see_anode_effect(self, pots: Ints) -> None:
        """It shows where the pot is on the curve. Quenching it stirs up sludge and crust."""
        shared = self.spread[:, PLACE, pots]
        miss = self.settings["anode_effect"] - self.state[PLACE, pots]
        self._correct(pots, shared, 1 / (shared[PLACE] + 0.15**2), miss)
        self.spread[PLACE, PLACE, pots] += 0.3**2
        self.floating[pots] += 0.3
        self.lean_hours[pots] = 0

    def take_sample(self, pot: int, slot: int) -> None:
        P, copy = self.spread[:, :, pot], len(_OWN) + slot
        for rows in (self.state[:, pot], P, P.T):
            rows[copy] = rows[PLACE] + rows[SHIFT]
        P[copy, copy] += (_UPSET * self.state[FAULT, pot]) ** 2

    def see_analysis(self, pot: int, slot: int, alumina: float) -> None:
        """One wild analysis is a slip, and is passed over. A second in a row is a real change."""
        copy, pots = len(_OWN) + slot, np.array([pot])
        shared, miss = self.spread[:, copy, pots], alumina - self.state[copy, pots]
        expected = shared[copy] + self.settings["analysis_error"] ** 2
        wild = miss[0] ** 2 > _WILD**2 * expected[0]
        self.doubted[pot] = wild and not self.doubted[pot]
        if not wild:
            self._correct(pots, shared, 1 / expected, miss)
        elif not self.doubted[pot]:  # the samples still in the lab were taken since the change
            changed = [SHIFT, *range(len(_OWN), len(self.state))]
            self.state[changed, pot] += miss
            self.spread[:, :, pot][np.ix_(changed, changed)] += expected

    def _restart(self, pots: Ints) -> None:
        """No pot stays long on the brink without an anode effect, so the estimate was wrong.

        It cannot find that out by itself: where the curve is so steep, any resistance fits.
        """
        for name, value, spread in ((PLACE, self._usual, _USUAL_SPREAD), (FAULT, 0.0, 0.2)):
            self.spread[name, :, pots] = self.spread[:, name, pots] = 0
            self.state[name, pots], self.spread[name, name, pots] = value, spread**2
        self.adrift[pots] = True

    def _correct(self, pots: Ints | slice, shared: Floats, weight: Floats, miss: Floats) -> None:
        gain, own = shared * weight, self.state[: len(_OWN)]
        self.state[:, pots] += gain * miss
        self.spread[:, :, pots] -= gain[:, None] * shared
        np.clip(own, _LEAST, _MOST, out=own)
