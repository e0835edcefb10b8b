"""Which variables go with the levelling of the coils that ran well, by ridge trace."""

from typing import NamedTuple

import numpy as np

from sublance.base.arrays import Floats, Ints
from sublance.engine.sensor.scaling import Scaling
from sublance.models import RidgeTraceModel
from sublance.plants.levelling.bars import Bars

FEWEST_COILS = 30
_STANDARD_ERRORS = 2.5


class Screen(NamedTuple):
    names: list[str]
    trace: RidgeTraceModel
    kept: list[str]
    """The weightiest first."""

    @property
    def kept_weights(self) -> dict[str, float]:
        return {name: float(self.trace.weights_[self.names.index(name)]) for name in self.kept}


class Screening(NamedTuple):
    """Of one stand."""

    preset: Screen
    """Among the variables that are known before threading."""
    barred: list[str]
    """Those that go with the preset as well, but come too late to be inputs."""
    applied: Screen | None


def standardised(values: Floats) -> Floats:
    """In spreads about the mean. A blank or wild value counts as the mean."""
    return np.nan_to_num(Scaling.of(values).standardise(values))


def screen_stand(bars: Bars, stand: str, good: Ints) -> Screening:
    early, late = bars.before_threading, bars.config.names("finishing")
    preset, applied = bars.preset(stand), bars.config.columns["applied"].get(stand)
    during = bars.table.numbers(applied.name) if applied else np.full(len(bars), np.nan)
    enough = np.isfinite(during[good]).sum() >= FEWEST_COILS
    return Screening(
        _screen(bars, early, preset, good),
        [name for name in _screen(bars, early + late, preset, good).kept if name in late],
        _screen(bars, early + late, during, good) if enough else None,
    )


def _screen(bars: Bars, names: list[str], target: Floats, rows: Ints) -> Screen:
    rows = rows[np.isfinite(target[rows])]
    X, y = standardised(bars.values(names)[rows]), standardised(target[rows, None])[:, 0]
    most = bars.config.settings["most_inputs"]
    trace = RidgeTraceModel(rule="settled", max_features=most).fit(X, y)
    # Among dozens of variables, some get a fair weight by chance.
    inflation = trace.vif_trace_[np.abs(trace.penalties_ - (trace.penalty_ or 0.0)).argmin()]
    unexplained = np.var(y - trace.predict(X)) / (y.var() or 1.0)
    chance = _STANDARD_ERRORS * np.sqrt(unexplained * np.minimum(inflation, 1e12) / len(y))
    kept = trace.support_ & (np.abs(trace.weights_) > chance)
    return Screen(names, trace, [names[i] for i in trace.ranking_ if kept[i]])
