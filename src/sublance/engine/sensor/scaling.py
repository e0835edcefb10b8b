"""Plant units to standard units, with the ranges seen in training."""

from functools import cached_property
from typing import Self

import numpy as np

from sublance.base.arrays import Floats, Ints
from sublance.base.store import stored

_KNOTS = 33


@stored("scaling", version=2, fixed=True)
class Scaling:
    """For each column: the range of all but its rarest values, and their mean and spread.

    Values a little out of range are clipped. Wild ones say nothing, and become missing:

    >>> scaling = Scaling(*np.array([[0.0], [10.0], [5.0], [2.5]]))
    >>> scaling.standardise(np.array([[7.5], [20.0], [9999.0]])).ravel()
    array([ 1.,  4., nan])
    """

    low: Floats
    high: Floats
    centre: Floats
    spread: Floats
    clip_at: float = 0.5
    """How far outside the range a value is clipped, in widths of the range."""
    wild_at: float = 4.0
    """How far outside it a value is wild."""

    @classmethod
    def of(cls, values: Floats) -> Self:
        columns = np.array([_describe(column) for column in values.T]).reshape(-1, 4)
        return cls(*columns.T.copy())

    def widened(self, share: float) -> tuple[Floats, Floats]:
        """The range, with `share` of its width added on each side."""
        margin = share * (self.high - self.low)
        return self.low - margin, self.high + margin

    def standardise(self, values: Floats) -> Floats:
        low, high, lowest, highest = self._limits
        scaled = np.maximum(values, low)  # The only copy, since a training table is large.
        np.minimum(scaled, high, out=scaled)
        scaled -= self.centre
        scaled /= self.spread
        scaled[(values < lowest) | (values > highest)] = np.nan
        return scaled

    @cached_property
    def _limits(self) -> tuple[Floats, Floats, Floats, Floats]:
        return *self.widened(self.clip_at), *self.widened(self.wild_at)


def _describe(column: Floats) -> tuple[float, float, float, float]:
    seen = np.sort(column[np.isfinite(column)])
    if not len(seen):
        return 0.0, 0.0, 0.0, 1.0
    rare = max(len(seen) // 200, min(len(seen) // 12, 2))
    low, high = seen[rare], seen[-1 - rare]
    if low == high:  # a flag or an addition that is seldom used
        low, high = seen[0], seen[-1]
    seen = np.clip(seen, low, high)
    # The floor keeps a seldom-used flag from standing dozens of spreads out when it is set.
    return low, high, seen.mean(), max(seen.std(), (high - low) / 10) or 1.0


@stored("ranks", fixed=True)
class Ranks:
    """Inputs by their place among the training values, which evens out skew and clumps."""

    columns: Ints
    knots: list[Floats]
    places: list[Floats]

    @classmethod
    def of(cls, standard: Floats, columns: Ints) -> Self:
        """From standardised training rows. Flags and the like gain nothing, and are left out."""
        kept, knots, places = [], [], []
        for column in np.sort(columns):
            seen = np.sort(standard[np.isfinite(standard[:, column]), column]).round(9)
            at = np.unique(seen[np.linspace(0, len(seen) - 1, min(_KNOTS, len(seen))).astype(int)])
            if len(at) > 3:
                middle = (np.searchsorted(seen, at) + np.searchsorted(seen, at, "right")) / 2
                kept.append(column)
                knots.append(at)
                places.append((middle / len(seen) - 0.5) * 12**0.5)
        return cls(np.array(kept, np.int64), knots, places)

    def of_rows(self, standard: Floats) -> Floats:
        """The ranks (n, columns) of standardised rows, themselves of unit spread."""
        values = standard.take(self.columns, axis=1)
        if not self.knots:
            return values
        first, last, shift, knots, places = self._end_to_end
        shifted = np.minimum(np.maximum(values, first), last) + shift
        return np.interp(shifted.T, knots, places).T

    @cached_property
    def _end_to_end(self) -> tuple[Floats, Floats, Floats, Floats, Floats]:
        """The columns' curves shifted to follow each other, so that one interpolation does all."""
        first, last = np.array([knots[[0, -1]] for knots in self.knots]).T.copy()
        shift = np.cumsum(last - first + 1) - last
        shifted = [knots + by for knots, by in zip(self.knots, shift, strict=True)]
        return first, last, shift, np.concatenate(shifted), np.concatenate(self.places)
