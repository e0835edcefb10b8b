"""Repeats a mill's own fit on the bars of a journal."""

from pathlib import Path

import polars as pl

from sublance.base.progress import Progress
from sublance.engine.application import Application
from sublance.engine.formulas.parser import name_and_formula
from sublance.io.formulas import with_formulas
from sublance.io.reading import Source, Table, read_tables
from sublance.plants.config import PlantConfig
from sublance.plants.levelling.bars import read_bars
from sublance.plants.levelling.config import SCHEMA, check
from sublance.plants.levelling.fitting import FittedMill
from sublance.plants.levelling.folder import CONFIG
from sublance.plants.levelling.mill import Mill


def refit(application: Application, tables: list[Source], folder: Path, progress: Progress) -> str:
    # A mill that sends camber and mean deviation ready-made leaves no centre lines.
    tables = [
        table for table in tables if not (isinstance(table, pl.DataFrame) and table.is_empty())
    ]
    config = _config_for(Mill(application), read_tables(tables))
    mill = FittedMill(read_bars(tables, config), progress)
    mill.save(folder)
    mill.report(folder / "levelling.html")
    return str(mill)


def _config_for(mill: Mill, tables: list[Table]) -> PlantConfig:
    """The mill's configuration, without what the service was never sent.

    That includes the inter-stand curves which rated the stands, so the same stands are preset.
    """
    config, layout = mill.config, mill.application.layout
    tables = [with_formulas(table, layout.formulas, layout.missing) for table in tables]

    def was_sent(name: str) -> bool:
        return any(table.find(name) for table in tables)

    columns = dict(config.document["columns"])
    for role in ("deviation", "stand", "strip_position"):
        columns.pop(role, None)
    for role in ("roughing", "setup", "finishing"):
        columns[role] = [name for name in config.names(role) if was_sent(name)]
    if not all(map(was_sent, config.names("roll_change"))):
        del columns["roll_change"]
    for role in ("preset", "applied"):
        columns[role] = {
            stand: columns[role][stand]
            for stand, column in config.columns[role].items()
            if was_sent(column.name) or (role == "preset" and stand in mill.stands)
        }
    document = {
        "formulas": [text for text in config.formulas if was_sent(name_and_formula(text)[0])],
        "columns": columns,
        "settings": config.settings | {"stands": mill.stands},
    }
    return check(PlantConfig.of(document, SCHEMA, CONFIG))
