"""A small simulated finishing mill: its history, and the 80 coils that were rolled next."""

import re
from functools import cache

import polars as pl

from sublance.plants import levelling
from sublance.plants.levelling.simulator import SimulatedMill

SIMULATED = SimulatedMill(480, seed=1)
_TABLES = SIMULATED.tables()
PRESETS = ["F1 levelling preset (mm)", "F2 levelling preset (mm)"]
OUTCOMES = ["F7 wedge (um)", "F7 off-centre (mm)"]


def lines_of(coils):
    return _TABLES["centre-lines"].filter(pl.col("Coil").is_in(coils["Coil"].to_list()))


HISTORY = [_TABLES["coils"][:400], lines_of(_TABLES["coils"][:400])]
COILS = _TABLES["coils"][400:]
LINES = lines_of(COILS)


@cache
def fitted_mill():
    """It is shared, so no test may update it."""
    return levelling.fit(HISTORY)


def changed(coils, bars, values):
    """The coils, with these columns' values in the bars of a range."""
    chosen = pl.int_range(pl.len()).is_in(bars)
    return coils.with_columns(
        pl.when(chosen).then(value).otherwise(name).alias(name) for name, value in values.items()
    )


def files_of(folder, tables):
    paths = [folder / f"table-{number}.csv" for number in range(len(tables))]
    for table, path in zip(tables, paths, strict=True):
        table.write_csv(path)
    return paths


def limit(folder, most_mm):
    """Edit a fitted mill's limits, as its engineer would."""
    path = folder / "finishing-mill.toml"
    line = f"limits_mm = [{-most_mm}, {most_mm}]"
    path.write_text(re.sub(r"(?m)^limits_mm.*", line, path.read_text("utf-8")), "utf-8")
