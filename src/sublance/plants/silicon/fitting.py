"""Builds a furnace's sensors, one for each cast ahead, and backtests them."""

from dataclasses import replace
from typing import Any

from sublance.api.fitting import FittedSensor
from sublance.base.files import PathLike
from sublance.base.languages import in_language, reworded
from sublance.base.progress import Progress, silent, staged
from sublance.engine.parts.assembly import assembled
from sublance.io.frames import Data, sources_of
from sublance.plants.config import PlantConfig
from sublance.plants.draft import settle
from sublance.plants.silicon import wording
from sublance.plants.silicon.config import SCHEMA, draft, fit_keywords
from sublance.plants.silicon.folder import as_furnace
from sublance.plants.silicon.furnace import Furnace
from sublance.plants.silicon.samples import LONGEST_CAST, prepare_casts
from sublance.plants.silicon.scores import tested_casts, trade_scores
from sublance.report.headline import Headline
from sublance.report.summary import job_lines, verdict_sentence
from sublance.training.options import FitOptions


class FittedFurnace(Furnace):
    """A new furnace, which also knows its backtests. Printing it gives the summary."""

    def __init__(self, data: Data, config: PlantConfig, progress: Progress = silent) -> None:
        keywords, sources, sensors = fit_keywords(config), sources_of(data), []
        for cast in range(1, config.settings["casts"] + 1):
            job = prepare_casts(sources, FitOptions.of(keywords | {"ahead": cast}))
            sensors.append(FittedSensor(job, staged(progress, wording.cast_names()[cast - 1])))
        self.tests = [sensor.tested for sensor in sensors]
        whole = assembled([sensor.application for sensor in sensors])
        if config.name("cast"):
            whole.layout = replace(whole.layout, same_key_within=LONGEST_CAST)
        tested = [tested_casts(each) for each in self.tests]
        super().__init__(as_furnace(whole, config, tested), tested)
        self.scores = [trade_scores(tested, config) for tested in self.tests]

    @property
    def summary(self) -> dict[str, Any]:
        """What `sublance silicon fit --json` prints."""
        with in_language("en"):  # A frame keeps a message's text, which cannot be reworded later.
            return {"backtests": self.scores, "forecast": self.forecast().to_dicts()}

    @property
    def headline(self) -> Headline:
        """What the report opens with."""
        from sublance.plants.silicon.report import furnace_headline

        return furnace_headline(self.tests[0], self.config)

    def report(self, path: PathLike, *, simulated: bool = False) -> None:
        """Write the report: one HTML file that works offline. Say so if the data is simulated."""
        from sublance.plants.silicon.report import write_report

        write_report(self.tests, self.scores, self.forecast(), self.config, path, simulated)

    def __str__(self) -> str:
        data_lines, verdict = (
            reworded(job_lines(self.tests[0].job)),
            verdict_sentence(self.tests[0]),
        )
        return wording.summary_text(data_lines, verdict, self.scores, self.forecast(), self.config)


def fit(
    data: Data, config: PathLike | None = None, *, progress: Progress = silent
) -> FittedFurnace:
    """Build a sensor for each of the next casts, and backtest it on the latest ones.

    Parameters
    ----------
    data
        The casts: a file's path, a pandas or polars frame, or a list of these.
    config
        The file that `sublance silicon init` drafts. Without it, roles are guessed from names.
    progress
        Called now and then with the stage's name and the share of it that is done.
    """
    return FittedFurnace(data, settle(config, SCHEMA, draft, sources_of(data)), progress)
