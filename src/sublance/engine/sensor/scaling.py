"""Plant units to standard units, with the ranges seen in training."""

from typing import Self

import numpy as np

from sublance.base.arrays import Floats, Ints
from sublance.base.store import stored

_CLIP_AT = 0.5
_WILD_AT = 4.0
_KNOTS = 33


@stored("scaling")
class Scaling:
    """For each column: the range of all but its rarest values, and their mean and spread."""

    low: Floats
    high: Floats
    centre: Floats
    spread: Floats

    @classmethod
    def of(cls, values: Floats) -> Self:
        columns = np.array([_describe(column) for column in values.T]).reshape(-1, 4)
        return cls(*columns.T.copy())

    def widened(self, share: float = _CLIP_AT) -> tuple[Floats, Floats]:
        """The range, with `share` of its width added on each side."""
        margin = share * (self.high - self.low)
        return self.low - margin, self.high + margin

    def standardise(self, values: Floats, wild_at: float = _WILD_AT) -> Floats:
        """Values a little out of range are clipped. Wild ones say nothing, and become missing."""
        lowest, highest = self.widened(wild_at)
        scaled = (np.clip(values, *self.widened()) - self.centre) / self.spread
        scaled[(values < lowest) | (values > highest)] = np.nan
        return scaled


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


@stored("ranks")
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
        ranks = np.empty((len(standard), len(self.columns)))
        for index, column in enumerate(self.columns):
            ranks[:, index] = np.interp(standard[:, column], self.knots[index], self.places[index])
        return ranks
