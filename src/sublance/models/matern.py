"""An LS-SVM whose kernel finds out how much each feature matters, and how fast the plant drifts."""

from collections.abc import Callable
from dataclasses import field
from typing import Self

import numpy as np

from sublance.base.arrays import Floats, empty
from sublance.base.store import stored
from sublance.models.kernel import Kernel
from sublance.models.lssvm import WindowedLSSVM
from sublance.numerics.distances import lifted, squared_distances, squared_distances_to
from sublance.numerics.linear import cholesky
from sublance.numerics.unlocked import on_triangle

_SAMPLES = 600
_STEPS = 25
_PULL = 0.25


@stored("matern-kernel")
class MaternKernel(Kernel):
    """(1 + r) exp(-r) + slope a·b, where r is the distance once features are times `relevance`.

    With `drift`, the last feature is a clock t. It counts in r, but not in a·b, and the kernel
    gains drift exp(-rate |t - t'|): an offset that wanders.
    """

    relevance: Floats = field(default_factory=empty)
    slope: float = 0.0
    drift: float = 0.0
    rate: float = 0.0

    def __call__(self, A: Floats, B: Floats) -> Floats:
        return self.against(B)(A, 0)

    def against(self, B: Floats) -> Callable[[Floats, int], Floats]:
        origin = B[0]  # a clock grows without end, and distances lose digits far from zero
        right, linear = lifted((B - origin) * self.relevance), B.shape[1] - bool(self.drift)
        clock = self.rate * B[:, -1]

        def kernel(A: Floats, first: int) -> Floats:
            r = squared_distances_to(right[first:], (A - origin) * self.relevance)
            values = np.exp(-np.sqrt(r, out=r))
            r += 1
            values *= r
            values += np.matmul(self.slope * A[:, :linear], B[first:, :linear].T, out=r)
            if self.drift:
                np.abs(np.subtract(self.rate * A[:, -1:], clock[first:], out=r), out=r)
                # The limit keeps exp off its slow path, and is far below rounding.
                np.subtract(np.log(self.drift), np.minimum(r, 60, out=r), out=r)
                values += np.exp(r, out=r)
            return values

        return kernel


@stored("matern-lssvm")
class MaternLSSVM(WindowedLSSVM):
    """Its kernel and C are those of the Gaussian process that best explains the latest samples."""

    kernel: Kernel = field(default_factory=MaternKernel)
    window: int = 900
    period: int = 256
    clocked: bool = False
    """Whether the last feature is a clock, on which 1 is a few hundred samples."""

    def tune(self, X: Floats, y: Floats) -> Self:
        from scipy.optimize import minimize  # slow to import, and estimating never needs it

        X, y, d = X[-_SAMPLES:], y[-_SAMPLES:], X.shape[1]
        # For slope, noise, drift and rate: where the search starts, and its limits in logarithms.
        others = [(0.3 / d, -14, 5), (0.2, -9, 5), (0.1, -9, 5), (20, -1, 5.3)][
            : 2 + 2 * self.clocked
        ]
        start, lowest, highest = np.array([(0.7 / np.sqrt(d), -8, 3)] * d + others).T
        found = minimize(
            negative_log_evidence,
            np.log(start),
            args=(X - X.mean(axis=0), y - y.mean()),
            jac=True,
            method="L-BFGS-B",
            bounds=list(zip(lowest, highest, strict=True)),
            options={"maxiter": _STEPS, "maxfun": _STEPS + 5, "ftol": 1e-5},
        )
        settings = np.exp(found.x.round(2))  # rounded, so a change of units gives the same sensor
        slope, noise, *wander = settings[d:].tolist()
        self.kernel, self.C = MaternKernel(settings[:d], slope, *wander), 1 / noise
        return self


def negative_log_evidence(logs: Floats, X: Floats, y: Floats) -> tuple[float, Floats]:
    """The loss and its gradient at the logarithms of (relevance..., slope, noise[, drift, rate]).

    The kernel's overall size is solved for, and a mild prior pulls the relevances together.
    """
    n, d = X.shape
    Z, (slope, noise, *wander) = X * np.exp(logs[:d]), np.exp(logs[d:])
    linear = X[:, :-1] if wander else X
    K = np.sqrt(squared_distances(Z, Z))
    decay = np.exp(-K)
    K += 1
    K *= decay
    K += (slope * linear) @ linear.T
    if wander:
        apart = np.minimum(np.abs(wander[1] * X[:, -1:] - wander[1] * X[:, -1]), 60)
        drift = np.exp(logs[d + 2] - apart)
        K += drift
    K[np.diag_indices(n)] += noise
    factor = cholesky(K)
    volume = np.log(factor.diagonal()).sum()
    on_triangle("potri", factor, b"L")
    W = np.add(factor, factor.T, out=K)
    W[np.diag_indices(n)] /= 2
    dual = W @ y
    size = y @ dual / n + 1e-12
    unequal = logs[:d] - logs[:d].mean()
    loss = n / 2 * np.log(size) + volume + _PULL * unequal @ unequal

    # With this W, d loss = sum(W dK) / 2; and dK / d log relevance = -decay (z - z')².
    W -= np.outer(dual, dual / size, out=factor.T)
    by_others = [slope * np.sum((W @ linear) * linear), noise * W.trace()]
    if wander:
        drift *= W
        by_others += [drift.sum(), -np.vdot(drift, apart)]
    W *= decay
    by_relevance = np.sum((W @ Z) * Z, axis=0) - W.sum(axis=0) @ Z**2 + 2 * _PULL * unequal
    return float(loss), np.append(by_relevance, np.array(by_others) / 2)
