"""A model of the target's logarithm, more or less, where the target has a long upper tail."""

from typing import Self

import numpy as np

from sublance.base.arrays import Floats, Ints
from sublance.base.store import stored
from sublance.models.base import Model

_SKEWED = 0.7


@stored("asinh-target")
class AsinhTarget(Model):
    """Learns asinh((y - origin) / width), which keeps a few spikes from ruling the fit."""

    online = True

    model: Model
    earlier: Ints
    """The features that are earlier values of the target, and so are changed with it."""
    origin_: float = 0.0
    width_: float = 0.0
    """Zero where the target is not skewed, and nothing is changed."""
    centre_: float = 0.0
    spread_: float = 1.0
    ceiling_: float = 0.0
    """Undoing the change is exponential, so estimates stop at twice the highest in training."""

    def tune(self, X: Floats, y: Floats) -> Self:
        low, middle, high = np.quantile(y, [0.005, 0.5, 0.995]).tolist()
        skew = np.mean((np.clip(y, low, high) - y.mean()) ** 3)
        if high > low + 1e-9 and skew > _SKEWED * y.std() ** 3:
            self.origin_, self.width_ = low, max(middle - low, 0.2 * float(y.std()))
            bent = np.arcsinh((y - low) / self.width_)
            self.centre_, self.spread_ = float(bent.mean()), float(bent.std())
            self.ceiling_ = float(bent.max() + np.log(2))
        self.model.tune(self._features(X), self._bend(y))
        return self

    def fit(self, X: Floats, y: Floats) -> Self:
        self.model.fit(self._features(X), self._bend(y))
        return self

    def predict(self, X: Floats) -> Floats:
        return self._straighten(self.model.predict(self._features(X)))

    def replay(self, X_new: Floats, y_new: Floats, X: Floats, known: Ints) -> Floats:
        new = self._features(X_new), self._bend(y_new)
        return self._straighten(self.model.replay(*new, self._features(X), known))

    def _features(self, X: Floats) -> Floats:
        X = X.copy()
        X[:, self.earlier] = self._bend(X[:, self.earlier])
        return X

    def _bend(self, y: Floats) -> Floats:
        if not self.width_:
            return y
        return (np.arcsinh((y - self.origin_) / self.width_) - self.centre_) / self.spread_

    def _straighten(self, bent: Floats) -> Floats:
        if not self.width_:
            return bent
        within = np.clip(bent * self.spread_ + self.centre_, -self.ceiling_, self.ceiling_)
        return self.origin_ + self.width_ * np.sinh(within)
