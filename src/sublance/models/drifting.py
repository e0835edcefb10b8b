"""A model of what stays the same, beside one offset for what drifts."""

from dataclasses import field
from itertools import pairwise
from typing import Self

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints, empty
from sublance.base.store import stored
from sublance.models.base import Model
from sublance.models.kernel_machine import evenly_spaced
from sublance.numerics.gram import Gaussian
from sublance.numerics.linear import exponential_means, one_blas_thread

_PERIOD = 16
_SLOW_KEEP = 0.9
_KEEPS = (0.0, 0.3, 0.5, 0.7, 0.85, 0.95, 0.99)
_CENTRES, _PENALTY = 100, 0.01
_SAME_MARK = 1e-7


@stored("drifting-model")
class DriftingModel(Model):
    """Estimates X[:, anchor] + offset + part(X[:, inputs]).

    The offset is a running mean of the errors, and `part` is taught without it. So the samples
    that `part` keeps do not go stale as rolls wear, and a product that returns after hours meets
    today's offset. The offset starts afresh when the column `mark` shows that the tool was changed.
    """

    online = True

    part: Model | None
    """None leaves the anchor with a bias update."""
    inputs: Ints
    anchor: int | None = None
    """The column that holds a first estimate, in the target's scale."""
    mark: int | None = None
    counts: bool = False
    """Whether the mark counts up and falls at a change. Otherwise any other value is a change."""
    keep: float | None = None
    """The share of the offset that outlasts a sample. None chooses it, and 1 has no offset."""
    lag: int = 1
    """How many samples late a result is, for that choice."""
    keep_: float | None = None
    offset_: float = 0.0
    slow_offset_: float = 0.0
    """A longer mean, which passes less of the gauge's noise on to `part`."""
    taught_offset_: float = 0.0
    """That mean at the last fixed count of samples, which lets `part` learn a block at a time."""
    since_: int = 0
    fresh_offsets_: Floats = field(default_factory=empty)
    """As found just after each of the latest changes."""
    last_mark_: float = 0.0

    @one_blas_thread()
    def tune(self, X: Floats, y: Floats) -> Self:
        self.keep_ = self.keep
        if self.keep_ is None:
            self.keep_ = min(_KEEPS, key=lambda keep: self._separate(X, y, keep)[1])
        if self.part:
            steady = self._excess(X, y) - self._offsets(X, y)
            self.part.tune(X[:, self.inputs], steady)
        return self

    @one_blas_thread()
    def fit(self, X: Floats, y: Floats) -> Self:
        if self.keep_ is None:
            self.tune(X, y)
        offsets = self._offsets(X, y)
        if self.part:
            self.part.fit(X[:, self.inputs], self._excess(X, y) - offsets)
        self.offset_ = self.slow_offset_ = self.taught_offset_ = float(offsets[-1])
        self.since_, self.last_mark_ = 0, float(self._marks(X)[-1])
        self.fresh_offsets_ = offsets[self._starts(X)[1:]][-8:]
        return self

    def predict(self, X: Floats) -> Floats:
        own = self.part.predict(X[:, self.inputs]) if self.part else 0.0
        return own + self._rest(X, np.full(len(X), self.offset_), np.full(len(X), self.last_mark_))

    def replay(self, X_new: Floats, y_new: Floats, X: Floats, known: Ints) -> Floats:
        marks = np.append(self.last_mark_, self._marks(X_new))
        changes = np.append(self._changed(marks[:-1], marks[1:]), True)
        excess, estimates = self._excess(X_new, y_new), np.empty(len(X))
        start = first = 0
        while start < len(y_new):
            if changes[start]:  # rows that do not yet know this sample keep the old offset
                before = int(np.searchsorted(known, start, "right"))
                estimates[first:before], first = self.predict(X[first:before]), before
                self._restart(X_new[start], excess[start])
            stop = start + 1 + int(changes[start + 1 : start + _PERIOD].argmax())
            stop = min(stop if changes[stop] else len(y_new), start + _PERIOD - self.since_)
            last = int(np.searchsorted(known, stop, "right"))
            new, rows = slice(start, stop), slice(first, last)
            counts = known[rows] - start
            own, offsets = self._learn(X_new[new], excess[new], X[rows], counts)
            estimates[rows] = own + self._rest(X[rows], offsets, marks[known[rows]])
            start, first, self.last_mark_ = stop, last, float(marks[stop])
        if first < len(X):
            estimates[first:] = self.predict(X[first:])
        return estimates

    def _learn(
        self, X_new: Floats, excess: Floats, X: Floats, known: Ints
    ) -> tuple[Floats, Floats]:
        """For each row of X, the part's estimate and the offset."""
        size, own = len(excess), np.zeros(len(excess) + len(X))
        if self.part:
            # Each sample is also asked about just before it is learned, for its honest error.
            counts = np.concatenate([np.arange(size), known])
            order = np.argsort(counts, kind="stable")
            asked = np.vstack([X_new, X])[:, self.inputs]
            steady = excess - self.taught_offset_
            own[order] = self.part.replay(asked[:size], steady, asked[order], counts[order])
        offsets, keep = [self.offset_], self.keep_ or 0.0
        for error in (excess - own[:size]).tolist():
            offsets.append(offsets[-1] + (1 - keep) * (error - offsets[-1]))
            self.slow_offset_ += (1 - max(keep, _SLOW_KEEP)) * (error - self.slow_offset_)
        self.offset_, self.since_ = offsets[-1], (self.since_ + size) % _PERIOD
        if not self.since_:
            self.taught_offset_ = self.slow_offset_
        return own[size:], np.array(offsets)[known]

    def _restart(self, x: Floats, excess: float) -> None:
        own = self.part.predict(x[None, self.inputs])[0] if self.part else 0.0
        self.offset_ = self.slow_offset_ = self.taught_offset_ = float(excess - own)
        self.since_, self.fresh_offsets_ = 0, np.append(self.fresh_offsets_, self.offset_)[-8:]

    def _rest(self, X: Floats, offsets: Floats, last_marks: Floats) -> Floats:
        """Anchor and offset. A new tool with no result yet is taken to start as others did."""
        if len(self.fresh_offsets_):
            new = self._changed(last_marks, self._marks(X))
            offsets = np.where(new, self.fresh_offsets_.mean(), offsets)
        return offsets if self.anchor is None else offsets + X[:, self.anchor]

    def _excess(self, X: Floats, y: Floats) -> Floats:
        return y if self.anchor is None else y - X[:, self.anchor]

    def _marks(self, X: Floats) -> Floats:
        return np.zeros(len(X)) if self.mark is None or self.keep_ == 1 else X[:, self.mark]

    def _changed(self, before: Floats, after: Floats) -> Bools:
        return (before - after if self.counts else np.abs(before - after)) > _SAME_MARK

    def _starts(self, X: Floats) -> Ints:
        marks = self._marks(X)
        return np.flatnonzero(np.append(True, self._changed(marks[:-1], marks[1:])))

    def _means(self, X: Floats, values: Floats, keep: float) -> Floats:
        """The running means after each sample, started afresh at each change."""
        parts = pairwise([*self._starts(X), len(X)])
        return np.vstack([exponential_means(values[a:b], values[a], keep)[1:] for a, b in parts])

    def _separate(self, X: Floats, y: Floats, keep: float) -> tuple[Floats, float]:
        """What is left of the samples without their steady part, and the error under this `keep`.

        Taking a running mean off both sides removes the drift, so a fit to the rest cannot mistake
        it for the effect of an input. A hundred Gaussians stand in for `part`.
        """
        excess, basis = self._excess(X, y), np.empty((len(y), 0))
        if self.part:
            Z = X[:, self.inputs]
            kernel = Gaussian(0.5 / (Z.var(axis=0).sum() or 1.0))
            basis = np.hstack([Z, kernel(Z, Z[evenly_spaced(len(Z), _CENTRES)])])
        both, rows = np.column_stack([basis, excess]), np.arange(len(y))
        starts = self._starts(X)
        earlier = np.maximum(rows - self.lag, starts[np.searchsorted(starts, rows, "right") - 1])
        moves = both - self._means(X, both, keep)[earlier]
        A, b = moves[:, :-1], moves[:, -1]
        weights = np.linalg.solve(A.T @ A + _PENALTY * np.eye(A.shape[1]), A.T @ b)
        return excess - basis @ weights, float(np.mean((b - A @ weights) ** 2))

    def _offsets(self, X: Floats, y: Floats) -> Floats:
        if (keep := self.keep_ or 0.0) == 1:
            return np.zeros(len(y))
        left = self._separate(X, y, keep)[0]
        return self._means(X, left[:, None], max(keep, _SLOW_KEEP))[:, 0]
