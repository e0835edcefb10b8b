"""A model of what stays the same, beside one offset for what drifts."""

from dataclasses import field
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints, empty
from sublance.base.store import stored
from sublance.models.base import Model
from sublance.numerics.gram import Gaussian
from sublance.numerics.linear import exponential_means, one_blas_thread
from sublance.numerics.rows import evenly_spaced

_KEEPS = (0.0, 0.3, 0.5, 0.7, 0.85, 0.95, 0.99)
_STAND_IN_CENTRES, _STAND_IN_PENALTY = 100, 0.01


class _Separation(NamedTuple):
    drift: Floats
    """What is left of each sample without its anchor and its steady part."""
    mse: float
    """The error of the steady part and the offset together."""


@stored("drifting-model", version=2)
class DriftingModel(Model):
    """Estimates X[:, anchor] + offset + part(X[:, inputs]).

    The offset is a running mean of the errors, and `part` is taught without it. So the samples
    that `part` keeps do not go stale as rolls wear, and a product that returns after hours meets
    today's offset. The offset starts afresh when the column `mark` shows that the tool was changed.
    """

    online = True

    part: Model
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
    slow_keep: float = 0.9
    """The least `keep` of the slow offset."""
    period: int = 16
    """How many samples `part` learns under one offset, which lets it learn them as a block."""
    changes_kept: int = 8
    """A new tool is expected to start as this many before it did."""
    mark_tolerance: float = 1e-7
    """A smaller move of the mark is rounding, and no change."""
    keep_: float | None = None
    offset_: float = 0.0
    slow_offset_: float = 0.0
    """A longer mean, which passes less of the gauge's noise on to `part`."""
    held_offset_: float = 0.0
    """The slow offset at the start of this period. It is taken off what `part` learns."""
    held_for_: int = 0
    """How many samples of this period have passed."""
    starting_offsets_: Floats = field(default_factory=empty)
    """As found just after each of the latest changes."""
    last_mark_: float = 0.0

    @one_blas_thread()
    def tune(self, X: Floats, y: Floats) -> Self:
        self.keep_ = self.keep
        if self.keep_ is None:
            self.keep_ = min(_KEEPS, key=lambda keep: self._separate(X, y, keep).mse)
        self.part.tune(X[:, self.inputs], self._less_anchor(X, y) - self._training_offsets(X, y))
        return self

    @one_blas_thread()
    def fit(self, X: Floats, y: Floats) -> Self:
        if self.keep_ is None:
            self.tune(X, y)
        offsets = self._training_offsets(X, y)
        self.part.fit(X[:, self.inputs], self._less_anchor(X, y) - offsets)
        self._reset_offsets(float(offsets[-1]))
        self.last_mark_ = float(self._marks(X)[-1])
        self.starting_offsets_ = offsets[self._tool_starts(X)[1:]][-self.changes_kept :]
        return self

    def predict(self, X: Floats) -> Floats:
        return self._steady_part(X) + self._anchor_and_offset(X, self.offset_, self.last_mark_)

    def replay(self, X_new: Floats, y_new: Floats, X: Floats, known: Ints) -> Floats:
        if not len(y_new):
            return self.predict(X)
        marks = np.concatenate([[self.last_mark_], self._marks(X_new)])
        new_tool = self._changed(marks[:-1], marks[1:]).tolist()
        targets, estimates = self._less_anchor(X_new, y_new), np.empty(len(X))
        start = done = 0
        while start < len(y_new):
            if new_tool[start]:
                # The rows that do not yet know this sample keep the old offset.
                unaware = slice(done, int(known.searchsorted(start, "right")))
                estimates[unaware], done = self.predict(X[unaware]), unaware.stop
                self._start_tool(X_new[start], targets[start])
            # A block ends with the period, or just before the next change of tool.
            end = min(start + self.period - self.held_for_, len(y_new))
            stop = next((later for later in range(start + 1, end) if new_tool[later]), end)
            new, rows = slice(start, stop), slice(done, int(known.searchsorted(stop, "right")))
            steady, offsets = self._learn(X_new[new], targets[new], X[rows], known[rows] - start)
            estimates[rows] = steady + self._anchor_and_offset(X[rows], offsets, marks[known[rows]])
            start, done, self.last_mark_ = stop, rows.stop, float(marks[stop])
        return estimates

    def _learn(
        self, X_new: Floats, targets: Floats, X: Floats, known: Ints
    ) -> tuple[Floats, Floats]:
        """Learn one block. For each row of X, give the part's estimate and the offset."""
        count = len(targets)
        steady = np.empty(count + len(X))
        # Each sample is also estimated just before it is learned, for its honest error.
        asked = np.concatenate([X_new, X]).take(self.inputs, axis=1)
        asked_knows = np.concatenate([np.arange(count), known])
        order = asked_knows.argsort(kind="stable")
        steady[order] = self.part.replay(
            asked[:count], targets - self.held_offset_, asked[order], asked_knows[order]
        )
        keep = self.keep_ or 0.0
        slow_keep = max(keep, self.slow_keep)
        offsets = [self.offset_]
        for error in (targets - steady[:count]).tolist():
            self.offset_ += (1 - keep) * (error - self.offset_)
            self.slow_offset_ += (1 - slow_keep) * (error - self.slow_offset_)
            offsets.append(self.offset_)
        self.held_for_ += count
        if self.held_for_ == self.period:
            self.held_offset_, self.held_for_ = self.slow_offset_, 0
        return steady[count:], np.array(offsets)[known]

    def _start_tool(self, x: Floats, target: float) -> None:
        """A new tool's offset is the whole error of its first sample."""
        self._reset_offsets(float(target - self._steady_part(x[None])[0]))
        offsets = np.append(self.starting_offsets_, self.offset_)
        self.starting_offsets_ = offsets[-self.changes_kept :]

    def _reset_offsets(self, offset: float) -> None:
        self.offset_ = self.slow_offset_ = self.held_offset_ = offset
        self.held_for_ = 0

    def _steady_part(self, X: Floats) -> Floats:
        return self.part.predict(X.take(self.inputs, axis=1))

    def _anchor_and_offset(
        self, X: Floats, offsets: Floats | float, last_marks: Floats | float
    ) -> Floats | float:
        """A new tool with no result yet is taken to start as others did."""
        if len(self.starting_offsets_):
            new_tool = self._changed(last_marks, self._marks(X))
            if new_tool.any():
                offsets = np.where(new_tool, self.starting_offsets_.mean(), offsets)
        return offsets if self.anchor is None else offsets + X[:, self.anchor]

    def _less_anchor(self, X: Floats, y: Floats) -> Floats:
        return y if self.anchor is None else y - X[:, self.anchor]

    def _marks(self, X: Floats) -> Floats:
        """A model with no offset has nothing to start afresh, so it sees no changes."""
        if self.mark is None or self.keep_ == 1:
            return np.zeros(len(X))
        return X[:, self.mark]

    def _changed(self, before: Floats | float, after: Floats) -> Bools:
        if self.counts:
            return before - after > self.mark_tolerance
        return np.abs(before - after) > self.mark_tolerance

    def _tool_starts(self, X: Floats) -> Ints:
        """The first row, and each row at which the tool has just been changed."""
        marks = self._marks(X)
        return np.flatnonzero(np.append(True, self._changed(marks[:-1], marks[1:])))

    def _running_means(self, X: Floats, values: Floats, keep: float) -> Floats:
        """The means after each sample, started afresh at each change."""
        tools = pairwise([*self._tool_starts(X), len(X)])
        return np.vstack([exponential_means(values[a:b], values[a], keep)[1:] for a, b in tools])

    def _separate(self, X: Floats, y: Floats, keep: float) -> _Separation:
        """Tell the drift from the steady part, for an offset with this `keep`.

        Taking a running mean off both sides removes the drift, so a fit to the rest cannot mistake
        it for the effect of an input. A ridge regression on some Gaussians stands in for `part`.
        """
        targets, Z = self._less_anchor(X, y), X[:, self.inputs]
        kernel = Gaussian(0.5 / (Z.var(axis=0).sum() or 1.0))
        basis = np.hstack([Z, kernel(Z, Z[evenly_spaced(len(Z), _STAND_IN_CENTRES)])])
        rows, starts = np.arange(len(y)), self._tool_starts(X)
        own_start = starts[starts.searchsorted(rows, "right") - 1]
        last_known = np.maximum(rows - self.lag, own_start)
        both = np.column_stack([basis, targets])
        moves = both - self._running_means(X, both, keep)[last_known]
        A, b = moves[:, :-1], moves[:, -1]
        weights = np.linalg.solve(A.T @ A + _STAND_IN_PENALTY * np.eye(A.shape[1]), A.T @ b)
        return _Separation(targets - basis @ weights, float(np.mean((b - A @ weights) ** 2)))

    def _training_offsets(self, X: Floats, y: Floats) -> Floats:
        """The slow offset after each training sample."""
        keep = self.keep_ or 0.0
        if keep == 1:
            return np.zeros(len(y))
        drift = self._separate(X, y, keep).drift
        return self._running_means(X, drift[:, None], max(keep, self.slow_keep))[:, 0]
