"""A Kalman filter for the gaugemeter's error: steady weights on its terms, and three offsets.

One offset drifts through a campaign and starts afresh with new rolls. One belongs to the coil. One
fades within some metres of strip. So a reading is shared out between what will still hold at the
next coil's head and what will not.
"""

from collections.abc import Callable
from dataclasses import field
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from sublance.base.arrays import Floats, Ints
from sublance.base.store import stored
from sublance.engine.stand.cross_check import Use
from sublance.engine.stand.pieces import Pieces

_CAMPAIGN, _COIL, _LOCAL, _OFFSETS = 0, 1, 2, 3

Judge = Callable[[float, float], Use]
"""Is told each reading's miss in turn, and the standard deviation that is expected of it."""


@stored("stand-noise", fixed=True)
class StandNoise:
    """Standard deviations in mm."""

    reading: float
    drift: float
    """Of the campaign's offset, over 100 m."""
    coil: float
    local: float
    new_rolls: float
    local_memory_m: float = 10.0
    roll_change_s: float = 600.0
    """A pause this long may hide a roll change."""
    forgetting: float = 1e-5
    """The share of what is known of the weights that is given up with each coil."""


class Filtered(NamedTuple):
    error_mm: Floats
    """The gaugemeter's error that is expected of each piece."""
    sd_mm: Floats
    """How far the gauge's reading may be from that."""


class _Transition(NamedTuple):
    """What becomes of each offset between two pieces. Both are (pieces, offsets)."""

    kept: Floats
    added_variance: Floats


@stored("stand-kalman")
class StandKalman:
    noise: StandNoise
    prior_variance: Floats
    mean: Floats
    covariance: Floats
    last: Pieces = field(default_factory=Pieces.long_ago)
    """The piece of the last reading."""

    @classmethod
    def of(cls, noise: StandNoise, expected_mm: Floats, zero_mm: float) -> Self:
        """`expected_mm` is the standard deviation of each term's weight.

        The first term is the constant one, whose weight starts at `zero_mm`.
        """
        variance = np.append(np.zeros(_OFFSETS), expected_mm**2)
        mean = np.zeros(len(variance))
        mean[_OFFSETS] = zero_mm
        return cls(noise, variance, mean, np.diag(variance))

    def start_afresh(self) -> None:
        """Keep the weights, but be no surer of them than before the first reading."""
        self.covariance = self.covariance + np.diag(self.prior_variance)

    def replay(
        self,
        read: Pieces,
        read_terms: Floats,
        errors_mm: Floats,
        asked: Pieces,
        asked_terms: Floats,
        known: Ints,
        judge: Judge,
    ) -> Filtered:
        """Learn the pieces `read`, and estimate each one `asked` from the first `known` of them."""
        lasts = self.last.then(read)
        steps, reaches = self._transition(lasts[:-1], read), self._transition(lasts[known], asked)
        new_coils = (read.run != lasts.run[:-1]).tolist()
        learned = np.hstack([np.ones((len(read), _OFFSETS)), read_terms])
        wanted = np.hstack([reaches.kept, asked_terms])
        self.mean, self.covariance = self.mean.copy(), self.covariance.copy()

        means, spread = np.empty((len(lasts), len(self.mean))), np.empty_like(wanted)
        bounds = known.searchsorted(np.arange(len(lasts) + 1)).tolist()
        for count, (first, stop) in enumerate(pairwise(bounds)):
            means[count] = self.mean
            np.dot(wanted[first:stop], self.covariance, out=spread[first:stop])
            if count < len(read):
                self._move_on(steps.kept[count], steps.added_variance[count], new_coils[count])
                self._learn(learned[count], errors_mm.item(count), judge)
        self.last = lasts[-1:]

        variance = np.vecdot(spread, wanted) + reaches.added_variance.sum(axis=1)
        return Filtered(np.vecdot(means[known], wanted), np.sqrt(variance + self.noise.reading**2))

    def _transition(self, earlier: Pieces, later: Pieces) -> _Transition:
        noise, same_run = self.noise, earlier.run == later.run
        same_rolls = earlier.campaign == later.campaign
        moved_m = later.length_m - earlier.length_m
        pause_s = np.where(same_run, 0.0, later.time - earlier.time)
        new_rolls = np.where(same_rolls, np.minimum(pause_s / noise.roll_change_s, 1.0) ** 3, 1.0)
        local = np.where(same_run, np.exp(-np.abs(moved_m) / noise.local_memory_m), 0.0)
        added = [
            noise.drift**2 * same_rolls * moved_m / 100 + noise.new_rolls**2 * new_rolls,
            np.where(same_run, 0.0, noise.coil**2),
            noise.local**2 * (1 - local**2),
        ]
        return _Transition(np.column_stack([same_rolls, same_run, local]), np.column_stack(added))

    def _move_on(self, kept: Floats, added_variance: Floats, new_coil: bool) -> None:
        covariance = self.covariance
        if new_coil:
            covariance += self.noise.forgetting * (np.diag(self.prior_variance) - covariance)
        self.mean[:_OFFSETS] *= kept
        covariance[:_OFFSETS] *= kept[:, None]
        covariance[:, :_OFFSETS] *= kept
        diagonal = covariance.reshape(-1)[:: len(covariance) + 1]  # A view that can be written.
        diagonal[:_OFFSETS] += added_variance

    def _learn(self, terms: Floats, error_mm: float, judge: Judge) -> None:
        miss_mm = error_mm - terms.dot(self.mean).item()
        gain, sd_mm = self._gain(terms)
        use = judge(miss_mm, sd_mm)
        if use is Use.HOLD:
            return
        if use is Use.AFRESH:
            self.start_afresh()
        if use is not Use.LEARN:
            # The offset takes all of a step, so that the weights are not bent to explain it.
            self.covariance[_CAMPAIGN, _CAMPAIGN] += miss_mm**2
            gain, sd_mm = self._gain(terms)
        gain /= sd_mm
        self.mean += gain * (miss_mm / sd_mm)
        self.covariance -= gain[:, None] * gain

    def _gain(self, terms: Floats) -> tuple[Floats, float]:
        """The covariance of the state with a reading, and the reading's standard deviation."""
        gain = self.covariance.dot(terms)
        return gain, (terms.dot(gain).item() + self.noise.reading**2) ** 0.5
