"""What SVR and the LS-SVM share: a kernel sum, and a search for its C and gamma."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import field
from types import SimpleNamespace
from typing import Self

import numpy as np

from sublance.base.arrays import Floats, Ints, empty
from sublance.base.errors import SublanceError, listing
from sublance.base.languages import _
from sublance.base.store import PLOT_DATA, stored
from sublance.models.base import Model
from sublance.models.checks import check_number
from sublance.models.kernel import KERNELS, StandardKernel
from sublance.numerics.gram import kernel_sums
from sublance.numerics.linear import one_blas_thread
from sublance.numerics.rows import evenly_spaced

Splits = list[tuple[Ints, Ints]]
"""The training rows and the test rows of each fold."""

_GAMMA_STEPS = 4.0 ** np.arange(-3, 2)
_WIDENINGS = 3
_WORTH_WIDENING = 0.99
"""A grid gains a step at an end where its error is under this share of the next one's."""
_TINY, _HUGE = 1e-30, 1e30


@stored("kernel-machine")
class KernelMachine(Model):
    """Estimates sum(dual_ k(x, support_vectors_)) + intercept_."""

    C: float | None = None
    """How much the errors count beside smoothness. None searches for it."""
    gamma: float | str | None = None
    """A number, "scale" for 1 / (features x the variance of X), or None to search."""
    kernel: str = "rbf"
    degree: int = 3
    coef0: float = 0.0
    Cs: tuple[float, ...] | None = None
    gammas: tuple[float, ...] | None = None
    """The grid for what is left open. None lays one out, and widens it where that pays."""
    cv: int | None = 5
    """Folds of consecutive samples, since neighbours in time would give each other away."""
    tuning_samples: int | None = 1500
    """The search takes at most this many, evenly spaced."""
    C_: float | None = None
    gamma_: float = 1.0
    Cs_: Floats = field(default_factory=empty, metadata=PLOT_DATA)
    gammas_: Floats = field(default_factory=empty, metadata=PLOT_DATA)
    cv_mse_: Floats = field(default_factory=empty, metadata=PLOT_DATA)
    """The error surface (Cs_, gammas_). Empty if nothing was left open."""
    support_vectors_: Floats = field(default_factory=empty)
    dual_: Floats = field(default_factory=empty)
    intercept_: float = 0.0

    @abstractmethod
    def _usual_Cs(self, y: Floats) -> Floats:
        """Where to look for C, in even ratios, for a kernel of size one."""

    @abstractmethod
    def _errors(
        self, X: Floats, y: Floats, Cs: Floats, gammas: Floats, splits: Splits | None
    ) -> Floats:
        """The cross-validation error (Cs, gammas), for rising Cs."""

    @abstractmethod
    def _solve(self, X: Floats, y: Floats, C: float) -> None:
        """Set the support vectors, their weights and the intercept."""

    @property
    def best_params_(self) -> dict[str, float | None]:
        return {"C": self.C_, "gamma": self.gamma_}

    @property
    def best_mse_(self) -> float:
        return float(self.cv_mse_.min()) if self.cv_mse_.size else np.nan

    def kernel_at(self, gamma: float) -> StandardKernel:
        return StandardKernel(self.kernel, float(gamma), int(self.degree), float(self.coef0))

    def tune(self, X: Floats, y: Floats) -> Self:
        self._check()
        if self.C is None or (self.gamma is None and self.kernel != "linear"):
            return self.search(X, y)
        self.C_, self.gamma_ = float(self.C), float(self._gamma_grid(X)[0])
        return self

    def search(
        self, X: Floats, y: Floats, split: Callable[[Floats, Floats], Splits] | None = None
    ) -> Self:
        """Choose C and gamma by cross-validation, on the folds of `split` in place of `cv`'s."""
        self._check()
        if len(y) < 2:
            raise SublanceError(
                _("Cannot choose C and gamma from 1 sample: give both, or more rows.")
            )
        rows = evenly_spaced(len(y), self.tuning_samples or len(y))
        X, y = X[rows], y[rows]
        splits = split(X, y) if split else self._consecutive_folds(len(y))
        Cs, gammas = self._C_grid(X, y), self._gamma_grid(X)
        self._check_size(X, gammas[-1])
        surface = self._errors(X, y, Cs, gammas, splits)
        for _widening in range(_WIDENINGS):  # A grid that the user gave is left as it is.
            if self.Cs is None and (step := _next_step(Cs, surface.min(axis=1))):
                place, C = step
                errors = self._errors(X, y, np.array([C]), gammas, splits)[0]
                Cs, surface = np.insert(Cs, place, C), np.insert(surface, place, errors, axis=0)
            if self.gammas is None and (step := _next_step(gammas, surface.min(axis=0))):
                place, gamma = step
                errors = self._errors(X, y, Cs, np.array([gamma]), splits)[:, 0]
                gammas = np.insert(gammas, place, gamma)
                surface = np.insert(surface, place, errors, axis=1)
        row, column = np.unravel_index(surface.argmin(), surface.shape)
        self.Cs_, self.gammas_, self.cv_mse_ = Cs, gammas, surface
        self.C_, self.gamma_ = float(self.Cs_[row]), float(self.gammas_[column])
        return self

    def fit(self, X: Floats, y: Floats) -> Self:
        if self.C_ is None:
            return self.tune(X, y).fit(X, y)
        self._check_size(X, self.gamma_)
        with one_blas_thread():
            self._solve(X, y, self.C_)
        return self

    def predict(self, X: Floats) -> Floats:
        if self.kernel == "linear":
            return X @ (self.dual_ @ self.support_vectors_) + self.intercept_
        kernel = self.kernel_at(self.gamma_)
        return kernel_sums(kernel, X, self.support_vectors_, self.dual_) + self.intercept_

    def _check(self) -> None:
        if self.kernel not in KERNELS:
            raise SublanceError(
                _(
                    "kernel must be one of {kernels}, not {kernel!r}.",
                    kernels=listing(KERNELS),
                    kernel=self.kernel,
                )
            )
        check_number(self, "degree", 1, 20, whole=True)
        check_number(self, "coef0", -_HUGE, _HUGE)
        for name in ("cv", "tuning_samples"):
            if getattr(self, name) is not None:
                check_number(self, name, 2, whole=True)
        if self.C is not None:
            check_number(self, "C", _TINY, _HUGE)
        if self.gamma not in (None, "scale"):
            check_number(self, "gamma", _TINY, _HUGE)
        for name, grid in {"Cs": self.Cs, "gammas": self.gammas}.items():
            if grid is not None:
                # An empty grid is checked as one value, and so is refused as not being a number.
                for value in np.ravel(grid).tolist() or [grid]:
                    check_number(SimpleNamespace(**{name: value}), name, _TINY, _HUGE)

    def _check_size(self, X: Floats, gamma: float) -> None:
        """Kernel values are kept in single precision, whose range a polynomial soon leaves."""
        longest = X[[np.abs(X).max(axis=1, initial=0).argmax()]]
        with np.errstate(all="ignore"):
            size = np.abs(self.kernel_at(gamma)(longest, np.vstack([longest, -longest]))).max()
        if not size < _HUGE:
            raise SublanceError(
                _(
                    "The {kernel} kernel overflows on these inputs: standardise them first.",
                    kernel=self.kernel,
                )
            )

    def _consecutive_folds(self, samples: int) -> Splits | None:
        if self.cv is None:
            return None
        rows = np.arange(samples)
        folds = np.array_split(rows, min(self.cv, samples))
        return [(np.delete(rows, fold), fold) for fold in folds]

    def _C_grid(self, X: Floats, y: Floats) -> Floats:
        if self.C is not None or self.Cs is not None:
            return np.unique(np.array(self.C or self.Cs, float))
        if self.kernel == "linear":
            return self._usual_Cs(y) / self._mean_squared_length(X)
        return self._usual_Cs(y)

    def _gamma_grid(self, X: Floats) -> Floats:
        if self.gamma == "scale":
            return np.array([1 / (X.shape[1] * X.var() or 1.0)])
        if self.gamma is not None or self.gammas is not None:
            return np.unique(np.array(self.gamma or self.gammas, float))
        if self.kernel == "linear":
            return np.ones(1)  # It has no gamma.
        return _GAMMA_STEPS / self._mean_squared_length(X)

    def _mean_squared_length(self, X: Floats) -> float:
        """The mean squared length of a row, from where this kernel measures it."""
        squares = (X - X[0]).var(axis=0) if self.kernel == "rbf" else np.mean(X**2, axis=0)
        return float(squares.sum()) or 1.0


def _next_step(values: Floats, errors: Floats) -> tuple[int, float] | None:
    """The place and value of one more step, if the error is least at an end and still falling."""
    best = int(errors.argmin())
    if len(values) < 2 or 0 < best < len(values) - 1:
        return None
    place, neighbour = (0, 1) if best == 0 else (len(values), best - 1)
    if errors[best] >= _WORTH_WIDENING * errors[neighbour]:
        return None
    return place, values[best] ** 2 / values[neighbour]  # The grid goes on in the same ratio.
