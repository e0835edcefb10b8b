"""The band, which the analyses of the whole line set together, since one pot's are too few."""

from dataclasses import field

import numpy as np

from sublance.base.arrays import Floats, empty
from sublance.base.store import stored

_COVERAGE, _NORMAL_WIDTH = 0.9, 1.645
_PRIOR_ANALYSES = 20


@stored("pooled-band")
class PooledBand:
    """The filter's own variance trusts its model, so the errors really issued set the band."""

    scores: Floats = field(default_factory=empty)
    """The latest errors, in standard deviations."""
    scores_kept: int = 300
    scores_seen: int = 0
    width: float = _NORMAL_WIDTH
    """Half of the band, in standard deviations."""

    def learn(self, scores: Floats) -> Floats:
        """Gives the width after none, one, two... of these scores. A blank one changes nothing."""
        widths = [self.width]
        for score in scores:
            if np.isfinite(score):
                self.scores = np.append(self.scores, score)[-self.scores_kept :]
                self.scores_seen += 1
                found = float(np.quantile(self.scores, _COVERAGE, method="weibull"))
                trust = self.scores_seen / (self.scores_seen + _PRIOR_ANALYSES)
                self.width = _NORMAL_WIDTH + trust * (found - _NORMAL_WIDTH)
            widths.append(self.width)
        return np.array(widths)
