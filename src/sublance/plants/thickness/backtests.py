"""How the online model and its rivals did on a stand's test rows."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.ndimage import median_filter

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.messages import worded
from sublance.plants.thickness.config import SCHEMA, model_inputs, uses_filter
from sublance.plants.thickness.paired import Paired
from sublance.plants.thickness.plain_rules import plain_rules
from sublance.plants.thickness.trials import Trials
from sublance.training.verdict import gain, verdict_of

_NEIGHBOURS = 5
_PLAIN_RULES = ("gaugemeter", "last", "aim")


class Backtests:
    """Its arrays have an entry for each test row."""

    def __init__(self, paired: Paired, trials: Trials, fitted_constants: list[str]) -> None:
        self.paired, self.trials, self.fitted_constants = paired, trials, fitted_constants
        self.log, self.config = paired.log, paired.config
        self.issued = trials.estimates["online"]
        results, rows, cut = paired.stream.results, len(paired.stream), paired.log.cut
        unsound = np.union1d(trials.faulty, self._spikes())

        gauge_mm = np.full(rows, np.nan)
        gauge_mm[results.sample] = results.values[:, 0]
        self.gauge_mm = gauge_mm[cut:]
        self.spikes: Bools = np.isin(np.arange(cut, rows), unsound)
        """Readings that were the gauge's fault. No model is scored on them."""
        self.scored = np.isfinite(self.gauge_mm) & ~self.spikes
        rules = plain_rules(paired, results[~np.isin(results.sample, unsound)])
        self.estimates_mm = {name: each.estimate for name, each in trials.estimates.items()}
        self.estimates_mm |= {name: each[cut:] for name, each in rules.items()}

    def _spikes(self) -> Ints:
        """The held readings that stand out from those around them. The others began a real step."""
        results = self.paired.stream.results
        gauge_mm = results.values[:, 0]
        apart_mm = np.abs(gauge_mm - median_filter(gauge_mm, _NEIGHBOURS, mode="mirror"))
        stands_out = apart_mm > np.quantile(apart_mm, 0.95)
        return np.intersect1d(self.trials.held, results.sample[stands_out])

    def errors_um(self, name: str) -> Floats:
        """One model's errors, with NaN where a row is not scored."""
        return np.where(self.scored, 1000 * (self.estimates_mm[name] - self.gauge_mm), np.nan)

    @cached_property
    def heads(self) -> Bools:
        """The rows that were rolled before the gauge had read any of their coil."""
        if not (self.config.name("speed") and self.config.name("coil")):
            return np.zeros(len(self.gauge_mm), bool)
        coil, results = np.cumsum(self.log.strip.new_coil), self.paired.stream.results
        first_read = np.full(coil[-1] + 1, len(coil))
        np.minimum.at(first_read, coil[results.sample], results.arrived)
        return (np.arange(len(coil)) < first_read[coil])[self.log.cut :]

    @cached_property
    def scores(self) -> dict[str, dict[str, Any]]:
        """Each model's, on the rows for which the online model has an estimate too."""
        return {name: self._scores(name) for name in self.estimates_mm}

    @property
    def rival(self) -> str:
        """The best of what a mill has without a model."""
        rules = [name for name in _PLAIN_RULES if name in self.scores]
        return min(rules, key=lambda name: self.scores[name]["rmse_um"] or 0.0)

    @property
    def verdict(self) -> str:
        return str(self.scores[self.rival]["online_is"])

    def errors_beside_online_um(self, name: str) -> tuple[Floats, Floats]:
        """One model's errors and the online model's, on the rows where both have one."""
        errors, online_errors = self.errors_um(name), self.errors_um("online")
        in_both = np.isfinite(errors + online_errors)
        return errors[in_both], online_errors[in_both]

    @cached_property
    def summary(self) -> dict[str, Any]:
        settings, issued = self.config.settings, self.issued
        inside = (issued.low <= self.gauge_mm) & (self.gauge_mm <= issued.high)
        return {
            "rows": len(self.log.rows),
            "inputs": model_inputs(self.config),
            "gauge_distance_m": settings["gauge_distance_m"] or None,
            "modulus_mn_mm": settings["modulus_mn_mm"] or None,
            "model": "filter" if uses_filter(self.config) else "regions",
            "lacks": SCHEMA.lacking(self.config.document),
            "ripple_period_m": self.trials.filter and self.trials.filter.terms.ripple_period_m,
            "fitted": self.fitted_constants,
            "spikes": int(self.spikes.sum()),
            "faults": {worded([fault]): rows for fault, rows in self.trials.faults.items()},
            "coverage": _share(inside[self.scored]),
            "head_coverage": _share(inside[self.scored & self.heads]),
            "models": self.scores,
            "rival": self.rival,
            "verdict": self.verdict,
        }

    def _scores(self, name: str) -> dict[str, Any]:
        errors, online_errors = self.errors_beside_online_um(name)
        head_errors = self.errors_um(name)[self.heads]
        within = np.abs(errors).round(6) <= self.config.settings["tolerance_um"]
        online_gain, online_is = None, None
        if name != "online":
            online_gain = gain(online_errors, errors, self.paired.lag)
            online_is = verdict_of(online_gain, len(errors))
        return {
            "n": len(errors),
            "rmse_um": _rms(errors),
            "head_rmse_um": _rms(head_errors[np.isfinite(head_errors)]),
            "within_tolerance": _share(within),
            "online_gain": online_gain._asdict() if online_gain else None,
            "online_is": online_is,
        }


def _share(cases: Bools) -> float | None:
    return float(cases.mean()) if len(cases) else None


def _rms(errors: Floats) -> float | None:
    return float(np.sqrt(np.mean(errors**2))) if len(errors) else None
