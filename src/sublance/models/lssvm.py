"""The least-squares support vector machine, over a moving window of samples."""

from dataclasses import field
from typing import Any, NamedTuple, Self

import numpy as np

from sublance.base.arrays import Floats, Ints, empty
from sublance.base.store import fork, stored
from sublance.models.base import RecursiveModel
from sublance.models.kernel import Expansion, Kernel
from sublance.numerics.growing import GrowingCholesky, GrowingRows
from sublance.numerics.rows import slabs

_ROWS_AT_ONCE = 64
"""A slab of kernel values for this many rows stays in the processor's cache."""


class _System(NamedTuple):
    """The equations over all the samples that the model holds."""

    factor: GrowingCholesky
    """L, with L L' = K + I/C."""
    whitened: Floats
    """Two rows: L⁻¹1 and L⁻¹y."""

    def solutions(self, counts: Ints) -> tuple[Floats, Floats]:
        """For each count, the dual weights and the intercept from that many first samples.

        With A = K + I/C, the intercept is b = 1'A⁻¹y / 1'A⁻¹1 and the weights are A⁻¹(y - b). L is
        triangular, so zeroing the later entries of `whitened` leaves out the later samples exactly.
        """
        ones, targets = self.whitened
        used = np.arange(len(ones)) < counts[:, None]
        used_ones = used * ones
        intercepts = used_ones.dot(targets) / used_ones.dot(ones)
        return self.factor.backward(used * targets - intercepts[:, None] * used_ones), intercepts


@stored("windowed-lssvm")
class WindowedLSSVM(RecursiveModel):
    """Solves (K + I/C) a + b = y with sum(a) = 0 (Suykens and Vandewalle, 1999).

    Each new sample enters the solution exactly. After `period` of them the oldest are dropped,
    down to `window`, and the system is solved afresh, so rounding cannot build up.
    """

    kernel: Kernel
    C: float = 10.0
    window: int = 1000
    period: int = 128
    X_: Floats = field(default_factory=empty)
    y_: Floats = field(default_factory=empty)
    settled_: int = 0
    """How many of the samples were there at the last fresh solve."""
    dual_: Floats = field(default_factory=empty)
    intercept_: float = 0.0
    _samples: GrowingRows | None = None
    """`X_`, with room for the rest of the period."""
    _prepared: GrowingRows | None = None
    _system: _System | None = None
    _expansion: Expansion | None = None

    def __getstate__(self) -> dict[str, Any]:
        """scikit-learn and joblib pickle models, and the caches cannot be pickled."""
        return vars(fork(self, caches=False))

    def fit(self, X: Floats, y: Floats) -> Self:
        self.X_, self.y_ = X, y
        self._solve_afresh()
        return self

    def predict(self, X: Floats) -> Floats:
        if len(X) > _ROWS_AT_ONCE:
            return np.concatenate([self.predict(X[rows]) for rows in slabs(len(X), _ROWS_AT_ONCE)])
        if self._expansion is None:
            prepared = self._prepared_samples().rows
            self._expansion = self.kernel.expansion(self.dual_, prepared, self.X_[0])
        return self._expansion(X) + self.intercept_

    def _capacity(self) -> int:
        return self.settled_ + self.period

    def _room(self) -> int:
        return self._capacity() - len(self.y_)

    def _solve_afresh(self) -> None:
        self._start_from(self.X_[-self.window :], self.y_[-self.window :])
        self._solve_window()

    def _start_from(self, X: Floats, y: Floats) -> None:
        self.X_, self.y_, self.settled_ = X.copy(), y.copy(), len(y)
        self._samples = self._prepared = self._system = None

    def _solve_window(self) -> None:
        self._system = self._factorise()
        self._adopt_last(*self._system.solutions(np.array([self.settled_])))

    def _learn(self, X_new: Floats, y_new: Floats, X: Floats, known: Ints) -> Floats:
        old = len(self.y_)
        system = self._add_samples(X_new, y_new)
        counts = np.array(sorted({*known.tolist(), len(y_new)}))
        duals, intercepts = system.solutions(old + counts)
        self._adopt_last(duals, intercepts)

        estimates, prepared = np.empty(len(X)), self._prepared_samples().rows
        for rows in slabs(len(X), _ROWS_AT_ONCE):
            solution = counts.searchsorted(known[rows])
            values = self.kernel.values(X[rows], prepared, self.X_[0])
            estimates[rows] = np.vecdot(values, duals[solution]) + intercepts[solution]
        return estimates

    def _adopt_last(self, duals: Floats, intercepts: Floats) -> None:
        self.dual_, self.intercept_ = duals[-1].copy(), float(intercepts[-1])
        self._expansion = None

    def _add_samples(self, X_new: Floats, y_new: Floats) -> _System:
        factor, whitened = self._system or self._factorise()
        origin = self.X_[0]
        prepared = self._prepared_samples().appended(self.kernel.prepare(X_new, origin))
        new_rows = self.kernel.values(X_new, prepared.rows, origin)
        new_rows[:, len(self.y_) :].flat[:: len(y_new) + 1] += 1 / self.C  # the new diagonal
        factor = factor.grown(new_rows)
        whitened = factor.forward_continued(whitened, _right_sides(y_new))
        samples = (self._samples or GrowingRows.of(self.X_, self._capacity())).appended(X_new)
        self.X_, self.y_ = samples.rows, np.concatenate([self.y_, y_new])
        self._samples, self._prepared, self._system = samples, prepared, _System(factor, whitened)
        return self._system

    def _prepared_samples(self) -> GrowingRows:
        """The kernel's work on the samples, with room for those of the rest of the period."""
        if self._prepared is None:
            rows = self.kernel.prepare(self.X_, self.X_[0])
            # A product with one reading is quickest down long columns.
            self._prepared = GrowingRows.of(rows, self._capacity(), order="F")
        return self._prepared

    def _factorise(self) -> _System:
        count, capacity = len(self.y_), self._capacity()
        prepared, square = self._prepared_samples().rows, np.empty((capacity, capacity))
        # Only the lower triangle is read, so only that is worked out.
        for rows in slabs(count, _ROWS_AT_ONCE):
            values = self.kernel.values(self.X_[rows], prepared[: rows.stop], self.X_[0])
            square[rows, : rows.stop] = values
        square[np.diag_indices(count)] += 1 / self.C
        factor = GrowingCholesky.in_place(square, count)
        return _System(factor, factor.forward(_right_sides(self.y_)))


def _right_sides(y: Floats) -> Floats:
    """A row of ones, and y."""
    sides = np.ones((2, len(y)))
    sides[1] = y
    return sides
