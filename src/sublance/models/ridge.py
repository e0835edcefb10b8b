"""Recursive ridge regression with forgetting."""

from dataclasses import field, replace
from typing import NamedTuple, Self

import numpy as np

from sublance.base.arrays import Floats, Ints, empty
from sublance.base.errors import SublanceError
from sublance.base.languages import _
from sublance.base.store import stored
from sublance.models.base import RecursiveModel
from sublance.numerics.linear import backward, cholesky, forward

_PENALTIES = (1000.0, 100.0, 10.0, 1.0, 0.1, 0.01)
_TRIAL_SAMPLES = 600
_INTERCEPT_PENALTY = 1e-6
"""Too small to matter, but it gives a model with no samples a solution."""


class _Covariance(NamedTuple):
    """The inverse of the normal equations' matrix, as L'⁻¹ (I - W'W) L⁻¹."""

    factor: Floats
    """L, the Cholesky factor of that matrix as it once stood."""
    corrections: Floats
    """W, with a row for each sample since then."""


@stored("recursive-ridge", version=2)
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
    period_: int = 48
    """How many samples come between fresh solves."""
    gram_: Floats = field(default_factory=empty)
    moment_: Floats = field(default_factory=empty)
    """The weighted X'X and X'y at the last fresh solve, where X starts with a column of ones."""
    recent_X_: Floats = field(default_factory=empty)
    recent_y_: Floats = field(default_factory=empty)
    """The samples since then."""
    coef_: Floats = field(default_factory=empty)
    """The intercept, then a weight for each feature."""
    _covariance: _Covariance | None = None

    def tune(self, X: Floats, y: Floats) -> Self:
        if not 0.9 <= self.forgetting <= 1 or (self.penalty is not None and self.penalty <= 0):
            raise SublanceError(_("Ridge needs a forgetting from 0.9 to 1 and a penalty above 0."))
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
        self._solve_afresh()
        return self

    def predict(self, X: Floats) -> Floats:
        return X.dot(self.coef_[1:]) + self.coef_[0]

    def _room(self) -> int:
        return self.period_ - len(self.recent_y_)

    def _solve_afresh(self) -> None:
        X, y = self.recent_X_, self.recent_y_
        ages = np.arange(len(y))[::-1]
        weighted = X.T * self.forgetting**ages
        fading = self.forgetting ** len(y)
        self.gram_ = fading * self.gram_ + weighted @ X
        self.moment_ = fading * self.moment_ + weighted @ y
        self.recent_X_, self.recent_y_ = X[:0].copy(), empty()
        self._covariance = self._factorise()
        factor = self._covariance[0]
        self.coef_ = backward(factor, forward(factor, self.moment_))

    def _learn(self, X_new: Floats, y_new: Floats, X: Floats, known: Ints) -> Floats:
        """Recursive least squares for a block of samples, by Woodbury's identity.

        The Cholesky factor of the errors' covariance turns each error into an innovation: the part
        that the samples before it did not foretell. So each sample adds one step to the weights.
        """
        factor, corrections = self._covariance or self._factorise()
        samples = _with_ones(X_new)
        whitened = forward(factor, samples)
        gains = whitened - whitened.dot(corrections.T).dot(corrections)
        error_covariance = gains.dot(whitened.T)
        noise = self._noise(len(self.recent_y_), len(y_new))
        error_covariance.flat[:: len(y_new) + 1] += noise
        error_factor = cholesky(error_covariance)
        innovations = forward(error_factor, y_new - samples.dot(self.coef_))
        new_corrections = forward(error_factor, gains.T).T
        steps = backward(factor, new_corrections) * innovations[:, None]
        path = self.coef_ + steps.cumsum(axis=0)

        self.coef_ = path[-1].copy()
        self.recent_X_ = np.concatenate([self.recent_X_, samples])
        self.recent_y_ = np.concatenate([self.recent_y_, y_new])
        self._covariance = _Covariance(factor, np.concatenate([corrections, new_corrections]))
        if not len(X):
            return empty()
        coefs = path[known - 1]
        return np.vecdot(X, coefs[:, 1:]) + coefs[:, 0]

    def _factorise(self) -> _Covariance:
        penalties = np.full(len(self.gram_), self.penalty_)
        penalties[0] = _INTERCEPT_PENALTY
        matrix, recent = self.gram_ + np.diag(penalties), self.recent_X_
        if len(recent):
            matrix += (recent.T / self._noise(0, len(recent))) @ recent
        return _Covariance(cholesky(matrix), np.empty((0, len(matrix))))

    def _noise(self, first: int, count: int) -> Floats:
        """The variances of `count` recent samples, from number `first` on.

        To give each new sample less noise is the same as to fade all that came before it.
        """
        return self.forgetting ** np.arange(first + 1.0, first + count + 1)


def _with_ones(X: Floats) -> Floats:
    padded = np.empty((len(X), X.shape[1] + 1))
    padded[:, 0] = 1.0
    padded[:, 1:] = X
    return padded
