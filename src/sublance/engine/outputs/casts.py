"""From an estimate and its band to the chances that a furnace's operator asks about."""

from dataclasses import field, replace

import numpy as np
from numpy.typing import ArrayLike

from sublance.base.arrays import Floats
from sublance.base.store import stored
from sublance.engine.events import Estimates
from sublance.engine.pipeline import Output
from sublance.engine.rows import Cells, Column
from sublance.engine.sensor.band import COVERAGE

CALLS = ("falling", "steady", "rising")
_OF_A_CAST = (
    *("estimate", "low", "high", "last", "call", "probability", *CALLS),
    *("below_window", "above_window", "status"),
)
CHECKS = ("call_chances", "window_chances")
HOLD, OFF, UNTESTED = "hold", "off", "untested"
_AS_THE_BAND_SAYS = (1.0, 1.0, 1.0)
_CALLS_OR_NONE = np.array([*CALLS, ""], object)


@stored("cast-outlook", fixed=True)
class CastOutlook(Output):
    """Gives `cast1_estimate` and so on. Silicon is in per cent, and a chance is a share."""

    casts: int
    factor: float
    """The per cent that one unit of the lab's column stands for."""
    window: tuple[float, float]
    """The lowest and highest silicon wanted."""
    dead_band: float
    """The largest change that is steady."""
    resolution: float
    """The last digit that the lab reports."""
    checks: list[list[str]] = field(default_factory=list)
    """For each cast ahead and each of `CHECKS`, what the backtest found of those chances."""
    window_factors: list[list[float]] = field(default_factory=list)
    """For each cast ahead, how many times as often as the band says the backtest's casts ended
    below, inside and above the window."""

    @property
    def names(self) -> list[str]:
        return [
            f"cast{cast}_{name}"
            for cast in range(1, self.casts + 1)
            for name in (*_OF_A_CAST, *CHECKS)
        ]

    def applied(self, answer: Estimates, estimates: list[Estimates], cells: Cells) -> Estimates:
        columns: list[Column] = []
        for place, cast in enumerate(estimates):
            columns += self.of_cast(place, cast).values()
        return replace(answer, outputs=answer.outputs | dict(zip(self.names, columns, strict=True)))

    def of_cast(self, place: int, estimates: Estimates) -> Cells:
        """The outlook of one cast ahead, with what the backtest found. The next has place 0."""
        factors = self.window_factors[place] if self.window_factors else _AS_THE_BAND_SAYS
        checks = self.checks[place] if self.checks else [UNTESTED] * len(CHECKS)
        return self.of(estimates, factors) | {
            name: np.full(len(estimates), found, object)
            for name, found in zip(CHECKS, checks, strict=True)
        }

    def of(self, estimates: Estimates, window_factors: ArrayLike = _AS_THE_BAND_SAYS) -> Cells:
        """One sensor's outlook for each of its rows. The call is against the last known cast."""
        estimate, low, high, last = self.factor * np.array(
            [estimates.estimate, estimates.low, estimates.high, estimates.baseline]
        )
        # The lab rounds, so a result passes a limit only when the truth is half a digit beyond it.
        half_digit, half_band = self.resolution / 2, high - estimate
        lowest, highest = self.window
        falling = chance_under(last - self.dead_band - half_digit, estimate, half_band)
        rising = 1 - chance_under(last + self.dead_band + half_digit, estimate, half_band)
        chances = np.array([falling, 1 - falling - rising, rising])
        likeliest = np.where(np.isnan(falling), len(CALLS), chances.argmax(axis=0))
        below = chance_under(lowest - half_digit, estimate, half_band)
        above = 1 - chance_under(highest + half_digit, estimate, half_band)
        weights = np.column_stack([below, 1 - below - above, above]) * np.asarray(window_factors)
        below, _inside, above = weights.T / weights.sum(axis=1)
        return {
            "estimate": estimate,
            "low": low,
            "high": high,
            "last": last.round(9),  # A change of unit must not show in the lab's own digits.
            "call": _CALLS_OR_NONE[likeliest],
            "probability": chances.max(axis=0),
            **dict(zip(CALLS, chances, strict=True)),
            "below_window": below,
            "above_window": above,
            "status": estimates.status,
        }


def chance_under(limit: Floats | float, estimate: Floats, half_band: Floats) -> Floats:
    """The chance that the truth is under `limit`. All three arguments are in the same unit.

    Errors are taken to be logistic, which has heavier tails than normal, and to fit the band.

    >>> chance_under(0.6, np.array([0.5, 0.6]), np.array([0.1, 0.1])).round(3)
    array([0.95, 0.5 ])
    """
    scale = half_band / np.log((1 + COVERAGE) / (1 - COVERAGE))
    return (1 + np.tanh((limit - estimate) / (2 * scale))) / 2
