"""Writes estimates to a table of the plant's database."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from sublance.base.errors import SublanceError
from sublance.base.languages import _, reworded
from sublance.base.names import match
from sublance.io.reading.database import split_name
from sublance.live.messages import MAX_TEXT, Answer

_IDS_AT_ONCE = 500  # Oracle takes no longer a list than 1,000.


def _columns(with_offsets: bool) -> list[sa.Column[Any]]:
    return [
        sa.Column("sensor", sa.Unicode(MAX_TEXT), primary_key=True),
        sa.Column("id", sa.Unicode(MAX_TEXT), primary_key=True),
        sa.Column("time", sa.DateTime(timezone=with_offsets)),
        sa.Column("group_name", sa.Unicode(MAX_TEXT)),
        *(sa.Column(name, sa.Double) for name in ("estimate", "low", "high")),
        sa.Column("status", sa.Unicode(40)),
        sa.Column("reason", sa.UnicodeText),
        sa.Column("outputs", sa.UnicodeText),
    ]


def existing_table(connection: sa.Connection, name: str) -> sa.Table | None:
    """It is refused if its rows could not be told apart, since it may then be some other table."""
    schema, own = split_name(name)
    if not sa.inspect(connection).has_table(own, schema):
        return None
    table = sa.Table(own, sa.MetaData(), schema=schema, autoload_with=connection)
    names = table.columns.keys()
    if not all(match(needed, names) for needed in ("sensor", "id", "status")):
        raise SublanceError(
            _(
                "The table {table} needs the columns sensor, id and status, or else name a new "
                "table.",
                table=name,
            )
        )
    return table


def write_estimates(
    connection: sa.Connection, name: str, sensor: str, answers: Sequence[Answer]
) -> None:
    """An answer that was written just before a crash is written over itself."""
    rows = [_row(sensor, answer) for answer in answers]
    table = existing_table(connection, name)
    if table is None:
        schema, own = split_name(name)
        columns = _columns(with_offsets=rows[0]["time"].tzinfo is not None)
        table = sa.Table(own, sa.MetaData(), *columns, schema=schema)
        table.create(connection)
    theirs = table.columns.keys()
    ours = {
        found: own
        for own in {name for row in rows for name in row}
        if (found := match(own, theirs))
    }
    sensors, ids = (table.columns[str(match(own, theirs))] for own in ("sensor", "id"))
    for start in range(0, len(rows), _IDS_AT_ONCE):
        some = rows[start : start + _IDS_AT_ONCE]
        connection.execute(
            table.delete().where(sensors == sensor, ids.in_([row["id"] for row in some]))
        )
        cells = [
            {found: _as_kept(row.get(own), table.columns[found]) for found, own in ours.items()}
            for row in some
        ]
        connection.execute(table.insert(), cells)


def _row(sensor: str, answer: Answer) -> dict[str, Any]:
    """An output also goes into a column of its own name, if the table has one."""
    outputs = answer.get("outputs", {})
    return {
        **outputs,
        **{name: answer.get(name) for name in ("id", "estimate", "low", "high", "status")},
        "reason": reworded(answer.get("reason")),
        "sensor": sensor,
        "time": datetime.fromisoformat(answer["time"]),
        "group_name": answer.get("group"),
        "outputs": json.dumps(outputs, ensure_ascii=False) if outputs else None,
    }


def _as_kept(cell: object, column: sa.Column[Any]) -> object:
    is_text = isinstance(column.type, sa.String)
    return cell.isoformat(" ") if isinstance(cell, datetime) and is_text else cell
