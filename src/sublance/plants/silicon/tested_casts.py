"""What each sensor said of the test casts, so that its chances can be checked for any window."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sublance.base.arrays import Floats, Ints
from sublance.base.errors import SublanceError
from sublance.base.files import cannot_read, write_text
from sublance.base.languages import _
from sublance.engine.events import Estimates, repeated
from sublance.engine.outputs.casts import CALLS, CastOutlook
from sublance.plants.chances import calibration

ROUNDING = 1e-9  # 0.55 against 0.45 is within 0.1, whatever floating point says.
FALLING, STEADY, RISING = range(len(CALLS))


class TestedCasts(NamedTuple):
    """In the unit of the lab's column. `last` is the last result that the estimate knew."""

    estimate: Floats
    low: Floats
    high: Floats
    last: Floats
    lab: Floats

    def calibration(self, outlook: CastOutlook) -> dict[str, dict[str, Any]]:
        """For the calls and for leaving the window: how often each chance came true."""
        said = outlook.of(Estimates(*self[:4], repeated((), len(self.lab))))
        lab, (lowest, highest) = outlook.factor * self.lab, outlook.window
        happened = call_of(lab - outlook.factor * self.last, outlook.dead_band)
        left_window = (lab < lowest - ROUNDING) | (lab > highest + ROUNDING)
        return {
            "call": calibration(
                np.concatenate([said[call] for call in CALLS]),
                np.concatenate([happened == place for place in range(len(CALLS))]),
            ),
            "window": calibration(said["below_window"] + said["above_window"], left_window),
        }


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
        found = [TestedCasts(*np.array(each, float).reshape(5, -1)) for each in stored]
    except OSError as error:
        raise cannot_read(path, error) from error
    except (ValueError, TypeError, RecursionError) as error:
        raise SublanceError(_("{path} is damaged: fit again, or remove it.", path=path)) from error
    return [*found, *[TestedCasts(*np.empty((5, 0)))] * casts][:casts]
