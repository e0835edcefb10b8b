"""A furnace as Python programs hold it."""

from pathlib import Path
from typing import cast

import numpy as np
import polars as pl

from sublance.base.files import PathLike, write_text
from sublance.engine.application import Application
from sublance.engine.outputs.casts import CastOutlook
from sublance.io.answers import labelled
from sublance.io.frames import Data, sources_of
from sublance.io.prediction import predict
from sublance.plants.draft import as_toml
from sublance.plants.silicon.config import SCHEMA
from sublance.plants.silicon.folder import CONFIG, TESTED, config_of, open_folder, save_folder
from sublance.plants.silicon.tested_casts import TestedCasts, read_tested, write_tested
from sublance.plants.silicon.wording import caution

_NO_GROUP = np.zeros(1, np.int64)


class Furnace:
    """Forecasts the next casts, going on from where its history ended."""

    def __init__(self, application: Application, tested: list[TestedCasts]) -> None:
        self._tested = tested
        self.application, self.config = application, config_of(application)
        self.notes: list[str] = []
        """What the last `forecast` had to say of its data, such as results that were corrected."""

    def forecast(self, data: Data | None = None, *, update: bool = False) -> pl.DataFrame:
        """A row for each of the casts to come. Silicon is in per cent, and a chance is a share.

        `caution` says which of a cast's chances did not hold in the backtest, and by how much.

        Parameters
        ----------
        data
            The latest casts: a file's path, a pandas or polars frame, or a list of these. They
            may overlap those that the furnace has seen.
        update
            Whether this furnace keeps those casts and what it learned from them.
        """
        application, self.notes = self.application, []
        if data is not None:
            done = predict(application, sources_of(data))
            application, self.notes = done.after, done.notes
        if update:
            self.application = application
        outlook, rows = cast(CastOutlook, application.outputs[0]), []
        for place, estimate in enumerate(application.estimates_to_come(_NO_GROUP)[0]):
            cautions = np.array([caution(self._tested[place].calibration(outlook))], object)
            words = {"reason": estimate.reason, "caution": cautions}
            label = pl.DataFrame({"cast": [place + 1]})
            rows.append(labelled(label, outlook.of_cast(place, estimate) | words))
        return pl.concat(rows)

    def save(self, folder: PathLike) -> None:
        """Write the configuration, the test casts, and a sensor for each cast ahead."""
        write_text(as_toml(self.config.document, SCHEMA), Path(folder) / CONFIG)
        write_tested(self._tested, Path(folder) / TESTED)
        save_folder(self.application, Path(folder))


def load(folder: PathLike) -> Furnace:
    """Open the folder that `fit` wrote, with its `furnace.toml` as it now stands."""
    application = open_folder(Path(folder))
    return Furnace(
        application, read_tested(Path(folder) / TESTED, len(application.pipeline.estimators))
    )
