"""An LS-SVM whose kernel finds out how much each feature matters."""

from dataclasses import field
from typing import Self

import numpy as np
from scipy.linalg import lapack

from sublance.arrays import Floats, empty
from sublance.models.kernel import Kernel
from sublance.models.lssvm import WindowedLSSVM
from sublance.numerics.distances import squared_distances
from sublance.numerics.linear import cholesky
from sublance.store import stored

_SAMPLES = 600
_STEPS = 25
_PULL = 0.25


@stored
class MaternKernel(Kernel):
    """(1 + r) exp(-r) + slope a·b, where r is the distance once features are times `relevance`."""

    relevance: Floats = field(default_factory=empty)
    slope: float = 0.0

    def __call__(self, A: Floats, B: Floats) -> Floats:
        r = squared_distances(A * self.relevance, B * self.relevance)
        np.sqrt(r, out=r)
        values = np.exp(-r)
        r += 1
        values *= r
        values += (self.slope * A) @ B.T
        return values


@stored
class MaternLSSVM(WindowedLSSVM):
    """Its kernel and C are those of the Gaussian process that best explains the latest samples."""

    kernel: Kernel = field(default_factory=MaternKernel)

    def tune(self, X: Floats, y: Floats) -> Self:
        from scipy.optimize import minimize  # slow to import, and estimating never needs it

        X, y, d = X[-_SAMPLES:], y[-_SAMPLES:], X.shape[1]
        start = np.log(np.append(np.full(d, 0.7 / np.sqrt(d)), [0.3 / d, 0.2]))
        bounds = [(-8.0, 3.0)] * d + [(-14.0, 5.0), (-9.0, 5.0)]
        found = minimize(
            negative_log_evidence,
            start,
            args=(X, y - y.mean()),
            jac=True,
            method="L-BFGS-B",
            bounds=bounds,
            options={"maxiter": _STEPS, "maxfun": _STEPS + 5, "ftol": 1e-5},
        )
        settings = np.exp(found.x.round(2))  # rounded, so a change of units gives the same sensor
        self.kernel, self.C = MaternKernel(settings[:d], settings[d]), 1 / settings[d + 1]
        return self


def negative_log_evidence(logs: Floats, X: Floats, y: Floats) -> tuple[float, Floats]:
    """The loss and its gradient at the logarithms of (relevance..., slope, noise).

    The kernel's overall size is solved for, and a mild prior pulls the relevances together.
    """
    n, d = X.shape
    Z, (slope, noise) = X * np.exp(logs[:d]), np.exp(logs[d:])
    r = np.sqrt(squared_distances(Z, Z))
    decay = np.exp(-r)
    K = (1 + r) * decay + (slope * X) @ X.T
    K[np.diag_indices(n)] += noise
    factor = cholesky(K)
    lower = lapack.dpotri(factor, lower=True)[0]
    inverse = lower + lower.T
    inverse[np.diag_indices(n)] /= 2
    dual = inverse @ y
    size = y @ dual / n + 1e-12
    apart = logs[:d] - logs[:d].mean()
    loss = n / 2 * np.log(size) + np.log(factor.diagonal()).sum() + _PULL * apart @ apart

    # d loss = sum(W * dK) / 2, and dK / d log relevance = -decay (z - z')².
    W = inverse - np.outer(dual, dual / size)
    by_slope, by_noise = slope * np.sum((W @ X) * X) / 2, noise * W.trace() / 2
    W *= decay
    by_relevance = np.sum((W @ Z) * Z, axis=0) - W.sum(axis=0) @ Z**2 + 2 * _PULL * apart
    return float(loss), np.append(by_relevance, [by_slope, by_noise])
