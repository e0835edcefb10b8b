"""Reads a database's rows as a frame, through SQLAlchemy."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import polars as pl
import sqlalchemy as sa

from sublance.base.errors import SublanceError, listing
from sublance.base.languages import _, joined
from sublance.base.names import match
from sublance.io.database_url import PASSWORD_VARIABLE, Selection, file_of, without_password
from sublance.io.reading import limits

_CELLS_AT_ONCE = 500_000
_PATIENCE_SECONDS = 10
_TYPES: dict[type, Any] = {
    float: pl.Float64,
    int: pl.Int64,
    bool: pl.Boolean,
    str: pl.String,
    datetime: pl.Datetime("us"),
    date: pl.Date,
    time: pl.Time,
    timedelta: pl.Duration("us"),
}
_NOT_CELLS = {bytes, bytearray, memoryview, dict, list}


class Database:
    def __init__(self, url: str, password_env: str | None = None) -> None:
        """Nothing is connected yet. The URL may name the password's variable, as `password_env`."""
        self.name = without_password(url).partition("?")[0]
        try:
            parsed = sa.make_url(url)
            self._password_env = password_env or str(
                parsed.query.get("password_env", PASSWORD_VARIABLE)
            )
            self._engine = self._engine_for(parsed.difference_update_query(["password_env"]))
        except (sa.exc.ArgumentError, ValueError):
            raise SublanceError(
                _(
                    "{url} is no URL of a database that is known here. Write it as in "
                    "postgresql://user@server/database or sqlite:///plant.db.",
                    url=self.name,
                )
            ) from None
        except ImportError as error:
            raise SublanceError(
                _(
                    "{url} needs the driver {driver}: install it, or name another in the URL, as "
                    "in mysql+pymysql://.",
                    url=self.name,
                    driver=error.name,
                )
            ) from None
        self._file = file_of(url)

    def _engine_for(self, url: sa.URL) -> sa.Engine:
        backend, options = url.get_backend_name(), dict[str, object]()
        if backend != "sqlite" and (password := os.environ.get(self._password_env)):
            url = url.set(password=password)
        if backend == "postgresql" and url.get_driver_name().startswith("psycopg"):
            # Without these, a server that is cut off is waited for during hours.
            options = {"connect_timeout": _PATIENCE_SECONDS, "keepalives_idle": _PATIENCE_SECONDS}
            options |= {"keepalives_interval": _PATIENCE_SECONDS, "application_name": "sublance"}
        options = {name: value for name, value in options.items() if name not in url.query}
        return sa.create_engine(url, connect_args=options, pool_pre_ping=True, hide_parameters=True)

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """One transaction, which is never committed, and read-only where the database can."""
        with self._connection() as connection:
            backend = connection.dialect.name
            if backend == "sqlite":
                connection.exec_driver_sql("PRAGMA query_only = ON")
            elif backend in ("postgresql", "oracle", "mysql", "mariadb"):
                connection.exec_driver_sql("SET TRANSACTION READ ONLY")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """One transaction, which is committed if all goes well."""
        with self._connection() as connection:
            if connection.dialect.name == "sqlite":
                connection.exec_driver_sql("PRAGMA query_only = OFF")
            yield connection
            connection.commit()

    @contextmanager
    def _connection(self) -> Iterator[sa.Connection]:
        if self._file and not self._file.is_file():  # SQLite would make an empty one.
            raise UnreachableError(
                _(
                    "Cannot connect to {url}: there is no file {path}.",
                    url=self.name,
                    path=self._file,
                )
            )
        try:
            connection = self._engine.connect()
        except sa.exc.SQLAlchemyError as error:
            cause = self._cause(error)
            sentences = [_("Cannot connect to {url}: {cause}.", url=self.name, cause=cause)]
            if "password" in cause.casefold():
                sentences.append(
                    _(
                        "The password is taken from the variable {variable}.",
                        variable=self._password_env,
                    )
                )
            raise UnreachableError(joined(sentences)) from None
        try:
            with connection:
                yield connection
        except sa.exc.SQLAlchemyError as error:
            is_lost = getattr(error, "connection_invalidated", False)
            kind = UnreachableError if is_lost else SublanceError
            raise kind(_("{url} says: {cause}.", url=self.name, cause=self._cause(error))) from None

    def _cause(self, error: sa.exc.SQLAlchemyError) -> str:
        """The driver's own first line. A driver might quote the password in it."""
        said = str(getattr(error, "orig", None) or error).strip().partition("\n")[0].rstrip(".")
        password = os.environ.get(self._password_env)
        return said.replace(password, "***") if password else said


class UnreachableError(SublanceError):
    """There is no connection to the database, as opposed to a query that it refuses."""


def frame_of(rows: Selection, name: str) -> pl.DataFrame:
    database = Database(rows.url)
    try:
        with database.reading() as connection:
            if rows.query:
                return fetched(connection, as_typed(rows.query), name)
            table, key = found_table(connection, str(rows.table))
            # A database keeps its rows in no order, and a table may have nothing else to go by.
            return fetched(connection, everything_in(table).order_by(*map(sa.column, key)), name)
    finally:
        database.close()


def as_typed(query: str) -> sa.TextClause:
    """SQLAlchemy would take the colon of '12:00' for the mark of a parameter."""
    return sa.text(query.strip().rstrip(";").replace(":", r"\:") + "\n")


def everything_in(rows: sa.FromClause) -> sa.Select[Any]:
    return sa.select(sa.literal_column("*")).select_from(rows)


def found_table(connection: sa.Connection, name: str) -> tuple[sa.TableClause, list[str]]:
    """The table or view that is meant, in any letter case; and the columns of its primary key."""
    inspector, (schema, own) = sa.inspect(connection), split_name(name)
    if schema:
        schema = match(schema, inspector.get_schema_names()) or schema
    known = [*inspector.get_table_names(schema), *inspector.get_view_names(schema)]
    own = match(own, known) or own
    if not inspector.has_table(own, schema):
        raise SublanceError(
            _(
                "The database has no table {name!r}. It has: {tables}.",
                name=name,
                tables=listing(known, 30),
            )
        )
    key = inspector.get_pk_constraint(own, schema)["constrained_columns"]
    return sa.table(own, schema=schema), key


def split_name(name: str) -> tuple[str | None, str]:
    """A table's schema, if it is given, and its own name."""
    schema, _dot, own = name.rpartition(".")
    return schema or None, own


def fetched(connection: sa.Connection, statement: sa.Executable, name: str) -> pl.DataFrame:
    """The rows come in chunks, so that only one chunk is ever held as Python's objects."""
    with connection.execute(statement, execution_options={"stream_results": True}) as result:
        if not result.returns_rows:
            raise SublanceError(_("{source} gives no table: write a SELECT.", source=name))
        names, height = list(result.keys()), 0
        if twice := [each for each in names if names.count(each) > 1]:
            raise SublanceError(
                _(
                    "{source} has two columns called {column}: give one an AS name.",
                    source=name,
                    column=twice[0],
                )
            )
        chunks = [pl.DataFrame(schema=dict.fromkeys(names, pl.Null))]
        for rows in result.partitions(max(_CELLS_AT_ONCE // len(names), 1)):
            limits.check_shape(name, height := height + len(rows), len(names))
            chunks.append(pl.DataFrame([*map(_series, names, zip(*rows, strict=True))]))
    return pl.concat(chunks, how="vertical_relaxed")


def _series(name: str, cells: Sequence[Any]) -> pl.Series:
    """What is of mixed or unusual types becomes the text that an export would hold."""
    kinds = set(map(type, cells)) - {type(None)}
    if not kinds:
        return pl.Series(name, cells, pl.Null)
    if kinds & _NOT_CELLS:
        return pl.Series(name, [None] * len(cells), pl.Binary)
    if kinds in ({int, float}, {int, Decimal}, {Decimal}):
        # Long whole numbers are ids, which a float would round.
        if not any(cell is not None and abs(cell) >= 1e15 for cell in cells if cell == cell):
            numbers = [None if cell is None else float(cell) for cell in cells]
            return pl.Series(name, numbers, pl.Float64)
    elif len(kinds) == 1 and (kind := next(iter(kinds))) in _TYPES:
        has_offsets = getattr(next(filter(None, cells), None), "tzinfo", None)
        if not has_offsets:
            return pl.Series(name, cells, _TYPES[kind], strict=False)
    return pl.Series(name, [None if cell is None else str(cell) for cell in cells], pl.String)
