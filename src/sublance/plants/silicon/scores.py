"""A backtest in the trade's own measures, each beside its fair baseline."""

from typing import Any

import numpy as np

from sublance.base.arrays import Bools, Floats
from sublance.plants.config import PlantConfig
from sublance.plants.silicon.outlook import ROUNDING, call_of, outlook
from sublance.training.backtest import Backtest

_BINS = np.array([0.05, 0.15, 0.3, 0.45, 0.6, 0.8])
_FEWEST_IN_BIN = 15


def share(flags: Bools) -> float | None:
    return float(flags.mean()) if len(flags) else None


def trade_scores(tested: Backtest, config: PlantConfig) -> dict[str, Any]:
    factor, scored, issued = config.one("silicon").factor, np.isfinite(tested.lab), tested.estimates
    lab, estimate, half, last, mean = (
        values[scored] * factor
        for values in (
            tested.lab,
            issued.estimate,
            issued.high - issued.estimate,
            *tested.baselines.values(),
        )
    )
    hit, dead_band, (low, high) = (config.settings[name] for name in ("hit", "dead_band", "window"))
    chances, came = outlook(estimate, half, last, config), call_of(lab - last, dead_band)
    moved = came != 1

    def direction(guess: Floats) -> float | None:
        return share((np.sign(guess - last) == came - 1)[moved])

    return {
        "n": len(lab),
        "verdict": tested.verdict,
        "coverage": tested.figures["coverage"],
        "hit_rate": {
            name: share(np.abs(guess - lab) <= hit + ROUNDING)
            for name, guess in (("sensor", estimate), ("last_cast", last), ("mean", mean))
        },
        "mre": {
            "sensor": tested.figures["mre"],
            "last_cast": tested.baseline_figures["last_lab"]["mre"],
        },
        "direction": {"sensor": direction(estimate), "towards_mean": direction(mean)},
        "call": {
            "sensor": share(chances.calls.argmax(axis=1) == came),
            "towards_mean": share(call_of(mean - last, dead_band) == came),
            "always_steady": share(~moved),
        },
        "calibration": {
            "call": calibration(chances.calls.ravel(), (came[:, None] == np.arange(3)).ravel()),
            "window": calibration(
                chances.below + chances.above, (lab < low - ROUNDING) | (lab > high + ROUNDING)
            ),
        },
    }


def calibration(chance: Floats, happened: Bools) -> dict[str, Any]:
    """How often things happened, by the chance that they were given.

    `calibrated` is False where a bin is over three standard errors out, and None with no full bin.
    """
    place, bins = np.digitize(chance, _BINS), []
    for index in np.flatnonzero(np.bincount(place) >= _FEWEST_IN_BIN):
        given, seen = chance[place == index], happened[place == index]
        spread = np.sqrt(np.sum(given * (1 - given)) + 0.25) / len(given)
        bins.append({"n": len(given), "given": given.mean(), "seen": seen.mean(), "error": spread})
    within = [abs(found["seen"] - found["given"]) <= 3 * found["error"] for found in bins]
    return {"calibrated": all(within) if bins else None, "bins": bins}
