"""A furnace's folder: its configuration, its test casts, and a sensor for each cast ahead."""

from dataclasses import replace
from pathlib import Path

from sublance.engine.application import Application
from sublance.engine.outputs.casts import HOLD, OFF, UNTESTED
from sublance.plants.config import PlantConfig
from sublance.plants.sensor_files import open_together, save_apart
from sublance.plants.silicon.config import SCHEMA, outlook_of
from sublance.plants.silicon.tested_casts import TestedCasts, read_tested

CONFIG, TESTED = "furnace.toml", "tested-casts.json"
_FOUND = {True: HOLD, False: OFF, None: UNTESTED}


def as_furnace(sensors: Application, config: PlantConfig, tested: list[TestedCasts]) -> Application:
    """The sensors of the casts ahead, with the outlook that the configuration asks for."""
    outlook = outlook_of(config)
    checks = [
        [_FOUND[found["calibrated"]] for found in each.calibration(outlook).values()]
        for each in tested
    ]
    factors = [each.latest_window_factors(outlook) for each in tested]
    outlook = replace(outlook, checks=checks, window_factors=factors)
    return replace(sensors, outputs=[outlook], options=config.document, plant="silicon")


def config_of(application: Application) -> PlantConfig:
    return PlantConfig.of(application.options, SCHEMA, CONFIG)


def stored_files(folder: Path) -> list[Path]:
    return _sensor_files(folder, PlantConfig.read(folder / CONFIG, SCHEMA).settings["casts"])


def open_folder(folder: Path) -> Application:
    config = PlantConfig.read(folder / CONFIG, SCHEMA)
    casts = config.settings["casts"]
    sensors = open_together(_sensor_files(folder, casts))
    return as_furnace(sensors, config, read_tested(folder / TESTED, casts))


def save_folder(application: Application, folder: Path) -> None:
    save_apart(application, _sensor_files(folder, len(application.pipeline.estimators)))


def _sensor_files(folder: Path, casts: int) -> list[Path]:
    return [folder / f"silicon-{cast}.sensor" for cast in range(1, casts + 1)]
