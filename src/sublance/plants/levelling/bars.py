"""The mill's tables as one row a bar, with the measures of its head."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from sublance.base.arrays import Bools, Floats
from sublance.base.errors import SublanceError, listing, unknown_column
from sublance.io.order import put_in_order, texts
from sublance.io.reading import ReadOptions, Source, Table, find_missing_codes, read_tables
from sublance.plants.config import PlantConfig
from sublance.plants.levelling import curves

CAMBER, HEAD_DEVIATION = "head camber (mm)", "mean head deviation (mm)"
MEASURES = {"camber": CAMBER, "head_deviation": HEAD_DEVIATION}


def good_preset(stand: str) -> str:
    """The column that a sensor learns: the stand's preset, blank unless the coil ran well."""
    return f"{stand} preset of good coils"


class Limits(NamedTuple):
    wedge_um: float
    off_centre_mm: float


@dataclass
class Bars:
    table: Table
    """In rolling order, with the head's measures added."""
    sources: list[Table]
    config: PlantConfig
    notes: list[str]
    undated: int
    """How many rows are left out for having no time."""

    def __len__(self) -> int:
        return self.table.frame.height

    @property
    def measures(self) -> list[str]:
        return [name for name in MEASURES.values() if name in self.table.frame.columns]

    @property
    def before_threading(self) -> list[str]:
        return [*self.measures, *self.config.names("roughing"), *self.config.names("setup")]

    @property
    def labels(self) -> pl.DataFrame:
        names = filter(None, map(self.config.name, ("time", "coil")))
        return pl.DataFrame([self.table.frame[self.table.column(n)].alias(n) for n in names])

    def values(self, names: Sequence[str]) -> Floats:
        """(bars, names), with NaN for a column that is absent, as outcomes are before rolling."""
        blank = np.full(len(self), np.nan)
        found = [self.table.numbers(name) if self.table.find(name) else blank for name in names]
        return np.array(found).reshape(len(names), len(self)).T

    def outcomes(self) -> tuple[Floats, Floats]:
        """Wedge in µm and off-centre in mm."""
        wedge, off_centre = self.config.one("wedge"), self.config.one("off_centre")
        values = self.values([wedge.name, off_centre.name])
        # A gauge that measured nothing logs two zeros, which would pass for a perfect coil.
        values[(values == 0).all(axis=1)] = np.nan
        return values[:, 0] * (1000 * wedge.factor), values[:, 1] * off_centre.factor

    def ran_well(self, limits: Limits) -> Bools:
        wedge, off_centre = np.abs(self.outcomes()).round(9)
        return (wedge <= limits.wedge_um) & (off_centre <= limits.off_centre_mm)

    def preset(self, stand: str) -> Floats:
        """In the mill's own unit and sign."""
        return self.values([self.config.columns["preset"][stand].name])[:, 0]

    def prepared(self, limits: Limits, stands: Sequence[str]) -> pl.DataFrame:
        """The table that the sensors read."""
        good = self.ran_well(limits)
        known = [name for name in self.before_threading if self.table.find(name)]
        numbers = dict(zip(known, self.values(known).T, strict=True))
        numbers |= {good_preset(s): np.where(good, self.preset(s), np.nan) for s in stands}
        return pl.DataFrame([*self.labels, *pl.DataFrame(numbers, nan_to_null=True)])

    def between_stands(self) -> dict[str, Floats]:
        """For each stand with a gauge behind it, the bars' aligned curves (bars, along) in mm."""
        name = self.config.name("deviation")
        if not name:
            return {}
        table = holder(self.sources, name, lacking=self.config.names("preset")[0])
        places = np.array([_number(text) for text in texts(table, self.config.one("stand").name)])
        stands = [stand for stand in self.config.columns["preset"] if _number(stand) in places]
        if not stands:
            raise SublanceError(
                f"The stands of {table.name} ({listing(sorted(set(places)))}) are not those under "
                "[columns.preset]."
            )
        position = self.config.name("strip_position") or self.config.name("position")
        return {
            stand: self.curves(table, "deviation", position, places == _number(stand))
            for stand in stands
        }

    def curves(self, table: Table, role: str, position: str | None, rows: Bools | slice) -> Floats:
        coil = self.config.one("coil").name
        x = table.numbers(position) if position else np.arange(float(table.frame.height))
        column = self.config.one(role)
        y = without_codes(table.numbers(column.name)) * column.factor
        names = np.array(texts(table, coil))[rows].tolist()
        return curves.aligned(texts(self.table, coil), names, x[rows], y[rows])


def without_codes(values: Floats) -> Floats:
    """With NaN for what a logger writes when it has no value, such as -9999."""
    return np.where(np.isin(values, find_missing_codes(values)), np.nan, values)


def _number(stand: str) -> str:
    """F2, f2, 2 and F2-F3 all mean the gauge behind the second stand."""
    return stand.casefold().lstrip("f ").partition("-")[0].strip()


def holder(tables: Sequence[Table], name: str, lacking: str = "") -> Table:
    """The table with this column."""
    for table in tables:
        if table.find(name) and not (lacking and table.find(lacking)):
            return table
    columns = list(dict.fromkeys(column for table in tables for column in table.frame.columns))
    raise unknown_column(listing([table.name for table in tables]), name, columns)


def read_bars(sources: Sequence[Source], config: PlantConfig) -> Bars:
    """Presets and outcomes may be absent, as they are for a bar that is still to be rolled."""
    coil, time = config.name("coil"), config.name("time")
    expected = [name for role in config.columns for name in config.names(role)]
    tables = read_tables(sources, ReadOptions(text=config.names("coil")), expected=expected)
    own = [n for role in ("roughing", "setup", "preset", *MEASURES) for n in config.names(role)]
    coils = max(tables, key=lambda t: (sum(bool(t.find(n)) for n in own), -t.frame.height))
    rows = put_in_order(coils, time, coil if time else None, evident_key=coil)
    notes = [note for note in rows.notes if "are in order" not in note]
    bars = Bars(rows.table, tables, config, notes, len(rows.unplaced))

    measures = {MEASURES[r]: config.one(r).numbers(rows.table) for r in MEASURES if config.name(r)}
    if name := config.name("centre_line"):
        lines = bars.curves(
            holder(tables, name), "centre_line", config.name("position"), slice(None)
        )
        head = config.settings["head"]
        measures[CAMBER] = curves.head_camber(lines, head).round(2)
        measures[HEAD_DEVIATION] = curves.mean_head_deviation(lines, head).round(2)
        if lost := int(np.isnan(lines[:, 0]).sum()):
            bars.notes.append(f"{lost:,} of the {len(bars):,} bars have no usable centre line.")
    added = pl.DataFrame(measures, nan_to_null=True)
    bars.table = replace(rows.table, frame=rows.table.frame.with_columns(added))
    return bars
