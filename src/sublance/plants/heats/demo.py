"""`fit` and `predict` on the simulated ladle furnace."""

from datetime import datetime, timedelta
from pathlib import Path

import polars as pl

from sublance.api.fitting import FittedSensor, fit
from sublance.base.progress import Progress
from sublance.io.frames import Data
from sublance.io.writing import save_csv
from sublance.plants.demo_text import demo_text
from sublance.plants.heats.simulator import HeatTables, simulate_heats

_FITTED_HEATS, _NEW_HEATS, _PLAYED_HEATS = 400, 12, 600
_NAME = "simulated-temperature"


def demo(out: Path, seed: int, progress: Progress) -> str:
    """The new heats run up to this minute, and their last dip has no result yet."""
    count = _FITTED_HEATS + _NEW_HEATS
    heats = simulate_heats(count, seed, datetime.now().replace(second=0, microsecond=0))
    later = heats.of_heats(_FITTED_HEATS + 1, count + 1)
    is_measured = pl.col("Time") < pl.col("Time").max()
    later = later._replace(dips=later.dips.with_columns(pl.when(is_measured).then("Temperature")))
    history = _saved(heats.of_heats(1, _FITTED_HEATS + 1), out)
    new = _saved(later, out / "new")
    sensor, report = _fitted(history, progress), out / f"{_NAME}.html"
    sensor.save(out / f"{_NAME}.sensor")
    sensor.report(report, simulated=True)
    commands = [
        ("fit", *history, "--target", "Temperature", "--key", "Heat", "--out", f"{_NAME}.sensor"),
        ("predict", f"{_NAME}.sensor", *new),
    ]
    return demo_text([str(sensor)], commands, [report])


def live_demo(
    out: Path, seed: int, now: datetime, progress: Progress
) -> tuple[Path, list[pl.DataFrame]]:
    """Gives the sensor's file, and the heats to play to it, of which a few are already past."""
    count = _FITTED_HEATS + _PLAYED_HEATS
    first_to_come = pl.col("Heat") == _FITTED_HEATS + _NEW_HEATS
    lead: timedelta = now - simulate_heats(count, seed, now).dips.filter(first_to_come)["Time"][0]
    heats, path = simulate_heats(count, seed, now + lead), out / f"{_NAME}.sensor"
    _fitted(heats.of_heats(1, _FITTED_HEATS + 1), progress).save(path)
    return path, list(heats.of_heats(_FITTED_HEATS + 1, count + 1))


def _fitted(tables: Data, progress: Progress) -> FittedSensor:
    return fit(tables, "Temperature", key="Heat", unit="°C", progress=progress)


def _saved(tables: HeatTables, folder: Path) -> list[Path]:
    paths = [folder / f"simulated-{name}.csv" for name in tables._fields]
    for table, path in zip(tables, paths, strict=True):
        save_csv(table, path)
    return paths
