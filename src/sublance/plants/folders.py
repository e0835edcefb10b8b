"""Opens whatever a fit wrote, as one application: a sensor file, or any plant's folder."""

from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

from sublance.api.sensor import SoftSensor
from sublance.base.errors import SublanceError, listing
from sublance.base.files import PathLike
from sublance.base.languages import _
from sublance.base.progress import Progress
from sublance.engine.application import Application
from sublance.engine.loading import load_application
from sublance.io.reading import Source

_MARKS = {
    "silicon": ["silicon-1.sensor"],
    "alloy": ["yields.json"],
    "levelling": ["finishing-mill.toml"],
    "thickness": ["stand.toml"],
    "alumina": ["*alumina-filter.sensor", "*alumina.sensor"],
}
"""For each plant, the files by any of which its fitted folder is known."""


class PlantFolder(Protocol):
    """What the module `sublance.plants.NAME.folder` offers."""

    def stored_files(self, folder: Path) -> list[Path]:
        """The files that hold what was learned. The configuration, which may be edited, is none."""

    def open_folder(self, folder: Path) -> Application:
        """The plant's application, with whatever may be edited in its configuration applied."""

    def save_folder(self, application: Application, folder: Path) -> None:
        """Write the application back, once it has run on."""


class PlantFitting(Protocol):
    """What the module `sublance.plants.NAME.refit` offers."""

    def refit(
        self, application: Application, tables: list[Source], folder: Path, progress: Progress
    ) -> str:
        """Repeat the application's own fit on tables from its journal. Gives the fit's summary."""


def plants_in(folder: Path) -> list[str]:
    """The plants whose fitted sensors it holds."""
    return [plant for plant in _MARKS if any(any(folder.glob(mark)) for mark in _MARKS[plant])]


def plant_of(folder: Path) -> PlantFolder:
    found = plants_in(folder)
    if not found:
        raise SublanceError(
            _(
                "{folder} is not a folder that a plant's fit wrote: name the sensor files in it.",
                folder=folder,
            )
        )
    if len(found) > 1:
        raise SublanceError(
            _(
                "{folder} holds {plants}: give each plant a folder of its own.",
                folder=folder,
                plants=listing(found),
            )
        )
    return cast(PlantFolder, import_module(f"sublance.plants.{found[0]}.folder"))


def fitting_of(plant: str) -> PlantFitting:
    if plant not in _MARKS:
        raise SublanceError(
            _("This release has no plant {plant!r}: upgrade sublance.", plant=plant[:40])
        )
    return cast(PlantFitting, import_module(f"sublance.plants.{plant}.refit"))


def stored_files(path: Path) -> list[Path]:
    return plant_of(path).stored_files(path) if path.is_dir() else [path]


def open_application(path: Path) -> Application:
    if path.is_dir():
        return plant_of(path).open_folder(path)
    application = load_application(path)
    # A mill's limits may be edited after its fit, and hold for every sensor file beside them.
    for folder in (path.resolve().parent, path.parent):
        if any((folder / mark).exists() for mark in _MARKS["levelling"]):
            from sublance.plants.levelling.folder import with_limits

            return with_limits(application, folder)
    return application


def load(path: PathLike) -> SoftSensor:
    """Open a sensor file, or the folder that a plant's fit wrote."""
    return SoftSensor(open_application(Path(path)))


def save(sensor: SoftSensor, path: Path) -> None:
    """Write a sensor back to where `load` found it."""
    if path.is_dir():
        plant_of(path).save_folder(sensor.application, path)
    else:
        sensor.save(path)
