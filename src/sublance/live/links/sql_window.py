"""Reads the rows of a table or query from a little before its watermark on."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

import polars as pl
import sqlalchemy as sa

from sublance.base.errors import SublanceError, unknown_column
from sublance.base.languages import _
from sublance.base.lengths import rows_and_seconds
from sublance.base.names import match
from sublance.io.reading.database import as_typed, everything_in, fetched, found_table
from sublance.live.links.table_settings import Read

_LOOK_BACK_SECONDS, _LOOK_BACK_NUMBERS = 86400.0, 1000
_MOST_ROWS_WITH_NO_WATERMARK = 20_000
_NEWEST_ROWS = 20
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")

Watermark = str | float | None
"""A time in ISO 8601, or a number."""


class Window(NamedTuple):
    frame: pl.DataFrame
    column: str | None
    """That of the watermark. Without one, the frame holds all the rows."""
    watermark: Watermark
    """Where the next read is to go on from."""


def read_window(
    connection: sa.Connection,
    read: Read,
    name: str,
    clocks: list[str],
    watermark: Watermark,
    history_end: datetime | None,
) -> Window:
    """Read the rows that may be new or changed since the last read.

    Args:
        connection: In a transaction.
        read: The table or query.
        name: What messages call it.
        clocks: The columns to take for the watermark if `read` names none, the best first.
        watermark: That of the last read.
        history_end: Where the sensors' history ends, from which a first read goes on.
    """
    rows: sa.FromClause
    if read.table:
        rows, key = found_table(connection, read.table)
    else:
        rows, key = as_typed(str(read.query)).columns().subquery("q"), []
    everything = everything_in(rows)
    names = list(connection.execute(everything.where(sa.false())).keys())
    wanted = [read.watermark] if read.watermark else clocks
    found = next(filter(None, (match(each, names) for each in wanted)), None)
    if found is None:
        if read.watermark:
            raise unknown_column(name, read.watermark, names)
        return Window(
            _all_of(connection, everything.order_by(*map(sa.column, key)), name), None, None
        )

    column = sa.column(found, sa.types.NullType())
    newest = sa.select(column).select_from(rows).where(column.is_not(None)).order_by(column.desc())
    latest = connection.execute(newest.limit(_NEWEST_ROWS)).scalars().all()
    if not latest:
        return Window(pl.DataFrame(), found, watermark)
    look_back, reached = _look_back(read, latest[0], found), _reached(latest, read, found)
    start = reached
    if watermark is not None and isinstance(watermark, str) == isinstance(reached, datetime):
        # The lower of the two, since a table may have been emptied, or restored from a backup.
        start = min(reached, _like(reached, watermark))
    elif isinstance(reached, datetime) and history_end:
        start = min(reached, _like(reached, history_end.isoformat()))
    since = _as_stored(start - look_back, latest[0])
    ordered = everything.where(column >= since).order_by(column, *map(sa.column, key))
    kept = reached.isoformat() if isinstance(reached, datetime) else reached
    return Window(fetched(connection, ordered, name), found, kept)


def _all_of(connection: sa.Connection, everything: sa.Select[Any], name: str) -> pl.DataFrame:
    frame = fetched(connection, everything.limit(_MOST_ROWS_WITH_NO_WATERMARK + 1), name)
    if frame.height > _MOST_ROWS_WITH_NO_WATERMARK:
        raise SublanceError(
            _(
                "{source} has over {limit:,} rows, too many to read at each poll: name a "
                "watermark, which is a column that rises with new rows.",
                source=name,
                limit=_MOST_ROWS_WITH_NO_WATERMARK,
            )
        )
    return frame


def _mark(cell: object, column: str) -> Any:
    """A watermark's cell as a time or a number."""
    if isinstance(cell, str) and _ISO_DATE.match(cell):
        with suppress(ValueError):
            return datetime.fromisoformat(cell)
    if isinstance(cell, date):
        return cell if isinstance(cell, datetime) else datetime(cell.year, cell.month, cell.day)
    if isinstance(cell, int | float | Decimal):
        return int(cell) if cell == int(cell) else float(cell)
    raise SublanceError(
        _(
            "{column} holds {cell!r}, so it cannot be a watermark: name a column of times or "
            "numbers. Times that are kept as text must begin as 2026-03-14 does.",
            column=column,
            cell=cell,
        )
    )


def _look_back(read: Read, cell: object, column: str) -> Any:
    count, seconds = rows_and_seconds(read.look_back or 0)
    if not isinstance(_mark(cell, column), datetime):
        return count or seconds or _LOOK_BACK_NUMBERS
    if count:
        raise SublanceError(
            _('{column} holds times, so give look_back as a duration, such as "1d".', column=column)
        )
    return timedelta(seconds=seconds or _LOOK_BACK_SECONDS)


def _reached(latest: Any, read: Read, column: str) -> Any:
    """One mistyped year or number must not put the watermark beyond all the rows to come."""
    marks = [_mark(cell, column) for cell in latest]
    if isinstance(marks[0], datetime):
        now = datetime.now(marks[0].tzinfo)
        marks = [mark for mark in marks if mark <= now] or [now]
    newest, second = marks[0], marks[1] if len(marks) > 1 else marks[0]
    return min(newest, second + _look_back(read, latest[0], column))


def _like(reached: Any, watermark: str | float) -> Any:
    """A stored watermark, with an offset if and only if the column's times have one."""
    if not isinstance(watermark, str):
        return watermark
    moment = datetime.fromisoformat(watermark)
    if reached.tzinfo is None:
        return moment.replace(tzinfo=None)
    return moment if moment.tzinfo else moment.replace(tzinfo=reached.tzinfo)


def _as_stored(since: Any, cell: object) -> object:
    """Times in text may have a T or a blank after the date, so only the date can be compared."""
    if isinstance(cell, str):
        return since.date().isoformat()
    return since.date() if type(cell) is date else since
