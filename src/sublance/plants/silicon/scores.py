"""A backtest in the trade's own measures, each beside its fair baseline."""

from typing import Any

import numpy as np

from sublance.base.arrays import Bools, Floats
from sublance.engine.outputs.casts import CALLS
from sublance.plants.config import PlantConfig
from sublance.plants.silicon.config import outlook_of
from sublance.plants.silicon.tested_casts import ROUNDING, STEADY, TestedCasts, call_of
from sublance.training.backtest import Backtest


def trade_scores(tested: Backtest, config: PlantConfig) -> dict[str, Any]:
    """The scores of what a forecast would have said of each test cast that has a result."""
    outlook, scored = outlook_of(config), np.isfinite(tested.lab)
    said = outlook.of(tested.estimates[scored])
    lab, last, mean = (
        outlook.factor * values[scored]
        for values in (tested.lab, tested.baselines["last_lab"], tested.baselines["mean"])
    )
    happened = call_of(lab - last, outlook.dead_band)
    moved = happened != STEADY

    def hit_rate(estimate: Floats) -> float | None:
        return _share(np.abs(estimate - lab) <= config.settings["hit"] + ROUNDING)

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
        "calibration": tested_casts(tested).calibration(outlook),
    }


def tested_casts(tested: Backtest) -> TestedCasts:
    said, job = tested.estimates, tested.job
    columns = np.array([said.estimate, said.low, said.high, said.baseline, tested.lab])
    is_whole = np.isfinite(columns).all(axis=0)
    rows, results = job.cut + np.flatnonzero(is_whole), job.stream.results
    first_to_know = np.zeros(len(job.stream.readings))
    first_to_know[results.sample] = job.timing.schedule(job.stream.readings, 0, results).due
    known = np.searchsorted(np.maximum.accumulate(first_to_know[rows]), rows, side="right")
    return TestedCasts(*np.vstack([columns[:, is_whole], known]))


def _share(flags: Bools) -> float | None:
    return float(flags.mean()) if len(flags) else None
