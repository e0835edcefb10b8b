"""Repeats a served stand's fit on the rows in its journal."""

from pathlib import Path

from sublance.base.progress import Progress
from sublance.engine.application import Application
from sublance.io.reading import Source
from sublance.plants.thickness.fitting import FittedStand
from sublance.plants.thickness.folder import REPORT, fitted_config


def refit(application: Application, tables: list[Source], folder: Path, progress: Progress) -> str:
    """The gauge's distance and the mill modulus stay as they were."""
    stand = FittedStand(tables, fitted_config(application), progress)
    stand.save(folder)
    stand.report(folder / REPORT)
    return str(stand)
