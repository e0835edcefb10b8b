"""Recursive ridge regression with forgetting."""

from dataclasses import field, replace
from typing import Self

import numpy as np

from sublance.base.arrays import Floats, Ints, empty
from sublance.base.errors import SublanceError
from sublance.base.store import stored
from sublance.models.base import RecursiveModel
from sublance.numerics.linear import backward, cholesky, forward, grown_inverse, prefix_solutions

_PERIOD = 48
_PENALTIES = (1000.0, 100.0, 10.0, 1.0, 0.1, 0.01)
_TRIAL_SAMPLES = 600


@stored("recursive-ridge")
class RecursiveRidge(RecursiveModel):
    """Least squares in which each sample counts `forgetting` times as much as the next.

    It keeps X'X and X'y, and adds the penalty anew at each fresh solve, so an input that stops
    moving cannot wind it up. The intercept is not penalised.
    """

    forgetting: float = 1.0
    penalty: float | None = None
    """None chooses the one whose estimates would have been best in training."""
    lag: int = 1
    """How many samples late a result is, for that choice."""
    penalty_: float | None = None
    gram_: Floats = field(default_factory=empty)
    moment_: Floats = field(default_factory=empty)
    recent_X_: Floats = field(default_factory=empty)
    recent_y_: Floats = field(default_factory=empty)
    coef_: Floats = field(default_factory=empty)
    """The intercept, then a weight for each feature."""
    _factor: Floats | None = None

    def tune(self, X: Floats, y: Floats) -> Self:
        if not 0.9 <= self.forgetting <= 1 or (self.penalty is not None and self.penalty <= 0):
            raise SublanceError("Ridge needs a forgetting from 0.9 to 1 and a penalty above 0.")
        start = max(len(y) - _TRIAL_SAMPLES, len(y) // 4, 1)
        known = np.maximum(np.arange(len(y) - start) + 1 - self.lag, 0)

        def error(penalty: float) -> float:
            trial = replace(self, penalty_=penalty).fit(X[:start], y[:start])
            errors = trial.replay(X[start:], y[start:], X[start:], known) - y[start:]
            return float(errors @ errors)

        self.penalty_ = self.penalty or min(_PENALTIES, key=error)
        return self

    def fit(self, X: Floats, y: Floats) -> Self:
        if self.penalty_ is None:
            self.tune(X, y)
        size = X.shape[1] + 1
        self.gram_, self.moment_ = np.zeros((size, size)), np.zeros(size)
        self.recent_X_, self.recent_y_ = _with_ones(X), y
        self._renew()
        return self

    def predict(self, X: Floats) -> Floats:
        return X @ self.coef_[1:] + self.coef_[0]

    def _room(self) -> int:
        return _PERIOD - len(self.recent_y_)

    def _factorise(self) -> Floats:
        penalties = np.full(len(self.gram_), self.penalty_)
        penalties[0] = 1e-6
        self._factor = cholesky(self.gram_ + np.diag(penalties))
        return self._factor

    def _renew(self) -> None:
        X, y = self.recent_X_, self.recent_y_
        weighted, fading = (
            X.T * self.forgetting ** np.arange(len(y))[::-1],
            self.forgetting ** len(y),
        )
        self.gram_ = fading * self.gram_ + weighted @ X
        self.moment_ = fading * self.moment_ + weighted @ y
        self.recent_X_, self.recent_y_ = X[:0].copy(), empty()
        factor = self._factorise()
        self.coef_ = backward(factor, forward(factor, self.moment_))

    def _extend(self, X_new: Floats, y_new: Floats, X: Floats, known: Ints) -> Floats:
        before = len(self.recent_y_)
        self.recent_X_ = np.vstack([self.recent_X_, _with_ones(X_new)])
        self.recent_y_ = np.concatenate([self.recent_y_, y_new])
        factor = self._factorise() if self._factor is None else self._factor
        V, settled = forward(factor, self.recent_X_), forward(factor, self.moment_)
        # Woodbury's identity: a later sample counts for more, as if it had less noise.
        system = V @ V.T + np.diag(self.forgetting ** np.arange(1.0, len(V) + 1))
        inverse = grown_inverse(np.empty((0, 0)), system)
        duals = prefix_solutions(inverse, self.recent_y_ - V @ settled, before)
        path = backward(factor, settled + duals @ V)
        self.coef_ = path[-1].copy()
        return np.einsum("ij,ij->i", X, path[known, 1:]) + path[known, 0]


def _with_ones(X: Floats) -> Floats:
    padded = np.ones((len(X), X.shape[1] + 1))
    padded[:, 1:] = X
    return padded
