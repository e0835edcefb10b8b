"""A tanh network trained by Levenberg-Marquardt, from a random, GA or PSO start."""

from collections.abc import Sequence
from dataclasses import field
from functools import partial
from typing import Self

import numpy as np

from sublance.base.arrays import Floats, empty
from sublance.base.errors import SublanceError, listing
from sublance.base.languages import _
from sublance.base.store import PLOT_DATA, stored
from sublance.models.base import Model
from sublance.models.checks import check_number
from sublance.numerics import perceptron
from sublance.numerics.levenberg import levenberg_marquardt
from sublance.numerics.linear import one_blas_thread
from sublance.numerics.population import genetic_search, swarm_search

_SEARCHES = {"ga": genetic_search, "pso": swarm_search}
_STARTS = ("nguyen-widrow", *_SEARCHES)
_MOST_WEIGHTS = 4000
"""The solver holds four square matrices of this size, which take 0.5 GB."""
_SIZES = (2, 4, 8, 16)
_PENALTIES = (10.0, 3.0, 1.0, 0.3, 0.1, 0.01, 0.001)
_TRIAL_WEIGHTS = 450
_TRIAL_SAMPLES = 2000
_TRIAL_EPOCHS = 20
_FOLDS = 3
_OVERFITTED = 1.15
"""Once the held-out error is this many times its least, weaker penalties are not tried."""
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
    """Weight decay. None chooses it, and 0 trains as `trainlm` does."""
    goal: float = 1e-8
    """An error that is beyond any instrument, so that noiseless data ends soon too."""
    epochs: int = 1000
    validation: float = 0.15
    """The share of the samples, the latest, that is held out to stop training early."""
    patience: int = 6
    """How many validation failures in a row stop training."""
    tolerance: float = 1e-4
    """Training has stalled once five epochs gain less than this share of the loss."""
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

    def tune(self, X: Floats, y: Floats) -> Self:
        self._check(X.shape[1])
        small = [h for h in _SIZES if perceptron.weight_count(X.shape[1], h) <= _TRIAL_WEIGHTS]
        sizes = [self.hidden] if self.hidden else (small or _SIZES[:1])
        penalties = _PENALTIES if self.penalty is None else (self.penalty,)
        self.hidden_, self.penalty_ = sizes[0], penalties[0]
        if len(sizes) * len(penalties) > 1 and len(y) >= _FOLDS:
            X, y = UnitRange.of(X).transform(X), UnitRange.of(y).transform(y)
            samples = _thinned(perceptron.as_columns(X), y, _TRIAL_SAMPLES)
            with one_blas_thread():
                self.hidden_, self.penalty_ = self._choose_size_and_penalty(
                    *samples, sizes, penalties
                )
        return self

    def fit(self, X: Floats, y: Floats) -> Self:
        if not self.hidden_:
            self.tune(X, y)
        self.input_range_, self.target_range_ = UnitRange.of(X), UnitRange.of(y)
        X, y = self.input_range_.transform(X), self.target_range_.transform(y)
        split = len(y) - int(self.validation * len(y))
        training = perceptron.as_columns(X[:split]), y[:split]
        held_out = perceptron.as_columns(X[split:]), y[split:]
        validate = partial(perceptron.mean_squared_error, *held_out) if split < len(y) else None
        # On a few samples a half-trained epoch can win by luck. Where the penalty already guards
        # against overfitting, only a rise beyond their sampling noise counts as a failure.
        slack = 1 / np.sqrt(len(y) - split) if validate and self.penalty_ else 0.0
        random = np.random.default_rng(self.random_state)
        # With no penalty the steps are `trainlm`'s own, from the J'J of every sample.
        draws = random if self.penalty_ else None
        problem = partial(perceptron.least_squares, *training, random=draws)
        with one_blas_thread():
            start, self.search_curve_ = self._first_weights(*training, random)
            descent = levenberg_marquardt(
                problem,
                start,
                epochs=self.epochs,
                goal=self.goal,
                tolerance=self.tolerance,
                penalty=self.penalty_,
                validate=validate,
                patience=self.patience,
                slack=slack,
            )
        self.weights_, self.best_epoch_ = descent.weights, descent.epoch
        self.training_curve_, self.validation_curve_ = descent.training, descent.validation
        self.stop_reason_ = descent.reason
        return self

    def predict(self, X: Floats) -> Floats:
        outputs = np.empty(len(X))
        for first in range(0, len(X), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            columns = perceptron.as_columns(self.input_range_.transform(X[rows]))
            outputs[rows] = perceptron.propagate(self.weights_, columns)[1]
        return self.target_range_.inverse_transform(outputs)

    def _first_weights(
        self, columns: Floats, y: Floats, random: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """The first weights, and the curve of the search that found them."""
        inputs, hidden = len(columns) - 1, self.hidden_
        if not y.any():  # The target is constant, and zero weights fit it exactly.
            return np.zeros(perceptron.weight_count(inputs, hidden)), empty()
        if self.start not in _SEARCHES:
            return perceptron.nguyen_widrow(inputs, hidden, random)[0], empty()
        members = perceptron.nguyen_widrow(inputs, hidden, random, self.population)
        samples = (part.astype(np.float32) for part in _thinned(columns, y, self.search_samples))
        score = partial(perceptron.population_errors, *samples)
        return _SEARCHES[self.start](score, members.astype(np.float32), self.generations, random)

    def _choose_size_and_penalty(
        self, columns: Floats, y: Floats, sizes: Sequence[int], penalties: Sequence[float]
    ) -> tuple[int, float]:
        """The pair that best estimates each third of the period from the other two.

        Whole stretches are held out, because neighbours in time give each other away. The trials
        have no early stop, so the penalty that wins is one that is safe without it.
        """
        folds = np.arange(len(y)) * _FOLDS // len(y)
        parts = [
            [(columns.compress(mask, axis=1), y[mask]) for mask in (folds != fold, folds == fold)]
            for fold in range(_FOLDS)
        ]

        def error(hidden: int, penalty: float) -> float:
            random = np.random.default_rng(self.random_state)
            starts = perceptron.nguyen_widrow(len(columns) - 1, hidden, random, _FOLDS)
            total = 0.0
            for start, (training, held_out) in zip(starts, parts, strict=True):
                problem = partial(perceptron.least_squares, *training)
                trial = levenberg_marquardt(
                    problem, start, epochs=_TRIAL_EPOCHS, tolerance=1e-3, penalty=penalty
                )
                total += perceptron.mean_squared_error(*held_out, trial.weights)
            return total

        errors: dict[tuple[int, float], float] = {}
        for hidden in sizes:
            least = np.inf
            for penalty in penalties:
                errors[hidden, penalty] = latest = error(hidden, penalty)
                least = min(least, latest)
                if latest > _OVERFITTED * least:
                    break
        # The candidates are in order of growing freedom, and a near tie goes to the first.
        return next(pair for pair in errors if errors[pair] <= _TIE * min(errors.values()))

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
        check_number(self, "validation", 0, 0.9)
        check_number(self, "tolerance", 0, 1)
        if self.penalty is not None:
            check_number(self, "penalty", 0)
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


def _thinned(columns: Floats, y: Floats, most: int) -> tuple[Floats, Floats]:
    """At most `most` samples, spread evenly over the period."""
    kept = np.linspace(0, len(y) - 1, min(most, len(y))).round().astype(np.int64)
    return columns.take(kept, axis=1), y[kept]
