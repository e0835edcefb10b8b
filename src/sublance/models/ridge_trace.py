"""Ridge regression along its whole range of penalties, to see which inputs matter."""

from dataclasses import field
from typing import Self

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints, empty
from sublance.base.errors import SublanceError
from sublance.base.store import PLOT_DATA, stored
from sublance.models.base import Model
from sublance.models.limits import check_number
from sublance.numerics.linear import one_blas_thread

_PENALTIES = np.append(0.0, np.logspace(-4, 1, 101))
_HIGHEST_VIF = 10.0
_NUDGE, _STEADY = 0.01, 0.02


class _Spectrum:
    """One SVD, of columns scaled so that X'X is the correlation matrix."""

    def __init__(self, X: Floats, y: Floats) -> None:
        X, self.lengths = _unit_columns(X)
        target, length = _unit_columns(y[:, None])
        left, values, right = np.linalg.svd(X, full_matrices=False)
        kept = values > 1e-10
        self.values, self.directions = values[kept], right[kept] * (self.lengths < np.inf)
        self.parts = target[:, 0] @ left[:, kept]
        self.samples, self.target_length = len(y), float(np.nan_to_num(length[0], posinf=0))

    def _gains(self, penalties: Floats) -> Floats:
        return self.values / (self.values**2 + penalties[:, None])

    def weights(self, penalties: Floats) -> Floats:
        return self._gains(penalties) * self.parts @ self.directions

    def vifs(self, penalties: Floats) -> Floats:
        vifs = self._gains(penalties) ** 2 @ self.directions**2
        # Without a penalty, a column that the others make up exactly has no finite variance.
        vifs[np.ix_(penalties == 0, np.sum(self.directions**2, axis=0) < 1 - 1e-9)] = np.inf
        return vifs

    def best_penalty(self) -> float:
        """The one of least generalised cross-validation error."""
        kept = self._gains(_PENALTIES) * self.values
        left_over = max(1 - self.parts @ self.parts, 0) + (1 - kept) ** 2 @ self.parts**2
        freedom = self.samples - 1 - kept.sum(axis=1)
        errors = np.where(freedom > 0.5, left_over / np.maximum(freedom, 0.5) ** 2, np.inf)
        return float(_PENALTIES[errors.argmin()])

    def settled_penalty(self) -> float:
        weights = self.weights(_PENALTIES)
        moves = np.abs(self.weights(_PENALTIES + _NUDGE) - weights).max(axis=1, initial=0)
        settled = moves <= _STEADY * np.abs(weights).max(axis=1, initial=0)
        settled &= np.all(self.vifs(_PENALTIES) <= _HIGHEST_VIF, axis=1)
        return max(float(_PENALTIES[settled].min(initial=_PENALTIES[-1])), self.best_penalty())


def _unit_columns(X: Floats) -> tuple[Floats, Floats]:
    """Centred columns of length one, and their lengths: endless for a constant, which gives 0."""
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
        self.penalty_ = self._choose(_Spectrum(X, y))
        return self

    @one_blas_thread()
    def fit(self, X: Floats, y: Floats) -> Self:
        spectrum = _Spectrum(X, y)
        if self.penalty_ is None:
            self.penalty_ = self._choose(spectrum)
        self.settled_penalty_ = spectrum.settled_penalty()
        self.penalties_ = _PENALTIES.copy()
        self.trace_, self.vif_trace_ = spectrum.weights(_PENALTIES), spectrum.vifs(_PENALTIES)
        self.weights_ = spectrum.weights(np.array([self.penalty_]))[0]
        self.coef_ = self.weights_ * spectrum.target_length / spectrum.lengths
        self.intercept_ = float(y.mean() - X.mean(axis=0) @ self.coef_)
        return self

    def predict(self, X: Floats) -> Floats:
        return X @ self.coef_ + self.intercept_

    def _choose(self, spectrum: _Spectrum) -> float:
        if self.rule not in ("cv", "settled"):
            raise SublanceError(f"rule must be cv or settled, not {self.rule!r}.")
        check_number(self, "threshold", 0, 1)
        if self.max_features is not None:
            check_number(self, "max_features", 1, whole=True)
        if self.penalty is not None:
            check_number(self, "penalty", 0)
            return float(self.penalty)
        return spectrum.best_penalty() if self.rule == "cv" else spectrum.settled_penalty()
