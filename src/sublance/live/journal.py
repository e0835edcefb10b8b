"""The SQLite file of every event and answer, which are the lasting truth of a live sensor."""

import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sublance.base.errors import SublanceError

FORMAT = 2
_SCHEMA = """
CREATE TABLE journal (name TEXT);
CREATE TABLE sensors (
    sensor INTEGER PRIMARY KEY, name TEXT UNIQUE, version INTEGER, added INTEGER);
CREATE TABLE versions (
    version INTEGER PRIMARY KEY, sensor INTEGER, previous INTEGER, file BLOB, origin TEXT,
    start INTEGER);
CREATE TABLE settings (version INTEGER PRIMARY KEY, path TEXT, settings BLOB);
CREATE TABLE checkpoints (
    version INTEGER, readings INTEGER, results INTEGER, digest TEXT,
    PRIMARY KEY (version, readings, results));
CREATE TABLE readings (
    sensor INTEGER, number INTEGER, id TEXT, time REAL, received REAL, grp TEXT, kind TEXT,
    estimate REAL, low REAL, high REAL, status TEXT, reason TEXT, baseline REAL,
    cells TEXT, to_come TEXT, outputs TEXT, sample INTEGER, PRIMARY KEY (sensor, number));
CREATE UNIQUE INDEX readings_by_id ON readings (sensor, id);
CREATE TABLE results (
    sensor INTEGER, reading INTEGER, named TEXT, arrived INTEGER, received REAL, value REAL,
    used INTEGER, suspect INTEGER, cells TEXT, latest INTEGER, declined INTEGER,
    sample_time REAL, sample_key INTEGER, sample_group INTEGER);
CREATE INDEX results_by_reading ON results (sensor, reading, named);
CREATE INDEX results_by_arrival ON results (sensor, arrived);
CREATE INDEX results_declined ON results (sensor) WHERE declined;
"""


class JournalError(SublanceError):
    """The journal cannot be used just now. Nothing was taken, and the sender should try again."""


class Journal:
    """Opening it changes nothing. One of an older format must be upgraded before it is used."""

    def __init__(self, folder: Path, create: bool = False) -> None:
        self.folder, self.path = folder, folder / "journal.sqlite"
        if not (create or self.path.is_file()):
            raise SublanceError(f"{folder} holds no journal: give the --state of `sublance serve`.")
        with self.failing_clearly():
            self.db = sqlite3.connect(self.path, isolation_level=None)
            if self.format > FORMAT:
                raise SublanceError(
                    f"{self.path} was written by a newer sublance (format {self.format}, and this "
                    f"one reads up to {FORMAT}): upgrade sublance to open it."
                )
            self.db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
            if create and not self.format:
                named = f"INSERT INTO journal VALUES ('{secrets.token_hex(6)}')"
                self.db.executescript(
                    f"BEGIN; {_SCHEMA} {named}; PRAGMA user_version = {FORMAT}; COMMIT"
                )
            self.name: str = self.one("SELECT name FROM journal")

    @property
    def format(self) -> int:
        return self.one("PRAGMA user_version")

    def close(self) -> None:
        self.db.close()

    def one(self, query: str, *arguments: object) -> Any:
        """The first value that a query gives, or None."""
        row = self.db.execute(query, arguments).fetchone()
        return row and row[0]

    @contextmanager
    def failing_clearly(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise self._fault(error) from error

    @contextmanager
    def transaction(self) -> Iterator[None]:
        try:
            with self.db:
                self.db.execute("BEGIN")
                yield
        except sqlite3.Error as error:
            raise self._fault(error) from error

    def _fault(self, error: sqlite3.Error) -> JournalError:
        return JournalError(
            f"Cannot use the journal {self.path}: {error}. Nothing was changed. Check that the "
            "disk has room; if the file is damaged, restore a copy."
        )

    def names(self, *, only_added: bool = False) -> list[str]:
        """The sensors that have ever run here, or those that `journal add` keeps running."""
        query = "SELECT name FROM sensors WHERE added OR NOT ? ORDER BY name"
        return [name for (name,) in self.db.execute(query, (only_added,))]

    def number_of(self, name: str) -> int:
        """A sensor's number in the tables. A new name gets one."""
        find = "SELECT sensor FROM sensors WHERE name = ?"
        add = "INSERT INTO sensors (name) VALUES (?) RETURNING sensor"
        return self.one(find, name) or self.one(add, name)
