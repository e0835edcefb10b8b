"""Fits a served furnace again, on the casts in its journal."""

from pathlib import Path

from sublance.base.progress import Progress
from sublance.engine.application import Application
from sublance.io.reading import Source
from sublance.plants.silicon.fitting import FittedFurnace
from sublance.plants.silicon.folder import config_of


def refit(application: Application, tables: list[Source], folder: Path, progress: Progress) -> str:
    furnace = FittedFurnace(tables, config_of(application), progress)
    furnace.save(folder)
    furnace.report(folder / "silicon.html")
    return str(furnace)
