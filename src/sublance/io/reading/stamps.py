"""The parts of written dates and times, and the moments that they make."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from sublance.base.arrays import Bools, Ints
from sublance.io.reading.spelling import CLOCK, MONTHS, STAMP, plain

SECOND = 1_000_000  # moments are in microseconds
DAY = 86_400 * SECOND
NO_TIME = np.iinfo(np.int64).min  # NumPy's NaT
YEARS = (1900, 2200)


@dataclass
class Stamps:
    """A column's distinct dates, their order of parts still open. An absent part is -1."""

    first: Ints  # the first cell that holds each
    index: Ints  # which of them each cell holds
    parts: dict[str, Ints]
    year_first: Bools  # 2026-03-04, which reads one way only
    month_first: Bools  # Mar 4, 2026, likewise
    dotted: bool
    named: bool  # 04-Mar-26
    clock: Ints
    offsets: Ints | None

    def moments(self, order: str) -> Ints:
        a, b, c = (self.parts[name] for name in "abc")
        by_year = self.year_first | ((order == "ymd") & ~self.month_first & (c < 100))
        by_month = self.month_first | ((order == "mdy") & ~by_year & (not self.named))
        year = np.where(by_year, a, c)
        year = year + np.select([year < 0, year < 70, year < 100], [0, 2000, 1900], 0)
        month = np.where(by_month, a, b)
        day = np.where(by_year, c, np.where(by_month, b, a))
        months = ((year - 1970) * 12 + month - 1).astype("M8[M]")
        days = months.astype("M8[D]") + (day - 1)
        valid = (days.astype("M8[M]") == months) & (month >= 1) & (month <= 12) & (self.clock >= 0)
        valid &= (year >= YEARS[0]) & (year < YEARS[1])
        return np.where(valid, days.astype(np.int64) * DAY + self.clock, NO_TIME)


def split_stamps(cells: pl.Series) -> Stamps:
    cells = cells.fill_null("")
    first = cells.arg_unique()  # a long export repeats each time for every tag
    index = cells.replace_strict(cells.gather(first), pl.int_range(len(first), eager=True))
    groups = _groups(cells.gather(first), STAMP)
    named = {name: groups[name].str.contains("^[^0-9]").fill_null(False) for name in "ab"}
    parts = {name: _integers(groups[name]) for name in "abc"}
    for name, is_named in named.items():
        if is_named.any():
            months = groups[name].str.head(3).replace_strict(MONTHS, default=-1)
            parts[name] = np.where(is_named.to_numpy(), _integers(months), parts[name])
    year_first = (parts["a"] > 99) | groups["mark"].str.contains("年").fill_null(False).to_numpy()
    # 1.2.3 is a section and 12 3 45 three numbers: a year has two digits, and blanks a month name.
    short = (groups["c"].str.len_bytes() < 2) & (groups["a"].str.len_bytes() < 2)
    spaced = (groups["mark"] == " ") & ~named["a"] & ~named["b"]
    parts["b"] = np.where((short | spaced).fill_null(False).to_numpy(), -1, parts["b"])
    clock, offsets = _clock(groups)
    return Stamps(
        first=_integers(first),
        index=_integers(index),
        parts=parts,
        year_first=year_first,
        month_first=named["a"].to_numpy(),
        dotted=bool((groups["mark"] == ".").any()),
        named=bool(named["b"].any()),
        clock=clock,
        offsets=offsets,
    )


def times_of_day(cells: pl.Series) -> tuple[Ints, Ints | None]:
    """Each cell's time since midnight, or -1, and its offset from UTC if any has one."""
    groups = _groups(cells, CLOCK)
    clock, offsets = _clock(groups)
    return np.where(groups["hour"].is_null().to_numpy(), -1, clock), offsets


def to_series(moments: Ints) -> pl.Series:
    return pl.Series(moments.view("M8[us]"))


def to_moments(times: pl.Series) -> Ints:
    return times.cast(pl.Int64).fill_null(NO_TIME).to_numpy()


def _groups(cells: pl.Series, pattern: str) -> pl.DataFrame:
    return plain(cells).str.extract_groups(f"^{pattern}$").struct.unnest()


def _integers(text: pl.Series, absent: int = -1) -> Ints:
    return text.cast(pl.Int64, strict=False).fill_null(absent).to_numpy()


def _clock(groups: pl.DataFrame) -> tuple[Ints, Ints | None]:
    hour, minute, second = (_integers(groups[name], 0) for name in ("hour", "minute", "second"))
    half = groups["after"].fill_null(groups["before"])
    afternoon = half.is_in(["pm", "下午"]).fill_null(False).to_numpy()
    hour = np.where(half.is_not_null().to_numpy() & (hour <= 12), hour % 12 + 12 * afternoon, hour)
    fraction = _integers(groups["fraction"].str.pad_end(6, "0").str.head(6), 0)
    clock = ((hour * 60 + minute) * 60 + second) * SECOND + fraction
    clock[(clock > DAY) | (minute > 59) | (second > 60)] = -1  # 24:00 is the day's end
    zones = {zone: _offset(zone) for zone in groups["zone"].drop_nulls().unique()}
    if not zones:
        return clock, None
    offsets = groups["zone"].replace_strict(zones, default=None)
    return clock, _integers(offsets.forward_fill().backward_fill())


def _offset(zone: str) -> int:
    """Seconds ahead of UTC.

    >>> _offset("z"), _offset("+08:00"), _offset("utc+3"), _offset("-0330")
    (0, 28800, 10800, -12600)
    """
    digits = "".join(filter(str.isdigit, zone)) or "0"
    hours, minutes = divmod(int(digits), 100) if len(digits) > 2 else (int(digits), 0)
    return (-60 if "-" in zone else 60) * (hours * 60 + minutes)
