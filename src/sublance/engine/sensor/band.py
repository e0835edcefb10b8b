"""The 90 % band: adaptive conformal calibration (Gibbs and Candès, 2021) on issued errors."""

import math
from bisect import bisect_left, insort
from dataclasses import field
from typing import NamedTuple

import numpy as np

from sublance.base.arrays import Floats, Ints
from sublance.base.store import stored
from sublance.numerics.linear import exponential_means

COVERAGE = 0.9
_WINDOW = 500
_STEP = 0.01
_KEEPS = (0.85, 0.99)
_DISCORD = 0.5
_FIRST_QUANTILE = 2.5  # two standard deviations, if errors are normal


class Doubt(NamedTuple):
    """Why a row's error may be larger than the recent ones."""

    discord: Floats
    """The spread of the members' votes."""
    widening: Floats
    """A factor for a stale lab."""


@stored("band")
class Band:
    """Half the band is a quantile of past errors, each taken relative to the scale of its row."""

    means_: Floats
    """The mean absolute error, over a short and over a long time."""
    level_: float = COVERAGE
    """The quantile in use. A miss raises it and a hit lowers it, so coverage tends to 90 %."""
    count_: int = 0
    scores_: list[float] = field(default_factory=list)
    ranked_: list[float] = field(default_factory=list)

    def replay(
        self, errors: Floats, rows: Ints, scales: Floats, halves: Floats, known: Ints, doubt: Doubt
    ) -> tuple[Floats, Floats]:
        """The scale and half width of each new row, from the first `known` absolute `errors`.

        Error i is that of new row `rows[i]`. Where that is negative, its row was issued earlier,
        with `scales[i]` and `halves[i]`.
        """
        scale = (self._usual(errors)[known] + _DISCORD * doubt.discord) * doubt.widening + 1e-300
        new = rows >= 0
        scales = np.where(new, scale[np.maximum(rows, 0)], scales)
        counts = np.where(new, known[np.maximum(rows, 0)], -1).tolist()
        scores, limits = np.minimum(errors, 1e9 * scales) / scales, (halves / scales).tolist()

        level, ranked, window = self.level_, self.ranked_, self.scores_
        quantiles = [_quantile(ranked, level)]
        for score, count, limit in zip(scores.tolist(), counts, limits, strict=True):
            if score > (quantiles[count] if count >= 0 else limit):
                level = min(level + _STEP * COVERAGE, 0.999)
            elif level > 0.5:
                level -= _STEP * (1 - COVERAGE)
            window.append(score)
            insort(ranked, score)
            if len(window) > _WINDOW:
                del ranked[bisect_left(ranked, window.pop(0))]
            quantiles.append(_quantile(ranked, level))
        self.level_ = level
        return scale, scale * np.array(quantiles)[known]

    def _usual(self, errors: Floats) -> Floats:
        """The usual error, before the first of these and after each."""
        if not len(errors):
            return self.means_.mean(keepdims=True)
        # A plain mean at first, to be rid of the first guess.
        young = 1 - 1 / (self.count_ + 2 + np.arange(len(errors)))
        means = np.hstack(
            [
                exponential_means(errors[:, None], mean[None], np.minimum(keep, young))
                for keep, mean in zip(_KEEPS, self.means_, strict=True)
            ]
        )
        self.means_, self.count_ = means[-1].copy(), self.count_ + len(errors)
        return means.mean(axis=1)


def _quantile(ranked: list[float], level: float) -> float:
    rank = math.ceil(level * (len(ranked) + 1) - 1e-9)
    return ranked[rank - 1] if rank <= len(ranked) else max([*ranked[-1:], _FIRST_QUANTILE])
