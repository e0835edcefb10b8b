"""Two Kalman filters for each pot: one takes its feeders to be clear, and one to be blocked.

A single filter must always allow for a blockage, and then reads every ripple of the resistance as
a change of the feed. With two, the mass balance is trusted until the resistance clearly denies it.
This is the interacting multiple model filter of Blom and Bar-Shalom, with no physics of its own.
"""

from dataclasses import replace
from typing import Self

import numpy as np

from sublance.base.arrays import Floats
from sublance.base.store import stored
from sublance.engine.pots.per_pot import PerPot
from sublance.engine.pots.states import FEEDER_FAULT, LEAST, MOST, OWN

CLEAR, BLOCKED = range(2)
_FAULT, _FAULT_DEVIATION = -0.35, 0.2
"""What a blockage is taken to be when it begins."""


@stored("bath-beliefs")
class TwoFilters(PerPot):
    """After a pot's own states come its slots, each a copy of its alumina when it was sampled.

    An analysis measures that copy, and so corrects the present without rewriting the past.
    """

    state: Floats
    """(states, 2, pots)."""
    covariance: Floats
    """(states, states, 2, pots)."""
    blocked: Floats
    """The chance that the second filter is the right one."""

    def with_slots(self, slots: int) -> Self:
        """The same with so many slots. An unused slot changes nothing, but costs time."""
        size = len(OWN) + slots
        if size == len(self.state):
            return self
        added, none = (0, max(size - len(self.state), 0)), (0, 0)
        return replace(
            self,
            state=np.pad(self.state[:size], (added, none, none)),
            covariance=np.pad(self.covariance[:size, :size], (added, added, none, none)),
        )

    def mean(self, values: Floats) -> Floats:
        """Of (2, pots) values, over the two filters."""
        return np.asarray(values[CLEAR] + self.blocked * (values[BLOCKED] - values[CLEAR]))

    def variance(self, values: Floats, variances: Floats) -> Floats:
        """That within each filter, and that between them."""
        between = self.blocked * (1 - self.blocked) * (values[BLOCKED] - values[CLEAR]) ** 2
        return np.asarray(np.maximum(self.mean(variances), 0) + between)

    def mix(self, blocks: Floats, clears: Floats) -> None:
        """Allow for the chances that a clear feeder blocks, and that a blocked one clears."""
        x, P = self.state, self.covariance
        cleared, begun = self.blocked * clears, (1 - self.blocked) * blocks
        self.blocked += begun - cleared
        # Each filter takes over so much of the other.
        share = np.array([cleared / (1 - self.blocked), begun / self.blocked])
        x[FEEDER_FAULT, CLEAR] = _FAULT
        apart = x[:, ::-1] - x
        x += share * apart
        change = apart[:, None] * ((1 - share) * apart)
        change += P[:, :, ::-1]
        change -= P
        change *= share
        P += change
        P[FEEDER_FAULT, FEEDER_FAULT, BLOCKED] += share[BLOCKED] * _FAULT_DEVIATION**2
        x[FEEDER_FAULT, CLEAR] = P[FEEDER_FAULT, :, CLEAR] = P[:, FEEDER_FAULT, CLEAR] = 0

    def correct(self, cross_covariance: Floats, precision: Floats, innovation: Floats) -> None:
        """The Kalman update. `precision` is 1 over the innovation's variance, or 0 to skip."""
        # Its root goes to both factors, which keeps the covariance symmetric to the last bit.
        root = np.sqrt(precision)
        gain = cross_covariance * root
        self.state += gain * (root * innovation)
        self.covariance -= gain[:, None] * gain

    def weigh(self, misfits: Floats) -> None:
        """Bayes's rule. A filter's misfit is -2 times the log of its likelihood."""
        evidence = np.minimum(np.maximum(misfits[CLEAR] - misfits[BLOCKED], -60), 60)
        weight = self.blocked * np.exp(evidence / 2)
        chance = weight / (weight + 1 - self.blocked)
        self.blocked[:] = np.minimum(np.maximum(chance, 1e-5), 1 - 1e-4)

    def keep_in_bounds(self) -> None:
        own = self.state[: len(OWN)]
        np.minimum(np.maximum(own, LEAST, out=own), MOST, out=own)


def misfit(innovation: Floats, variance: Floats) -> Floats:
    """-2 times the log of a normal density, but for a constant."""
    return np.asarray(innovation**2 / variance + np.log(variance))
