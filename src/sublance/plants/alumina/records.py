"""A plant's tables in the application's own names and units. Impossible values become blanks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from sublance.base.errors import SublanceError, listing
from sublance.io.order import seconds_of, texts
from sublance.io.reading import Table
from sublance.plants.alumina.config import ANALYSES, DAILY, LOG, is_log, pot_column
from sublance.plants.config import PlantConfig
from sublance.training.options import span

POSSIBLE = {
    "alumina": (0.3, 12.0),
    "current": (5.0, 1500.0),
    "voltage": (2.5, 200.0),
    "feed": (0.0, np.inf),
    "tapped": (0.0, 20_000.0),
}
_NEEDED = ("log_time", "log_current", "log_voltage", "log_feed")
_IDLE = ["", "0", "false", "no", "否", "нет"]


@dataclass
class Records:
    """Each of its frames has `pot`, `time` and `seconds`, and is in time order."""

    tables: Sequence[Table]
    config: PlantConfig
    notes: list[str] = field(default_factory=list)
    used: set[Table] = field(default_factory=set)

    def daily_table(self) -> Table | None:
        return self._holder(DAILY, [t for t in self.tables if not self._is_log(t)])

    def daily(self) -> pl.DataFrame | None:
        if (table := self.daily_table()) is None:
            return None
        values = [self._values(table, role, role) for role in ("current", "tapped", "alumina")]
        return self._frame(table, "date", values)

    def log(self) -> pl.DataFrame | None:
        """`current` in kA, `voltage`, `feed` in kg, and `moved` where the resistance may jump."""
        settings = self.config.settings
        if (table := self._holder(LOG, list(filter(self._is_log, self.tables)))) is None:
            return None
        self._require(_NEEDED, table)
        values = [self._values(table, role, role.removeprefix("log_")) for role in _NEEDED[1:]]
        busy = np.zeros(table.frame.height, bool)
        for name in self.config.names("operations"):
            busy |= ~pl.Series(texts(table, name)).str.to_lowercase().is_in(_IDLE).to_numpy()
        values += [pl.Series("busy", busy), self._values(table, "beam_position", "beam")]
        log = self._frame(table, "log_time", values)
        for name in ("current", "voltage", "feed"):
            if not log[name].count():
                column = self.config.name(f"log_{name}")
                raise SublanceError(f"No value of {column} is a possible {name}: check its unit.")
        feed = pl.col("feed")
        if settings["feed_is_counter"]:  # where it was reset, the feed is not known
            feed = pl.when(feed.diff().over("pot") >= 0).then(feed.diff().over("pot"))
        if self.config.one("log_feed").unit == "shots":
            feed *= settings["shot_kg"]
        shifted = pl.col("beam").forward_fill().diff().over("pot").fill_null(0) != 0
        return log.with_columns(feed=feed, moved=pl.col("busy") | shifted).drop("busy", "beam")

    def analyses(self) -> pl.DataFrame:
        """`alumina` in per cent, and `known`: when it was reported, in seconds."""
        if (table := self._holder(ANALYSES, self.tables)) is None:
            self.notes.append("No analyses with a time of sampling were found to correct the log.")
            return pl.DataFrame(
                schema=dict.fromkeys(("alumina", "known", "seconds"), pl.Float64)
                | {"time": pl.Datetime, "pot": pl.String}
            )
        self._require(("sampled", "analysis"), table)
        delay = span("delay", self.config.settings["delay"])
        if delay.rows:
            raise SublanceError("The setting delay is a duration, such as '24h'.")
        sampled = seconds_of(table, self.config.one("sampled").name)
        known = sampled + delay.seconds
        if name := self.config.name("reported"):
            reported = seconds_of(table, name)
            known = np.where(reported >= sampled, reported, known)
        values = [self._values(table, "analysis", "alumina"), pl.Series("known", known)]
        analyses = self._frame(table, "sampled", values).drop_nulls("alumina")
        if analyses.height and (analyses["time"] == analyses["time"].dt.truncate("1d")).all():
            raise SublanceError(
                f"The analyses of {table.name} have dates alone, which cannot place them in the "
                "feed cycle: add the time of sampling, or leave them out."
            )
        return analyses

    def _is_log(self, table: Table) -> bool:
        return is_log(table, self.config.names("pot"))

    def _holder(self, roles: Iterable[str], tables: Sequence[Table]) -> Table | None:
        """The table with most of these roles' columns. One with under half is of another kind."""
        names = [name for role in roles for name in self.config.names(role)]
        held = {table: sum(bool(table.find(name)) for name in names) for table in tables}
        best = max(held, key=held.__getitem__, default=None)
        return best if best and 2 * held[best] > len(names) else None

    def _require(self, roles: Sequence[str], table: Table) -> None:
        if lacking := [role for role in roles if not self.config.name(role)]:
            raise SublanceError(
                f"To use {table.name}, a --config file must name the column for "
                f"{listing(lacking)} (`sublance alumina init` drafts one)."
            )

    def _values(self, table: Table, role: str, name: str) -> pl.Series:
        if not self.config.name(role):
            return pl.Series(name, np.full(table.frame.height, np.nan), nan_to_null=True)
        column, (low, high) = self.config.one(role), POSSIBLE.get(name, (-np.inf, np.inf))
        values = column.numbers(table)
        if len(wild := np.flatnonzero((values < low) | (values > high))):
            self.notes.append(
                f"Impossible values of {column.name} count as blank: {len(wild):,} "
                f"(the first: {table.place(wild[0])})."
            )
            values[wild] = np.nan
        return pl.Series(name, values, nan_to_null=True)

    def _frame(self, table: Table, clock: str, values: list[pl.Series]) -> pl.DataFrame:
        self._require([clock], table)
        self.used.add(table)
        time, names = table.column(self.config.one(clock).name), self.config.names("pot")
        pot = (pot_column(table, names) or table.column(names[0])) if names else None
        labels = {
            "seconds": pl.Series(seconds_of(table, time), nan_to_null=True),
            "time": table.frame[time],
            "pot": pl.Series(texts(table, pot)) if pot else pl.lit("1"),
        }
        # One system writes pot 0101 where another writes 101.
        rows = pl.DataFrame(values).with_columns(**labels)
        rows = rows.with_columns(pl.col("pot").str.replace(r"^0+(\d+)$", "${1}"))
        rows = rows.filter(pl.col("seconds").is_not_null(), pl.col("pot") != "")
        kept = rows.unique(["pot", "seconds"], keep="last", maintain_order=True)
        if not pot and 3 * kept.height < 2 * rows.height:
            raise SublanceError(
                f"The times of {table.name} repeat, so it holds several pots: name the column "
                "for pot in a --config file (`sublance alumina init` drafts one)."
            )
        if not kept.height:
            raise SublanceError(f"No row of {table.name} has both a time and a pot.")
        if lost := table.frame.height - kept.height:
            self.notes.append(f"{lost:,} rows of {table.name} repeat, or have no time or pot.")
        return kept.sort("seconds", maintain_order=True)
