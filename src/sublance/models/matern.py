"""An LS-SVM whose kernel finds out how much each feature matters, and how fast the plant drifts."""

from dataclasses import field

import numpy as np

from sublance.base.arrays import Floats, empty
from sublance.base.store import stored
from sublance.models.kernel import Expansion, Kernel
from sublance.models.self_tuning import Search, SelfTuningLSSVM, evidence
from sublance.numerics.distances import (
    decays,
    inner_products,
    squared_distances,
    squared_distances_to,
    with_norms,
)

_RELEVANCE_PRIOR = 0.5
"""The weight of the squared differences between the logarithms of the relevances and their mean."""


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
            values += decays(Z[:, -1], prepared[:, -1], rate, self.drift)
        return values


@stored("matern-lssvm")
class MaternLSSVM(SelfTuningLSSVM):
    """Its settings are the relevances, the slope and the noise, and with a clock the drift."""

    kernel: Kernel = field(default_factory=MaternKernel)
    clocked: bool = False
    """Whether the last feature is a clock, on which 1 is a few hundred samples."""

    def _search(self, features: int) -> Search:
        # Each is its value at the start, and the least and the most of its logarithm.
        relevance = 0.7 / np.sqrt(features), -8, 3
        slope, noise = (0.3 / features, -14, 5), (0.2, -9, 5)
        drift, rate = (0.1, -9, 5), (20, -1, 5.3)
        ranges: list[tuple[float, float, float]] = [*[relevance] * features, slope, noise]
        if self.clocked:
            ranges += [drift, rate]
        start, least, most = np.array(ranges).T
        return Search(np.log(start), least, most)

    def _prior(self, logs: Floats, features: int) -> tuple[float, Floats]:
        unequal = np.zeros(len(logs))
        unequal[:features] = logs[:features] - logs[:features].mean()
        return float(_RELEVANCE_PRIOR * unequal @ unequal), 2 * _RELEVANCE_PRIOR * unequal

    def _loss(self, logs: Floats, X: Floats, y: Floats) -> tuple[float, Floats]:
        features = X.shape[1]
        Z = X * np.exp(logs[:features])
        slope, noise, *drift_and_rate = np.exp(logs[features:])
        linear = X[:, :-1] if self.clocked else X
        K = squared_distances(Z, Z)
        np.sqrt(K, out=K)
        decay = np.exp(-K.astype(np.float32))  # Several times quicker, and enough for a search.
        K += 1
        K *= decay
        K += (slope * linear) @ linear.T
        if self.clocked:
            (drift, rate), clock = drift_and_rate, X[:, -1]
            drift_term = decays(clock, clock, rate, drift)
            K += drift_term
        K[np.diag_indices(len(y))] += noise

        loss, W = evidence(K, y)
        by_others = [slope * np.sum((W @ linear) * linear), noise * W.trace()]
        if self.clocked:
            drift_term *= W
            apart = np.abs(clock[:, None] - clock)
            by_others += [drift_term.sum(), -rate * np.vdot(drift_term, apart)]
        W *= decay  # dK / d log relevance = -decay (z - z')²
        by_relevance = np.sum((W @ Z) * Z, axis=0) - W.sum(axis=0) @ Z**2
        return loss, np.append(by_relevance, np.array(by_others) / 2)

    def _adopt(self, settings: Floats, centre: Floats) -> None:
        slope, noise, *drift_and_rate = settings[len(centre) :].tolist()
        self.kernel = MaternKernel(settings[: len(centre)], slope, *drift_and_rate)
        self.C = 1 / noise
