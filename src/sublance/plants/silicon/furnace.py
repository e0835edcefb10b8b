"""A furnace's sensors, one for each cast ahead."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import sublance
from sublance.api.sensor import SoftSensor
from sublance.base.files import PathLike, write_text
from sublance.base.progress import Progress, silent, staged
from sublance.io.frames import Data, sources_of
from sublance.plants.config import PlantConfig
from sublance.plants.draft import as_toml, settle
from sublance.plants.silicon import wording
from sublance.plants.silicon.config import SCHEMA, draft, fit_keywords
from sublance.plants.silicon.outlook import CALLS, outlook
from sublance.plants.silicon.scores import trade_scores

_CONFIG = "furnace.toml"


class Furnace:
    """`sensors[0]` is an ordinary sensor of the next cast, `sensors[1]` of the one after."""

    def __init__(self, sensors: list[SoftSensor], config: PlantConfig) -> None:
        self.sensors, self.config = sensors, config

    def forecast(self, data: Data | None = None, *, update: bool = False) -> pl.DataFrame:
        """A row for each of the casts after the last of `data`. Silicon is in per cent."""
        sensors = [SoftSensor(sensor.application) for sensor in self.sensors]
        for sensor in sensors if data is not None else ():
            sensor.predict(data, update=True)  # type: ignore[arg-type]
        if update:
            self.sensors = sensors
        coming = [s.application.to_come(np.zeros(1, np.int64)).answers[-1:] for s in sensors]
        issued = coming[0].then(*coming[1:])
        factor = self.config.one("silicon").factor
        estimate, low, high = (factor * v for v in (issued.estimate, issued.low, issued.high))
        last = factor * issued.baseline
        chances = outlook(estimate, high - estimate, last, self.config)
        return pl.DataFrame(
            {
                "cast": np.arange(1, len(sensors) + 1),
                "estimate": estimate,
                "low": low,
                "high": high,
                "last": last.round(9),
                "call": [CALLS[index] for index in chances.calls.argmax(axis=1)],
                "probability": chances.calls.max(axis=1),
                **dict(zip(CALLS, chances.calls.T, strict=True)),
                "below_window": chances.below,
                "above_window": chances.above,
                "status": issued.status.tolist(),
                "reason": issued.reason.tolist(),
            }
        )

    def save(self, folder: PathLike) -> None:
        for ahead, sensor in enumerate(self.sensors, 1):
            sensor.save(Path(folder) / f"silicon-{ahead}.sensor")
        write_text(as_toml(self.config.document, SCHEMA), Path(folder) / _CONFIG)


class FittedFurnace(Furnace):
    """A new furnace, which also knows its backtests. Printing it gives the summary."""

    def __init__(self, sensors: "list[sublance.FittedSensor]", config: PlantConfig) -> None:
        super().__init__([*sensors], config)
        self.tests = [sensor.tested for sensor in sensors]
        self.scores = [trade_scores(tested, config) for tested in self.tests]

    @property
    def summary(self) -> dict[str, Any]:
        return {"backtests": self.scores, "forecast": self.forecast().to_dicts()}

    def report(self, path: PathLike, *, simulated: bool = False) -> None:
        from sublance.plants.silicon.report import write_report

        write_report(self.tests, self.scores, self.forecast(), self.config, path, simulated)

    def __str__(self) -> str:
        return wording.summary_text(self.tests, self.scores, self.forecast(), self.config)


def fit(
    data: Data, config: PathLike | None = None, *, progress: Progress = silent
) -> FittedFurnace:
    """Build and backtest the sensors. Without a configuration, roles are guessed from names."""
    settled = settle(config, SCHEMA, draft, sources_of(data))
    sensors = [
        sublance.fit(
            data, ahead=ahead, progress=staged(progress, f"Cast +{ahead}"), **fit_keywords(settled)
        )
        for ahead in range(1, settled.settings["casts"] + 1)
    ]
    return FittedFurnace(sensors, settled)


def load(folder: PathLike) -> Furnace:
    config = PlantConfig.read(Path(folder) / _CONFIG, SCHEMA)
    casts = range(1, config.settings["casts"] + 1)
    return Furnace([sublance.load(Path(folder) / f"silicon-{n}.sensor") for n in casts], config)
