"""Lengths of time, which are written much as times of day are."""

import re

import numpy as np
import polars as pl

from sublance.base.arrays import Floats
from sublance.base.languages import _
from sublance.io.reading.draft import Column, ReadJob
from sublance.io.reading.spelling import START_OR_END, plain
from sublance.io.reading.stamps import DAY, to_moments

_AMOUNT = r"[0-9]+(?:[.,][0-9]+)?"
_WITH_COLONS = (
    r"^(?:(?P<days>[0-9]+) days?,? )?(?P<hours>[0-9]{1,4}):(?P<minutes>[0-5]?[0-9])"
    rf"(?::(?P<seconds>{_AMOUNT}))?$"
)
_WITH_WORDS = (
    r"^(?:(?P<hours>[0-9]+) ?(?:h|hrs?|小时|ч)\.? ?)?"
    r"(?P<minutes>[0-9]+) ?(?:m|min|分钟?|мин)\.? ?"
    rf"(?:(?P<seconds>{_AMOUNT}) ?(?:s|sec|秒|с|сек)\.?)?$"
)
_SECONDS_IN = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}
_HOUR = 3600
_DURATION_NAME = re.compile(
    r"(?i)duration|elapsed|tap.to.tap|时长|持续|[用耗历]时|周期|间隔|длительн|продолжительн"
)
_CLOCK_NAME = re.compile(
    r"(?i)^(?:time|时间|время)(?:_\d+)?$|stamp|clock|of day|sampl|时刻|[取采]样|отбор|проб"
)
_SAMPLE = 20
_FEWEST_ROWS, _TELLING_ROWS = 5, 40


def find_durations(columns: list[Column], job: ReadJob) -> dict[Column, pl.Series]:
    """The columns that hold durations, each with its values in seconds."""
    date = next((column for column in columns if column.is_time), None)
    found = {}
    for column in columns:
        if not column.is_text or job.keeps_text(column.name):
            continue
        sample = column.cells.drop_nulls().head(_SAMPLE)
        if _is_spelled(sample, _WITH_COLONS):
            seconds = _seconds(column.cells, _WITH_COLONS)
            if _is_duration(column.name, seconds.to_numpy(), date, job):
                found[column] = seconds
        # A single amount, as in "16 min", is a number with its unit.
        elif sample.str.contains("[0-9][^0-9.,]+[0-9]").any() and _is_spelled(sample, _WITH_WORDS):
            found[column] = _seconds(column.cells, _WITH_WORDS)
    return found


def read_durations(durations: dict[Column, pl.Series], job: ReadJob) -> None:
    for column, seconds in durations.items():
        first = seconds.is_not_null().arg_true()[0]
        job.notes.append(
            _(
                "Column {column!r} holds durations, so {cell} is {seconds:g} seconds.",
                column=column.name,
                cell=column.cells[first],
                seconds=seconds[first],
            )
        )
        column.become(seconds)
        column.unit = "s"


def _is_spelled(sample: pl.Series, pattern: str) -> bool:
    matching = plain(sample).str.contains(pattern).sum()
    return matching > 0 and 2 * matching >= len(sample)


def _seconds(cells: pl.Series, pattern: str) -> pl.Series:
    parts = plain(cells).str.extract_groups(pattern).struct.unnest()
    amounts = (
        pl.col(name).str.replace(",", ".").cast(pl.Float64) * _SECONDS_IN[name]
        for name in parts.columns
    )
    total = pl.when(pl.col("minutes").is_not_null()).then(pl.sum_horizontal(amounts))
    return parts.select(total).to_series()


def _is_duration(name: str, seconds: Floats, date: Column | None, job: ReadJob) -> bool:
    """Names such as "Blow time" and "Tap time" leave it open, and then the values decide.

    Times of day run one way within a date and spread over the day. Durations do neither.
    """
    if _DURATION_NAME.search(name):
        return True
    if _CLOCK_NAME.search(name) or START_OR_END.search(name):
        return False
    if job.expects(name) and len(seconds) < _TELLING_ROWS:
        return True  # These are a few new rows, for a sensor that has the column as an input.
    known = np.isfinite(seconds)
    days = to_moments(date.cells.forward_fill()) // DAY if date else np.zeros(len(seconds), int)
    seconds, days = seconds[known], days[known]
    if np.mean(seconds > 24 * _HOUR) > 0.2:
        return True
    if len(seconds) < _FEWEST_ROWS:
        return False
    low, high = np.quantile(seconds, [0.05, 0.95])
    if len(np.unique(days)) >= _FEWEST_ROWS and low < high < 3 * _HOUR:
        return True  # no plant works only in the small hours, day after day
    if _disorder(np.diff(seconds)[np.diff(days) == 0]) < 0.25:
        return False
    # In a shuffled file the times of day are out of order too, but then so are the dates.
    dates_in_order = _disorder(np.diff(days)) < 0.05
    return bool(high < 3 * _HOUR or (dates_in_order and high - low < 10 * _HOUR))


def _disorder(steps: Floats) -> float:
    """The share of the steps that go against the others: 0 if sorted, and 0.5 if shuffled."""
    rises, falls = int(np.sum(steps > 0)), int(np.sum(steps < 0))
    return min(rises, falls) / max(rises + falls, 1)
