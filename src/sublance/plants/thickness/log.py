"""Reads the log that a stand is fitted on, and settles its layout from the training rows."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np
import polars as pl

from sublance.base.arrays import Floats
from sublance.base.languages import _
from sublance.engine.intake.gauge_pairing import Followed, GaugePairing
from sublance.engine.layout import Layout
from sublance.engine.pipeline import Stream
from sublance.engine.rows import Rows
from sublance.io.answers import labels_of
from sublance.io.formulas import PlantFormulas
from sublance.io.order import Ordered, put_in_order, seconds_of
from sublance.io.reading import ReadOptions, Source, Table, find_missing_codes, read_tables
from sublance.io.source import main_rows
from sublance.plants.config import PlantConfig
from sublance.plants.thickness.checks import check_clock
from sublance.plants.thickness.config import names_of
from sublance.plants.thickness.intake import layout_of, setup_of
from sublance.training.clocks import pace_of


@dataclass
class StandLog:
    """A stand's rows, in order of time."""

    ordered: Ordered
    layout: Layout
    rows: Rows
    """With blanks for the codes that stand for "no value"."""
    labels: pl.DataFrame
    strip: Followed
    cut: int
    """The number of training rows."""
    notes: list[str]

    def numbers(self, config: PlantConfig, role: str) -> Floats:
        """A role's column in mm, MN or m/s."""
        column = config.one(role)
        return self.rows.cells[column.name] * column.factor


def read_log(sources: Sequence[Source], config: PlantConfig) -> StandLog:
    expected, as_text = names_of(config, *config.columns), names_of(config, "coil", "rolls")
    read = read_tables(sources, ReadOptions(text=as_text), expected=expected)
    formulas = PlantFormulas(config.formulas, read)
    tables = formulas.tables
    table = max(tables, key=lambda table: sum(bool(table.find(name)) for name in expected))
    notes = [
        _("{source} has other columns, and is not used.", source=other.name)
        for other in tables
        if other is not table
    ]

    time = config.name("time")
    in_seconds = time is not None and table.frame[table.column(time)].dtype.is_float()
    ordered = put_in_order(table, time, time_in_seconds=in_seconds)
    cut = len(ordered) - round(config.settings["test"] * len(ordered))
    codes = {
        name: find_missing_codes(ordered.table.numbers(name)[:cut])
        for name in layout_of(config, {}).numbers
    }
    steps_s = np.empty(0) if ordered.seconds is None else np.diff(ordered.seconds[:cut])
    layout = replace(
        formulas.added_to(layout_of(config, codes)),
        time_in_seconds=in_seconds,
        utc_offset=_last_utc_offset(table, time),
        step=pace_of(steps_s[steps_s > 0])[0],
        reading=asdict(table.decided),
    )

    labels = labels_of(ordered.table, ordered.places, layout)
    check_clock(labels, config)
    rows = layout.without_codes(main_rows(ordered, layout))
    strip = GaugePairing(setup_of(config, layout.step)).follow(Stream.of(rows))
    return StandLog(ordered, layout, rows, labels, strip, cut, [*notes, *ordered.notes])


def _last_utc_offset(table: Table, time: str | None) -> int | None:
    if time is None or table.column(time) not in table.offsets:
        return None
    return int(table.offsets[table.column(time)][np.nanargmax(seconds_of(table, time))])
