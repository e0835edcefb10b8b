"""Whether things happened as often as their stated chances said."""

from typing import Any

import numpy as np

from sublance.base.arrays import Bools, Floats

_BIN_EDGES = np.array([0.05, 0.15, 0.3, 0.45, 0.6, 0.8])
_FEWEST_IN_BIN = 15
_LEAST_VARIANCE = 0.25  # So that one surprise among chances near 0 does not condemn a bin.


def calibration(chance: Floats, happened: Bools) -> dict[str, Any]:
    """How often things happened, by the chance that they were given.

    `calibrated` is False where a bin, or all of them together, are over three standard errors out.
    It is None with no full bin. `worst` is the one that is furthest out.
    """
    place = np.digitize(chance, _BIN_EDGES)
    full = np.flatnonzero(np.bincount(place) >= _FEWEST_IN_BIN)
    if not (bins := [_bin(chance[place == index], happened[place == index]) for index in full]):
        return {"calibrated": None, "bins": [], "worst": None}
    worst = max([*bins, _bin(chance, happened)], key=_errors_out)
    return {"calibrated": _errors_out(worst) <= 3, "bins": bins, "worst": worst}


def _bin(given: Floats, seen: Bools) -> dict[str, float]:
    error = float(np.sqrt(np.sum(given * (1 - given)) + _LEAST_VARIANCE)) / len(given)
    return {
        "n": len(given),
        "given": float(given.mean()),
        "seen": float(seen.mean()),
        "error": error,
    }


def _errors_out(found: dict[str, float]) -> float:
    return abs(found["seen"] - found["given"]) / found["error"]
