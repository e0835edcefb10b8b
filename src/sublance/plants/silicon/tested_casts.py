"""What each sensor said of the test casts, so that its chances can be corrected for any window."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.errors import SublanceError
from sublance.base.files import cannot_read, write_text
from sublance.base.languages import _
from sublance.engine.events import Estimates, repeated
from sublance.engine.outputs.casts import CALLS, CastOutlook
from sublance.plants.chances import calibration

ROUNDING = 1e-9  # 0.55 against 0.45 is within 0.1, whatever floating point says.
FALLING, STEADY, RISING = range(len(CALLS))
_PRIOR_CASTS = 3.0
"""So many casts on each side of the window are taken to have come as the band says, so that a few
real ones cannot move a chance far."""


class TestedCasts(NamedTuple):
    """Silicon is in the unit of the lab's column."""

    estimate: Floats
    low: Floats
    high: Floats
    last: Floats
    """The last result that the estimate knew."""
    lab: Floats
    known: Floats
    """How many of these casts had their results when the estimate was issued."""

    def window_factors(self, outlook: CastOutlook) -> Floats:
        """(casts, 3): how many times as often as their bands said the casts that were known by then
        had ended below, inside and above the window.

        A band is symmetric, but a furnace's errors seldom are: a hearth heats up further than it
        cools. These factors correct the chances for that.
        """
        said = outlook.of(self._estimates)
        below, above = said["below_window"], said["above_window"]
        stated = np.column_stack([below, 1 - below - above, above])

        def so_far(counts: Floats | Bools) -> Floats:
            sums = np.vstack([np.zeros(3), np.cumsum(counts, axis=0)])
            return sums[self.known.astype(int).clip(0, len(counts))]

        return (so_far(self._sides(outlook)) + _PRIOR_CASTS) / (so_far(stated) + _PRIOR_CASTS)

    def latest_window_factors(self, outlook: CastOutlook) -> list[float]:
        return self.window_factors(outlook)[-1].tolist() if len(self.lab) else [1.0, 1.0, 1.0]

    def calibration(self, outlook: CastOutlook) -> dict[str, dict[str, Any]]:
        """For the calls and for leaving the window: how often each chance came true."""
        said = outlook.of(self._estimates, self.window_factors(outlook))
        happened = call_of(outlook.factor * (self.lab - self.last), outlook.dead_band)
        left_window = ~self._sides(outlook)[:, 1]
        return {
            "call": calibration(
                np.concatenate([said[call] for call in CALLS]),
                np.concatenate([happened == place for place in range(len(CALLS))]),
            ),
            "window": calibration(said["below_window"] + said["above_window"], left_window),
        }

    @property
    def _estimates(self) -> Estimates:
        return Estimates(self.estimate, self.low, self.high, self.last, repeated((), len(self.lab)))

    def _sides(self, outlook: CastOutlook) -> Bools:
        """(casts, 3): whether each ended below, inside or above the window."""
        lab, (lowest, highest) = outlook.factor * self.lab, outlook.window
        below, above = lab < lowest - ROUNDING, lab > highest + ROUNDING
        return np.column_stack([below, ~(below | above), above])


def call_of(change: Floats, dead_band: float) -> Ints:
    """The place in `CALLS` of each change.

    >>> call_of(np.array([0.45 - 0.51, 0.50 - 0.45, 0.51 - 0.45]), 0.05)
    array([0, 1, 2])
    """
    widest = dead_band + ROUNDING
    return np.select([change < -widest, change > widest], [FALLING, RISING], STEADY)


def write_tested(tested: list[TestedCasts], path: Path) -> None:
    write_text(json.dumps([np.array(each).tolist() for each in tested]), path)


def read_tested(path: Path, casts: int) -> list[TestedCasts]:
    """One for each cast ahead. A folder of release 0.1.0 has no such file, and so no casts."""
    try:
        stored = json.loads(path.read_bytes()) if path.exists() else []
        found = [TestedCasts(*np.array(each, float).reshape(len(each), -1)) for each in stored]
    except OSError as error:
        raise cannot_read(path, error) from error
    except (ValueError, TypeError, RecursionError) as error:
        raise SublanceError(_("{path} is damaged: fit again, or remove it.", path=path)) from error
    while len(found) < casts:
        found.append(TestedCasts(*np.empty((len(TestedCasts._fields), 0))))
    return found[:casts]
