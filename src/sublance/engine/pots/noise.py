"""How noisy each pot's resistance is, as its own log shows.

A filter that has the noise right is surprised by one standard deviation at a time, and at random.
Surprises that agree with the one before call for more wave, and those that agree with the last half
hour's call for more wander of the level.
"""

from typing import Self

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.store import stored
from sublance.engine.pots.per_pot import PerPot

_RATE, _FIRST_RATES = 0.005, 10
_FIRST_VARIANCE = 0.03
_RUN_HOURS = 0.5
_SWING_HOURS, _CYCLE_HOURS, _EVIDENCE_HOURS = 0.15, 4.0, 6.0
_DEVIATIONS = 4.0


@stored("pot-noise")
class ResistanceNoise(PerPot):
    jitter: Floats
    """The variance that is new in each row."""
    wave: Floats
    """The variance that lasts some minutes."""
    wander: Floats
    """A factor on the variance by which the level and its drift wander."""
    hours: Floats
    """For how long these have been learned."""
    last_surprise: Floats
    run: Floats
    """The surprises of the last half hour, summed to a standard deviation of one."""
    surplus: Floats
    """By how many points an hour the counted feed has lately exceeded the consumption."""
    swing: Floats
    """The same of the last minutes, less that: above 0 in an overfeed."""
    agreement: Floats
    """The sum of surprise times swing over the last hours."""
    agreement_variance: Floats

    @classmethod
    def new(cls, pots: Ints) -> Self:
        jitter, wave = np.full((2, len(pots)), _FIRST_VARIANCE)
        return cls(pots, jitter, wave, np.ones(len(pots)), *np.zeros((7, len(pots))))

    def learn(self, surprise: Floats, hours: Floats) -> None:
        """`surprise` is in standard deviations. Both are 0 where a row is to teach nothing."""
        self.hours += hours
        rate = np.where(hours > 0, _RATE * (1 + _FIRST_RATES / (1 + self.hours)), 0.0)
        excess, echo = surprise**2 - 1, surprise * self.last_surprise
        jitter = self.jitter * (1 + rate * (excess - echo))
        wave = self.wave * (1 + rate * (excess + echo))
        # Neither may vanish beside the other, or it could never grow back.
        self.wave[:] = np.maximum(np.maximum(wave, 0.1 * jitter), 1e-4)
        self.jitter[:] = np.maximum(np.maximum(jitter, 0.075 * wave), 1e-4)
        wander = self.wander * (1 + 0.7 * rate * surprise * self.run)
        self.wander[:] = np.minimum(np.maximum(wander, 0.25), 12)
        kept = np.exp(hours / -_RUN_HOURS)
        run = kept * self.run + np.sqrt(1 - kept**2) * surprise
        self.run[:], self.last_surprise[:] = np.minimum(np.maximum(run, -3), 3), surprise

        kept = np.exp(hours / -_EVIDENCE_HOURS)
        self.agreement[:] = kept * self.agreement + surprise * self.swing
        self.agreement_variance[:] = kept**2 * self.agreement_variance + (hours > 0) * self.swing**2

    def follow_feed(self, excess: Floats, hours: Floats) -> None:
        """`excess` is the points that were fed in these hours, less those that were consumed."""
        self.surplus += (excess - hours * self.surplus) / (_CYCLE_HOURS + hours)
        self.swing += (excess - hours * (self.surplus + self.swing)) / (_SWING_HOURS + hours / 2)

    def shows_lean_arm(self) -> Bools:
        """Whether the resistance keeps falling in overfeeds, and rising between, unforeseen."""
        return np.asarray(self.agreement < -_DEVIATIONS * np.sqrt(self.agreement_variance))
