"""The 90 % band: adaptive conformal calibration (Gibbs and Candès, 2021) on issued errors."""

import math
from bisect import bisect_left, insort
from dataclasses import field

from sublance.store import stored

COVERAGE = 0.9
_WINDOW = 500
_STEP = 0.005
_RECENT_KEEP = 0.9
_SETTLED_KEEP = 0.99


@stored
class Band:
    """Half the band is a quantile of past errors, each taken relative to the scale of its day."""

    recent_: float
    """Mean absolute errors, over a short and a long time."""
    settled_: float
    level_: float = COVERAGE
    """The quantile in use. A miss raises it and a hit lowers it, so coverage tends to 90 %."""
    count_: int = 0
    scores_: list[float] = field(default_factory=list)
    ranked_: list[float] = field(default_factory=list)

    def scale(self) -> float:
        return max((self.recent_ + self.settled_) / 2, 1e-12)

    def quantile(self) -> float:
        """Half the band, in scales."""
        rank = math.ceil(self.level_ * (len(self.ranked_) + 1))
        if rank <= len(self.ranked_):
            return self.ranked_[rank - 1]
        return max([*self.ranked_[-1:], 2.5])  # two standard deviations, if errors are normal

    def learn(self, error: float, scale: float, half_width: float) -> None:
        """Take in the absolute error of an estimate that was issued with this scale and band."""
        missed = error > half_width
        self.level_ = min(max(self.level_ + _STEP * (missed - (1 - COVERAGE)), 0.5), 0.999)
        self.scores_.append(error / scale)
        insort(self.ranked_, error / scale)
        if len(self.scores_) > _WINDOW:
            del self.ranked_[bisect_left(self.ranked_, self.scores_.pop(0))]
        self.count_ += 1
        young = 1 - 1 / (self.count_ + 1)  # a plain mean at first, to be rid of the first guess
        self.recent_ += (1 - min(_RECENT_KEEP, young)) * (error - self.recent_)
        self.settled_ += (1 - min(_SETTLED_KEEP, young)) * (error - self.settled_)
