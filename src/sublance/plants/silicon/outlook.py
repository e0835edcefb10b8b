"""From an estimate and its band to the chances that an operator asks about. All in per cent Si."""

from typing import NamedTuple

import numpy as np

from sublance.base.arrays import Floats, Ints
from sublance.engine.sensor.band import COVERAGE
from sublance.plants.config import PlantConfig

CALLS = ("falling", "steady", "rising")
ROUNDING = 1e-9  # 0.55 against 0.45 is within 0.1, whatever floating point says


class Outlook(NamedTuple):
    calls: Floats
    """(n, 3): the chance of each of `CALLS`, against the last known cast."""
    below: Floats
    above: Floats


def outlook(estimate: Floats, half_band: Floats, last: Floats, config: PlantConfig) -> Outlook:
    """Errors are taken to be logistic, which has heavier tails than normal, and to fit the band."""
    scale = half_band / np.log((1 + COVERAGE) / (1 - COVERAGE))
    # The lab rounds, so a result passes a limit only when the truth is half a digit beyond it.
    digit, dead_band = config.settings["resolution"] / 2, config.settings["dead_band"]

    def under(limit: Floats | float) -> Floats:
        return (1 + np.tanh((limit - estimate) / (2 * scale))) / 2

    falling, rising = under(last - dead_band - digit), 1 - under(last + dead_band + digit)
    low, high = config.settings["window"]
    calls = np.column_stack([falling, 1 - falling - rising, rising])
    return Outlook(calls, under(low - digit), 1 - under(high + digit))


def call_of(change: Floats, dead_band: float) -> Ints:
    """The place in `CALLS` of each change.

    >>> call_of(np.array([0.45 - 0.51, 0.50 - 0.45, 0.51 - 0.45]), 0.05)
    array([0, 1, 2])
    """
    return 1 + (np.sign(change) * (np.abs(change) > dead_band + ROUNDING)).astype(np.int64)
