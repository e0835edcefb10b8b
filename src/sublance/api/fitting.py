"""`sublance.fit`, and the sensor with its backtest that it returns."""

from typing import Any, Unpack

from sublance.api.keywords import FitKeywords
from sublance.api.sensor import SoftSensor
from sublance.base.files import PathLike
from sublance.base.keywords import shows_options
from sublance.base.languages import _
from sublance.base.progress import Progress, silent
from sublance.io.frames import Data, Origin, sources_of
from sublance.report.headline import Headline, headline
from sublance.report.summary import summary_text
from sublance.training.backtest import backtest
from sublance.training.job import Job, prepare
from sublance.training.options import FIT_OPTIONS, FitOptions
from sublance.training.recipes import Recipe, recipe_of


class FittedSensor(SoftSensor):
    """A new sensor, which also knows how it did on the test rows. Printing it gives the summary."""

    def __init__(self, job: Job, progress: Progress = silent, recipe: Recipe = recipe_of) -> None:
        self.fitted, self.tested = backtest(job, progress, recipe)
        self.origin = Origin()
        super().__init__(self.tested.application())

    @property
    def verdict(self) -> str:
        """`better`, `no-better` or `too-little-data`."""
        return self.tested.verdict

    @property
    def backtest(self) -> Any:
        """The test rows: lab result, estimate, band, baselines and status."""
        job = self.tested.job
        places = job.stream.places[job.cut :][self.tested.shown]
        return self.origin.given_back(self.tested.rows(), job.stream.source, places)

    @property
    def summary(self) -> dict[str, Any]:
        """What `sublance fit --json` prints."""
        tested = self.tested
        return {
            "rows": len(tested.job.stream.readings),
            "inputs": self.inputs,
            "lab_columns": self.lab_columns,
            "test": tested.figures,
            "baselines": tested.baseline_figures,
            "verdict": tested.verdict,
        }

    @property
    def headline(self) -> Headline:
        """What the report opens with."""
        return headline(self.tested)

    def report(self, path: PathLike, *, simulated: bool = False) -> None:
        """Write the report: one HTML file that works offline. Say so if the data is simulated."""
        from sublance.report.fit import write_report

        write_report(self.fitted, self.tested, path, simulated)

    def __str__(self) -> str:
        return summary_text(self.tested)


@shows_options(FIT_OPTIONS)
def fit(
    data: Data, target: str, *, progress: Progress = silent, **options: Unpack[FitKeywords]
) -> FittedSensor:
    """Build a sensor on the earlier rows of `data`, and backtest it on the later ones.

    Parameters
    ----------
    data
        A file's path, a pandas or polars frame, or a list of these.
    target
        The column to estimate.
    progress
        Called now and then with the stage's name and the share of it that is done.
    """
    asked, sources = FitOptions.of({"target": target, **options}), sources_of(data)
    progress(_("Reading the files"), 0.0)
    sensor = FittedSensor(prepare(sources, asked), progress)
    sensor.origin = Origin.of(data)
    return sensor
