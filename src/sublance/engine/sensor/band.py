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
_AIM = 0.91
"""Errors grow in bursts that no band can follow at once, so a band aims a little high."""
_FIRST_QUANTILE = 2.5  # two standard deviations, if errors are normal
_LARGEST_SCORE = 1e9
_SMALLEST_SCALE = 1e-300


class Uncertainty(NamedTuple):
    """Why each row's error may be larger than the recent ones."""

    member_spread: Floats
    """The weighted standard deviation of the members' votes, in the target's unit."""
    widening: Floats
    """A factor for a stale lab."""


class Widths(NamedTuple):
    scale: Floats
    """The size of error that is expected of each row."""
    half_width: Floats


@stored("band", version=2)
class ConformalBand:
    """Half the band is a quantile of past scores, which are errors over the scales of their rows.

    When every error has been the size that was expected, so is half the band:

    >>> band = ConformalBand(np.array([2.0, 2.0]), scores_=[1.0] * 50, ranked_=[1.0] * 50)
    >>> band.widths(Uncertainty(member_spread=np.zeros(2), widening=np.array([1.0, 3.0])))
    Widths(scale=array([2., 6.]), half_width=array([2., 6.]))
    """

    means_: Floats
    """The mean absolute error, under each of `keeps`."""
    coverage: float = _AIM
    window: int = 500
    """How many scores the quantile is taken from."""
    rate: float = 0.02
    """How fast the level follows hits and misses: the paper's gamma."""
    keeps: tuple[float, ...] = (0.8, 0.98)
    """The share of each mean that outlasts a result: one for a short time, one for a long."""
    spread_share: float = 1.5
    """How much of the members' spread is added to the usual error."""
    level_: float = COVERAGE
    """The quantile in use. A miss raises it and a hit lowers it, so that `coverage` is met."""
    count_: int = 0
    scores_: list[float] = field(default_factory=list)
    """In the order in which they came."""
    ranked_: list[float] = field(default_factory=list)
    """The same scores, from the least."""

    def widths(self, uncertainty: Uncertainty) -> Widths:
        """The bands of rows that know all the errors so far."""
        scale = self._scale(sum(self.means_.tolist()) / len(self.keeps), uncertainty)
        return Widths(scale, scale * self._quantile())

    def replay(
        self, errors: Floats, rows: Ints, issued: Widths, known: Ints, uncertainty: Uncertainty
    ) -> Widths:
        """Learn errors in order, and give the bands of the rows that are estimated meanwhile.

        Args:
            errors: The absolute errors of the estimates whose results have come.
            rows: For each error, the new row that made it; negative if an earlier row did.
            issued: For each error of an earlier row, the band that it had.
            known: For each new row, how many of the errors it may use.
            uncertainty: That of each new row.
        """
        scale = self._scale(self._learn_usual(errors)[known], uncertainty)
        is_new, rows = rows >= 0, np.maximum(rows, 0)
        scales = np.where(is_new, scale[rows], issued.scale)
        scores = np.minimum(errors, _LARGEST_SCORE * scales) / scales
        limits = (issued.half_width / scales).tolist()
        counts = np.where(is_new, known[rows], -1).tolist()

        quantiles = [self._quantile()]
        for score, count, limit in zip(scores.tolist(), counts, limits, strict=True):
            # A new row's band is not in the log yet: it is the quantile of what that row knew.
            self._learn_score(score, missed=score > (quantiles[count] if count >= 0 else limit))
            quantiles.append(self._quantile())
        return Widths(scale, scale * np.array(quantiles)[known])

    def _scale(self, usual: Floats | float, uncertainty: Uncertainty) -> Floats:
        expected = usual + self.spread_share * uncertainty.member_spread
        return expected * uncertainty.widening + _SMALLEST_SCALE

    def _quantile(self) -> float:
        ranked = self.ranked_
        rank = math.ceil(self.level_ * (len(ranked) + 1) - 1e-9)
        return ranked[rank - 1] if rank <= len(ranked) else max([*ranked[-1:], _FIRST_QUANTILE])

    def _learn_score(self, score: float, missed: bool) -> None:
        if missed:
            self.level_ = min(self.level_ + self.rate * self.coverage, 0.999)
        elif self.level_ > 0.5:
            self.level_ -= self.rate * (1 - self.coverage)
        self.scores_.append(score)
        insort(self.ranked_, score)
        if len(self.scores_) > self.window:
            del self.ranked_[bisect_left(self.ranked_, self.scores_.pop(0))]

    def _learn_usual(self, errors: Floats) -> Floats:
        """The usual error, before the first of these and after each."""
        # A plain mean at first, to be rid of the first guess.
        plain = 1 - 1 / (self.count_ + 2 + np.arange(len(errors)))
        means = np.concatenate(
            [
                exponential_means(errors[:, None], mean, np.minimum(keep, plain))
                for keep, mean in zip(self.keeps, self.means_[:, None], strict=True)
            ],
            axis=1,
        )
        self.means_, self.count_ = means[-1].copy(), self.count_ + len(errors)
        return means.sum(axis=1) / len(self.keeps)
