"""Pairs a table of amounts with its twin, which gives the time of each under the same heading."""

import re
from dataclasses import replace

import polars as pl

from sublance.base.languages import _
from sublance.base.names import fold
from sublance.engine.layout import Join
from sublance.io.order import texts
from sublance.io.reading import Table

_TIME_WORDS = re.compile(r"time|date|stamp|at|时间|时刻|加入|время|дата|[\W_]")


def is_time_of(time: str, amount: str) -> bool:
    """Whether a column's name says that it holds the times of these amounts.

    >>> is_time_of("Lime time", "Lime"), is_time_of("石灰加入时间", "石灰")
    (True, True)
    """
    name = fold(re.sub(r"\s*[(（\[].*", "", amount))
    return (
        bool(name)
        and name in fold(time)
        and not _TIME_WORDS.sub("", fold(time).replace(name, "", 1))
    )


def with_twins_paired(tables: list[Table], key: str | None) -> list[Table]:
    """Each twin's times join its amounts' table, as `Lime time` beside `Lime`."""
    keyed = [table for table in tables if key and table.find(key)]
    paired = {table: table for table in tables}
    for twin in keyed:
        for amounts in keyed:
            are_free = twin is not amounts and {twin, amounts} <= paired.keys()
            if are_free and (names := _shared(amounts, twin, str(key))):
                paired[amounts] = _joined(amounts, twin, names, str(key))
                del paired[twin]
    return list(paired.values())


def with_blank_times(table: Table, join: Join) -> Table:
    """Amounts that are all blank need no times, and their twin cannot be told from them."""
    ends = join.events.ends if join.events else {}
    blank = [
        join.columns[end]
        for amount, end in ends.items()
        if is_time_of(join.columns[end], join.columns[amount])
        and not table.find(join.columns[end])
        and (own := table.find(join.columns[amount]))
        and not table.frame[own].count()
    ]
    if not blank:
        return table
    times = [pl.lit(None, pl.Datetime("us")).alias(name) for name in blank]
    return replace(table, frame=table.frame.with_columns(times), times=[*table.times, *blank])


def _shared(amounts: Table, twin: Table, key: str) -> dict[str, str]:
    """The amount that each of the twin's columns gives the time of, if all of them give one."""
    others = [column for column in twin.frame if column.name != twin.column(key)]
    if not twin.times or any(column.dtype != pl.Datetime and column.count() for column in others):
        return {}
    numbers = [name for name in amounts.frame.columns if name not in amounts.times]
    found = {}
    for column in others:
        own = amounts.find(column.name) or next(
            (n for n in numbers if is_time_of(column.name, n)), None
        )
        if own not in numbers:
            return {}
        found[column.name] = str(own)
    return found


def _joined(amounts: Table, twin: Table, names: dict[str, str], key: str) -> Table:
    """Where a heat has several rows in both tables, they go together in their order."""

    def labels(table: Table) -> pl.DataFrame:
        keys = pl.DataFrame({"key": list(map(fold, texts(table, key)))}, {"key": pl.String})
        return keys.with_columns(turn=pl.int_range(pl.len()).over("key"))

    both = labels(amounts).join(
        labels(twin).with_row_index(), ["key", "turn"], "left", maintain_order="left"
    )
    places, new = both["index"], {time: f"{amount} time" for time, amount in names.items()}
    times = [
        twin.frame[time].cast(pl.Datetime("us")).gather(places).alias(new[time]) for time in new
    ]
    rows = places.fill_null(0).to_numpy()
    note = _("{times} gives the times of {amounts}.", times=twin.name, amounts=amounts.name)
    return replace(
        amounts,
        frame=amounts.frame.with_columns(times),
        times=[*amounts.times, *new.values()],
        offsets=amounts.offsets | {new[time]: kept[rows] for time, kept in twin.offsets.items()},
        notes=[*amounts.notes, *twin.notes, note],
    )
