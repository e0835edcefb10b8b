"""A model of the target's logarithm, more or less, where the target has a long upper tail."""

from typing import Self

import numpy as np

from sublance.base.arrays import Floats, Ints
from sublance.base.store import stored
from sublance.models.base import Model

_LEAST_SKEWNESS = 0.7
"""A target that is less skewed than this is left as it is."""


@stored("asinh-target", version=2)
class AsinhTarget(Model):
    """Learns asinh((y - origin) / width), which keeps a few spikes from ruling the fit.

    Unlike a logarithm, the inverse hyperbolic sine also takes values at and below the origin.
    """

    online = True

    model: Model
    target_columns: Ints
    """The features that are earlier values of the target, and so are transformed with it."""
    origin_: float = 0.0
    width_: float = 0.0
    """Zero where the target is not skewed, and nothing is transformed."""
    centre_: float = 0.0
    spread_: float = 1.0
    """With `centre_`, it standardises the transformed target."""
    ceiling_: float = 0.0
    """The inverse is exponential, so estimates stop at twice the highest in training."""

    def tune(self, X: Floats, y: Floats) -> Self:
        low, median, high = np.quantile(y, [0.005, 0.5, 0.995]).tolist()
        # The tails are clipped, so that one wild result does not make the target look skewed.
        third_moment = np.mean((np.clip(y, low, high) - y.mean()) ** 3)
        if high > low + 1e-9 and third_moment > _LEAST_SKEWNESS * y.std() ** 3:
            self.origin_, self.width_ = low, max(median - low, 0.2 * float(y.std()))
            transformed = np.arcsinh((y - low) / self.width_)
            self.centre_, self.spread_ = float(transformed.mean()), float(transformed.std())
            self.ceiling_ = float(transformed.max() + np.log(2))
        self.model.tune(self._features(X), self._transform(y))
        return self

    def fit(self, X: Floats, y: Floats) -> Self:
        self.model.fit(self._features(X), self._transform(y))
        return self

    def predict(self, X: Floats) -> Floats:
        return self._inverse_transform(self.model.predict(self._features(X)))

    def replay(self, X_new: Floats, y_new: Floats, X: Floats, known: Ints) -> Floats:
        if not len(y_new):
            return self.predict(X)
        X_new, y_new = self._features(X_new), self._transform(y_new)
        return self._inverse_transform(self.model.replay(X_new, y_new, self._features(X), known))

    def _features(self, X: Floats) -> Floats:
        if not self.width_:
            return X
        X = X.copy()
        X[:, self.target_columns] = self._transform(X.take(self.target_columns, axis=1))
        return X

    def _transform(self, y: Floats) -> Floats:
        if not self.width_:
            return y
        return (np.arcsinh((y - self.origin_) / self.width_) - self.centre_) / self.spread_

    def _inverse_transform(self, estimates: Floats) -> Floats:
        if not self.width_:
            return estimates
        within = (estimates * self.spread_ + self.centre_).clip(-self.ceiling_, self.ceiling_)
        return self.origin_ + self.width_ * np.sinh(within)
