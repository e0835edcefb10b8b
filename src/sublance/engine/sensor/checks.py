"""What there is to remark on an estimate: faults of its inputs, and of the lab's results."""

from functools import lru_cache

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints, Objects
from sublance.base.messages import Remark, Remarks
from sublance.base.store import stored

_OLDEST = 1e15  # stands for the age of no result at all, since inf - inf is not a number


@stored("input-checks", version=2)
class InputChecks:
    """Limits for each tag of a reading, including the constants that the model leaves out."""

    names: list[str]
    low: Floats
    high: Floats
    frozen_after: Floats
    """For each input, how many readings it may stay unchanged."""
    lab_age: float
    """How old the newest known sample usually is when the next is estimated."""
    lab_interval: float
    """The usual time between two samples of a group."""
    stale_after: float = 3.0
    """How many results may be missed before the last one is called stale."""

    def overdue(self, age: Floats) -> Floats:
        """How many results have been missed, when the newest known sample has this age."""
        late = np.maximum(np.minimum(age, _OLDEST) - self.lab_age, 0.0)
        return (late / self.lab_interval).round(9)

    def remarks(
        self, values: Floats, unchanged: Ints, overdue: Floats, gap: Bools, suspect: Bools
    ) -> Objects:
        """Each row's remarks, the gravest first.

        Args:
            values: The newest reading that each row's estimate used (n, tags).
            unchanged: For how many readings each input has kept its value (n, inputs).
            overdue: How many lab results each row has missed.
            gap: The rows that follow a long gap or a stop.
            suspect: The rows whose group has a lab result held as suspect.
        """
        flags = [
            gap[:, None],
            (overdue >= self.stale_after)[:, None],
            suspect[:, None],
            np.isnan(values),
            (values < self.low) | (values > self.high),
            unchanged >= self.frozen_after,
        ]
        # Rows share a few patterns of flags, so each pattern is read once.
        table, names = np.ascontiguousarray(np.concatenate(flags, axis=1)), tuple(self.names)
        patterns = table.view(f"V{table.shape[1]}").ravel().tolist()
        remarks = {pattern: _remarks_on(pattern, names) for pattern in set(patterns)}
        return np.fromiter(map(remarks.get, patterns), object, len(patterns))


@lru_cache(maxsize=1024)
def _remarks_on(pattern: bytes, names: tuple[str, ...]) -> Remarks:
    """The remarks for one row of flags, in the order in which `InputChecks.remarks` lays them."""
    flags = np.frombuffer(pattern, bool)
    (gap, stale, suspect), missing, outside, still = np.split(flags, 3 + len(names) * np.arange(3))
    inputs = len(still)
    faulty = {
        "missing-input": missing[:inputs],
        "out-of-range": outside,
        "frozen-input": still & ~(missing | outside)[:inputs],
    }
    remarks = [Remark("gap")] if gap else []
    for code, found in faulty.items():
        if tags := tuple(dict.fromkeys(names[tag] for tag in np.flatnonzero(found))):
            remarks.append(Remark(code, (tags,)))
    if stale:
        remarks.append(Remark("stale-lab"))
    if suspect:
        remarks.append(Remark("suspect-lab"))
    return tuple(remarks)
