"""An LS-SVM that chooses its own kernel as a Gaussian process would, and anew as results come."""

from abc import abstractmethod
from dataclasses import field
from typing import NamedTuple, Self

import numpy as np

from sublance.base.arrays import Floats, Ints, empty
from sublance.base.store import stored
from sublance.models.lssvm import WindowedLSSVM
from sublance.numerics.linear import cholesky
from sublance.numerics.rows import evenly_spaced
from sublance.numerics.unlocked import invert_factorised

_WARM_START = 0.7
"""A later search starts this share of the way from the usual start to the last settings."""
_PULL_OF_THE_PAST = 1.0
"""The weight of the squared distance of the logarithms from those of the last settings."""
_MOST_HISTORY = 3000


class Search(NamedTuple):
    """Where to look for the logarithms of a kernel's settings."""

    start: Floats
    least: Floats
    most: Floats


class Evidence(NamedTuple):
    loss: float
    """Minus the log marginal likelihood, with the kernel's overall variance solved for."""
    W: Floats
    """A change dK of the kernel's matrix changes the loss by sum(W * dK) / 2."""


@stored("self-tuning-lssvm")
class SelfTuningLSSVM(WindowedLSSVM):
    """Its settings rest only on samples that it has learned, so all of its errors are honest."""

    window: int = 600
    period: int = 256
    recent: int = 240
    """Beside so many of the latest, the window keeps the samples that were the most novel."""
    turnover: int = 32
    """So many of the oldest go at each fresh solve however novel, since the plant changes."""
    block: int = 350
    most_blocks: int = 4
    """The evidence is summed over up to so many blocks, each of `block` samples."""
    steps: int = 30
    """The most steps that the search for the settings takes."""
    longest_untuned: int = 4000
    """It is tuned anew after so many samples, and far sooner while it has few."""
    seen_: int = 0
    """How many samples it had had at the last fresh solve."""
    next_tuning_: int = 4000
    logs_: Floats = field(default_factory=empty)
    """The logarithms of the settings."""

    @abstractmethod
    def _search(self, features: int) -> Search:
        """For standardised features and a standardised target."""

    @abstractmethod
    def _loss(self, logs: Floats, X: Floats, y: Floats) -> tuple[float, Floats]:
        """The evidence's loss on one centred block, and its gradient."""

    @abstractmethod
    def _prior(self, logs: Floats, features: int) -> tuple[float, Floats]:
        """Minus the log prior of the settings, and its gradient."""

    @abstractmethod
    def _adopt(self, settings: Floats, centre: Floats) -> None:
        """Set the kernel and C. `centre` is the mean of the features."""

    def fit(self, X: Floats, y: Floats) -> Self:
        self.seen_, self.logs_ = len(y), empty()
        X, y = X[-_MOST_HISTORY:], y[-_MOST_HISTORY:]
        older = max(len(y) - self.recent, 0)
        room = self.window + self.period - self.recent if self.recent < self.window else 0
        kept = np.append(evenly_spaced(older, room), np.arange(older, len(y)))
        self._tune(X, y)
        self._start_from(X[kept], y[kept])
        if len(kept) > self.window:
            self._start_from(*self._samples_to_keep())
        self._solve_window()
        return self

    def _room(self) -> int:
        learned = len(self.y_) - self.settled_
        return min(self.period, self.next_tuning_ - self.seen_) - learned

    def _solve_afresh(self) -> None:
        self.seen_ += len(self.y_) - self.settled_
        kept = self._samples_to_keep()
        if self.seen_ >= self.next_tuning_:
            self._tune(self.X_, self.y_)
        self._start_from(*kept)
        self._solve_window()

    def _samples_to_keep(self) -> tuple[Floats, Floats]:
        """The latest and the most novel. One is novel if those before it left the kernel unsure."""
        count = len(self.y_)
        if count <= self.window or self.recent >= self.window:
            return self.X_[-self.window :], self.y_[-self.window :]
        older = np.arange(min(self.turnover, count - self.window), count - self.recent)
        # Rounding makes a tie a tie, however the samples came in.
        novelty = np.log((self._system or self._factorise()).factor.diagonal()[older]).round(6)
        novel = older[np.argsort(novelty, kind="stable")[self.recent - self.window :]]
        kept = np.append(np.sort(novel), np.arange(count - self.recent, count))
        return self.X_[kept], self.y_[kept]

    def _tune(self, X: Floats, y: Floats) -> None:
        from scipy.optimize import minimize  # It is slow to import, and seldom needed.

        # What goes in and what comes out is rounded, so that a change of units changes nothing.
        X, y, features = X.round(6), y.round(6), X.shape[1]
        blocks = _blocks(len(y), self.block)[: self.most_blocks]
        centred = [(X[rows] - X[rows].mean(axis=0), y[rows] - y[rows].mean()) for rows in blocks]
        search, before = self._search(features), self.logs_
        # Once the blocks no longer hold all samples, the last settings stand for the others.
        pull = _PULL_OF_THE_PAST if len(before) and self.seen_ > 2 * self.block else 0.0

        def loss(logs: Floats) -> tuple[float, Floats]:
            parts = [self._prior(logs, features), *(self._loss(logs, *each) for each in centred)]
            if pull:
                parts.append((pull * np.sum((logs - before) ** 2), 2 * pull * (logs - before)))
            values, gradients = zip(*parts, strict=True)
            return sum(values), np.sum(gradients, axis=0)

        start, steps = search.start, self.steps
        if len(before):  # Not from the last settings, or what they switched off would stay off.
            start = start + _WARM_START * (before - start)
            if len(blocks) > 1:
                steps //= 2
        found = minimize(
            loss,
            start,
            jac=True,
            method="L-BFGS-B",
            bounds=list(zip(search.least, search.most, strict=True)),
            options={"maxiter": steps, "maxfun": steps + 4, "ftol": 1e-5},
        )
        self.logs_ = found.x.round(2)
        self._adopt(np.exp(self.logs_), X[blocks[0]].mean(axis=0))
        # While there are few samples, a tuning is cheap and a few more samples change much.
        growth = min(max(self.seen_ / (2.5 * self.block), 0.25), 1.0)
        self.next_tuning_ = self.seen_ + min(int(growth * self.seen_) + 1, self.longest_untuned)


def _blocks(samples: int, size: int) -> list[Ints]:
    """The samples whose evidence is summed, which costs far less than that of them all at once.

    Runs of neighbours show how the plant drifts, and samples far apart how it curves.

    >>> _blocks(20, 3)
    [array([17, 18, 19]), array([ 0,  8, 16]), array([6, 7, 8]), array([14, 15, 16])]
    """
    older = max(samples - size, 0)
    blocks = [np.arange(older, samples)]
    if older > size // 8:
        blocks.append(evenly_spaced(older, size))
    if older > 2 * size:
        blocks += [half[-size:] for half in np.array_split(np.arange(older), 2)]
    return blocks


def evidence(K: Floats, y: Floats) -> Evidence:
    """For a kernel's matrix with the noise on its diagonal (Rasmussen and Williams, 2006, 5.4).

    K is overwritten, since making square matrices anew takes longer than the sums.
    """
    n, factor = len(y), cholesky(K)
    half_log_determinant = np.log(factor.diagonal()).sum()
    invert_factorised(factor)  # The factor becomes the lower triangle of K⁻¹.
    inverse = np.add(factor, factor.T, out=K)
    inverse[np.diag_indices(n)] /= 2
    dual = inverse @ y
    variance = y @ dual / n + 1e-12  # A constant target must still have a logarithm.
    W = np.subtract(inverse, np.outer(dual, dual / variance, out=factor.T), out=inverse)
    return Evidence(float(n / 2 * np.log(variance) + half_log_determinant), W)
