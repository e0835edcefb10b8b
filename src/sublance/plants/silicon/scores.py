"""A backtest in the trade's own measures, each beside its fair baseline."""

from typing import Any

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.engine.outputs.casts import CALLS
from sublance.plants.chances import calibration
from sublance.plants.config import PlantConfig
from sublance.plants.silicon.config import outlook_of
from sublance.training.backtest import Backtest

_FALLING, _STEADY, _RISING = range(len(CALLS))
_ROUNDING = 1e-9  # 0.55 against 0.45 is within 0.1, whatever floating point says.


def trade_scores(tested: Backtest, config: PlantConfig) -> dict[str, Any]:
    """The scores of what a forecast would have said of each test cast that has a result."""
    outlook, scored = outlook_of(config), np.isfinite(tested.lab)
    said = outlook.of(tested.estimates[scored])
    lab, last, mean = (
        outlook.factor * values[scored]
        for values in (tested.lab, tested.baselines["last_lab"], tested.baselines["mean"])
    )
    happened = call_of(lab - last, outlook.dead_band)
    moved = happened != _STEADY
    lowest, highest = outlook.window
    left_window = (lab < lowest - _ROUNDING) | (lab > highest + _ROUNDING)

    def hit_rate(estimate: Floats) -> float | None:
        return _share(np.abs(estimate - lab) <= config.settings["hit"] + _ROUNDING)

    def direction(estimate: Floats) -> float | None:
        return _share((np.sign(estimate - last) == np.sign(lab - last))[moved])

    return {
        "n": len(lab),
        "verdict": tested.verdict,
        "coverage": tested.figures["coverage"],
        "hit_rate": {
            "sensor": hit_rate(said["estimate"]),
            "last_cast": hit_rate(last),
            "mean": hit_rate(mean),
        },
        "mre": {
            "sensor": tested.figures["mre"],
            "last_cast": tested.baseline_figures["last_lab"]["mre"],
        },
        "direction": {"sensor": direction(said["estimate"]), "towards_mean": direction(mean)},
        "call": {
            "sensor": _share(said["call"] == np.take(CALLS, happened)),
            "towards_mean": _share(call_of(mean - last, outlook.dead_band) == happened),
            "always_steady": _share(~moved),
        },
        "calibration": {
            "call": calibration(
                np.concatenate([said[call] for call in CALLS]),
                np.concatenate([happened == place for place in range(len(CALLS))]),
            ),
            "window": calibration(said["below_window"] + said["above_window"], left_window),
        },
    }


def call_of(change: Floats, dead_band: float) -> Ints:
    """The place in `CALLS` of each change.

    >>> call_of(np.array([0.45 - 0.51, 0.50 - 0.45, 0.51 - 0.45]), 0.05)
    array([0, 1, 2])
    """
    widest = dead_band + _ROUNDING
    return np.select([change < -widest, change > widest], [_FALLING, _RISING], _STEADY)


def _share(flags: Bools) -> float | None:
    return float(flags.mean()) if len(flags) else None
