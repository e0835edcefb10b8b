"""A tanh network trained by Levenberg-Marquardt, from a random, GA or PSO start."""

from dataclasses import field
from functools import partial
from typing import Any, Self

import numpy as np

from sublance.base.arrays import Floats, empty
from sublance.base.errors import SublanceError, listing
from sublance.base.languages import _
from sublance.base.store import PLOT_DATA, stored
from sublance.models.base import Model
from sublance.models.checks import check_number
from sublance.numerics import perceptron
from sublance.numerics.levenberg import Descent, levenberg_marquardt
from sublance.numerics.linear import one_blas_thread
from sublance.numerics.population import genetic_search, swarm_search
from sublance.numerics.rows import evenly_spaced, slabs

_SEARCHES = {"ga": genetic_search, "pso": swarm_search}
_STARTS = ("nguyen-widrow", *_SEARCHES)
_MOST_WEIGHTS = 4000
"""The solver holds four square matrices of this size, which take 0.5 GB."""
_SIZES = (2, 4, 8, 16)
_FIRST_PENALTY = 0.03
"""Under a stronger one, a bend that is not yet learned can pass for noise, and never be learned."""
_TRIAL_WEIGHTS = 450
_TRIAL_SAMPLES = 2000
_TRIAL_EPOCHS, _TRIAL_TOLERANCE = 20, 1e-3
_FOLDS = 3
_TIE = 1.01
"""An error within this ratio of the least is as good."""
_ROWS_AT_ONCE = 4096
_LEAST_COUNTS = {
    "epochs": 0,
    "patience": 1,
    "population": 2,
    "generations": 0,
    "search_samples": 1,
    "random_state": 0,
}


@stored("unit-range")
class UnitRange:
    """Maps each column's training range to [-1, 1]. A constant column maps to 0 for good."""

    centre: Floats = field(default_factory=empty)
    reach: Floats = field(default_factory=empty)
    """Half of each range."""

    @classmethod
    def of(cls, values: Floats) -> Self:
        low, high = np.atleast_1d(values.min(axis=0), values.max(axis=0))
        return cls((high + low) / 2, (high - low) / 2)

    def transform(self, values: Floats) -> Floats:
        return (values - self.centre) / np.where(self.reach > 0, self.reach, np.inf)

    def inverse_transform(self, values: Floats) -> Floats:
        return values * self.reach + self.centre


@stored("network")
class NetworkModel(Model):
    """Inputs and target are mapped to [-1, 1]; `goal`, `penalty` and the curves use that scale."""

    hidden: int | None = None
    """None chooses the number of hidden units."""
    start: str = "nguyen-widrow"
    """Or "ga" or "pso", which search for the first weights."""
    penalty: float | None = None
    """Weight decay. None finds it by the evidence rule, and 0 trains as `trainlm` does."""
    goal: float = 1e-8
    """An error that is beyond any instrument, so that noiseless data ends soon too."""
    epochs: int = 1000
    validation: float | None = None
    """The share of the samples, the latest, that is held out to stop training early. None is 0.15
    with a given penalty, and 0 under the evidence rule, which needs no early stop."""
    patience: int = 6
    """How many validation failures in a row stop training."""
    tolerance: float | None = None
    """Training has stalled once five epochs gain less than this share of the loss. None is 0.0001
    with a given penalty, and under the evidence rule the share of ten samples, at most 0.003."""
    population: int = 40
    generations: int = 100
    search_samples: int = 500
    """GA and PSO score their members on at most this many evenly spaced samples."""
    random_state: int = 0
    hidden_: int = 0
    penalty_: float = 0.0
    input_range_: UnitRange = field(default_factory=UnitRange)
    target_range_: UnitRange = field(default_factory=UnitRange)
    weights_: Floats = field(default_factory=empty)
    search_curve_: Floats = field(default_factory=empty, metadata=PLOT_DATA)
    """The least mean squared error in the population, at the start and after each generation."""
    training_curve_: Floats = field(default_factory=empty, metadata=PLOT_DATA)
    """The mean squared error plus the penalty term, at the start and after each epoch."""
    validation_curve_: Floats = field(default_factory=empty, metadata=PLOT_DATA)
    best_epoch_: int = 0
    stop_reason_: str = ""

    @one_blas_thread()
    def tune(self, X: Floats, y: Floats) -> Self:
        self._check(X.shape[1])
        small = [h for h in _SIZES if perceptron.weight_count(X.shape[1], h) <= _TRIAL_WEIGHTS]
        sizes = [self.hidden] if self.hidden else (small or _SIZES[:1])
        self.hidden_ = sizes[0]
        if len(sizes) > 1 and len(y) >= _FOLDS:
            rows = evenly_spaced(len(y), _TRIAL_SAMPLES)
            X, y = UnitRange.of(X).transform(X[rows]), UnitRange.of(y).transform(y[rows])
            errors = [self._held_out_error(X, y, hidden) for hidden in sizes]
            # A near tie goes to the smaller network.
            self.hidden_ = sizes[int(np.argmax(np.array(errors) <= _TIE * min(errors)))]
        return self

    @one_blas_thread()
    def fit(self, X: Floats, y: Floats) -> Self:
        if not self.hidden_:
            self.tune(X, y)
        self.input_range_, self.target_range_ = UnitRange.of(X), UnitRange.of(y)
        X, y = self.input_range_.transform(X), self.target_range_.transform(y)
        split = len(y) - int(self._validation_share() * len(y))
        validate, slack = None, 0.0
        if split < len(y):
            held_out = perceptron.as_columns(X[split:]), y[split:]
            validate = partial(perceptron.mean_squared_error, *held_out)
            if self.penalty != 0:
                # On a few samples a half-trained epoch can win by luck. The penalty already guards
                # against overfitting, so only a rise beyond their sampling noise is a failure.
                slack = 1 / np.sqrt(len(y) - split)
        random = np.random.default_rng(self.random_state)
        start, self.search_curve_ = self._first_weights(X[:split], y[:split], random)
        descent = self._descend(
            X[:split],
            y[:split],
            start,
            random,
            epochs=self.epochs,
            goal=self.goal,
            tolerance=self._tolerance(split),
            validate=validate,
            patience=self.patience,
            slack=slack,
        )
        self.weights_, self.best_epoch_ = descent.weights, descent.epoch
        self.training_curve_, self.validation_curve_ = descent.training, descent.validation
        self.penalty_, self.stop_reason_ = descent.penalty, descent.reason
        return self

    def predict(self, X: Floats) -> Floats:
        outputs = np.empty(len(X))
        for rows in slabs(len(X), _ROWS_AT_ONCE):
            columns = perceptron.as_columns(self.input_range_.transform(X[rows]))
            outputs[rows] = perceptron.propagate(self.weights_, columns)[1]
        return self.target_range_.inverse_transform(outputs)

    def _validation_share(self) -> float:
        if self.validation is not None:
            return self.validation
        return 0.0 if self.penalty is None else 0.15

    def _tolerance(self, samples: int) -> float:
        if self.tolerance is not None:
            return self.tolerance
        # Under a looser one, a poor start that crosses a plateau is now and then left there.
        return min(10 / samples, 0.003) if self.penalty is None else 1e-4

    def _first_weights(
        self, X: Floats, y: Floats, random: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """The first weights, and the curve of the search that found them."""
        inputs, hidden = X.shape[1], self.hidden_
        if not y.any():  # The target is constant, and zero weights fit it exactly.
            return np.zeros(perceptron.weight_count(inputs, hidden)), empty()
        if self.start not in _SEARCHES:
            return perceptron.nguyen_widrow(inputs, hidden, random)[0], empty()
        members = perceptron.nguyen_widrow(inputs, hidden, random, self.population)
        rows = evenly_spaced(len(y), self.search_samples)
        samples = perceptron.as_columns(X[rows], np.float32), y[rows].astype(np.float32)
        score = partial(perceptron.population_errors, *samples)
        return _SEARCHES[self.start](score, members.astype(np.float32), self.generations, random)

    def _descend(
        self, X: Floats, y: Floats, start: Floats, random: np.random.Generator, **stops: Any
    ) -> Descent:
        """Train from `start` under this model's penalty, until one of the solver's `stops`."""
        if self.penalty == 0:
            # The steps are `trainlm`'s own, in double precision and from the J'J of every sample.
            problem = partial(perceptron.least_squares, perceptron.as_columns(X), y)
            return levenberg_marquardt(problem, start, **stops)
        columns = perceptron.as_columns(X, np.float32)
        draws = perceptron.growing_draws(len(y), len(start), random)
        problem = partial(perceptron.least_squares, columns, y, draws=draws)
        penalty, by_evidence = self.penalty or _FIRST_PENALTY, self.penalty is None
        return levenberg_marquardt(
            problem, start, penalty=penalty, by_evidence=by_evidence, **stops
        )

    def _held_out_error(self, X: Floats, y: Floats, hidden: int) -> float:
        """How well a network of this size estimates each third of the period from the other two.

        Whole stretches are held out, because neighbours in time give each other away.
        """
        random = np.random.default_rng(self.random_state)
        folds, total = np.arange(len(y)) * _FOLDS // len(y), 0.0
        for fold, start in enumerate(perceptron.nguyen_widrow(X.shape[1], hidden, random, _FOLDS)):
            out = folds == fold
            trial = self._descend(
                X[~out], y[~out], start, random, epochs=_TRIAL_EPOCHS, tolerance=_TRIAL_TOLERANCE
            )
            held_out = perceptron.as_columns(X[out]), y[out]
            total += perceptron.mean_squared_error(*held_out, trial.weights)
        return total

    def _check(self, inputs: int) -> None:
        if self.start not in _STARTS:
            raise SublanceError(
                _(
                    "start must be one of {choices}, not {start!r}.",
                    choices=listing(_STARTS),
                    start=self.start,
                )
            )
        for name, least in _LEAST_COUNTS.items():
            check_number(self, name, least, whole=True)
        check_number(self, "goal", 0)
        for name, most in {"validation": 0.9, "tolerance": 1, "penalty": np.inf}.items():
            if getattr(self, name) is not None:
                check_number(self, name, 0, most)
        if self.hidden is not None:
            check_number(self, "hidden", 1, whole=True)
        if not inputs:
            raise SublanceError(_("A network needs at least one input."))
        hidden = self.hidden or _SIZES[0]
        if (count := perceptron.weight_count(inputs, hidden)) > _MOST_WEIGHTS:
            raise SublanceError(
                _(
                    "{hidden} hidden units on {inputs} inputs make {count:,} weights, and "
                    "Levenberg-Marquardt takes up to {most:,}: use fewer units or inputs.",
                    hidden=hidden,
                    inputs=inputs,
                    count=count,
                    most=_MOST_WEIGHTS,
                )
            )
