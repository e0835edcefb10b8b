"""How bars would have run under other presets, and whether that is better than the crews did."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sublance.base.arrays import Bools, Floats
from sublance.base.store import stored
from sublance.engine.events import Columns
from sublance.engine.intake.good_coils import OFF_CENTRE

FEWEST_BARS = 30
_BATCH = 5
"""Neighbouring bars are alike, so the spread is taken between batches of so many."""
_WEDGE_ALLOWANCE = 1.05
COMPARED_BARS, _LATEST_BARS, _JUDGED_EVERY = 300, 60, 10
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


def tamed(outcomes: Floats, crews_rms: Floats) -> Floats:
    return outcomes.clip(-_WILD * crews_rms, _WILD * crews_rms)


def under_ours(bars: Compared, effect: Effect, crews_rms: Floats) -> Floats:
    """(bars, outcomes): how they would have run under our presets."""
    return np.asarray(tamed(bars.outcomes, crews_rms) + bars.moves @ effect.slopes.T)


def benefit_of(bars: Compared, effect: Effect, crews_rms: Floats) -> Benefit | None:
    """None if there are too few bars to say.

    A bar that the crew set is paired with itself, moved by the effect of the difference in presets.
    One that ran on ours stands against the crews' usual RMS. The interval allows for the luck of
    the bars and for the error in the effect.
    """
    count = len(bars)
    if count < FEWEST_BARS:
        return None
    measured, ours = tamed(bars.outcomes, crews_rms), under_ours(bars, effect, crews_rms)
    theirs_squared = np.where(bars.followed[:, None], crews_rms**2, measured**2)
    our_mean, their_mean = (squares.mean(axis=0) + 1e-12 for squares in (ours**2, theirs_squared))

    # Both variances are those of the log of the ratio of the mean squares.
    influence = ours**2 / our_mean - theirs_squared / their_mean
    batches = influence[count % _BATCH :].reshape(-1, _BATCH, 2).mean(axis=1)
    by_luck = batches.var(axis=0, ddof=1) / len(batches)
    gradient = 2 * ours.T @ bars.moves / (count * our_mean[:, None])
    by_effect = np.einsum("os,ost,ot->o", gradient, effect.covariance, gradient)
    students_t = 1.96 + 3 / (len(batches) - 1)
    margin = np.exp((students_t * np.sqrt(by_luck + by_effect) / 2).clip(max=50))
    ratio = np.sqrt(our_mean / their_mean)
    return Benefit(
        *map(Ratio, ratio.tolist(), (ratio / margin).tolist(), (ratio * margin).tolist())
    )


@stored("levelling-evidence")
class Evidence:
    """Whether the latest bars show that our presets help."""

    effect: Effect
    crews_rms: Floats
    least_gain: float
    """The share by which they must be shown to lessen the off-centre.

    It pays for what the comparison cannot see: with ours in use, the crews stop trimming those
    stands.
    """
    compared: Compared
    helps: bool = False
    ratio: float = 1.0
    """The off-centre under our presets over the crews', when it was last judged."""
    since_judged: int = 0
    stopped: bool = False

    def add(self, bar: Compared) -> None:
        if not self.stopped:
            self.compared = self.compared.then(bar)[-COMPARED_BARS:]
            self.since_judged += 1
            if self.since_judged >= _JUDGED_EVERY:
                self.judge()

    def note_alarm(self, stopped: bool) -> None:
        """A bad spell is the alarm's to deal with. Here it would outweigh all else, long after."""
        if stopped and not self.stopped:
            self.compared = self.compared[:-_LATEST_BARS]
            self.judge()
        self.stopped = stopped

    def judge(self) -> None:
        """It takes proof to start giving presets, and only the balance of the evidence to stop."""
        self.since_judged = 0
        whole, latest = self._benefit(self.compared), self._benefit(self.compared[-_LATEST_BARS:])
        if whole and latest:
            self.ratio = whole.off_centre.value
            if self.helps:
                # Presets that were issued before the last outcomes came, or that a crew touched up,
                # pass for the crews' own. Ours gain little on those, but keep their lead of old.
                ours = under_ours(self.compared, self.effect, self.crews_rms)[:, OFF_CENTRE]
                of_old = np.sqrt(np.mean(ours**2)) / self.crews_rms[OFF_CENTRE]
                self.ratio = min(self.ratio, float(of_old))
            goes_on = self.helps and self.ratio < 1 - self.least_gain / 2 and not whole.harms
            self.helps = (goes_on or whole.is_shown(self.least_gain)) and latest.off_centre.low <= 1

    def _benefit(self, bars: Compared) -> Benefit | None:
        """The wedge wanders with the last stands, so only what our moves add to it is our doing."""
        paired = replace(bars, followed=np.zeros(len(bars), bool))
        found, of_moves = (benefit_of(each, self.effect, self.crews_rms) for each in (bars, paired))
        return Benefit(of_moves.wedge, found.off_centre) if found and of_moves else None
