"""A stand's sensor, fed from the stand's own log."""

from pathlib import Path
from typing import Any

import polars as pl

import sublance
from sublance.api.sensor import SoftSensor
from sublance.base.errors import SublanceError
from sublance.base.files import PathLike, write_text
from sublance.base.progress import Progress, silent
from sublance.io.frames import Data, like, sources_of
from sublance.plants.config import PlantConfig
from sublance.plants.draft import as_toml
from sublance.plants.thickness.config import SCHEMA, check
from sublance.plants.thickness.strip import read_strip

CONFIG, SENSOR = "stand.toml", "thickness.sensor"


class Stand:
    """`sensor` is the online model, as an ordinary sensor of the thickness in mm."""

    def __init__(self, sensor: SoftSensor, config: PlantConfig) -> None:
        self.sensor, self.config = sensor, config

    def prepare(self, data: Data) -> Any:
        """The table that `predict` and the service need: each piece beside its own reading."""
        return like(data, self._pieces(data))

    def estimate(self, data: Data, *, update: bool = False, progress: Progress = silent) -> Any:
        """Each row's thickness in mm as it leaves the roll bite, from readings known by then."""
        return like(data, self.sensor.predict(self._pieces(data), update=update, progress=progress))

    def _pieces(self, data: Data) -> pl.DataFrame:
        return read_strip(sources_of(data), self.config).prepared()

    def save(self, folder: PathLike) -> None:
        self.sensor.save(Path(folder) / SENSOR)
        write_text(as_toml(self.config.document, SCHEMA), Path(folder) / CONFIG)


def load(folder: PathLike) -> Stand:
    config = check(PlantConfig.read(Path(folder) / CONFIG, SCHEMA))
    if config.name("speed") and not config.settings["gauge_distance_m"]:
        raise SublanceError(f"{Path(folder) / CONFIG} has lost its gauge_distance_m: fit again.")
    return Stand(sublance.load(Path(folder) / SENSOR), config)
