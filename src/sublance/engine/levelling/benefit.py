"""How bars would have run under other presets, and whether that is better than the crews did."""

from typing import NamedTuple

import numpy as np

from sublance.base.arrays import Bools, Floats
from sublance.base.store import stored
from sublance.engine.events import Columns

FEWEST_BARS = 30
_BATCH = 5
"""Neighbouring bars are alike, so the spread is taken between batches of so many."""
_WEDGE_ALLOWANCE = 1.05
"""Presets harm the wedge if they are shown to make it over so many times as large."""
_WILD_MOVE_MM = 5.0
"""No finishing stand is tilted so much further than it should be."""
_WILD = 4.0
"""An outcome counts as at most so many times the crews' RMS, so that one cobble decides nothing."""


@stored("levelling-effect", fixed=True)
class Effect:
    """What 1 mm of each stand's preset does to the wedge in µm, and to the off-centre in mm."""

    slopes: Floats
    """(outcomes, stands)."""
    covariance: Floats
    """(outcomes, stands, stands), of the errors in those slopes."""


@stored("levelling-compared-bars", fixed=True)
class Compared(Columns):
    """Rolled bars that had presets of ours, whether or not those were used."""

    outcomes: Floats
    """(bars, outcomes), as measured."""
    moves: Floats
    """(bars, stands): our presets less those that were used, in mm."""
    followed: Bools
    """Where ours were used, so that nobody knows what the crew would have set."""


class Ratio(NamedTuple):
    """An outcome's RMS under our presets over that under the crews', with its 95 % interval."""

    value: float
    low: float
    high: float


class Benefit(NamedTuple):
    wedge: Ratio
    off_centre: Ratio

    @property
    def harms_wedge(self) -> bool:
        return self.wedge.low > _WEDGE_ALLOWANCE

    @property
    def harms(self) -> bool:
        return self.off_centre.low > 1 or self.harms_wedge

    def is_shown(self, least_gain: float) -> bool:
        return self.off_centre.high < 1 - least_gain and not self.harms_wedge


def is_sound(moves: Floats) -> Bools:
    """Whether no preset is blank, or a logger's code."""
    return np.asarray((np.abs(moves) <= _WILD_MOVE_MM).all(axis=-1))


def is_followed(moves: Floats, tolerance: Floats) -> Bools:
    return np.asarray((np.abs(moves) <= tolerance).all(axis=-1))


def winsorised(outcomes: Floats, crews_rms: Floats) -> Floats:
    return outcomes.clip(-_WILD * crews_rms, _WILD * crews_rms)


def under_ours(bars: Compared, effect: Effect, crews_rms: Floats) -> Floats:
    """(bars, outcomes): how they would have run under our presets."""
    return np.asarray(winsorised(bars.outcomes, crews_rms) + bars.moves @ effect.slopes.T)


def benefit_of(bars: Compared, effect: Effect, crews_rms: Floats) -> Benefit | None:
    """None if there are too few bars to say.

    A bar that the crew set is paired with itself, moved by the effect of the difference in presets.
    One that ran on ours stands against the crews' usual RMS. The interval allows for the luck of
    the bars and for the error in the effect.
    """
    count = len(bars)
    if count < FEWEST_BARS:
        return None
    measured, ours = winsorised(bars.outcomes, crews_rms), under_ours(bars, effect, crews_rms)
    theirs_squared = np.where(bars.followed[:, None], crews_rms**2, measured**2)
    our_mean, their_mean = (squares.mean(axis=0) + 1e-12 for squares in (ours**2, theirs_squared))

    # Both variances are those of the log of the ratio of the mean squares.
    influence = ours**2 / our_mean - theirs_squared / their_mean
    batches = influence[count % _BATCH :].reshape(-1, _BATCH, 2).mean(axis=1)
    by_luck = batches.var(axis=0, ddof=1) / len(batches)
    gradient = 2 * ours.T @ bars.moves / (count * our_mean[:, None])
    by_effect = np.einsum("os,ost,ot->o", gradient, effect.covariance, gradient)
    students_t = 1.96 + 3 / (len(batches) - 1)  # Close to its 97.5 % point, from six batches on.
    margin = np.exp((students_t * np.sqrt(by_luck + by_effect) / 2).clip(max=50))
    ratio = np.sqrt(our_mean / their_mean)
    return Benefit(
        *map(Ratio, ratio.tolist(), (ratio / margin).tolist(), (ratio * margin).tolist())
    )
