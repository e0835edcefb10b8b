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

        X_new (m, d) and y_new (m,) are the samples whose lab results have come in. X (n, d) are the
        rows to estimate, and `known` (n,) never falls. With `known = [0, 2, 2]`, the first row was
        read before either of two results came in, and the others after both. The outcome does not
        depend on how a stream is cut into calls.
        """
        return self.predict(X)


class RecursiveModel(Model):
    """A model that takes in each sample exactly, and solves itself afresh at fixed counts."""

    online = True

    @abstractmethod
    def _room(self) -> int:
        """How many more samples it takes before the next fresh solve."""

    @abstractmethod
    def _learn(self, X_new: Floats, y_new: Floats, X: Floats, known: Ints) -> Floats:
        """`replay` for samples that fit in the room, and rows that know only some of them."""

    @abstractmethod
    def _solve_afresh(self) -> None:
        """Solve from the samples themselves, which clears the rounding of the updates."""

    def replay(self, X_new: Floats, y_new: Floats, X: Floats, known: Ints) -> Floats:
        if not len(y_new):
            return self.predict(X)
        estimates = np.empty(len(X))
        start = done = 0
        while start < len(y_new):
            stop = min(start + self._room(), len(y_new))
            # The rows before `first` know none of these samples, and those from `last` know all.
            first, last = known.searchsorted((start + 1, stop)).tolist()
            if done < first:
                estimates[done:first] = self.predict(X[done:first])
            new, rows = slice(start, stop), slice(first, last)
            estimates[rows] = self._learn(X_new[new], y_new[new], X[rows], known[rows] - start)
            if self._room() == 0:
                self._solve_afresh()
            start, done = stop, last
        if done < len(X):
            estimates[done:] = self.predict(X[done:])
        return estimates
