"""A camera that starts late or has lost the bar still gives noise, but its heads all look alike."""

from dataclasses import replace
from typing import Self

import numpy as np

from sublance.base.arrays import Bools, Floats
from sublance.base.store import stored
from sublance.engine.sensor.scaling import Scaling

_STILL = 0.3
"""The share of its usual change from bar to bar that a dead measure is taken to keep."""
_MOST_AGAINST = 4.0
"""One lively bar takes at most this off the evidence, since a dead camera may have a spike."""
_LEAST_BOUND, _MOST_BOUND, _HEADROOM = 13.0, 26.0, 1.25


@stored("levelling-stillness")
class StillnessCusum:
    """Page's cumulative sum, for each measure, of the log odds that it has all but stopped."""

    usual_step: Floats
    bound: Floats
    last: Floats
    evidence: Floats

    @classmethod
    def of(cls, history: Floats) -> Self:
        """From (bars, measures). A mill whose heads have calm spells gets a higher bound."""
        count = history.shape[1]
        steps = Scaling.of(np.diff(history, axis=0, prepend=np.nan)).spread
        trial = cls(steps, np.full(count, _MOST_BOUND), np.full(count, np.nan), np.zeros(count))
        calmest = trial._evidence_after(history).max(axis=0, initial=0)
        bound = (_HEADROOM * calmest).clip(_LEAST_BOUND, _MOST_BOUND)
        return replace(trial, bound=bound).afresh()

    def afresh(self) -> Self:
        return replace(
            self, last=np.full_like(self.last, np.nan), evidence=np.zeros_like(self.evidence)
        )

    def after(self, values: Floats) -> Bools:
        """For these next (bars, measures), which stand still."""
        return np.asarray((self._evidence_after(values) > self.bound) & np.isfinite(values))

    def _evidence_after(self, values: Floats) -> Floats:
        found = np.zeros(values.shape)
        for bar, seen in enumerate(values):
            step = ((seen - self.last) / self.usual_step).clip(-10, 10)
            odds = -np.log(_STILL) - step**2 / 2 * (_STILL**-2 - 1)
            evidence = self.evidence + np.nan_to_num(odds).clip(min=-_MOST_AGAINST)
            # It is kept near the bound, so that three lively bars clear a camera that was mended.
            found[bar] = self.evidence = evidence.clip(0, self.bound + 2.5 * _MOST_AGAINST)
            self.last = np.where(np.isnan(seen), self.last, seen)
        return found
