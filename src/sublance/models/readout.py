"""The learned part of an echo state network: a ridge regression on features and states."""

from dataclasses import field
from typing import Self

import numpy as np

from sublance.base.arrays import Floats, empty
from sublance.base.store import PLOT_DATA, stored
from sublance.models.base import Model
from sublance.models.checks import check_number
from sublance.numerics.linear import backward, cholesky, forward, one_blas_thread
from sublance.numerics.rows import slabs

_PENALTIES = np.logspace(3, -4, 15)
_FOLDS = 5
_TIE = 1.02
"""An error within this ratio of the least is as good."""
_ROUNDING = 1e-15
_ROWS_AT_ONCE = 256


@stored("readout")
class ReadoutModel(Model):
    """Minimises |y - Xw - b|² + penalty |w|². It does not rescale X: faint states stay faint."""

    penalty: float | None = None
    """None chooses the one that best estimates each fifth of the period from the rest."""
    penalty_: float | None = None
    penalties_: Floats = field(default_factory=empty, metadata=PLOT_DATA)
    validation_curve_: Floats = field(default_factory=empty, metadata=PLOT_DATA)
    """The held-out mean squared error under each of `penalties_`, where one was chosen."""
    coef_: Floats = field(default_factory=empty)
    intercept_: float = 0.0

    @one_blas_thread()
    def tune(self, X: Floats, y: Floats) -> Self:
        if self.penalty is not None:
            check_number(self, "penalty", 0)
            self.penalty_ = self.penalty
        elif len(y) < _FOLDS:
            self.penalty_ = 1.0
        else:
            centre = np.append(X.mean(axis=0), y.mean())
            folds = zip(np.array_split(X, _FOLDS), np.array_split(y, _FOLDS), strict=True)
            blocks = [_moments(*fold, centre) for fold in folds]
            whole = np.sum(blocks, axis=0)
            errors = sum(_held_out_errors(whole - block, block) for block in blocks)
            self.penalties_, self.validation_curve_ = _PENALTIES, np.divide(errors, len(y))
            # A near tie goes to the stronger penalty, the safer outside the training range.
            curve = self.validation_curve_
            self.penalty_ = float(_PENALTIES[np.argmax(curve <= _TIE * curve.min())])
        return self

    @one_blas_thread()
    def fit(self, X: Floats, y: Floats) -> Self:
        if self.penalty_ is None:
            self.tune(X, y)
        centre = np.append(X.mean(axis=0), y.mean())
        weights = _ridge(_moments(X, y, centre), self.penalty_ or 0.0)
        self.coef_ = weights[1:]
        self.intercept_ = float(weights[0] + centre[-1] - centre[:-1] @ self.coef_)
        return self

    def predict(self, X: Floats) -> Floats:
        return X @ self.coef_ + self.intercept_


def _moments(X: Floats, y: Floats, centre: Floats) -> Floats:
    """T'T for the table T = [1, X, y]. X and y are measured from `centre`, which saves digits."""
    moments = np.zeros((len(centre) + 1, len(centre) + 1))
    for rows in slabs(len(y), _ROWS_AT_ONCE):
        table = np.column_stack([np.ones(len(y[rows])), X[rows], y[rows]])
        table -= np.append(0, centre)
        moments += table.T @ table
    return moments


def _ridge(moments: Floats, penalty: float) -> Floats:
    """The intercept and the weights, from the moments of [1, X, y]."""
    system = moments[:-1, :-1].copy()
    weights = np.arange(1, len(system))  # The intercept, at 0, is not penalised.
    # The floor keeps duplicate columns solvable under a penalty of 0.
    system[weights, weights] += max(penalty, _ROUNDING * system.trace())
    factor = cholesky(system)
    return backward(factor, forward(factor, moments[-1, :-1]))


def _held_out_errors(training: Floats, held_out: Floats) -> Floats:
    """The sum of squared errors under each penalty, from the two parts' moments alone."""
    # With c = (weights, -1), the errors are [1, X, y] c, so their squares sum to c' moments c.
    contrasts = np.array([np.append(_ridge(training, penalty), -1) for penalty in _PENALTIES])
    return np.vecdot(contrasts @ held_out, contrasts)
