"""How the online model and its rivals did on a stand's test rows."""

from functools import cached_property
from typing import Any

import numpy as np

from sublance.api.fitting import FittedSensor
from sublance.base.arrays import Bools, Floats
from sublance.plants.config import PlantConfig
from sublance.plants.thickness.config import model_inputs
from sublance.plants.thickness.log import StandLog
from sublance.training.verdict import gain, verdict_of


class Backtests:
    """Its arrays have an entry for each test row."""

    def __init__(
        self,
        log: StandLog,
        config: PlantConfig,
        fitted_constants: list[str],
        sensors: dict[str, FittedSensor],
    ) -> None:
        self.log, self.config, self.fitted_constants = log, config, fitted_constants
        self.online = sensors["online"]
        self.job = self.online.tested.job
        tests = {name: sensor.tested for name, sensor in sensors.items()}
        self.gauge_mm = tests["online"].lab
        self.spikes: Bools = np.all([tested.suspect for tested in tests.values()], axis=0)
        """Readings that every model held as suspect. No model is scored on them."""
        self.scored = np.isfinite(self.gauge_mm) & ~self.spikes
        self.estimates_mm = {name: tested.estimates.estimate for name, tested in tests.items()}
        self.estimates_mm["last"] = tests["online"].baselines["last_lab"]
        if config.name("aim"):
            self.estimates_mm["aim"] = log.numbers(config, "aim")[log.cut :]

    def errors_um(self, name: str) -> Floats:
        """One model's errors, with NaN where a row is not scored."""
        return np.where(self.scored, 1000 * (self.estimates_mm[name] - self.gauge_mm), np.nan)

    @cached_property
    def heads(self) -> Bools:
        """The rows that were rolled before the gauge had read any of their coil."""
        if not (self.config.name("speed") and self.config.name("coil")):
            return np.zeros(len(self.gauge_mm), bool)
        coil, results = np.cumsum(self.log.strip.new_coil), self.job.stream.results
        first_read = np.full(coil[-1] + 1, len(coil))
        np.minimum.at(first_read, coil[results.sample], results.arrived)
        return (np.arange(len(coil)) < first_read[coil])[self.log.cut :]

    @cached_property
    def summary(self) -> dict[str, Any]:
        settings, issued = self.config.settings, self.online.tested.estimates
        inside = (issued.low <= self.gauge_mm) & (self.gauge_mm <= issued.high)
        return {
            "rows": len(self.log.rows),
            "inputs": model_inputs(self.config),
            "gauge_distance_m": settings["gauge_distance_m"] or None,
            "modulus_mn_mm": settings["modulus_mn_mm"] or None,
            "fitted": self.fitted_constants,
            "spikes": int(self.spikes.sum()),
            "coverage": _share(inside[self.scored]),
            "head_coverage": _share(inside[self.scored & self.heads]),
            "models": {name: self._scores(name) for name in self.estimates_mm},
        }

    def _scores(self, name: str) -> dict[str, Any]:
        errors, online_errors = self.errors_um(name), self.errors_um("online")
        head_errors = errors[np.isfinite(errors) & self.heads]
        in_both = np.isfinite(errors + online_errors)
        errors, online_errors = errors[in_both], online_errors[in_both]
        within = np.abs(errors).round(6) <= self.config.settings["tolerance_um"]
        online_gain, online_is = None, None
        if name != "online":
            online_gain = gain(online_errors, errors, self.job.survey.lag)
            online_is = verdict_of(online_gain, len(errors))
        return {
            "n": len(errors),
            "rmse_um": _rms(errors),
            "head_rmse_um": _rms(head_errors),
            "within_tolerance": _share(within),
            "online_gain": online_gain._asdict() if online_gain else None,
            "online_is": online_is,
        }


def _share(cases: Bools) -> float | None:
    return float(cases.mean()) if len(cases) else None


def _rms(errors: Floats) -> float | None:
    return float(np.sqrt(np.mean(errors**2))) if len(errors) else None
