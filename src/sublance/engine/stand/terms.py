"""The terms in which the gaugemeter's error is taken to be linear.

Three things put it out. The stand is no plain spring: it gives more at low loads and under narrow
strip, and its bearings ride up on their oil. The rolls swell and wear. And within a coil the force
carries noise and eccentricity, which look like thickness but are not.
"""

from dataclasses import field

import numpy as np

from sublance.base.arrays import Bools, Floats, empty
from sublance.base.store import stored
from sublance.engine.stand.eccentricity import Eccentricity
from sublance.engine.stand.pieces import Pieces
from sublance.numerics.linear import exponential_means

GAP, STRETCH, SPEED = 0, 1, 2
"""The places of the first inputs. The stretch is force over modulus, in mm."""

# How large each kind of effect is expected to be before any reading, as a share of the stretch.
_OFFSET, _MODULUS, _CURVATURE, _OIL_FILM, _INPUT = 1.0, 0.15, 0.1, 0.1, 0.012
_SWELLING, _WEAR, _SWING = 0.12, 0.06, 0.007
_SWINGS_TO_CLIP = 8.0


@stored("stand-terms")
class StandTerms:
    centre: Floats
    """Of each input over the training rows."""
    spread: Floats
    """Of each input from product to product."""
    swing: Floats
    """Of each input within a coil."""
    wear_scale: float
    """The stretch times the length that a campaign has reached; inf where none is known."""
    has_speed: bool
    eccentricity: Eccentricity | None
    last_inputs: Floats
    memories_m: tuple[float, ...] = (3.0, 20.0, np.inf)
    """An input's swings are its departures from running means. The last mean is the head's."""
    heating_s: tuple[float, ...] = (100.0, 400.0, 1600.0)
    """Between them, these lags make up however fast the rolls really swell and cool."""
    last: Pieces = field(default_factory=Pieces.long_ago)
    means: Floats = field(default_factory=empty)
    heat: Floats = field(default_factory=empty)
    wear: float = 0.0

    @property
    def ripple_period_m(self) -> float | None:
        return np.median(self.eccentricity.periods_m).item() if self.eccentricity else None

    @property
    def expected_mm(self) -> Floats:
        """For each term, the standard deviation of its weight before any reading."""
        inputs, stretch_mm = len(self.centre), self.centre[STRETCH]
        shares = [
            *(_OFFSET, _MODULUS, _CURVATURE, _OIL_FILM),
            *[_INPUT] * 2 * (inputs - SPEED),
            *[_SWELLING] * len(self.heating_s),
            _WEAR,
            *[_SWING] * inputs * len(self.memories_m),
        ]
        # A ripple is in mm already, and counts about once.
        return np.append(stretch_mm * np.array(shares), [1.0, 1.0] if self.eccentricity else [])

    def follow(self, pieces: Pieces, inputs: Floats) -> Floats:
        """The terms (pieces, terms) of these pieces, of which there is at least one."""
        before = self.last.then(pieces)[:-1]
        begins = pieces.run != before.run
        moved_m = np.where(begins, 0.0, pieces.length_m - before.length_m)
        # A leap is the bite of the head or a fault, and the values before it would only mislead.
        steps = np.diff(inputs, axis=0, prepend=self.last_inputs[None])
        begins |= (np.abs(steps) > _SWINGS_TO_CLIP * self.swing).any(axis=1)
        terms = [
            self._spring(inputs),
            self._rolls(pieces, before, moved_m * inputs[:, STRETCH]),
            self._swings(inputs, moved_m, begins),
        ]
        if self.eccentricity:
            ripples = self.eccentricity.follow(steps[:, :SPEED], pieces.length_m, moved_m, begins)
            terms.append(ripples)
        self.last, self.last_inputs = pieces[-1:], inputs[-1]
        return np.hstack(terms)

    def _spring(self, inputs: Floats) -> Floats:
        load = inputs[:, STRETCH] / self.centre[STRETCH]
        speed = inputs[:, SPEED] / self.centre[SPEED] if self.has_speed else load
        standard = ((inputs - self.centre) / self.spread)[:, SPEED:]
        oil_film = speed / (speed + load) * 4 - 2
        shape = np.column_stack([np.ones(len(load)), load - 1, (load - 1) ** 2, oil_film])
        return np.hstack([shape, standard, standard * load[:, None]])

    def _rolls(self, pieces: Pieces, before: Pieces, work: Floats) -> Floats:
        """How warm the rolls are by each lag, from 0 to 1, and how worn."""
        same_rolls, under_load = pieces.campaign == before.campaign, pieces.run == before.run
        elapsed_s = pieces.time - before.time
        start = self.heat if len(self.heat) else np.zeros(len(self.heating_s))
        loaded = under_load[:, None]
        heat = np.hstack(
            [
                exponential_means(loaded, warm, same_rolls * np.exp(-elapsed_s / lag_s))
                for warm, lag_s in zip(start[:, None], self.heating_s, strict=True)
            ]
        )
        worked = self.wear + work.cumsum()
        wear = worked - np.maximum.accumulate(np.where(same_rolls, 0.0, worked))
        self.heat, self.wear = heat[-1].copy(), wear.item(-1)
        return np.column_stack([heat[1:], wear / self.wear_scale])

    def _swings(self, inputs: Floats, moved_m: Floats, begins: Bools) -> Floats:
        start = self.means if len(self.means) else np.zeros((len(self.memories_m), inputs.shape[1]))
        means = np.array(
            [
                exponential_means(inputs, mean, np.exp(-moved_m / memory_m) * ~begins)[1:]
                for mean, memory_m in zip(start, self.memories_m, strict=True)
            ]
        )
        self.means = means[:, -1].copy()
        swings = (inputs - means) / self.swing
        return np.hstack([*swings.clip(-_SWINGS_TO_CLIP, _SWINGS_TO_CLIP)])
