"""Fits a served furnace again, on the casts in its journal."""

from pathlib import Path

from sublance.base.progress import Progress
from sublance.engine.application import Application
from sublance.io.reading import Source, read_tables
from sublance.plants.silicon.fitting import FittedFurnace
from sublance.plants.silicon.folder import config_of


def refit(application: Application, tables: list[Source], folder: Path, progress: Progress) -> str:
    config, sent = config_of(application), read_tables(tables)
    # The plant need not send a column that the sensors do not use, and then the journal lacks it.
    for role in ("lab", "ignore"):
        for name in config.names(role):
            if not any(table.find(name) for table in sent):
                del config.columns[role][name]
    furnace = FittedFurnace(tables, config, progress)
    furnace.save(folder)
    furnace.report(folder / "silicon.html")
    return str(furnace)
