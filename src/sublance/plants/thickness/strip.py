"""A stand's log as pieces of strip, each beside the gauge's reading of it."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.errors import SublanceError, listing
from sublance.io.order import put_in_order, take, texts
from sublance.io.reading import ReadOptions, Source, Table, find_missing_codes, read_tables
from sublance.plants.config import PlantConfig
from sublance.plants.thickness.config import model_inputs
from sublance.plants.thickness.pairing import Track

THICKNESS, READ_AT = "thickness (mm)", "gauge read at"
ROLLING, ROLL_MARK, IN_COIL = "rolling", "roll mark", "time in coil (s)"


@dataclass
class Strip:
    table: Table
    """In time order."""
    seconds: Floats | None
    config: PlantConfig
    notes: list[str]

    def __len__(self) -> int:
        return self.table.frame.height

    def first(self, rows: int) -> "Strip":
        seconds = None if self.seconds is None else self.seconds[:rows]
        return replace(self, table=take(self.table, slice(rows)), seconds=seconds)

    def numbers(self, role: str) -> Floats:
        """In the application's unit, with NaN for a logger's codes such as -9999."""
        column = self.config.one(role)
        values = self.table.numbers(column.name)
        codes = [code for code in find_missing_codes(values) if code]  # a zero is an empty stand
        return np.where(np.isin(values, codes), np.nan, values) * column.factor

    def names(self, role: str) -> pl.Series:
        """A blank counts as the name above it, as loggers write one only when it changes."""
        names = pl.Series(texts(self.table, self.config.one(role).name), dtype=pl.String)
        return names.replace("", None).fill_null(strategy="forward").fill_null("")

    def starts(self, role: str) -> Bools:
        if not self.config.name(role):
            return np.zeros(len(self), bool)
        names = self.names(role)
        return (names != names.shift()).fill_null(False).to_numpy()

    def roll_marks(self) -> Floats | None:
        """The age, or a number that stands for the rolls' name and is the same in every file."""
        if self.config.name("rolls"):
            names = self.names("rolls")
            codes = {name: zlib.crc32(name.encode()) % 100_000 for name in names.unique()}
            return names.replace_strict(codes, return_dtype=pl.Float64).to_numpy()
        return _held(self.numbers("roll_age")) if self.config.name("roll_age") else None

    def roll_changes(self) -> Bools:
        if self.config.name("rolls") or (ages := self.roll_marks()) is None:
            return self.starts("rolls")
        return np.diff(ages, prepend=ages[0]) < 0

    def rolling(self) -> Bools:
        running = np.ones(len(self), bool)
        for role, least in (("speed", 0.0), ("force", self.config.settings["least_force_mn"])):
            if self.config.name(role):
                running &= ~(_held(self.numbers(role)) <= least)
        return running

    def readings(self) -> Floats:
        """In mm. A gauge with no strip under it reads nothing, or zero."""
        if not self.table.find(self.config.one("gauge").name):
            return np.full(len(self), np.nan)
        values = self.numbers("gauge")
        if self.config.settings["reads_deviation"]:
            values = values + self.numbers("aim")
        return np.where(values > 0, values, np.nan)

    def track(self) -> Track:
        assert self.seconds is not None
        steps, rolling = np.diff(self.seconds), self.rolling()
        if len(steps) and np.mean(steps == 0) > 0.1:
            raise SublanceError(
                f"Rows of {self.table.name} share their time, so the strip cannot be followed to "
                "the gauge: export times with fractions of a second."
            )
        breaks = self.starts("coil") | self.roll_changes() | ~rolling | ~np.roll(rolling, 1)
        step = float(np.median(steps[:1000])) if len(steps) else 0.0
        return Track.of(self.seconds, _held(self.numbers("speed")), breaks, step)

    def paired(self) -> tuple[Floats, Ints]:
        """Each piece's thickness by the gauge, and the row in which it became known."""
        if not self.config.name("speed"):
            return self.readings(), np.arange(len(self))
        track, settings = self.track(), self.config.settings
        believed = track.believed(self.readings(), settings["spike_um"] / 1000)
        return track.pair(believed, settings["gauge_distance_m"])

    def seconds_in_coil(self) -> Floats:
        """The rolls swell from the head of a coil on, and shrink again in the pause after it."""
        assert self.seconds is not None
        starts = self.starts("coil") | ~np.roll(self.rolling(), 1)
        since = self.seconds - np.maximum.accumulate(
            np.where(starts, self.seconds, self.seconds[0])
        )
        return since.round(3)

    def prepared(self) -> pl.DataFrame:
        """The table that the sensors read."""
        table, (thickness, known) = self.table, self.paired()
        columns = [pl.Series(name, table.numbers(name)) for name in model_inputs(self.config)]
        columns += [pl.Series(ROLLING, self.rolling().astype(float))]
        if self.config.name("speed") and self.config.name("coil"):
            columns.append(pl.Series(IN_COIL, self.seconds_in_coil()))
        if (marks := self.roll_marks()) is not None:
            columns.append(pl.Series(ROLL_MARK, marks))
        columns.append(pl.Series(THICKNESS, thickness.round(7)))
        if coil := self.config.name("coil"):
            columns.insert(0, self.names("coil").alias(coil))
        if time := self.config.name("time"):
            assert self.seconds is not None
            clock = pl.Series(time, (self.seconds * 1e6).round().astype("datetime64[us]"))
            read_at = clock[known].alias(READ_AT).scatter(np.flatnonzero(np.isnan(thickness)), None)
            columns = [clock, *columns, read_at]
        if len({column.name for column in columns}) < len(columns):
            ours = listing([THICKNESS, READ_AT, ROLLING, ROLL_MARK, IN_COIL])
            raise SublanceError(f"An input cannot be called any of these, so rename it: {ours}.")
        return pl.DataFrame(columns).fill_nan(None)


def _held(values: Floats) -> Floats:
    return pl.Series(values, nan_to_null=True).fill_null(strategy="forward").to_numpy()


def read_strip(sources: Sequence[Source], config: PlantConfig) -> Strip:
    expected = [name for role in config.columns for name in config.names(role)]
    as_text = [*config.names("coil"), *config.names("rolls")]
    tables = read_tables(sources, ReadOptions(text=as_text), expected=expected)
    table = max(tables, key=lambda table: sum(bool(table.find(name)) for name in expected))
    notes = [f"{t.name} has other columns, and is not used." for t in tables if t is not table]
    if time := config.name("time"):
        clock = table.frame[table.column(time)]
        if clock.dtype.is_float():  # seconds from the start of the recording
            stamps = (clock * 1e6).round().cast(pl.Int64, strict=False).cast(pl.Datetime("us"))
            table = replace(table, frame=table.frame.with_columns(stamps))
    rows = put_in_order(table, time)
    notes += [note for note in rows.notes if "are in order" not in note]
    strip = Strip(rows.table, rows.seconds, config, notes)
    if config.name("coil") and strip.starts("coil").sum() > 3 * strip.names("coil").n_unique():
        raise SublanceError(
            f"The coils of {table.name} are mixed up in order of time: give a time that runs on "
            "from one coil to the next."
        )
    return strip
