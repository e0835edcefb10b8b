"""The whole procedure: select the good coils, rate the stands, screen, and fit the strategies."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sublance.api.fitting import FittedSensor
from sublance.api.fitting import fit as fit_sensor
from sublance.base.errors import SublanceError
from sublance.base.files import PathLike
from sublance.base.progress import Progress, silent, staged
from sublance.io.frames import Data, sources_of
from sublance.models import SVRModel
from sublance.plants.config import PlantConfig
from sublance.plants.draft import settle
from sublance.plants.levelling.authority import choose_stands, rate_stands
from sublance.plants.levelling.bars import CAMBER, Bars, Limits, good_preset, read_bars
from sublance.plants.levelling.config import SCHEMA, check, draft
from sublance.plants.levelling.experience import Experience, Practice
from sublance.plants.levelling.mill import Mill
from sublance.plants.levelling.screening import FEWEST_COILS, Screening, screen_stand


class Strategy(NamedTuple):
    """One stand's preset from one measure of the head, with the other screened variables."""

    stand: str
    measure: str
    sensor: FittedSensor

    @property
    def name(self) -> str:
        return f"{self.stand} from {'camber' if self.measure == CAMBER else 'mean deviation'}"

    @property
    def file(self) -> str:
        return re.sub(r"\W+", "-", self.name) + ".sensor"

    @property
    def svr(self) -> SVRModel:
        model = self.sensor.fitted.blend.members[0].model
        assert isinstance(model, SVRModel)
        return model

    def scores(self, to_mm: float) -> dict[str, Any]:
        tested, spread = self.sensor.tested, self.sensor.fitted.features.lab_scaling.spread[0]
        found, lab = tested.figures, tested.lab
        size = np.abs(lab[np.isfinite(lab)]).mean() if found["n"] else 0

        def mse(rmse: float | None) -> float | None:
            return None if rmse is None else (to_mm * rmse) ** 2

        return {
            "inputs": self.sensor.inputs,
            "C": self.svr.C_,
            "sigma": (2 * self.svr.gamma_) ** -0.5,
            "cv_mse_mm2": mse(float(spread * np.sqrt(self.svr.best_mse_))),
            "n": found["n"],
            "mse_mm2": mse(found["rmse"]),
            # Presets pass through zero, so a mean of each coil's own ratio would say nothing.
            "relative_error": float((found["mae"] or 0.0) / size) if size else None,
            "r": found["r"],
            "mean_mse_mm2": mse(tested.baseline_figures["mean"]["rmse"]),
            "verdict": tested.verdict,
        }


class FittedMill(Mill):
    """A new mill, which also knows how it was arrived at. Printing it gives the summary."""

    def __init__(self, bars: Bars, progress: Progress = silent) -> None:
        config, self.bars = bars.config, bars
        self.training = len(bars) - round(config.settings["test"] * len(bars))
        limits = _limits(bars, self.training)
        self.good = bars.ran_well(limits)
        progress("Aligning the curves", 0.0)
        self.between = bars.between_stands()
        self.authority = rate_stands(bars, self.between)
        stands, self.why_these_stands = choose_stands(bars, self.authority)

        table, variables = bars.prepared(limits, stands), bars.before_threading
        self.screening: dict[str, Screening] = {}
        self.strategies: list[Strategy] = []
        known = {}
        for stand in stands:
            presets = table[good_preset(stand)].to_numpy()
            rows = np.flatnonzero(np.isfinite(presets[: self.training]))
            if len(rows) < FEWEST_COILS:
                raise SublanceError(
                    f"Only {len(rows)} of the {self.training:,} training bars ran well and have a "
                    f"preset of {stand}, and it takes {FEWEST_COILS}: give more, or wider limits."
                )
            self.screening[stand] = screen_stand(bars, stand, rows)
            others = [
                name for name in self.screening[stand].preset.kept if name not in bars.measures
            ]
            own = []
            for measure in bars.measures:
                sensor = fit_sensor(
                    table,
                    good_preset(stand),
                    inputs=[measure, *others],
                    time=config.name("time"),
                    key=config.name("coil") if config.name("time") else None,
                    model="svr",
                    settings={"cv": 10},
                    history=False,
                    adapt=config.settings["follow"],
                    test=len(bars) - self.training,
                    progress=staged(progress, f"{stand} from {measure}"),
                )
                own.append(Strategy(stand, measure, sensor))
            # By cross-validation, since a choice by the test coils would flatter their figures.
            best = min(own, key=lambda strategy: strategy.svr.best_mse_)
            values = bars.values(variables)
            known[stand] = Experience.of(best.file, variables, values, best.sensor.inputs, presets)
            self.strategies += own
        sensors = {strategy.file: strategy.sensor for strategy in self.strategies}
        super().__init__({**sensors}, Practice(*limits, known, list(sensors)), config)

    @property
    def summary(self) -> dict[str, Any]:
        """What `sublance levelling fit --json` prints."""
        presets = self.config.columns["preset"]
        return {
            "bars": len(self.bars),
            "limits": self.limits._asdict(),
            "good": {
                "training": int(self.good[: self.training].sum()),
                "test": int(self.good[self.training :].sum()),
            },
            "authority": {
                stand: {"mm_per_mm": found.head, "error": found.error, "bars": found.bars}
                for stand, found in self.authority.items()
            },
            "stands": self.stands,
            "screening": {
                stand: {
                    "preset": {name: found.preset.weights[name] for name in found.preset.kept},
                    "barred": found.barred,
                    "applied": found.applied
                    and {name: found.applied.weights[name] for name in found.applied.kept},
                }
                for stand, found in self.screening.items()
            },
            "strategies": {
                each.name: each.scores(presets[each.stand].factor)
                | {"in_use": each.file == self.practice.stands[each.stand].sensor}
                for each in self.strategies
            },
        }

    def report(self, path: PathLike, *, simulated: bool = False) -> None:
        from sublance.plants.levelling.report import write_report

        write_report(self, Path(path), simulated)

    def __str__(self) -> str:
        from sublance.plants.levelling.wording import summary_text

        return summary_text(self)


def _limits(bars: Bars, training: int) -> Limits:
    """Those given, or else the medians of the training bars, which keep about one in three."""
    given = (bars.config.settings[name] for name in ("wedge_limit_um", "off_centre_limit_mm"))
    sizes = np.abs(bars.outcomes())[:, :training]
    sizes = sizes[:, np.isfinite(sizes).all(axis=0)]
    if not sizes.size:
        raise SublanceError(f"No training bar of {bars.table.name} has both wedge and off-centre.")
    medians = (float(f"{median:.3g}") for median in np.median(sizes, axis=1))
    return Limits(*(float(own) or median for own, median in zip(given, medians, strict=True)))


def _require_columns(bars: Bars, config: PlantConfig) -> None:
    for role in ("preset", "wedge", "off_centre", "roughing", "setup", "finishing"):
        for name in config.names(role):
            bars.table.column(name)
    if np.isnan(bars.values(bars.measures)).all():
        raise SublanceError(
            f"No bar of {bars.table.name} has a usable centre line: check that the tables name "
            "their coils alike, and that a curve has at least 8 points."
        )


def fit(data: Data, config: PathLike | None = None, *, progress: Progress = silent) -> FittedMill:
    """From the coils' table and the curves'. Without a configuration, names suggest the roles."""
    progress("Reading the files", 0.0)
    settled = check(settle(config, SCHEMA, draft, sources_of(data)))
    bars = read_bars(sources_of(data), settled)
    _require_columns(bars, settled)
    return FittedMill(bars, progress)
