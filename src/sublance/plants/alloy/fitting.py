"""What a Python program calls: `yields`, `fit`, `advise` and `audit`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from sublance.base.files import PathLike
from sublance.base.keywords import shows_options
from sublance.base.progress import Progress, silent
from sublance.io.frames import Data
from sublance.io.reading import Source
from sublance.plants.alloy import wording
from sublance.plants.alloy.auditing import Audit
from sublance.plants.alloy.config import SCHEMA, elements_of
from sublance.plants.alloy.heats import Heats, read_heats
from sublance.plants.alloy.history import yield_rows, yields_of
from sublance.plants.alloy.keywords import HeatKeywords
from sublance.plants.alloy.ladle import Ladle
from sublance.plants.alloy.options import HEAT_OPTIONS, Value
from sublance.plants.alloy.practice import learn_practice
from sublance.plants.alloy.slips import slips
from sublance.plants.config import PlantConfig


class FittedLadle(Ladle):
    """A new ladle, which also has sensors and their tests. Printing it gives the summary."""

    def __init__(self, heats: Heats, elements: list[str], progress: Progress) -> None:
        from sublance.plants.alloy.sensors import try_element

        found = {element: yields_of(heats, element) for element in elements}
        super().__init__(heats.config, learn_practice(heats))
        self.heats = heats
        self.trials = {e: try_element(heats, e, each, progress) for e, each in found.items()}
        self.summary: dict[str, Any] = {
            "elements": {element: trial.summary for element, trial in self.trials.items()},
            "slips": slips(heats.alloys),
            "notes": heats.notes,
        }

    def save(self, folder: PathLike) -> None:
        for element, trial in self.trials.items():
            for model, sensor in trial.sensors.items():
                sensor.save(Path(folder) / f"{element}-{model}.sensor")
        super().save(folder)

    def report(self, path: PathLike, *, simulated: bool = False) -> None:
        from sublance.plants.alloy.report import write_fit

        write_fit(self, path, simulated)

    def __str__(self) -> str:
        return wording.fit_text(self.summary)


def yields(
    data: Data, alloys: Source, config: PathLike | None = None, *, elements: Sequence[str] = ()
) -> pl.DataFrame:
    """Each heat's yields, with `flag` and `reason`. With no configuration, roles are guessed."""
    return yield_table(read_heats(data, alloys, config), elements)


def yield_table(heats: Heats, elements: Sequence[str] = ()) -> pl.DataFrame:
    return yield_rows(heats, {e: yields_of(heats, e) for e in elements_of(heats.config, elements)})


def fit(
    data: Data,
    alloys: Source,
    config: PathLike | None = None,
    *,
    elements: Sequence[str] = (),
    progress: Progress = silent,
) -> FittedLadle:
    """Learn the yields that advice needs, and build and test sensors of the elements."""
    heats = read_heats(data, alloys, config)
    return FittedLadle(heats, elements_of(heats.config, elements), progress)


@shows_options(HEAT_OPTIONS)
def advise(
    alloys: Source, steel_kg: Value, *, config: PathLike | None = None, **heat: Unpack[HeatKeywords]
) -> dict[str, Any]:
    """The least-cost additions for one heat, without fitted yields.

    Parameters
    ----------
    alloys
        The alloy list, with each one's contents and price: a file's path or a frame.
    steel_kg
        The steel's weight: exact, or with its standard deviation.
    config
        The shop's configuration, for its grades, bins and weighing steps.
    """
    ladle = Ladle(PlantConfig.read(config, SCHEMA) if config else None)
    return ladle.advise(alloys, steel_kg, **heat)


def audit(data: Data, alloys: Source, config: PathLike | None = None) -> Audit:
    return Audit(read_heats(data, alloys, config))
