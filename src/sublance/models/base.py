"""What every model offers to a sensor."""

from abc import ABC, abstractmethod
from typing import ClassVar, Self

import numpy as np

from sublance.base.arrays import Floats, Ints


class Model(ABC):
    """A regression from features to one target.

    A model is a `@stored` dataclass. Its settings are plain fields, and what it chooses or learns
    ends in `_`. It gets finite float64 arrays, and reads no clock and no global random state.
    """

    online: ClassVar[bool] = False
    """Whether `replay` learns. A sensor gives the other models a bias update."""

    def tune(self, X: Floats, y: Floats) -> Self:
        """Choose the settings that were left open, from samples in time order."""
        return self

    @abstractmethod
    def fit(self, X: Floats, y: Floats) -> Self:
        """Learn afresh from X (n, d) and y (n,), under the settings that `tune` chose."""

    @abstractmethod
    def predict(self, X: Floats) -> Floats:
        """Estimates (n,) from all that has been learned. Changes nothing."""

    def replay(self, X_new: Floats, y_new: Floats, X: Floats, known: Ints) -> Floats:
        """Learn the new samples in order, and estimate row i of X from the first `known[i]`.

        `known` never falls. The outcome does not depend on how a stream is cut into calls.
        """
        return self.predict(X)


class RecursiveModel(Model):
    """A model that takes in each sample exactly, and solves itself afresh at fixed counts."""

    online = True

    @abstractmethod
    def _room(self) -> int:
        """How many more samples it takes before the next fresh solve."""

    @abstractmethod
    def _extend(self, X_new: Floats, y_new: Floats, X: Floats, known: Ints) -> Floats:
        """`replay` for samples that fit in the room."""

    @abstractmethod
    def _renew(self) -> None:
        """Solve afresh."""

    def replay(self, X_new: Floats, y_new: Floats, X: Floats, known: Ints) -> Floats:
        estimates = np.empty(len(X))
        start = first = 0
        while start < len(y_new):
            stop = min(start + self._room(), len(y_new))
            full = stop - start == self._room()
            # Rows that know every sample of a full period belong to the fresh solve.
            last = int(np.searchsorted(known, stop)) if full else len(X)
            rows, new = slice(first, last), slice(start, stop)
            estimates[rows] = self._extend(X_new[new], y_new[new], X[rows], known[rows] - start)
            if full:
                self._renew()
            start, first = stop, last
        if first < len(X):
            estimates[first:] = self.predict(X[first:])
        return estimates
