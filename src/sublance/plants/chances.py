"""Whether things happened as often as their stated chances said."""

from typing import Any

import numpy as np

from sublance.base.arrays import Bools, Floats

_BIN_EDGES = np.array([0.05, 0.15, 0.3, 0.45, 0.6, 0.8])
_FEWEST_IN_BIN = 15
_LEAST_VARIANCE = 0.25  # So that one surprise among chances near 0 does not condemn a bin.


def calibration(chance: Floats, happened: Bools) -> dict[str, Any]:
    """How often things happened, by the chance that they were given.

    `calibrated` is False where a bin is over three standard errors out, and None with no full bin.
    """
    place, bins = np.digitize(chance, _BIN_EDGES), []
    for index in np.flatnonzero(np.bincount(place) >= _FEWEST_IN_BIN):
        given, seen = chance[place == index], happened[place == index]
        error = np.sqrt(np.sum(given * (1 - given)) + _LEAST_VARIANCE) / len(given)
        bins.append({"n": len(given), "given": given.mean(), "seen": seen.mean(), "error": error})
    within = [abs(found["seen"] - found["given"]) <= 3 * found["error"] for found in bins]
    return {"calibrated": all(within) if bins else None, "bins": bins}
