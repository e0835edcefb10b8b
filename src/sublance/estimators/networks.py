"""The Levenberg-Marquardt network and the echo state network."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from sublance.base.arrays import Floats
from sublance.estimators.base import ModelEstimator, Regressor
from sublance.models.network import NetworkModel
from sublance.models.readout import ReadoutModel
from sublance.models.reservoir import Reservoir
from sublance.numerics.linear import one_blas_thread
from sublance.numerics.rows import slabs

_ROWS_AT_ONCE = 512
"""The reservoir's work on this many rows stays in the processor's cache."""


class LMNetwork(Regressor):
    """One tanh layer, trained by Levenberg-Marquardt. Rows are in time order; it scales them.

    Args:
        hidden: The number of hidden units. None chooses it by cross-validation.
        start: "nguyen-widrow", or "ga" or "pso" to search for the first weights.
        penalty: Weight decay. None finds it by the evidence rule, as MATLAB's `trainbr` does, and
            0 trains as `trainlm` does.
        goal: Training stops at this mean squared error, with the target scaled to [-1, 1].
        epochs: The most steps to take.
        validation: The share of the rows, the latest, that is held out to stop training early.
            None is 0.15 with a given penalty, and 0 under the evidence rule.
        patience: How many validation failures in a row stop training.
        tolerance: Training stops when five epochs gain less than this share of the loss. None is
            0.0001 with a given penalty, and under the evidence rule 10 / rows, at most 0.003.
        population: How many members a GA or PSO search has.
        generations: How long that search runs.
        search_samples: It scores its members on at most this many evenly spaced rows.
        random_state: The seed, a whole number.

    >>> X = np.random.default_rng(0).uniform(-2, 2, (300, 2))
    >>> network = LMNetwork(hidden=8, penalty=0, goal=1e-4).fit(X, X[:, 0] * X[:, 1])
    >>> network.stop_reason_, network.predict([[1.0, 1.5]]).round(1)
    ('goal', array([1.5]))
    """

    model_class = NetworkModel

    def __init__(
        self,
        hidden: int | None = NetworkModel.hidden,
        *,
        start: str = NetworkModel.start,
        penalty: float | None = NetworkModel.penalty,
        goal: float = NetworkModel.goal,
        epochs: int = NetworkModel.epochs,
        validation: float | None = NetworkModel.validation,
        patience: int = NetworkModel.patience,
        tolerance: float | None = NetworkModel.tolerance,
        population: int = NetworkModel.population,
        generations: int = NetworkModel.generations,
        search_samples: int = NetworkModel.search_samples,
        random_state: int = NetworkModel.random_state,
    ) -> None:
        self.hidden = hidden
        self.start = start
        self.penalty = penalty
        self.goal = goal
        self.epochs = epochs
        self.validation = validation
        self.patience = patience
        self.tolerance = tolerance
        self.population = population
        self.generations = generations
        self.search_samples = search_samples
        self.random_state = random_state


class EchoStateNetwork(RegressorMixin, ModelEstimator):  # type: ignore[misc]
    """A random reservoir with a ridge readout. Rows are evenly spaced in time; it scales them.

    `predict` takes its rows to follow straight on from the training rows, and changes nothing.

    Args:
        units: The size of the state.
        leak: The share of the state that each row renews. Lower it for a slow process.
        spectral_radius: The largest absolute eigenvalue of the recurrent weights. Nearer 1
            remembers longer.
        input_scaling: The spread of what the inputs add to a unit. Larger is more curved.
        density: The share of the units that each one listens to.
        washout: How many first rows the readout leaves out, at most a quarter of all.
        penalty: The readout's ridge penalty. None chooses it by cross-validation.
        random_state: The seed, a whole number.

    >>> X = np.random.default_rng(0).normal(size=(600, 1))
    >>> y = np.roll(X[:, 0], 3)  # the input of three rows ago
    >>> EchoStateNetwork().fit(X[:500], y[:500]).score(X[500:], y[500:]) > 0.9
    True
    """

    def __init__(
        self,
        units: int = Reservoir.units,
        *,
        leak: float = Reservoir.leak,
        spectral_radius: float = Reservoir.spectral_radius,
        input_scaling: float = Reservoir.input_scaling,
        density: float = Reservoir.density,
        washout: int = Reservoir.washout,
        penalty: float | None = ReadoutModel.penalty,
        random_state: int = Reservoir.random_state,
    ) -> None:
        self.units = units
        self.leak = leak
        self.spectral_radius = spectral_radius
        self.input_scaling = input_scaling
        self.density = density
        self.washout = washout
        self.penalty = penalty
        self.random_state = random_state

    @one_blas_thread()
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Draw the reservoir, run it from rest over X (n, d), and fit the readout to y (n,)."""
        rows, targets = self._checked_samples(X, y)
        settings = self.get_params()
        readout = ReadoutModel(settings.pop("penalty"))
        self.reservoir_ = Reservoir(**settings).build(rows.shape[1])
        self.centre_ = rows.mean(axis=0)
        # An infinite spread holds a constant input at 0, whatever it reads later.
        self.spread_ = np.where(np.ptp(rows, axis=0) > 0, rows.std(axis=0), np.inf)
        features, first = self._features(rows, None), self.reservoir_.washout_rows(len(rows))
        self.state_ = features[-1, rows.shape[1] :].copy()
        self.model_ = readout.fit(features[first:], targets[first:])
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """Estimates (n,) for the rows that follow the training rows."""
        features = self._features(self._checked_rows(X), self.state_)
        return self.model_.predict(features)

    @one_blas_thread()
    def _features(self, rows: Floats, state: Floats | None) -> Floats:
        inputs = (rows - self.centre_) / self.spread_
        features = np.empty((len(rows), rows.shape[1] + self.reservoir_.units))
        for slab in slabs(len(rows), _ROWS_AT_ONCE):
            states = self.reservoir_.run(inputs[slab], state)
            np.concatenate([inputs[slab], states], axis=1, out=features[slab])
            state = states[-1]
        return features
