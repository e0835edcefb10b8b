"""A line's filter, going on from where its log ended."""

from pathlib import Path
from typing import Any

import polars as pl

from sublance.base.errors import SublanceError
from sublance.base.files import PathLike
from sublance.base.languages import _
from sublance.base.progress import Progress, silent
from sublance.engine.application import Application
from sublance.engine.layout import Layout
from sublance.io.frames import Data, Origin, sources_of
from sublance.io.prediction import predict
from sublance.plants.alumina.folder import open_folder, save_filter

ONLY_POT = "1"
"""The name of the pot, where the tables name none."""
ISSUED = ("time", "pot", "estimate", "low", "high", "margin", "warning", "status", "rich")


class RunningLine:
    """Alumina is in per cent throughout."""

    def __init__(self, application: Application) -> None:
        self.application = application
        self.notes: list[str] = []
        """What the last `estimate` had to say, such as analyses that were not learned."""

    def estimate(self, data: Data, *, update: bool = False, progress: Progress = silent) -> Any:
        """For each row of the log, the columns of `PotLine.estimates` and the status's `reason`.

        A pandas frame gives a pandas frame, in its own order and with its own index. Anything else
        gives a polars frame in order of time.

        Parameters
        ----------
        data
            The new log, the new analyses, or both: paths, or pandas or polars frames.
        update
            Whether this line keeps the rows and what it learned from them.
        progress
            Called now and then with the stage's name and the share of it that is done.
        """
        done = predict(self.application, sources_of(data), progress=progress)
        self.notes = done.notes
        if update:
            self.application = done.after
        rows = with_time_and_pot(done.rows, self.application.layout).select(*ISSUED, "reason")
        rows = rows.cast({"warning": pl.Boolean, "rich": pl.Boolean})
        return Origin.of(data).given_back(rows, done.source, done.places)

    def save(self, folder: PathLike) -> None:
        """Write the filter and its configuration."""
        save_filter(self.application, Path(folder))

    def __repr__(self) -> str:
        history = self.application.history
        return f"<line of {len(history.latest):,} pots, after {history.end:,} rows>"


def load(folder: PathLike) -> RunningLine:
    """Open the filter in a folder that `fit` or `track` wrote."""
    application = open_folder(Path(folder))
    if application.plant is None:
        raise SublanceError(
            _(
                "{folder} has only the daily sensors, which `sublance predict` runs. To estimate "
                "from a controllers' log, first give some of it to `sublance alumina track`.",
                folder=folder,
            )
        )
    return RunningLine(application)


def with_time_and_pot(rows: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    """Answers, whose first columns are the log's own labels, with those under our names."""
    return rows.with_columns(time=pl.nth(0), pot=pl.nth(1) if layout.group else pl.lit(ONLY_POT))
