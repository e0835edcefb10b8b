"""Repeats a served stand's fit on the rows in its journal."""

from pathlib import Path

import polars as pl

from sublance.base.progress import Progress
from sublance.engine.application import Application
from sublance.io.reading import Source
from sublance.plants.thickness.fitting import FittedStand
from sublance.plants.thickness.folder import REPORT, fitted_config


def refit(application: Application, tables: list[Source], folder: Path, progress: Progress) -> str:
    """The gauge's distance and the mill modulus stay as they were."""
    log = tables[0]
    assert isinstance(log, pl.DataFrame)
    # Rolls that were not changed since the journal began may never have been named in it.
    never_named = [name for name in application.layout.texts if name not in log.columns]
    log = log.with_columns(pl.lit(None, pl.String).alias(name) for name in never_named)
    stand = FittedStand([log], fitted_config(application), progress)
    stand.save(folder)
    stand.report(folder / REPORT)
    return str(stand)
