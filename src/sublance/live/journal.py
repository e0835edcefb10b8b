"""The SQLite file of every event and answer, which are the lasting truth of a live sensor."""

import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from sublance.base.errors import SublanceError
from sublance.base.files import replacing
from sublance.base.languages import _

FORMAT = 2
FILE, ARCHIVE = "journal.sqlite", "archive.sqlite"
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
    cells TEXT, to_come TEXT, outputs TEXT, sample INTEGER, remarks TEXT,
    PRIMARY KEY (sensor, number));
CREATE UNIQUE INDEX readings_by_id ON readings (sensor, id);
CREATE TABLE results (
    sensor INTEGER, reading INTEGER, named TEXT, arrived INTEGER, received REAL, value REAL,
    used INTEGER, suspect INTEGER, cells TEXT, latest INTEGER, declined INTEGER,
    sample_time REAL, sample_key INTEGER, sample_group INTEGER);
CREATE INDEX results_by_reading ON results (sensor, reading, named);
CREATE INDEX results_by_arrival ON results (sensor, arrived);
"""


def time_indexes(schema: str) -> str:
    """They hold all that a chart needs, so that a year is drawn without reading the table."""
    drawn = "time, number, kind, estimate, low, high, status"
    return f"""
CREATE INDEX IF NOT EXISTS {schema}.rows_by_time ON readings (sensor, {drawn}) WHERE kind = 'row';
CREATE INDEX IF NOT EXISTS {schema}.readings_by_group ON readings (sensor, grp, {drawn})
    WHERE grp != '';
"""


ADDED_IN_FORMAT_2 = f"""
{time_indexes("main")}
CREATE INDEX results_declined ON results (sensor, reading) WHERE declined;
CREATE TABLE marks (link TEXT, name TEXT, value TEXT, PRIMARY KEY (link, name)) WITHOUT ROWID;
CREATE TABLE handed (
    sensor INTEGER, link TEXT, sample TEXT, origin TEXT, cells TEXT, at REAL,
    PRIMARY KEY (sensor, link, sample)) WITHOUT ROWID;
CREATE INDEX handed_by_age ON handed (at);
CREATE TABLE bases (version INTEGER PRIMARY KEY, readings INTEGER, results INTEGER, file BLOB);
"""
# A trim that was cut off leaves some events in both files.
_WITH_ARCHIVE = """
CREATE TEMP VIEW readings AS SELECT * FROM main.readings UNION ALL SELECT * FROM archive.readings a
    WHERE NOT EXISTS (SELECT 1 FROM main.readings WHERE sensor = a.sensor AND number = a.number);
CREATE TEMP VIEW results AS SELECT rowid AS rowid, * FROM main.results UNION ALL
    SELECT * FROM archive.results WHERE result NOT IN (SELECT rowid FROM main.results);
"""


class JournalError(SublanceError):
    """The journal cannot be used just now. Nothing was taken, and the sender should try again."""


class NoJournalError(SublanceError):
    def __init__(self, folder: Path) -> None:
        super().__init__(
            _("{folder} holds no journal: give the --state of `sublance serve`.", folder=folder)
        )


def new_name() -> str:
    return secrets.token_hex(6)


def refuse_newer(path: Path, format: int) -> None:
    if format > FORMAT:
        raise SublanceError(
            _(
                "{path} was written by a newer sublance (format {format}, and this one reads up "
                "to {newest}): upgrade sublance to open it.",
                path=path,
                format=format,
                newest=FORMAT,
            )
        )


def make_journal(folder: Path) -> None:
    """It appears whole, so a journal that is found empty has been damaged."""
    settings = f"PRAGMA auto_vacuum = INCREMENTAL; PRAGMA user_version = {FORMAT}"
    named = f"INSERT INTO journal VALUES ('{new_name()}')"
    try:
        with replacing(folder / FILE) as draft, closing(sqlite3.connect(draft)) as db:
            db.executescript(f"{settings}; BEGIN; {_SCHEMA} {ADDED_IN_FORMAT_2} {named}; COMMIT")
    except sqlite3.Error as error:
        raise SublanceError(
            _("Cannot make a journal in {folder}: {error}.", folder=folder, error=error)
        ) from error


class Journal:
    """Opening it changes nothing. One of an older format must be upgraded before it is used."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.path = folder, folder / FILE
        if not self.path.is_file():
            raise NoJournalError(folder)
        self.has_archive = False
        with self.failing_clearly(), ExitStack() as opened:
            self.db = sqlite3.connect(self.path, isolation_level=None)
            opened.callback(self.db.close)
            refuse_newer(self.path, self.format)
            if not self.format:
                raise self._fault(sqlite3.DatabaseError(_("it is empty")))
            self.db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
            self.name: str = self.one("SELECT name FROM journal")
            opened.pop_all()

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

    def transaction(self) -> AbstractContextManager[None]:
        """For writing. It takes its turn at the start, since `journal trim` may be writing too."""
        return self._begun("BEGIN IMMEDIATE")

    def snapshot(self) -> AbstractContextManager[None]:
        """For reading the journal as it stands now, whatever a service adds meanwhile."""
        return self._begun("BEGIN")

    @contextmanager
    def _begun(self, begin: str) -> Iterator[None]:
        with self.failing_clearly(), self.db:
            self.db.execute(begin)
            yield

    def include_archive(self) -> None:
        """From now on, read the events that were trimmed off too. Nothing can then be written."""
        if (self.folder / ARCHIVE).is_file():
            with self.failing_clearly():
                self.db.execute("ATTACH ? AS archive", [str(self.folder / ARCHIVE)])
                self.db.executescript(_WITH_ARCHIVE)
            self.has_archive = True

    def _fault(self, error: sqlite3.Error) -> JournalError:
        return JournalError(
            _(
                "Cannot use the journal {path}: {error}. Nothing was changed. Check that the disk "
                "has room; if the file is damaged, restore a copy with `sublance journal restore`.",
                path=self.path,
                error=error,
            )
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
