"""Repeats a mill's own fit on the bars of a journal."""

from pathlib import Path

import polars as pl

from sublance.base.progress import Progress
from sublance.engine.application import Application
from sublance.io.reading import Source, Table, read_tables
from sublance.plants.config import PlantConfig
from sublance.plants.levelling.bars import read_bars
from sublance.plants.levelling.config import SCHEMA, check
from sublance.plants.levelling.fitting import FittedMill
from sublance.plants.levelling.folder import CONFIG
from sublance.plants.levelling.mill import Mill


def refit(application: Application, tables: list[Source], folder: Path, progress: Progress) -> str:
    # A mill that sends camber and mean deviation ready-made leaves no centre lines.
    tables = [t for t in tables if not (isinstance(t, pl.DataFrame) and t.is_empty())]
    config = _config_for(Mill(application), read_tables(tables[:1])[0])
    mill = FittedMill(read_bars(tables, config), progress)
    mill.save(folder)
    mill.report(folder / "levelling.html")
    return str(mill)


def _config_for(mill: Mill, coils: Table) -> PlantConfig:
    """The mill's configuration, without what the service was never sent.

    That includes the inter-stand curves which rated the stands, so the same stands are preset.
    """
    config = mill.config
    columns = dict(config.document["columns"])
    for role in ("deviation", "stand", "strip_position"):
        columns.pop(role, None)
    for role in ("roughing", "setup", "finishing"):
        columns[role] = [name for name in config.names(role) if coils.find(name)]
    if not all(map(coils.find, config.names("roll_change"))):
        del columns["roll_change"]
    for role in ("preset", "applied"):
        columns[role] = {
            stand: columns[role][stand]
            for stand, column in config.columns[role].items()
            if coils.find(column.name) or (role == "preset" and stand in mill.stands)
        }
    document = {"columns": columns, "settings": config.settings | {"stands": mill.stands}}
    return check(PlantConfig.of(document, SCHEMA, CONFIG))
