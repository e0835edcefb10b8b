"""Estimates that need no fitting."""

from typing import Self

from sublance.base.arrays import Floats
from sublance.base.store import stored
from sublance.models.base import Model


@stored("repeat")
class Repeat(Model):
    """Repeats its one feature, such as the last lab result or a short mean of them."""

    online = True  # It has nothing to learn, so it never falls behind or needs a refit.

    def fit(self, X: Floats, y: Floats) -> Self:
        return self

    def predict(self, X: Floats) -> Floats:
        return X[:, 0]
