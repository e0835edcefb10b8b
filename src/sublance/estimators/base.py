"""What every scikit-learn estimator shares: it checks the input, and leaves the rest to a model."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from sublance.base.arrays import Floats
from sublance.numerics.linear import one_blas_thread


class ModelEstimator(BaseEstimator):  # type: ignore[misc]
    """An estimator whose parameters are the settings of its `model_class`, under the same names.

    The fitted model is `model_`. What that has learned, such as `dual_`, is read from it as if it
    were the estimator's own.
    """

    model_class: ClassVar[type]
    model_: Any

    def _new_model(self) -> Any:
        return self.model_class(**self.get_params())

    def _checked_samples(
        self, X: ArrayLike, y: ArrayLike, reset: bool = True
    ) -> tuple[Floats, Floats]:
        """Checked copies: a model may keep its samples, and the caller may write to them later."""
        rows, targets = validate_data(
            self, X, y, reset=reset, dtype=np.float64, order="C", copy=True, y_numeric=True
        )
        return rows, np.array(targets, np.float64)

    def _checked_rows(self, X: ArrayLike) -> Floats:
        """Checked rows for a fitted model."""
        check_is_fitted(self, "model_")
        return validate_data(self, X, reset=False, dtype=np.float64, order="C")

    def __getattr__(self, name: str) -> Any:
        model = vars(self).get("model_")
        if name.endswith("_") and not name.startswith("_") and hasattr(model, name):
            return getattr(model, name)
        return object.__getattribute__(self, name)  # This raises the usual error.


class Regressor(RegressorMixin, ModelEstimator):  # type: ignore[misc]
    """The estimator of a `Model`. A subclass needs only `model_class` and an `__init__`."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Choose the settings that were left open, and learn from X (n, d) and y (n,)."""
        samples = self._checked_samples(X, y)
        with one_blas_thread():
            self.model_ = self._new_model().fit(*samples)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """Estimates (n,) for X (n, d)."""
        rows = self._checked_rows(X)
        with one_blas_thread():
            return self.model_.predict(rows)
