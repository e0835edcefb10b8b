"""`sublance.compare`: every method on the same test rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np
import polars as pl

from sublance.api.fitting import FittedSensor
from sublance.api.keywords import CompareKeywords
from sublance.base.errors import SublanceError
from sublance.base.files import PathLike
from sublance.base.keywords import shows_options
from sublance.base.languages import _
from sublance.base.progress import Progress, silent, staged
from sublance.io.frames import Data, sources_of
from sublance.report.ranking import ranking_text
from sublance.training.job import Job, prepare
from sublance.training.options import FIT_OPTIONS, FitOptions
from sublance.training.ranking import Entry, rank
from sublance.training.recipes import MODELS, check_model


@dataclass
class Comparison:
    """Printing it gives the ranked table."""

    job: Job
    sensors: dict[str, FittedSensor]
    ranking: list[Entry]

    @classmethod
    def of(cls, job: Job, models: Sequence[str], progress: Progress) -> "Comparison":
        if job.options.settings or job.options.model != "blend":
            raise SublanceError(
                _("compare runs each model with its defaults: use fit for settings.")
            )
        if not np.any(job.stream.results.sample >= job.cut):
            raise SublanceError(
                _("The test rows hold no lab result to compare on: raise --test."), option="test"
            )
        names = [check_model(name.strip()) for item in models for name in item.split(",")]
        sensors = {}
        for name in dict.fromkeys(names):
            its_job = replace(job, options=replace(job.options, model=name))
            sensors[name] = FittedSensor(its_job, staged(progress, name))
        return cls(job, sensors, rank({name: sensor.tested for name, sensor in sensors.items()}))

    @property
    def summary(self) -> dict[str, Any]:
        """What `sublance compare --json` prints."""
        return {"rows": len(self.job.stream.readings), "ranking": [e.plain() for e in self.ranking]}

    @property
    def table(self) -> pl.DataFrame:
        """The ranking, with a row for each model."""
        return pl.json_normalize(self.summary["ranking"], separator="_")

    def report(self, path: PathLike, *, simulated: bool = False) -> None:
        """Write the report: one HTML file that works offline. Say so if the data is simulated."""
        from sublance.report.compare import write_comparison

        fitted = {name: (sensor.fitted, sensor.tested) for name, sensor in self.sensors.items()}
        write_comparison(self.job, fitted, self.ranking, path, simulated)

    def __str__(self) -> str:
        return ranking_text(self.job, self.ranking)


@shows_options(FIT_OPTIONS)
def compare(
    data: Data,
    target: str,
    *,
    models: Sequence[str] = MODELS,
    progress: Progress = silent,
    **options: Unpack[CompareKeywords],
) -> Comparison:
    """Backtest several models on the same rows, and rank them.

    Parameters
    ----------
    data
        A file's path, a pandas or polars frame, or a list of these.
    target
        The column to estimate.
    models
        The methods to compare, each with its default settings.
    progress
        Called now and then with the stage's name and the share of it that is done.
    """
    job = prepare(sources_of(data), FitOptions.of({"target": target, **options}))
    return Comparison.of(job, [models] if isinstance(models, str) else models, progress)
