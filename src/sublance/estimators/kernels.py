"""Support vector regression and the least-squares SVM. None of them scales its inputs."""

import warnings
from numbers import Integral
from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import check_cv

from sublance.base.arrays import Floats
from sublance.base.languages import _
from sublance.estimators.base import Regressor
from sublance.models.kernel_machine import Splits
from sublance.models.lssvm_cv import LSSVMModel
from sublance.models.svr import SVRModel


class SVR(Regressor):
    """ε-support vector regression, with the parameters and the answers of scikit-learn's.

    Args:
        C: The cost of each unit of error beyond `epsilon`.
        gamma: The kernel's scale. A paper's width σ is gamma = 1 / (2σ²), and "scale" takes 1 /
            (features x the variance of X).
        epsilon: Errors up to this are free. It is in the target's unit.
        kernel: "rbf", "linear", "poly" or "sigmoid", as in LIBSVM.
        degree: The power of the "poly" kernel.
        coef0: The constant in the "poly" and "sigmoid" kernels.
        tol: The largest violation of optimality that is let stand, in the target's unit.

    >>> line = SVR(C=100, kernel="linear", epsilon=0).fit([[0], [1], [2]], [1, 3, 5])
    >>> line.predict([[3]]).round(2)
    array([7.])
    """

    model_class = SVRModel

    def __init__(
        self,
        *,
        C: float = 1.0,
        gamma: float | str = "scale",
        epsilon: float = SVRModel.epsilon,
        kernel: str = SVRModel.kernel,
        degree: int = SVRModel.degree,
        coef0: float = SVRModel.coef0,
        tol: float = SVRModel.tol,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.epsilon = epsilon
        self.kernel = kernel
        self.degree = degree
        self.coef0 = coef0
        self.tol = tol

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from X (n, d) and y (n,)."""
        _warn_if_unfinished(super().fit(X, y).model_)
        return self


class SVRCV(Regressor):
    """SVR with the C and gamma of least cross-validation error, refitted on all the samples.

    The outcome is in `best_params_` and `best_mse_`, and the surface in `cv_mse_` over `Cs_` and
    `gammas_`.

    Args:
        Cs: The values of C to try. None lays them out from the data's scale.
        gammas: The same for gamma.
        epsilon: Errors up to this are free. It is in the target's unit.
        cv: A number of unshuffled folds, or any scikit-learn splitter.
        kernel: "rbf", "linear", "poly" or "sigmoid", as in LIBSVM.
        degree: The power of the "poly" kernel.
        coef0: The constant in the "poly" and "sigmoid" kernels.
        tol: The largest violation of optimality that is let stand, in the target's unit.
        tuning_samples: The search uses at most this many rows, evenly spaced. None uses all.
    """

    model_class = SVRModel

    def __init__(
        self,
        *,
        Cs: ArrayLike | None = None,
        gammas: ArrayLike | None = None,
        epsilon: float = SVRModel.epsilon,
        cv: Any = 10,
        kernel: str = SVRModel.kernel,
        degree: int = SVRModel.degree,
        coef0: float = SVRModel.coef0,
        tol: float = SVRModel.tol,
        tuning_samples: int | None = None,
    ) -> None:
        self.Cs = Cs
        self.gammas = gammas
        self.epsilon = epsilon
        self.cv = cv
        self.kernel = kernel
        self.degree = degree
        self.coef0 = coef0
        self.tol = tol
        self.tuning_samples = tuning_samples

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Search, then learn from X (n, d) and y (n,)."""
        samples, model = self._checked_samples(X, y), self._new_model()
        if not isinstance(self.cv, Integral):
            model.cv = None
            model.search(*samples, self._split)
        self.model_ = model.fit(*samples)
        _warn_if_unfinished(model)
        return self

    def _split(self, X: Floats, y: Floats) -> Splits:
        return list(check_cv(self.cv).split(X, y))


def _warn_if_unfinished(model: SVRModel) -> None:
    if not model.converged_:
        message = _("SVR stopped short of its tolerance: standardise the inputs, or lower C.")
        warnings.warn(message, ConvergenceWarning, stacklevel=3)


class LSSVM(Regressor):
    """The least-squares SVM: kernel ridge regression with a penalty of 1/C and a free intercept.

    Args:
        C: The inverse of the ridge penalty.
        gamma: The kernel's scale. A paper's width σ is gamma = 1 / (2σ²), and "scale" takes 1 /
            (features x the variance of X).
        kernel: "rbf", "linear", "poly" or "sigmoid", as in LIBSVM.
        degree: The power of the "poly" kernel.
        coef0: The constant in the "poly" and "sigmoid" kernels.
        max_support: Past this many samples all are still fitted, but only this many carry a kernel
            term.
    """

    model_class = LSSVMModel

    def __init__(
        self,
        *,
        C: float = 10.0,
        gamma: float | str = "scale",
        kernel: str = LSSVMModel.kernel,
        degree: int = LSSVMModel.degree,
        coef0: float = LSSVMModel.coef0,
        max_support: int = LSSVMModel.max_support,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.kernel = kernel
        self.degree = degree
        self.coef0 = coef0
        self.max_support = max_support


class LSSVMCV(Regressor):
    """An LS-SVM with the C and gamma of least cross-validation error, reported as by `SVRCV`.

    Args:
        Cs: The values of C to try. None lays them out from the data's scale.
        gammas: The same for gamma.
        cv: A number of unshuffled folds, which suits a time series. None leaves out one row at a
            time.
        kernel: "rbf", "linear", "poly" or "sigmoid", as in LIBSVM.
        degree: The power of the "poly" kernel.
        coef0: The constant in the "poly" and "sigmoid" kernels.
        tuning_samples: The search uses at most this many rows, evenly spaced. None uses all.
        max_support: Past this many samples all are still fitted, but only this many carry a kernel
            term.
    """

    model_class = LSSVMModel

    def __init__(
        self,
        *,
        Cs: ArrayLike | None = None,
        gammas: ArrayLike | None = None,
        cv: int | None = None,
        kernel: str = LSSVMModel.kernel,
        degree: int = LSSVMModel.degree,
        coef0: float = LSSVMModel.coef0,
        tuning_samples: int | None = 3000,
        max_support: int = LSSVMModel.max_support,
    ) -> None:
        self.Cs = Cs
        self.gammas = gammas
        self.cv = cv
        self.kernel = kernel
        self.degree = degree
        self.coef0 = coef0
        self.tuning_samples = tuning_samples
        self.max_support = max_support
