"""A furnace's folder: its configuration, and an ordinary sensor for each cast ahead."""

from dataclasses import replace
from pathlib import Path

from sublance.engine.application import Application
from sublance.plants.config import PlantConfig
from sublance.plants.sensor_files import open_together, save_apart
from sublance.plants.silicon.config import SCHEMA, outlook_of

CONFIG = "furnace.toml"


def as_furnace(sensors: Application, config: PlantConfig) -> Application:
    """The sensors of the casts ahead, with the outlook that the configuration asks for."""
    return replace(sensors, outputs=[outlook_of(config)], options=config.document, plant="silicon")


def config_of(application: Application) -> PlantConfig:
    return PlantConfig.of(application.options, SCHEMA, CONFIG)


def stored_files(folder: Path) -> list[Path]:
    return _sensor_files(folder, PlantConfig.read(folder / CONFIG, SCHEMA).settings["casts"])


def open_folder(folder: Path) -> Application:
    config = PlantConfig.read(folder / CONFIG, SCHEMA)
    return as_furnace(open_together(_sensor_files(folder, config.settings["casts"])), config)


def save_folder(application: Application, folder: Path) -> None:
    save_apart(application, _sensor_files(folder, len(application.pipeline.estimators)))


def _sensor_files(folder: Path, casts: int) -> list[Path]:
    return [folder / f"silicon-{cast}.sensor" for cast in range(1, casts + 1)]
