"""Which of a plant's tables is which, and whether they can serve."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import polars as pl

from sublance.base.arrays import Floats
from sublance.base.errors import SublanceError, listing
from sublance.base.languages import _
from sublance.engine.layout import Layout
from sublance.engine.pots.log import POSSIBLE
from sublance.io.formulas import PlantFormulas
from sublance.io.order import seconds_of
from sublance.io.reading import ReadOptions, Source, Table, read_tables
from sublance.io.source import Tables, log_and_results
from sublance.plants.alumina.config import ANALYSES, DAILY, LOG, is_log, pot_column
from sublance.plants.alumina.running import ONLY_POT
from sublance.plants.config import PlantConfig

_MEASURED = {"log_current": "current", "log_voltage": "voltage", "log_feed": "feed"}


@dataclass
class Records:
    tables: Sequence[Table]
    config: PlantConfig
    formulas: PlantFormulas
    notes: list[str] = field(default_factory=list)
    used: set[Table] = field(default_factory=set)

    @classmethod
    def read(cls, sources: Sequence[Source], config: PlantConfig) -> Self:
        tables = read_tables(sources, ReadOptions(text=config.names("pot")))
        formulas = PlantFormulas(config.formulas, tables)
        return cls(formulas.tables, config, formulas)

    def log_table(self) -> Table | None:
        if (table := self._holder(LOG, list(filter(self._is_log, self.tables)))) is None:
            return None
        self._require(["log_time", *_MEASURED], table)
        for role, quantity in _MEASURED.items():
            if np.isnan(self._possible(table, role, quantity)).all():
                raise SublanceError(
                    _(
                        "No value of {column} is possible for the role {role}: check its unit.",
                        column=self.config.name(role),
                        role=role,
                    )
                )
        return table

    def analyses_table(self) -> Table | None:
        if (table := self._holder(ANALYSES, self.tables)) is None:
            self.notes.append(
                _("No analyses with a time of sampling were found to correct the log.")
            )
            return None
        self._require(["sampled", "analysis"], table)
        return table

    def daily_table(self) -> Table | None:
        return self._holder(DAILY, [table for table in self.tables if not self._is_log(table)])

    def daily(self) -> pl.DataFrame | None:
        """For each report, its `pot`, and its `current`, `tapped` and `alumina` in our units."""
        if (table := self.daily_table()) is None:
            return None
        self._require(["date"], table)
        names = self.config.names("pot")
        pot = (pot_column(table, names) or names[0]) if names else None
        layout = Layout(time=self.config.name("date"), group=pot, padded_groups=True)
        reports = self.in_order(layout, table, None).main
        self.notes += reports.notes
        values = {
            role: self._possible(reports.table, role, role)
            for role in ("current", "tapped", "alumina")
        }
        pots = reports.table.frame[pot] if pot else pl.lit(ONLY_POT)
        return pl.DataFrame(values, nan_to_null=True).with_columns(pot=pots)

    def require_a_measure(self) -> None:
        """Without a log, the daily reports must give something to rank the pots by."""
        table = self.daily_table()
        if table and not self.config.name("alumina"):
            self._require(
                ["current", "tapped"] if self.config.name("tapped") else ["alumina"], table
            )

    def in_order(self, layout: Layout, table: Table, analyses: Table | None) -> Tables:
        """The table with one row for each time and pot, of which it must have some."""
        timed = np.isfinite(seconds_of(table, str(layout.time))).sum()
        tables = log_and_results(layout, table, analyses)
        if not len(tables.main):
            raise SublanceError(
                _("No row of {source} has both a time and a pot.", source=table.name)
            )
        if not layout.group and 3 * len(tables.main) < 2 * timed:
            raise SublanceError(
                _(
                    "The times of {source} repeat, so it holds several pots: name the column for "
                    "pot in a --config file (`sublance alumina init` drafts one).",
                    source=table.name,
                )
            )
        return tables

    def _is_log(self, table: Table) -> bool:
        return is_log(table, self.config.names("pot"))

    def _holder(self, roles: Iterable[str], tables: Sequence[Table]) -> Table | None:
        """The table with most of these roles' columns. One with under half is of another kind."""
        names = [name for role in roles for name in self.config.names(role)]
        held = {table: sum(bool(table.find(name)) for name in names) for table in tables}
        best = max(held, key=held.__getitem__, default=None)
        if best is None or 2 * held[best] <= len(names):
            return None
        self.used.add(best)
        return best

    def _require(self, roles: Sequence[str], table: Table) -> None:
        """Refuse a table unless the configuration names these roles' columns, and it has them."""
        if lacking := [role for role in roles if not self.config.name(role)]:
            raise SublanceError(
                _(
                    "To use {source}, a --config file must name the column for {roles} (`sublance "
                    "alumina init` drafts one).",
                    source=table.name,
                    roles=listing(lacking),
                )
            )
        for role in roles:
            table.column(self.config.one(role).name)

    def _possible(self, table: Table, role: str, quantity: str) -> Floats:
        """A role's values in our unit. Impossible ones become blanks, with a note."""
        if not self.config.name(role):
            return np.full(table.frame.height, np.nan)
        column, (least, most) = self.config.one(role), POSSIBLE[quantity]
        values = column.numbers(table)
        if len(wild := np.flatnonzero((values < least) | (values > most))):
            self.notes.append(
                _(
                    "Impossible values of {column} count as blank: {count:,} (the first: {place}).",
                    column=column.name,
                    count=len(wild),
                    place=table.place(wild[0]),
                )
            )
            values[wild] = np.nan
        return values
