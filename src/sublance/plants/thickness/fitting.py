"""Calibrates a stand, and backtests the online model beside its rivals."""

from collections.abc import Sequence
from typing import Any

from sublance.api.sensor import SoftSensor
from sublance.base.files import PathLike
from sublance.base.languages import _
from sublance.base.progress import Progress, silent
from sublance.io.frames import Data, sources_of
from sublance.io.reading import Source
from sublance.plants.config import PlantConfig
from sublance.plants.draft import settle
from sublance.plants.thickness.backtests import Backtests
from sublance.plants.thickness.calibration import calibrated
from sublance.plants.thickness.config import SCHEMA, check, draft
from sublance.plants.thickness.log import read_log
from sublance.plants.thickness.paired import Paired
from sublance.plants.thickness.report import headline, write_report
from sublance.plants.thickness.stand import Stand
from sublance.plants.thickness.trials import run_trials
from sublance.plants.thickness.wording import summary_text
from sublance.report.headline import Headline


class FittedStand(Stand):
    """A new stand, which also knows its backtests. Printing it gives the summary."""

    def __init__(
        self, sources: Sequence[Source], given: PlantConfig, progress: Progress = silent
    ) -> None:
        log = read_log(sources, given)
        progress(_("Pairing the readings"), 0.0)
        config = calibrated(given, log)
        fitted = [name for name, value in config.settings.items() if value != given.settings[name]]
        paired = Paired.of(log, config)
        trials = run_trials(paired, progress)
        super().__init__(SoftSensor(trials.application), config)
        self.backtests = Backtests(paired, trials, fitted)

    @property
    def summary(self) -> dict[str, Any]:
        """What `sublance thickness fit --json` prints."""
        return self.backtests.summary

    @property
    def headline(self) -> Headline:
        """What the report opens with."""
        return headline(self.backtests)

    def report(self, path: PathLike, *, simulated: bool = False) -> None:
        """Write the report: one HTML file that works offline. Say so if the data is simulated."""
        write_report(self.backtests, path, simulated)

    def __str__(self) -> str:
        return summary_text(self.backtests)


def fit(data: Data, config: PathLike | None = None, *, progress: Progress = silent) -> FittedStand:
    """Build the models on the earlier rows of a stand's log, and backtest them on the later ones.

    Parameters
    ----------
    data
        The log: a file's path, a pandas or polars frame, or a list of these.
    config
        The TOML file that `sublance thickness init` drafts. Without one, the columns' roles are
        guessed from their names and values.
    progress
        Called now and then with the stage's name and the share of it that is done.
    """
    progress(_("Reading the files"), 0.0)
    sources = sources_of(data)
    return FittedStand(sources, check(settle(config, SCHEMA, draft, sources)), progress)
