"""A linear model whose weights and offset drift, for short and noisy series with many inputs."""

from dataclasses import field
from typing import NamedTuple

import numpy as np

from sublance.base.arrays import Floats, Ints, empty
from sublance.base.store import stored
from sublance.models.kernel import Kernel
from sublance.models.self_tuning import Search, SelfTuningLSSVM, evidence
from sublance.numerics.distances import decays, inner_products

_KNOTS = np.array([-0.9, 0.0, 0.9])
"""The quartiles of a rank, which has unit spread."""
_BEND_SHARE = 0.01
"""The share of the target's variance that the bends at one knot are expected to explain."""
_LEVEL = 3.0
"""The variance of the mean, which the LS-SVM's intercept stands for outside the evidence."""
_PULL_ON_TAGS, _PULL_ON_OTHERS = 0.1, 0.15
"""The prior's weights on the squared distance of each logarithm from its start."""


class Drift(NamedTuple):
    """Variances in the target's, and rates on a clock whose unit is 200 samples."""

    weights: float = 0.1
    """The variance of the weights' drifting part, over that of their steady part."""
    weights_rate: float = 1.0
    fast: float = 0.2
    fast_rate: float = 40.0
    slow: float = 0.1
    slow_rate: float = 2.0
    noise: float = 0.2


@stored("drifting-linear-kernel", fixed=True)
class DriftingLinearKernel(Kernel):
    """(1 + weights e⁻ʳᵗ) Σ variance a b + fast (1 + rt) e⁻ʳᵗ + slow e⁻ʳᵗ, for rows t apart.

    Each term has its own rate r. The last feature is the clock. The fast offset is smooth, since
    a process passes its disturbances through its own lags.
    """

    curved: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    centre: Floats = field(default_factory=empty)
    deviations: Floats = field(default_factory=empty)
    """The prior standard deviation of the weight of each of the `terms`."""
    drift: tuple[float, ...] = tuple(Drift())

    def prepare(self, B: Floats, origin: Floats) -> Floats:
        scaled = terms(B - self.centre, self.curved) * self.deviations
        return np.concatenate([scaled, B[:, -1:] - origin[-1]], axis=1)

    def values(self, A: Floats, prepared: Floats, origin: Floats) -> Floats:
        own, drift = self.prepare(A, origin), Drift(*self.drift)
        clocks = own[:, -1], prepared[:, -1]
        values = inner_products(own[:, :-1], prepared[:, :-1])
        values *= 1 + decays(*clocks, drift.weights_rate, drift.weights)
        values += decays(*clocks, drift.slow_rate, drift.slow)
        smoothing = 1 + np.abs(drift.fast_rate * clocks[0][:, None] - drift.fast_rate * clocks[1])
        values += decays(*clocks, drift.fast_rate, drift.fast) * smoothing
        return values


@stored("drifting-linear")
class DriftingLinear(SelfTuningLSSVM):
    """A weight's prior variance is a size for its kind of feature times a size for its tag.

    So a whole tag, or a whole kind such as the lags of 5 rows, is switched off by one number, and
    there are few numbers to choose. The offsets do what lagged lab results do for other models.
    """

    kernel: Kernel = field(default_factory=DriftingLinearKernel)
    recent: int = 600
    most_blocks: int = 2
    steps: int = 20
    kinds: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    tags: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """For each feature but the clock, which is the last. Both are numbered from 0."""
    shares: Floats = field(default_factory=empty)
    """For each kind, the share of the target's variance that it is expected to explain."""
    curved: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """The features, all of them ranks, whose effect may bend at their quartiles."""

    def _search(self, features: int) -> Search:
        kinds, tags = self._numbering()
        shares = np.full(_count(kinds), _BEND_SHARE)
        shares[: len(self.shares)] = self.shares
        sizes = [*shares / np.bincount(kinds), *np.ones(_count(tags))]
        start = np.log([*sizes, *Drift()])
        return Search(start, start - 9, start + 7)

    def _prior(self, logs: Floats, features: int) -> tuple[float, Floats]:
        pull, moved = np.full(len(logs), _PULL_ON_OTHERS), logs - self._search(features).start
        kinds, _ = self._numbering()
        pull[_count(kinds) : -len(Drift())] = _PULL_ON_TAGS
        return float(pull @ moved**2), 2 * pull * moved

    def _loss(self, logs: Floats, X: Floats, y: Floats) -> tuple[float, Floats]:
        settings, clock = np.exp(logs), X[:, -1]
        drift = Drift(*settings[-len(Drift()) :])
        Z = terms(X, self.curved) * np.sqrt(self._variances(settings))
        steady, memory = Z @ Z.T, decays(clock, clock, drift.weights_rate, drift.weights)
        drifting, slow = steady * memory, decays(clock, clock, drift.slow_rate, drift.slow)
        fast = decays(clock, clock, drift.fast_rate, drift.fast)
        apart = np.abs(clock[:, None] - clock)
        smoothing = fast * (drift.fast_rate * apart)
        K = steady
        for part in (drifting, slow, fast, smoothing, _LEVEL):
            K += part
        K[np.diag_indices(len(y))] += drift.noise

        loss, W = evidence(K, y)
        W_apart = W * apart
        by_drift = (
            np.vdot(W, drifting),
            -drift.weights_rate * np.vdot(W_apart, drifting),
            np.vdot(W, fast) + np.vdot(W, smoothing),
            -drift.fast_rate * np.vdot(W_apart, smoothing),
            np.vdot(W, slow),
            -drift.slow_rate * np.vdot(W_apart, slow),
            drift.noise * W.trace(),
        )
        memory += 1
        memory *= W
        by_term = np.sum((memory @ Z) * Z, axis=0)
        by_size = [np.bincount(numbers, by_term) for numbers in self._numbering()]
        return loss, np.concatenate([*by_size, by_drift]) / 2

    def _adopt(self, settings: Floats, centre: Floats) -> None:
        drift = Drift(*settings[-len(Drift()) :].tolist())
        deviations = np.sqrt(self._variances(settings))
        self.kernel = DriftingLinearKernel(self.curved, centre, deviations, tuple(drift))
        self.C = 1 / drift.noise

    def _numbering(self) -> tuple[Ints, Ints]:
        """The kind and the tag of each of the `terms`. The bends at one knot are a kind."""
        bends = len(self.shares) + np.arange(len(_KNOTS)).repeat(len(self.curved))
        tags = np.append(self.tags, np.tile(self.tags[self.curved], len(_KNOTS)))
        return np.append(self.kinds, bends), tags

    def _variances(self, settings: Floats) -> Floats:
        kinds, tags = self._numbering()
        return settings[kinds] * settings[_count(kinds) + tags]


def _count(numbers: Ints) -> int:
    """How many things there are, if they are numbered from 0."""
    return int(numbers.max(initial=-1)) + 1


def terms(X: Floats, curved: Ints) -> Floats:
    """The features but the clock, then for each knot a tent over it of each curved feature.

    >>> terms(np.array([[0.45, 7.0]]), curved=np.array([0]))
    array([[ 0.45, -0.5 ,  0.5 ,  0.5 ]])
    """
    from_knots = np.abs(X.take(curved, axis=1)[:, None] - _KNOTS[:, None]) / (_KNOTS[1] - _KNOTS[0])
    tents = 1.5 - 2 * np.minimum(from_knots, 1.0)  # Their mean over even ranks is about 0.
    return np.concatenate([X[:, :-1], tents.reshape(len(X), len(_KNOTS) * len(curved))], axis=1)
