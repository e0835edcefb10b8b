"""The part of a value that no variable of the bar explains, and that neighbouring bars share."""

from dataclasses import replace
from typing import Self

import numpy as np

from sublance.base.arrays import Bools, Floats
from sublance.base.store import stored

_LASTING_BARS = 1000
"""In so many bars, the lasting part may wander as far as the passing part usually reaches."""
_OUTLIER_AT = 3.0
_LEAN_KEPT, _JUMP_AT = 0.75, 1.5
"""Three outliers in a row on one side take the lean over this. It is four standard deviations."""


@stored("levelling-level-law", fixed=True)
class LevelLaw:
    """How the level of each of several values moves, as a mill's history showed."""

    kept: Floats
    """The share of it that is left a bar later."""
    kept_at_change: Floats
    """The share of that which also outlives a roll change."""
    variance: Floats
    noise: Floats
    """The variance of one bar about the level."""


@stored("levelling-level", fixed=True)
class Level:
    """A Kalman filter for each value, of a passing part and a lasting one.

    Wear, heat and the crews' trims pass. What jumps and stays, as after a new zeroing, lasts.
    """

    law: LevelLaw
    passing: Floats
    lasting: Floats
    passing_variance: Floats
    lasting_variance: Floats
    covariance: Floats
    lean: Floats
    """A running mean of the latest surprises, in standard deviations."""
    jumped: Bools
    """Which values the latest bar showed to have jumped."""
    bar: int
    campaign: int
    """The number of the bar that this is the level at, and how many roll changes came before it."""

    @classmethod
    def unknown(cls, law: LevelLaw, bar: int) -> Self:
        zeros, jumped = np.zeros(len(law.kept)), np.zeros(len(law.kept), bool)
        return cls(law, zeros, zeros, law.variance, zeros, zeros, zeros, jumped, bar, campaign=0)

    @property
    def mean(self) -> Floats:
        return self.passing + self.lasting

    @property
    def variance(self) -> Floats:
        return self.passing_variance + 2 * self.covariance + self.lasting_variance

    def at(self, bar: int, campaign: int) -> "Level":
        """As it is expected at a later bar."""
        law, bars = self.law, bar - self.bar
        kept = law.kept**bars * law.kept_at_change ** (campaign - self.campaign)
        return Level(
            law,
            kept * self.passing,
            self.lasting,
            law.variance + kept**2 * (self.passing_variance - law.variance),
            self.lasting_variance + law.variance * (bars / _LASTING_BARS),
            kept * self.covariance,
            self.lean,
            self.jumped,
            bar,
            campaign,
        )

    def after(self, seen: Floats) -> "Level":
        """Once its own bar has shown these values. A blank shows nothing."""
        known = np.isfinite(seen)
        surprise = np.where(known, seen - self.mean, 0.0)
        spread = np.sqrt(self.variance + self.law.noise)
        usual = (surprise / spread).clip(-_OUTLIER_AT, _OUTLIER_AT)
        lean = np.where(known, _LEAN_KEPT * self.lean + (1 - _LEAN_KEPT) * usual, self.lean)
        # One wild bar must not steer the next, but several on one side show a new level.
        jumped = np.abs(lean) > _JUMP_AT
        lasting_variance = self.lasting_variance + np.where(jumped, surprise**2, 0.0)
        surprise = np.where(jumped, surprise, usual * spread)

        with_passing = self.passing_variance + self.covariance
        with_lasting = lasting_variance + self.covariance
        weight = known / (with_passing + with_lasting + self.law.noise)
        return replace(
            self,
            passing=self.passing + weight * with_passing * surprise,
            lasting=self.lasting + weight * with_lasting * surprise,
            passing_variance=self.passing_variance - weight * with_passing**2,
            lasting_variance=lasting_variance - weight * with_lasting**2,
            covariance=self.covariance - weight * with_passing * with_lasting,
            lean=np.where(jumped, 0.0, lean),
            jumped=jumped,
        )
