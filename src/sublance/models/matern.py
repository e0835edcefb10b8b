"""An LS-SVM whose kernel finds out how much each feature matters, and how fast the plant drifts."""

import math
from dataclasses import field
from typing import NamedTuple, Self

import numpy as np

from sublance.base.arrays import Floats, empty
from sublance.base.store import stored
from sublance.models.kernel import Expansion, Kernel
from sublance.models.lssvm import WindowedLSSVM
from sublance.numerics.distances import (
    inner_products,
    squared_distances,
    squared_distances_to,
    with_norms,
)
from sublance.numerics.linear import cholesky
from sublance.numerics.unlocked import on_triangle

_TUNING_SAMPLES = 600
_TUNING_STEPS = 25
_RELEVANCE_PRIOR = 0.25
"""The weight of the squared differences between the logarithms of the relevances and their mean."""
_MOST_DECAY = 60.0
"""exp(-60) is far below rounding, and stopping there keeps exp off its slow path."""


@stored("matern-kernel", fixed=True)
class MaternKernel(Kernel):
    """(1 + r) exp(-r) + slope a·b, where r is the distance once features are times `relevance`.

    The first term is the Matérn kernel of order 3/2 (Rasmussen and Williams, 2006, section 4.2).
    With `drift`, the last feature is a clock t. It counts in r, but not in a·b, and the kernel
    gains drift exp(-rate |t - t'|): an offset that wanders.
    """

    relevance: Floats = field(default_factory=empty)
    """For each feature, a positive number: the inverse of its length scale."""
    slope: float = 0.0
    drift: float = 0.0
    rate: float = 0.0

    def prepare(self, B: Floats, origin: Floats) -> Floats:
        return with_norms((B - origin) * self.relevance)

    def values(self, A: Floats, prepared: Floats, origin: Floats) -> Floats:
        values = self._nonlinear_terms(A, prepared, origin)
        # A sample b was prepared as (1, |z|², z), with b = origin + z / relevance.
        sloped, left = A * self._slopes(), np.zeros((len(A), prepared.shape[1]))
        left[:, 0] = sloped.dot(origin)
        left[:, 2:] = sloped / self.relevance
        values += inner_products(left, prepared)
        return values

    def expansion(self, dual: Floats, prepared: Floats, origin: Floats) -> Expansion:
        # The linear terms add up to one plane, which saves each reading a pass over the samples.
        sums = dual @ prepared
        plane = self._slopes() * (sums[0] * origin + sums[2:] / self.relevance)
        return lambda A: self._nonlinear_terms(A, prepared, origin).dot(dual) + A.dot(plane)

    def _slopes(self) -> Floats:
        """Each feature's weight in the linear term."""
        slopes = np.full(len(self.relevance), self.slope)
        if self.drift:
            slopes[-1] = 0
        return slopes

    def _nonlinear_terms(self, A: Floats, prepared: Floats, origin: Floats) -> Floats:
        """The Matérn term and the drift. Most of a fit is spent here, so it works in place."""
        Z = (A - origin) * self.relevance
        r = squared_distances_to(prepared, Z)
        np.sqrt(r, out=r)
        values = np.exp(-r)
        r += 1.0
        values *= r
        if self.drift:
            rate = self.rate / self.relevance[-1]  # The clock in Z is times its relevance.
            apart = np.subtract(rate * Z[:, -1:], rate * prepared[:, -1], out=r)
            np.minimum(np.abs(apart, out=apart), _MOST_DECAY, out=apart)
            exponent = np.subtract(math.log(self.drift), apart, out=apart)
            values += np.exp(exponent, out=exponent)
        return values


class _Range(NamedTuple):
    """Where the search for one setting starts, and the limits of its logarithm."""

    start: float
    least_log: float
    most_log: float


@stored("matern-lssvm")
class MaternLSSVM(WindowedLSSVM):
    """Its kernel and C are those of the Gaussian process that best explains the latest samples."""

    kernel: Kernel = field(default_factory=MaternKernel)
    window: int = 900
    period: int = 256
    clocked: bool = False
    """Whether the last feature is a clock, on which 1 is a few hundred samples."""

    def tune(self, X: Floats, y: Floats) -> Self:
        from scipy.optimize import minimize  # It is slow to import, and estimating never needs it.

        X, y, features = X[-_TUNING_SAMPLES:], y[-_TUNING_SAMPLES:], X.shape[1]
        ranges = self._search_ranges(features)
        found = minimize(
            negative_log_evidence,
            np.log([each.start for each in ranges]),
            args=(X - X.mean(axis=0), y - y.mean()),
            jac=True,
            method="L-BFGS-B",
            bounds=[(each.least_log, each.most_log) for each in ranges],
            options={"maxiter": _TUNING_STEPS, "maxfun": _TUNING_STEPS + 5, "ftol": 1e-5},
        )
        # The settings are rounded, so that a change of units gives the same sensor.
        settings = np.exp(found.x.round(2))
        slope, noise, *drift_and_rate = settings[features:].tolist()
        self.kernel = MaternKernel(settings[:features], slope, *drift_and_rate)
        self.C = 1 / noise
        return self

    def _search_ranges(self, features: int) -> list[_Range]:
        """In the order that `negative_log_evidence` takes, for standardised features and target."""
        relevance = _Range(0.7 / np.sqrt(features), least_log=-8, most_log=3)
        slope = _Range(0.3 / features, least_log=-14, most_log=5)
        noise = _Range(0.2, least_log=-9, most_log=5)
        ranges = [*[relevance] * features, slope, noise]
        if self.clocked:
            drift = _Range(0.1, least_log=-9, most_log=5)
            rate = _Range(20, least_log=-1, most_log=5.3)
            ranges += [drift, rate]
        return ranges


def negative_log_evidence(logs: Floats, X: Floats, y: Floats) -> tuple[float, Floats]:
    """The loss and its gradient at the logarithms of (relevance..., slope, noise[, drift, rate]).

    The loss is minus the log marginal likelihood of y (Rasmussen and Williams, 2006, section 5.4),
    with the kernel's overall variance solved for. A mild prior pulls the relevances together.
    The square matrices are reused in place, since making them anew takes longer than the sums.
    """
    n, d = X.shape
    Z = X * np.exp(logs[:d])
    slope, noise, *drift_and_rate = np.exp(logs[d:])
    linear = X[:, :-1] if drift_and_rate else X
    K = np.sqrt(squared_distances(Z, Z))
    decay = np.exp(-K)
    K += 1
    K *= decay
    K += (slope * linear) @ linear.T
    if drift_and_rate:
        clock = drift_and_rate[1] * X[:, -1]
        apart = np.minimum(np.abs(clock[:, None] - clock), _MOST_DECAY)
        wander = np.exp(logs[d + 2] - apart)
        K += wander
    K[np.diag_indices(n)] += noise

    factor = cholesky(K)
    half_log_determinant = np.log(factor.diagonal()).sum()
    on_triangle("potri", factor, b"L")  # The factor becomes the lower triangle of K⁻¹.
    inverse = np.add(factor, factor.T, out=K)
    inverse[np.diag_indices(n)] /= 2
    dual = inverse @ y
    variance = y @ dual / n + 1e-12  # A constant target must still have a logarithm.
    unequal = logs[:d] - logs[:d].mean()
    loss = n / 2 * np.log(variance) + half_log_determinant + _RELEVANCE_PRIOR * unequal @ unequal

    # With this W, d loss = sum(W dK) / 2; and dK / d log relevance = -decay (z - z')².
    W = np.subtract(inverse, np.outer(dual, dual / variance, out=factor.T), out=inverse)
    by_others = [slope * np.sum((W @ linear) * linear), noise * W.trace()]
    if drift_and_rate:
        wander *= W
        by_others += [wander.sum(), -np.vdot(wander, apart)]
    W *= decay
    by_relevance = np.sum((W @ Z) * Z, axis=0) - W.sum(axis=0) @ Z**2
    by_relevance += 2 * _RELEVANCE_PRIOR * unequal
    return float(loss), np.append(by_relevance, np.array(by_others) / 2)
