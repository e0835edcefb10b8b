"""The least-squares support vector machine, over a moving window of samples."""

from collections.abc import Callable
from dataclasses import field
from typing import NamedTuple, Self

import numpy as np

from sublance.base.arrays import Floats, Ints, empty
from sublance.base.store import stored
from sublance.models.base import RecursiveModel
from sublance.models.kernel import Kernel
from sublance.numerics.linear import backward, cholesky, forward, grown_inverse, prefix_solutions

_ROWS_AT_ONCE = 64  # so that a slab of kernel values stays in the processor's cache


class _Factored(NamedTuple):
    """The settled samples, with L L' = K + I/C."""

    factor: Floats
    ones: Floats  # L⁻¹1
    targets: Floats  # L⁻¹y
    recent: Floats  # L⁻¹k(x), a row for each sample since
    inverse: Floats  # of the Cholesky factor of the small system that those leave


@stored("windowed-lssvm")
class WindowedLSSVM(RecursiveModel):
    """Solves (K + I/C) a + b = y with sum(a) = 0 over the latest samples.

    Each new sample enters the solution exactly. After `period` of them the oldest are dropped,
    down to `window`, and the factor is renewed, so rounding cannot build up.
    """

    kernel: Kernel
    C: float = 10.0
    window: int = 1000
    period: int = 128
    X_: Floats = field(default_factory=empty)
    y_: Floats = field(default_factory=empty)
    settled_: int = 0
    dual_: Floats = field(default_factory=empty)
    intercept_: float = 0.0
    _factored: _Factored | None = None
    _against: tuple[Floats, Callable[[Floats, int], Floats]] | None = None

    def fit(self, X: Floats, y: Floats) -> Self:
        self.X_, self.y_ = X, y
        self._renew()
        return self

    def predict(self, X: Floats) -> Floats:
        return self._expand(X, self.dual_[None], np.zeros(len(X), np.int64)) + self.intercept_

    def _expand(self, X: Floats, duals: Floats, which: Ints) -> Floats:
        """The kernel sum of row i under the weights `duals[which[i]]`."""
        sums, kernel = np.empty(len(X)), self._kernel()
        for start in range(0, len(X), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            sums[rows] = np.vecdot(kernel(X[rows], 0), duals[which[rows]])
        return sums

    def _kernel(self) -> Callable[[Floats, int], Floats]:
        """The kernel against the samples, which readings ask for far more often than it changes."""
        if self._against is None or self._against[0] is not self.X_:
            self._against = self.X_, self.kernel.against(self.X_)
        return self._against[1]

    def _room(self) -> int:
        return self.settled_ + self.period - len(self.y_)

    def _gram(self, X: Floats) -> Floats:
        """K + I/C on and above the diagonal, which is all that `cholesky` reads."""
        gram, kernel = np.zeros((len(X), len(X))), self.kernel.against(X)
        for first in range(0, len(X), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            gram[rows, first:] = kernel(X[rows], first)
        gram[np.diag_indices(len(X))] += 1 / self.C
        return gram

    def _factor(self) -> _Factored:
        factor = cholesky(self._gram(self.X_[: self.settled_]))
        ones, targets = forward(factor, np.stack([np.ones(len(factor)), self.y_[: len(factor)]]))
        return _Factored(factor, ones, targets, np.empty((0, len(factor))), np.empty((0, 0)))

    def _renew(self) -> None:
        self.X_, self.y_ = self.X_[-self.window :].copy(), self.y_[-self.window :].copy()
        self.settled_ = len(self.y_)
        factor, ones, targets, *_ = self._factored = self._factor()
        self.intercept_ = float(ones @ targets / (ones @ ones))
        self.dual_ = backward(factor, targets - self.intercept_ * ones)

    def _extend(self, X_new: Floats, y_new: Floats, X: Floats, known: Ints) -> Floats:
        n, before = self.settled_, len(self.y_) - self.settled_
        factor, ones, targets, V, inverse = self._factored or self._factor()
        self.X_, self.y_ = np.vstack([self.X_, X_new]), np.concatenate([self.y_, y_new])
        fresh = len(V)  # after a restart, all the recent samples are fresh to the caches
        values = self._kernel()(self.X_[n + fresh :], 0)
        V = np.vstack([V, forward(factor, values[:, :n])])

        # Eliminating the settled samples and b leaves a small system in the recent ones.
        mass, lever = ones @ ones, 1 - V @ ones
        intercept = ones @ targets / mass
        schur = values[:, n:] - V[fresh:] @ V.T + np.outer(lever[fresh:], lever / mass)
        schur[:, fresh:][np.diag_indices(len(schur))] += 1 / self.C
        inverse = grown_inverse(inverse, schur)
        self._factored = _Factored(factor, ones, targets, V, inverse)
        surprise = self.y_[n:] - V @ targets - intercept * lever
        counts, which = np.unique(np.append(known, len(y_new)), return_inverse=True)
        recent = prefix_solutions(inverse, surprise, before)[counts]
        intercepts = intercept + recent @ lever / mass
        settled = backward(factor, targets - np.outer(intercepts, ones) - recent @ V)
        duals = np.hstack([settled, recent])
        self.dual_, self.intercept_ = duals[-1].copy(), float(intercepts[-1])
        return self._expand(X, duals, which[:-1]) + intercepts[which[:-1]]
