"""Ridge regression along its whole range of penalties, to see which inputs matter."""

from dataclasses import field
from typing import Self

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints, empty
from sublance.base.errors import SublanceError
from sublance.base.languages import _
from sublance.base.store import PLOT_DATA, stored
from sublance.models.base import Model
from sublance.models.checks import check_number
from sublance.numerics.linear import one_blas_thread

_PENALTIES = np.append(0.0, np.logspace(-4, 1, 101))
_HIGHEST_VIF = 10.0
_PENALTY_STEP, _STEADY_SHARE = 0.01, 0.02
"""Steady weights move by at most this share of the largest when the penalty rises by this step."""


class _RidgePath:
    """Ridge regression at any penalty k from one SVD (Hoerl and Kennard, 1970).

    The columns are scaled so that X'X is the correlation matrix. With X = U S V', the weights are
    V (S / (S² + k)) U'y. `projections` is U'y, and `directions` is V'.
    """

    def __init__(self, X: Floats, y: Floats) -> None:
        X, self.lengths = _unit_columns(X)
        target, length = _unit_columns(y[:, None])
        left, values, right = np.linalg.svd(X, full_matrices=False)
        kept = values > 1e-10
        self.singular_values = values[kept]
        self.directions = np.where(np.isfinite(self.lengths), right[kept], 0.0)
        self.projections = target[:, 0] @ left[:, kept]
        self.samples, self.target_length = len(y), float(np.nan_to_num(length[0], posinf=0))

    def _gains(self, penalties: Floats) -> Floats:
        return self.singular_values / (self.singular_values**2 + penalties[:, None])

    def weights(self, penalties: Floats) -> Floats:
        return self._gains(penalties) * self.projections @ self.directions

    def vifs(self, penalties: Floats) -> Floats:
        """The variance inflation factors (penalties, inputs), after Marquardt (1970)."""
        vifs = self._gains(penalties) ** 2 @ self.directions**2
        # Without a penalty, a column that the others make up exactly has no finite variance.
        vifs[np.ix_(penalties == 0, np.sum(self.directions**2, axis=0) < 1 - 1e-9)] = np.inf
        return vifs

    def best_penalty(self) -> float:
        """The one of least generalised cross-validation error (Golub, Heath and Wahba, 1979)."""
        shrinkage = self._gains(_PENALTIES) * self.singular_values
        unexplained = max(1 - self.projections @ self.projections, 0)
        squares = unexplained + (1 - shrinkage) ** 2 @ self.projections**2
        freedom = self.samples - 1 - shrinkage.sum(axis=1)
        errors = np.where(freedom > 0.5, squares / np.maximum(freedom, 0.5) ** 2, np.inf)
        return float(_PENALTIES[errors.argmin()])

    def settled_penalty(self) -> float:
        weights = self.weights(_PENALTIES)
        moves = np.abs(self.weights(_PENALTIES + _PENALTY_STEP) - weights).max(axis=1, initial=0)
        settled = moves <= _STEADY_SHARE * np.abs(weights).max(axis=1, initial=0)
        settled &= np.all(self.vifs(_PENALTIES) <= _HIGHEST_VIF, axis=1)
        return max(float(_PENALTIES[settled].min(initial=_PENALTIES[-1])), self.best_penalty())


def _unit_columns(X: Floats) -> tuple[Floats, Floats]:
    """Centred columns of length one, and their lengths: infinite for a constant, which gives 0."""
    centred = X - X.mean(axis=0)
    lengths = np.where(np.ptp(X, axis=0) > 0, np.linalg.norm(centred, axis=0), np.inf)
    return centred / lengths, lengths


@stored("ridge-trace")
class RidgeTraceModel(Model):
    """Weights are in standard deviations of the target for one of the input.

    The trace has settled at the least penalty where no variance inflation factor is above 10,
    0.01 more moves no weight by over 2 % of the largest, and cross-validation asks for no more.
    """

    penalty: float | None = None
    """The k added to the correlation matrix's diagonal. None chooses it by `rule`."""
    rule: str = "cv"
    """Either "cv" for the best estimates, or "settled" for weights steady enough to rank."""
    threshold: float = 0.1
    """An input is selected if its weight is at least this share of the largest."""
    max_features: int | None = None
    penalty_: float | None = None
    settled_penalty_: float = 0.0
    penalties_: Floats = field(default_factory=empty, metadata=PLOT_DATA)
    trace_: Floats = field(default_factory=empty, metadata=PLOT_DATA)
    vif_trace_: Floats = field(default_factory=empty, metadata=PLOT_DATA)
    """Like `trace_`, (penalties_, inputs)."""
    weights_: Floats = field(default_factory=empty)
    coef_: Floats = field(default_factory=empty)
    intercept_: float = 0.0

    @property
    def vifs_(self) -> Floats:
        """The variance inflation factors of plain least squares."""
        return self.vif_trace_[0]

    @property
    def ranking_(self) -> Ints:
        """The inputs' numbers, the weightiest first."""
        return np.argsort(-np.abs(self.weights_), kind="stable")

    @property
    def support_(self) -> Bools:
        """Which inputs are selected."""
        sizes = np.abs(self.weights_)
        selected = (sizes > 0) & (sizes >= self.threshold * sizes.max())
        selected[self.ranking_[self.max_features or len(sizes) :]] = False
        return selected

    @one_blas_thread()
    def tune(self, X: Floats, y: Floats) -> Self:
        self.penalty_ = self._choose(_RidgePath(X, y))
        return self

    @one_blas_thread()
    def fit(self, X: Floats, y: Floats) -> Self:
        path = _RidgePath(X, y)
        if self.penalty_ is None:
            self.penalty_ = self._choose(path)
        self.settled_penalty_ = path.settled_penalty()
        self.penalties_ = _PENALTIES.copy()
        self.trace_, self.vif_trace_ = path.weights(_PENALTIES), path.vifs(_PENALTIES)
        self.weights_ = path.weights(np.array([self.penalty_]))[0]
        self.coef_ = self.weights_ * path.target_length / path.lengths
        self.intercept_ = float(y.mean() - X.mean(axis=0) @ self.coef_)
        return self

    def predict(self, X: Floats) -> Floats:
        return X @ self.coef_ + self.intercept_

    def _choose(self, path: _RidgePath) -> float:
        if self.rule not in ("cv", "settled"):
            raise SublanceError(_("rule must be cv or settled, not {rule!r}.", rule=self.rule))
        check_number(self, "threshold", 0, 1)
        if self.max_features is not None:
            check_number(self, "max_features", 1, whole=True)
        if self.penalty is not None:
            check_number(self, "penalty", 0)
            return float(self.penalty)
        return path.best_penalty() if self.rule == "cv" else path.settled_penalty()
