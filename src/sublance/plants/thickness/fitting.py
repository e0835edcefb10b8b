"""Calibrates a stand, and backtests the online model beside its rivals."""

from functools import cached_property
from typing import Any

import numpy as np

from sublance.base.arrays import Bools, Floats
from sublance.base.files import PathLike
from sublance.base.progress import Progress, silent, staged
from sublance.io.frames import Data, sources_of
from sublance.plants.draft import settle
from sublance.plants.thickness.calibration import fit_distance, fit_modulus, no_distance
from sublance.plants.thickness.config import SCHEMA, check, draft, has_gaugemeter, model_inputs
from sublance.plants.thickness.sensors import KINDS, fit_kind, make_job
from sublance.plants.thickness.stand import Stand
from sublance.plants.thickness.strip import Strip, read_strip
from sublance.training.verdict import gain, verdict_of


class FittedStand(Stand):
    """A new stand, which also knows its backtests. Printing it gives the summary."""

    def __init__(self, strip: Strip, progress: Progress = silent) -> None:
        self.strip, config = strip, strip.config
        progress("Pairing the readings", 0.0)
        self.fitted_constants = _calibrate(strip)
        self.job = make_job(strip.prepared(), config)
        self.sensors = {
            name: fit_kind(self.job, kind, config, staged(progress, kind.title))
            for name, kind in KINDS.items()
        }
        super().__init__(self.sensors["online"], config)
        tests = {name: sensor.tested for name, sensor in self.sensors.items()}
        self.gauge_mm = tests["online"].lab
        self.spikes: Bools = np.all([tested.suspect for tested in tests.values()], axis=0)
        """Readings that every model held as suspect. No model is scored on them."""
        self.scored = np.isfinite(self.gauge_mm) & ~self.spikes
        self.estimates_mm = {name: tested.estimates.estimate for name, tested in tests.items()}
        self.estimates_mm["last"] = tests["online"].baselines["last_lab"]
        if config.name("aim"):
            self.estimates_mm["aim"] = strip.numbers("aim")[self.job.cut :]

    def errors_um(self, name: str) -> Floats:
        """For each test row, with NaN where it is not scored."""
        return np.where(self.scored, 1000 * (self.estimates_mm[name] - self.gauge_mm), np.nan)

    def _scores(self, name: str) -> dict[str, Any]:
        errors, ours = self.errors_um(name), self.errors_um("online")
        heads = np.isfinite(errors) & self.heads
        rows = np.isfinite(errors + ours)
        errors, ours = errors[rows], ours[rows]
        found = None if name == "online" else gain(ours, errors, self.job.survey.lag)
        within = np.abs(errors).round(6) <= self.config.settings["tolerance_um"]
        return {
            "n": len(errors),
            "rmse_um": _rms(errors),
            "head_rmse_um": _rms(self.errors_um(name)[heads]),
            "within_tolerance": _share(within),
            "online_gain": found and found._asdict(),
            "online_is": None if name == "online" else verdict_of(found, len(errors)),
        }

    @cached_property
    def heads(self) -> Bools:
        """The test rows that were rolled before the gauge had read any of their coil."""
        if not (self.config.name("speed") and self.config.name("coil")):
            return np.zeros(len(self.gauge_mm), bool)
        thickness, known = self.strip.paired()
        coil = np.cumsum(self.strip.starts("coil"))
        first = np.full(coil[-1] + 1, len(coil))
        np.minimum.at(first, coil[np.isfinite(thickness)], known[np.isfinite(thickness)])
        return (np.arange(len(coil)) < first[coil])[self.job.cut :]

    @cached_property
    def summary(self) -> dict[str, Any]:
        """What `sublance thickness fit --json` prints."""
        settings, issued = self.config.settings, self.sensors["online"].tested.estimates
        inside = (issued.low <= self.gauge_mm) & (self.gauge_mm <= issued.high)
        return {
            "rows": len(self.strip),
            "inputs": model_inputs(self.config),
            "gauge_distance_m": settings["gauge_distance_m"] or None,
            "modulus_mn_mm": settings["modulus_mn_mm"] or None,
            "fitted": self.fitted_constants,
            "spikes": int(self.spikes.sum()),
            "coverage": _share(inside[self.scored]),
            "head_coverage": _share(inside[self.scored & self.heads]),
            "models": {name: self._scores(name) for name in self.estimates_mm},
        }

    def report(self, path: PathLike, *, simulated: bool = False) -> None:
        from sublance.plants.thickness.report import write_report

        write_report(self, path, simulated)

    def __str__(self) -> str:
        from sublance.plants.thickness.wording import summary_text

        return summary_text(self)


def _share(cases: Bools) -> float | None:
    return float(cases.mean()) if len(cases) else None


def _rms(errors: Floats) -> float | None:
    return float(np.sqrt(np.mean(errors**2))) if len(errors) else None


def _calibrate(strip: Strip) -> list[str]:
    """Fill in the settings that were left open, from the training rows alone. Gives their names."""
    config, settings, fitted = strip.config, strip.config.settings, []
    strip.table.column(config.one("gauge").name)
    cut = len(strip) - round(settings["test"] * len(strip))
    training = strip.first(cut)
    if config.name("speed") and not settings["gauge_distance_m"]:
        if not has_gaugemeter(config):
            raise no_distance("Without gap and force, nothing shows")
        loads = np.column_stack([training.numbers("force"), training.numbers("speed")])
        track, gap = training.track(), training.numbers("gap")
        settings["gauge_distance_m"] = fit_distance(track, training.readings(), gap, loads)
        fitted.append("gauge_distance_m")
    if has_gaugemeter(config) and not settings["modulus_mn_mm"]:
        thickness = np.where(training.rolling(), training.paired()[0], np.nan)
        gap, force = training.numbers("gap"), training.numbers("force")
        rolls = np.cumsum(training.roll_changes(), dtype=np.int64)
        settings["modulus_mn_mm"] = fit_modulus(thickness, gap, force, rolls)
        fitted.append("modulus_mn_mm")
    return fitted


def fit(data: Data, config: PathLike | None = None, *, progress: Progress = silent) -> FittedStand:
    """Build and backtest the models. Without a configuration, roles are guessed from names."""
    progress("Reading the files", 0.0)
    settled = check(settle(config, SCHEMA, draft, sources_of(data)))
    return FittedStand(read_strip(sources_of(data), settled), progress)
