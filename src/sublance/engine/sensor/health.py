"""The status of an estimate, and its reason."""

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints, Texts
from sublance.base.errors import listing
from sublance.base.store import stored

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
    ) -> tuple[Texts, Texts]:
        """The first status that applies to each row, and a reason that gives all of them."""
        missing = np.isnan(values[:, : len(self.frozen_after)])
        outside = (values < self.low) | (values > self.high)
        frozen = (unchanged >= self.frozen_after) & ~missing & ~outside[:, : missing.shape[1]]
        checks = [
            ("gap", "history was reset after a long gap or a stop", gap[:, None]),
            ("missing-input", "missing: {}", missing),
            ("out-of-range", "outside the range of the training rows: {}", outside),
            ("frozen-input", "frozen: {}", frozen),
            ("stale-lab", "the lab result is stale", overdue[:, None] >= _STALE_AFTER),
            ("suspect-lab", "the last lab result is held as suspect", doubted[:, None]),
        ]
        status, reason = np.full(len(values), "ok", object), np.full(len(values), "", object)
        flags = np.hstack([found for *_, found in checks])
        worded: dict[bytes, tuple[str, str]] = {}
        for row in np.flatnonzero(flags.any(axis=1)):
            if (key := flags[row].tobytes()) not in worded:
                faults = [
                    (word, text.format(self._tags(found[row])))
                    for word, text, found in checks
                    if found[row].any()
                ]
                worded[key] = faults[0][0], "; ".join(text for _, text in faults)
            status[row], reason[row] = worded[key]
        return status, reason

    def _tags(self, found: Bools) -> str:
        names = (name for name, hit in zip(self.names, found, strict=False) if hit)
        return listing(list(dict.fromkeys(names)))
