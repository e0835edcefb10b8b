"""The fixed, random part of an echo state network. It needs no lab results, so it is a feature."""

from dataclasses import field
from typing import Self

import numpy as np

from sublance.base.arrays import Floats, empty
from sublance.base.store import stored
from sublance.models.checks import check_number
from sublance.numerics.echo import echo_states, spectral_radius
from sublance.numerics.linear import one_blas_thread

_MOST_UNITS = 2000
_BIAS = 0.5


@stored("reservoir")
class Reservoir:
    """Turns standardised readings into states that hold a fading memory of them."""

    units: int = 100
    leak: float = 0.9
    """The share of the state that each row renews."""
    spectral_radius: float = 0.8
    """The largest absolute eigenvalue of the recurrent weights. Nearer 1 remembers longer."""
    input_scaling: float = 0.2
    """The spread of what the inputs add to a unit, however many inputs there are."""
    density: float = 0.1
    """The share of the units that each one listens to."""
    washout: int = 20
    """How many first states a readout should skip, as they still recall the start from rest."""
    random_state: int = 0
    input_weights_: Floats = field(default_factory=empty)
    recurrent_weights_: Floats = field(default_factory=empty)
    bias_: Floats = field(default_factory=empty)

    def build(self, n_inputs: int) -> Self:
        """Draw the weights."""
        self._check()
        random, shape = np.random.default_rng(self.random_state), (self.units, self.units)
        # Every unit has a link, so there is a loop, and the radius that is divided by is not 0.
        links = np.arange(self.units) < max(round(self.density * self.units), 1)
        W = random.permuted(np.broadcast_to(links, shape), axis=1) * random.standard_normal(shape)
        with one_blas_thread():
            radius = spectral_radius(W)
        self.recurrent_weights_ = W * (self.spectral_radius / radius)
        spread = self.input_scaling / np.sqrt(max(n_inputs, 1))
        self.input_weights_ = random.normal(0, spread, (self.units, n_inputs))
        # Without a bias the states are odd in the inputs, and no readout could make a square.
        self.bias_ = random.uniform(-_BIAS, _BIAS, self.units)
        return self

    def run(self, X: Floats, state: Floats | None = None) -> Floats:
        """The state (n, units) after each row, from `state` or from rest. Changes nothing."""
        drive = X @ self.input_weights_.T
        drive += self.bias_
        start = np.zeros(self.units) if state is None else state
        return echo_states(drive, self.recurrent_weights_, self.leak, start)

    def washout_rows(self, count: int) -> int:
        """The washout of a series of `count` rows, of which it takes a quarter at most."""
        return min(self.washout, count // 4)

    def _check(self) -> None:
        check_number(self, "units", 1, _MOST_UNITS, whole=True)
        check_number(self, "leak", 0.001, 1)
        check_number(self, "density", 0, 1)
        for name in ("spectral_radius", "input_scaling"):
            check_number(self, name, 0)
        for name in ("washout", "random_state"):
            check_number(self, name, 0, whole=True)
