"""The status of an estimate, and its reason."""

import numpy as np
from numpy.typing import NDArray

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.messages import Remark, Remarks
from sublance.base.store import stored
from sublance.engine.events import repeated

_STALE_AFTER = 3  # results missed
_NEVER = 1e15


@stored("input-checks")
class Health:
    """Limits for each tag of a reading, including the constants that the model leaves out."""

    names: list[str]
    low: Floats
    high: Floats
    frozen_after: Floats
    """For each input, how many readings it may stay unchanged."""
    lab_age: float
    """How old the newest known sample usually is when the next is estimated."""
    lab_interval: float

    def overdue(self, age: Floats) -> Floats:
        """How many results have been missed, when the newest known sample has this age."""
        late = np.maximum(np.minimum(age, _NEVER) - self.lab_age, 0)
        return np.round(late / self.lab_interval, 9)

    def check(
        self, values: Floats, unchanged: Ints, overdue: Floats, gap: Bools, doubted: Bools
    ) -> NDArray[np.object_]:
        """Each row's remarks, the gravest first."""
        missing = np.isnan(values[:, : len(self.frozen_after)])
        outside = (values < self.low) | (values > self.high)
        frozen = (unchanged >= self.frozen_after) & ~missing & ~outside[:, : missing.shape[1]]
        checks = [
            ("gap", gap[:, None]),
            ("missing-input", missing),
            ("out-of-range", outside),
            ("frozen-input", frozen),
            ("stale-lab", overdue[:, None] >= _STALE_AFTER),
            ("suspect-lab", doubted[:, None]),
        ]
        remarks = repeated((), len(values))
        flags = np.hstack([found for _, found in checks])
        made: dict[bytes, Remarks] = {}
        for row in np.flatnonzero(flags.any(axis=1)):
            if (key := flags[row].tobytes()) not in made:
                made[key] = tuple(
                    self._remark(code, found[row]) for code, found in checks if found[row].any()
                )
            remarks[row] = made[key]
        return remarks

    def _remark(self, code: str, found: Bools) -> Remark:
        if code not in ("missing-input", "out-of-range", "frozen-input"):
            return Remark(code)
        names = (name for name, hit in zip(self.names, found, strict=False) if hit)
        return Remark(code, (tuple(dict.fromkeys(names)),))
