"""A fitted stand's folder. The sensor file holds all that it takes to run, the pairing too."""

from pathlib import Path

from sublance.base import store
from sublance.base.errors import SublanceError
from sublance.base.languages import _
from sublance.engine.application import Application
from sublance.engine.loading import load_application
from sublance.plants.config import PlantConfig
from sublance.plants.thickness.config import SCHEMA, check
from sublance.plants.thickness.format_1 import on_the_raw_log

CONFIG, SENSOR, REPORT = "stand.toml", "thickness.sensor", "thickness.html"


def stored_files(folder: Path) -> list[Path]:
    return [folder / SENSOR]


def open_folder(folder: Path) -> Application:
    application = load_application(folder / SENSOR)
    if application.plant == SCHEMA.plant:
        return application
    config = written_config(folder)
    if config.name("speed") and not config.settings["gauge_distance_m"]:
        raise SublanceError(
            _("{path} has lost its gauge_distance_m: fit again.", path=folder / CONFIG)
        )
    return on_the_raw_log(application, config, str(folder / SENSOR))


def save_folder(application: Application, folder: Path) -> None:
    store.save(application.for_saving(), folder / SENSOR)


def written_config(folder: Path) -> PlantConfig:
    """The folder's own, which may since have been edited for the next fit."""
    return check(PlantConfig.read(folder / CONFIG, SCHEMA))


def fitted_config(application: Application) -> PlantConfig:
    """The one that the application was fitted with, and runs by."""
    return PlantConfig.of(application.options, SCHEMA, SENSOR)
