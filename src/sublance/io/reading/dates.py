"""Which columns are times, and which part of a date is the day."""

import re

import numpy as np
import polars as pl

from sublance.base.arrays import Ints
from sublance.base.errors import SublanceError, one_of
from sublance.base.languages import N_, _, joined
from sublance.io.options import DATE_ORDERS
from sublance.io.reading.draft import Column, ReadJob
from sublance.io.reading.numbers import to_numbers
from sublance.io.reading.options import AmbiguousError
from sublance.io.reading.spelling import TIME_NAME, kind
from sublance.io.reading.stamps import (
    DAY,
    NO_TIME,
    SECOND,
    YEARS,
    Stamps,
    split_stamps,
    to_series,
)

_ISO = re.compile(r"\d{4}-\d\d-\d\d([ T])\d\d:\d\d:\d\d(\.\d+)?")
_PACKED = r"^((?:19|20)\d\d)([01]\d)([0-3]\d)(?:[T _]?(\d\d):?(\d\d):?(\d\d)?)?(?:\.0)?$"
_DATE_NAME = re.compile(r"(?i)date|stamp|日期|дата")
_SERIALS = (32_874, 62_093)  # Excel's days from 1990 to 2070
_EXCEL_1970 = 25_569
_IN_WORDS = {"dmy": N_("day first"), "mdy": N_("month first"), "ymd": N_("year first")}


def read_dates(columns: list[Column], job: ReadJob) -> None:
    """Turn the columns that hold dates into Datetime, and count the words among them."""
    written: dict[Column, Stamps] = {}
    for column in columns:
        if column.is_time:
            column.become(_within_years(column.cells))
        elif column.filled and not job.keeps_text(column.name):
            cells = _unpacked(column) if TIME_NAME.search(column.name) else column.cells
            if cells.dtype == pl.String and are_mostly_times(cells):
                if not _read_iso(column, cells):
                    written[column] = split_stamps(cells)
            elif TIME_NAME.search(column.name):
                _read_count(column, job)

    # A table writes all its dates one way, so an order that suits every column is preferred.
    possible = {column: _by_order(column, stamps, job) for column, stamps in written.items()}
    possible = {column: orders for column, orders in possible.items() if orders}
    shared = set(DATE_ORDERS).intersection(*possible.values())
    for column, orders in possible.items():
        fitting = {order: orders[order] for order in orders if order in shared} or orders
        stamps = written[column]
        moments = fitting[_choose(column, fitting, stamps, job)]
        column.offsets = None if stamps.offsets is None else stamps.offsets[stamps.index]
        column.become(to_series(moments[stamps.index]))


def are_mostly_times(cells: pl.Series) -> bool:
    """Whether half of a sample of the text is times, leaving failed readings aside."""
    filled = cells.drop_nulls()
    kinds = [kind(cell) for cell in filled.gather_every(len(filled) // 15 + 1)]
    return "time" in kinds and 2 * kinds.count("time") >= len(kinds) - kinds.count("state")


def _unpacked(column: Column) -> pl.Series:
    """20260314 and 20260314115000 as dates, which only a column's name can justify."""
    if not re.match(_PACKED, str(column.cells.drop_nulls()[0])):
        return column.cells
    text = column.cells.cast(pl.String).str.replace(_PACKED, "$1-$2-$3 $4:$5:$6")
    return text.str.strip_chars_end(": ")


def _within_years(times: pl.Series) -> pl.Series:
    """Databases write the year 1 or 9999 for no date."""
    wild = ~times.dt.year().is_between(*YEARS, closed="left").fill_null(times.is_null())
    return times.clone().scatter(wild.arg_true(), None) if wild.any() else times


def _read_iso(column: Column, cells: pl.Series) -> bool:
    """The commonest spelling has a parser that is ten times faster than the general one."""
    first = _ISO.fullmatch(cells.drop_nulls()[0])
    if not first:
        return False
    pattern = f"%Y-%m-%d{first[1]}%H:%M:%S{'%.f' if first[2] else ''}"
    times = _within_years(cells.str.to_datetime(pattern, time_unit="us", strict=False, cache=False))
    if times.null_count() == cells.null_count():
        column.cells = times
    return column.is_time


def _read_count(column: Column, job: ReadJob) -> None:
    """Excel's days or Unix time, where a column is named as a time and holds nothing else."""
    values = to_numbers(column.cells, None) if column.is_text else column.cells
    known = values.drop_nulls().to_numpy()
    if len(known) < 0.9 * column.filled or re.search(r"(?i)[\W_]m?s(ec)?\W*$", column.name):
        return
    low, high = known.min(), known.max()
    if _SERIALS[0] <= low and high < _SERIALS[1] and not column.unit:
        step = np.median(np.abs(np.diff(known))) if len(known) > 1 else 0
        if not _DATE_NAME.search(column.name) and (step >= 1 or (known % 1 == 0).all()):
            return  # as likely seconds since the start of the day
        seconds = (values - _EXCEL_1970) * (DAY / SECOND)
        note = _("Column {column!r} holds Excel's day numbers.", column=column.name)
    elif scale := next((unit for unit in (1, 1000) if unit * 1e9 <= low <= high < unit * 3e9), 0):
        seconds = values / scale
        note = _("Column {column!r} holds Unix time, and is shown in UTC.", column=column.name)
    else:
        return
    # Days to five decimals are good to a second, so finer parts are kept only where rows need them.
    rounded = seconds.round(0 if seconds.round().n_unique() == seconds.n_unique() else 3)
    column.become((rounded * SECOND).round().cast(pl.Int64).cast(pl.Datetime("us")))
    job.notes.append(note)


def _by_order(column: Column, stamps: Stamps, job: ReadJob) -> dict[str, Ints]:
    """The moments under each order that reads the most cells. Empty if these are not dates."""
    every = {order: stamps.moments(order) for order in DATE_ORDERS}
    valid = {order: moments != NO_TIME for order, moments in every.items()}
    best = max(DATE_ORDERS, key=lambda order: valid[order].sum())
    if 2 * valid[best][stamps.index].sum() < column.filled:
        return {}
    order = job.options.date_order or best
    # A date that only another order can read shows that the column mixes two orders.
    rivals: tuple[str, ...] = ()
    if valid[order].sum() < valid[best].sum():
        rivals = DATE_ORDERS
    elif (order, best) != ("ymd", "ymd"):
        rivals = ("dmy", "mdy")
    for rival in rivals:
        if len(strays := np.flatnonzero(valid[rival] & ~valid[order])):
            if not (
                job.options.date_order or (stamps.clock > 0).any() or TIME_NAME.search(column.name)
            ):
                return {}  # numbers like 12-3-45 that only look like dates
            at = int(stamps.first[strays[0]])
            fault = _(
                "{source}, row {row}: {cell!r} in column {column!r} cannot be read {order}.",
                source=job.name,
                row=column.rows[at],
                cell=column.cells[at],
                column=column.name,
                order=_(_IN_WORDS[order]),
            )
            if job.options.date_order:
                raise SublanceError(joined([fault, _("Check --date-order.")]), option="date_order")
            raise SublanceError(joined([fault, _("Write all dates one way.")]))
    most = [order for order in DATE_ORDERS if valid[order].sum() == valid[best].sum()]
    if ((stamps.parts["c"] > 99) & ~stamps.month_first).any() and len(most) > 1:
        most = [order for order in most if order != "ymd"]  # the year is plainly last
    return {order: every[order] for order in ([order] if job.options.date_order else most)}


def _choose(column: Column, orders: dict[str, Ints], stamps: Stamps, job: ReadJob) -> str:
    """Which of these orders is meant. The table's other columns then follow it."""
    first, *others = orders
    alike = all(np.array_equal(orders[first], orders[order]) for order in others)
    if alike and (others or (stamps.year_first | stamps.month_first | stamps.named).all()):
        return first  # this column says nothing about the order
    order = next((o for o in (job.decided.date_order, job.earlier.date_order) if o in orders), None)
    if not others:
        order = first
    elif order is None and "dmy" in orders and stamps.named:
        return "dmy"
    elif order is None:
        spreads = {order: _spread(moments) for order, moments in orders.items()}
        order, runner_up = sorted(spreads, key=spreads.__getitem__)[:2]
        if 1.5 * spreads[order] < spreads[runner_up]:
            if order != "dmy" or not stamps.dotted:
                job.notes.append(
                    _(
                        "Dates are read {order}, which makes the steps between rows even; "
                        "--date-order overrules that.",
                        order=_(_IN_WORDS[order]),
                    )
                )
        elif stamps.dotted and "dmy" in orders:
            order = "dmy"  # Those who write dates with points put the day first.
        else:
            at = int(stamps.first[np.argmax(orders[order] != orders[runner_up])])
            raise _which_is_the_day(column, at, list(orders), job)
    job.decided.date_order = order
    return order


def _which_is_the_day(column: Column, at: int, orders: list[str], job: ReadJob) -> AmbiguousError:
    choices = [
        _("--date-order {code} ({order})", code=code, order=_(_IN_WORDS[code])) for code in orders
    ]
    return AmbiguousError(
        _(
            "{source}, row {row}: which is the day in {cell!r}? No date in column {column!r} "
            "shows it. Give {choices}.",
            source=job.name,
            row=column.rows[at],
            cell=column.cells[at],
            column=column.name,
            choices=one_of(choices),
        ),
        option="date_order",
    )


def _spread(moments: Ints) -> float:
    """The mean step over the usual one. Taking the month for the day puts a leap in every night."""
    steps = np.diff(np.unique(moments[moments != NO_TIME]))
    return float(steps.mean() / np.median(steps)) if len(steps) else 1.0
