"""A small simulated finishing mill: its history, and the 80 coils that were rolled next."""

import re

import polars as pl

from sublance.plants.levelling.simulator import SimulatedMill

_TABLES = SimulatedMill(480, seed=1).tables()
OUTCOMES = ["F7 wedge (um)", "F7 off-centre (mm)"]


def lines_of(coils):
    return _TABLES["centre-lines"].filter(pl.col("Coil").is_in(coils["Coil"].to_list()))


HISTORY = [_TABLES["coils"][:400], lines_of(_TABLES["coils"][:400])]
COILS = _TABLES["coils"][400:]
LINES = lines_of(COILS)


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
