"""Opens a folder of format 1, which has a sensor file for each strategy, as one application.

Those sensors read the prepared table. They knew the good coils' presets, but no coil's outcomes.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from sublance.base import store
from sublance.engine.application import Application
from sublance.engine.history.kept_rows import KeptRows
from sublance.engine.loading import load_application
from sublance.engine.outputs.applicability import ApplicabilityDomain
from sublance.engine.pipeline import Stream
from sublance.engine.rows import Rows
from sublance.plants.config import PlantConfig
from sublance.plants.levelling import checks, parts

PRACTICE = "levelling.practice"


@store.stored("levelling-practice", version=2)
class Practice:
    """What such a folder keeps beside its sensors."""

    wedge_limit_um: float
    off_centre_limit_mm: float
    files: dict[str, str]
    """For each stand, the sensor file of the strategy in use."""
    domains: dict[str, ApplicabilityDomain]

    def paths_in(self, folder: Path) -> list[Path]:
        return [folder / Path(name).name for name in self.files.values()]


def read_practice(folder: Path) -> Practice:
    return store.load(folder / PRACTICE, Practice)


def stored_files(folder: Path) -> list[Path]:
    return [folder / PRACTICE, *read_practice(folder).paths_in(folder)]


def whole_mill(folder: Path, practice: Practice, config: PlantConfig) -> Application:
    """The sensors in use as one application, with the bars that they remember as its history."""
    sensors = [load_application(path) for path in practice.paths_in(folder)]
    newest = max(sensors, key=lambda sensor: sensor.history.end)
    for sensor in sensors:
        _keep_in_step(sensor, newest.history.end)

    stands = list(practice.files)
    limits = parts.Limits(practice.wedge_limit_um, practice.off_centre_limit_mm)
    layout, selection = parts.layout_of(config, stands), parts.good_coils(config, stands, limits)
    mill = parts.intake_for(config, layout, selection, sensors)
    mill.history = replace(
        newest.history,
        kept=KeptRows(_remembered_bars(newest, sensors, mill.layout.numbers)),
        tables=mill.history.tables,
        lab_book=mill.history.lab_book,
        written=mill.history.written,
    )
    mill.pipeline = replace(
        newest.pipeline,
        stages=[*parts.measuring_stages(config), *newest.pipeline.stages, selection],
        estimators=[sensor.pipeline.estimators[0] for sensor in sensors],
    )
    mill.snapshots = [store.fork(mill.pipeline)]
    mill.plant, mill.options = parts.PLANT, config.document
    parts.put_before_selection(mill, checks.without_history(config, selection))
    parts.set_presets(mill, config, practice.domains)
    return mill


def watch_variables(sensor: Application, variables: list[str]) -> None:
    """Let one strategy's sensor take the variables that it does not use, to check their ranges."""
    layout, rows = sensor.layout, sensor.history.rows
    more = [name for name in variables if name not in (*layout.numbers, *layout.texts)]
    sensor.layout = replace(layout, numbers=layout.numbers + more, optional=layout.optional + more)
    blanks = Rows.blank(len(rows), more, []).cells
    sensor.history.kept.replace(replace(rows, cells=rows.cells | blanks))


def _keep_in_step(sensor: Application, end: int) -> None:
    """One sensor file could be updated without the others. They get blanks for those bars."""
    missed = Rows.blank(end - sensor.history.end, sensor.layout.numbers, sensor.layout.texts)
    if len(missed):
        time = np.full(len(missed), sensor.history.newest)
        stream = Stream.of(replace(missed, time=time), sensor.history.end)
        stream.results, stream.lab = sensor.history.lab_book.results[:0], sensor.layout.lab
        sensor.pipeline.run(stream)


def _remembered_bars(newest: Application, sensors: list[Application], numbers: list[str]) -> Rows:
    """The newest sensor's rows, with the inputs of every sensor that has had the same ones."""
    rows = newest.history.rows
    cells = Rows.blank(len(rows), numbers, []).cells
    for sensor in sensors:
        if (sensor.history.first, sensor.history.end) == (newest.history.first, newest.history.end):
            own = sensor.history.rows.cells
            cells |= {name: own[name] for name in numbers if name in own}
    return replace(rows, cells=cells)
