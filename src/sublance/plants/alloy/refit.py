"""Fits a served shop again, on the heats in its journal."""

from pathlib import Path

import polars as pl

from sublance.base.errors import SublanceError, listing
from sublance.base.languages import _
from sublance.base.progress import Progress
from sublance.engine.application import Application
from sublance.io.reading import ReadOptions, Source, read_tables
from sublance.plants.alloy.alloys import Alloys
from sublance.plants.alloy.fitting import FittedLadle
from sublance.plants.alloy.folder import config_of
from sublance.plants.alloy.heats import heats_in


def refit(application: Application, tables: list[Source], folder: Path, progress: Progress) -> str:
    config, practice = config_of(application.options), application.options["practice"]
    if "alloys" not in practice:
        raise SublanceError(
            _(
                "This shop was fitted by a release that did not keep its alloy list: write the "
                "heats out with `sublance journal export`, and give them to `sublance alloy fit`."
            )
        )
    [table] = read_tables(tables, ReadOptions(text=config.names("heat") + config.names("grade")))
    # A reading leaves out what is blank, so a column that was never filled is in no reading.
    named = [name for role in config.columns for name in config.names(role)]
    absent = {name for name in (*named, *application.layout.columns) if not table.find(name)}
    frame = table.frame.with_columns(pl.lit(None, pl.Float64).alias(n) for n in sorted(absent))

    heats = heats_in([frame], Alloys.of(practice["alloys"]), config)
    roles = ("initial", "final", "lowest", "highest", "aim")
    columns = [column for role in roles for column in config.columns[role].values()]
    filled = {column.name for column in heats.table.frame if column.count()}
    if unsent := [each.name for each in columns if heats.table.column(each.name) not in filled]:
        heats.notes.append(
            _(
                "The journal has no {columns}, so advice learns nothing of it.",
                columns=listing(unsent),
            )
        )
    ladle = FittedLadle(heats, practice["elements"], progress)
    ladle.save(folder)
    ladle.report(folder / "alloy.html")
    return str(ladle)
