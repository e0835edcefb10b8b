"""A stand's sensor as Python programs hold it."""

from pathlib import Path
from typing import Any

from sublance.api.sensor import SoftSensor
from sublance.base.files import PathLike, write_text
from sublance.base.languages import _
from sublance.base.progress import Progress, silent
from sublance.io.frames import Data, Origin, like, sources_of
from sublance.io.prediction import predict
from sublance.plants.config import PlantConfig
from sublance.plants.draft import as_toml
from sublance.plants.thickness.checks import check_clock
from sublance.plants.thickness.config import SCHEMA
from sublance.plants.thickness.folder import (
    CONFIG,
    fitted_config,
    open_folder,
    save_folder,
    written_config,
)
from sublance.plants.thickness.prepared import prepared_table


class Stand:
    """Estimates the thickness of strip from the stand's own log."""

    def __init__(self, sensor: SoftSensor, config: PlantConfig) -> None:
        self.sensor = sensor
        """The online model, as an ordinary sensor that takes the log and answers in mm."""
        self.config = config
        self.notes: list[str] = []
        """What the last `estimate` had to say of its data."""

    def estimate(self, data: Data, *, update: bool = False, progress: Progress = silent) -> Any:
        """Each row's thickness in mm as it leaves the roll bite, from the readings known by then.

        Parameters
        ----------
        data
            More of the log: a file's path, a pandas or polars frame, or a list of these. It may
            begin or end in the middle of a coil.
        update
            Whether this stand keeps the rows and what it learned from them.
        progress
            Called now and then with the stage's name and the share of it that is done.
        """
        fitted = fitted_config(self.sensor.application)
        done = predict(self.sensor.application, sources_of(data), progress=progress)
        check_clock(done.rows, fitted)
        self.notes = done.notes
        if (fitted.columns, fitted.settings) != (self.config.columns, self.config.settings):
            self.notes.append(
                _("{path} has been edited, which takes effect only with a new fit.", path=CONFIG)
            )
        if update:
            self.sensor.application = done.after
        return Origin.of(data).given_back(done.rows, done.source, done.places)

    def prepare(self, data: Data) -> Any:
        """Any part of the log, with each piece beside its own reading and the time that it came."""
        return like(data, prepared_table(self.sensor.application, sources_of(data)))

    def save(self, folder: PathLike) -> None:
        """Write the sensor and its configuration into a folder, for `load` or `sublance serve`."""
        # The sensor goes first: it holds all that it needs, so it runs beside an older file too.
        save_folder(self.sensor.application, Path(folder))
        write_text(as_toml(self.config.document, SCHEMA), Path(folder) / CONFIG)


def load(folder: PathLike) -> Stand:
    """Open the folder that `sublance thickness fit` or `Stand.save` wrote."""
    config = written_config(Path(folder))
    return Stand(SoftSensor(open_folder(Path(folder))), config)
