"""Presets of ours beside those that were used, on bars that have been rolled."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sublance.base.arrays import Bools, Floats
from sublance.engine.levelling.benefit import (
    Benefit,
    Compared,
    Effect,
    benefit_of,
    is_followed,
    is_sound,
    tamed,
    under_ours,
)

_RMS_TO_MEAN_SIZE = (2 / np.pi) ** 0.5
"""For a normal distribution about zero."""


@dataclass
class Comparison:
    ours: Floats
    used: Floats
    """Both (bars, stands), in mm."""
    outcomes: Floats
    """(bars, outcomes), as measured."""
    effect: Effect
    crews_rms: Floats
    tolerance: Floats
    least_gain: float

    @cached_property
    def counted(self) -> Bools:
        """The bars that have all of these, and no logger's code for a preset."""
        sound = is_sound(self.ours - self.used)
        return np.asarray(sound & np.isfinite(self.outcomes).all(axis=1))

    @cached_property
    def bars(self) -> Compared:
        moves = (self.ours - self.used)[self.counted]
        return Compared(self.outcomes[self.counted], moves, is_followed(moves, self.tolerance))

    @cached_property
    def benefit(self) -> Benefit | None:
        return benefit_of(self.bars, self.effect, self.crews_rms)

    @property
    def expected(self) -> Floats:
        """(counted bars, outcomes): how they would have run under our presets."""
        return under_ours(self.bars, self.effect, self.crews_rms)

    @property
    def measured_rms(self) -> Floats:
        return np.sqrt(np.mean(tamed(self.bars.outcomes, self.crews_rms) ** 2, axis=0))

    @property
    def expected_rms(self) -> Floats:
        return np.sqrt(np.mean(self.expected**2, axis=0))

    @property
    def crews_usual_size(self) -> Floats:
        """Each outcome's mean size. As in `benefit`, the fit stands in for a bar set by us."""
        measured = np.abs(tamed(self.bars.outcomes, self.crews_rms))
        in_the_fit = _RMS_TO_MEAN_SIZE * self.crews_rms
        return np.asarray(np.where(self.bars.followed[:, None], in_the_fit, measured).mean(axis=0))

    @property
    def expected_usual_size(self) -> Floats:
        return np.asarray(np.abs(self.expected).mean(axis=0))

    @property
    def verdict(self) -> str:
        if self.benefit is None:
            return "too-little-data"
        if self.benefit.is_shown(self.least_gain):
            return "better"
        return "worse" if self.benefit.harms else "no-better"

    @property
    def summary(self) -> dict[str, Any]:
        found: dict[str, Any] = {"bars": len(self.bars), "verdict": self.verdict}
        if self.benefit:
            for name, rms, ratio in zip(
                ("wedge_um", "off_centre_mm"), self.measured_rms.tolist(), self.benefit, strict=True
            ):
                found[name] = {
                    "measured_rms": rms,
                    "ratio": ratio.value,
                    "low": ratio.low,
                    "high": ratio.high,
                }
        return found
