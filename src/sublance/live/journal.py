"""The SQLite file of every event and answer. All the SQL is here."""

import json
import secrets
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from sublance.base.errors import SublanceError
from sublance.base.names import fold
from sublance.live.messages import Cell, Estimate

FORMAT = 1
_SCHEMA = f"""
BEGIN;
CREATE TABLE journal (name TEXT);
CREATE TABLE sensors (sensor INTEGER PRIMARY KEY, name TEXT UNIQUE, version INTEGER);
CREATE TABLE versions (
    version INTEGER PRIMARY KEY, sensor INTEGER, previous INTEGER, file BLOB);
CREATE TABLE checkpoints (
    version INTEGER, count INTEGER, digest TEXT, extras TEXT, base INTEGER,
    PRIMARY KEY (version, count));
CREATE TABLE readings (
    sensor INTEGER, number INTEGER, id TEXT, time REAL, received REAL, grp TEXT, kind TEXT,
    estimate REAL, low REAL, high REAL, status TEXT, reason TEXT, baseline REAL,
    cells TEXT, to_come TEXT, PRIMARY KEY (sensor, number));
CREATE UNIQUE INDEX readings_by_id ON readings (sensor, id);
CREATE INDEX readings_by_time ON readings (sensor, time);
CREATE TABLE results (
    sensor INTEGER, reading INTEGER, named TEXT, first INTEGER, arrived INTEGER, received REAL,
    value REAL, used INTEGER, suspect INTEGER, cells TEXT, latest INTEGER);
CREATE INDEX results_by_reading ON results (sensor, reading, named);
CREATE INDEX results_by_first ON results (sensor, first);
INSERT INTO journal VALUES ('{{name}}');
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_END = 1 << 62
_USABLE = "kind != 'already-seen' AND (?2 ISNULL OR fold(grp) = fold(?2))"


class JournalError(SublanceError):
    """The journal cannot be used just now. Nothing was taken, and the sender should try again."""


@dataclass(slots=True)
class Reading:
    number: int
    id: str
    time: float
    received: float
    group: str
    kind: Literal["row", "collected", "already-seen"]
    """A row is estimated. A collected reading only goes into the means of later rows."""
    estimate: float | None
    low: float | None
    high: float | None
    status: str
    reason: str
    baseline: float | None
    """The last lab result that the estimate knew."""
    values: dict[str, Cell]
    to_come: Estimate | None = None


@dataclass(slots=True)
class Result:
    reading: int | None
    """Below zero for a row of a training file, and None if nothing matched."""
    named: str
    first: int
    """How many readings had come when the sample's first result did."""
    arrived: int
    """The same for this one, which may be a correction."""
    received: float
    value: float | None
    used: bool
    suspect: bool
    values: dict[str, Cell]


class Checkpoint(NamedTuple):
    version: int
    readings: int
    digest: str
    extras: str
    base: bool
    """The version's own file, from before it ran live."""


class Score(NamedTuple):
    number: int
    lab: float
    estimate: float
    low: float
    high: float
    baseline: float
    suspect: bool


class Journal:
    def __init__(self, folder: Path, create: bool = False) -> None:
        self.folder, self.path = folder, folder / "journal.sqlite"
        if not (create or self.path.is_file()):
            raise SublanceError(f"{folder} holds no journal: give the --state of `sublance serve`.")
        with self.failing_clearly():
            self.db = sqlite3.connect(self.path, isolation_level=None)
            self.db.create_function("fold", 1, fold, deterministic=True)
            found = self.one("PRAGMA user_version")
            if found > FORMAT:
                raise SublanceError(
                    f"{self.path} was written by a newer sublance (format {found}, and this one "
                    f"reads up to {FORMAT}): upgrade sublance to open it."
                )
            self.db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
            if create and not found:
                self.db.executescript(_SCHEMA.format(name=secrets.token_hex(6)))
            self.name: str = self.one("SELECT name FROM journal")

    def one(self, query: str, *arguments: object) -> Any:
        row = self.db.execute(query, arguments).fetchone()
        return row and row[0]

    @contextmanager
    def failing_clearly(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise JournalError(
                f"Cannot use the journal {self.path}: {error}. Nothing was changed. Check that the "
                "disk has room; if the file is damaged, restore a copy."
            ) from error

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self.failing_clearly(), self.db:
            self.db.execute("BEGIN")
            yield

    def names(self) -> list[str]:
        return [name for (name,) in self.db.execute("SELECT name FROM sensors ORDER BY name")]

    def book(self, name: str) -> "Book":
        """The pages of one sensor, begun if it is new."""
        find = "SELECT sensor FROM sensors WHERE name = ?"
        add = "INSERT INTO sensors (name) VALUES (?) RETURNING sensor"
        return Book(self, self.one(find, name) or self.one(add, name))


@dataclass
class Book:
    journal: Journal
    sensor: int

    def _rows(self, query: str, *arguments: object) -> sqlite3.Cursor:
        return self.journal.db.execute(query, (self.sensor, *arguments))

    def _one(self, query: str, *arguments: object) -> Any:
        return self.journal.one(query, self.sensor, *arguments)

    def _readings(self, where: str, *arguments: object) -> list[Reading]:
        rows = self._rows(f"SELECT * FROM readings WHERE sensor = ? AND {where}", *arguments)
        return [
            Reading(*[*row, json.loads(cells), to_come and json.loads(to_come)])
            for _, *row, cells, to_come in rows
        ]

    def count(self) -> int:
        return self._one("SELECT max(number) + 1 FROM readings WHERE sensor = ?") or 0

    def add_readings(self, readings: Sequence[Reading]) -> None:
        rows = [
            (
                *(self.sensor, r.number, r.id, r.time, r.received, r.group, r.kind),
                *(r.estimate, r.low, r.high, r.status, r.reason, r.baseline),
                *(json.dumps(r.values, ensure_ascii=False), r.to_come and json.dumps(r.to_come)),
            )
            for r in readings
        ]
        self.journal.db.executemany(f"INSERT INTO readings VALUES ({'?, ' * 14}?)", rows)

    def reading(self, id: str) -> Reading | None:
        return next(iter(self._readings("id = ?", id)), None)

    def between(self, start: int, stop: int) -> list[Reading]:
        return self._readings("number >= ? AND number < ? ORDER BY number", start, stop)

    def rows_from(self, start: int, most: int) -> list[Reading]:
        return self._readings("number >= ? AND kind = 'row' ORDER BY number LIMIT ?", start, most)

    def during(self, start: float, stop: float, group: str | None = None) -> list[Reading]:
        where = f"{_USABLE} AND time BETWEEN ? AND ? ORDER BY time, number"
        return self._readings(where, group, start, stop)

    def newest(self, most: int, before: int | None = None) -> list[Reading]:
        where = "number < ? ORDER BY number DESC LIMIT ?"
        return self._readings(where, _END if before is None else before, most)

    def newest_row(self, group: str | None = None, since: int = 0) -> Reading | None:
        where = "kind = 'row' AND grp = coalesce(?, grp) AND number >= ? ORDER BY number DESC"
        return next(iter(self._readings(f"{where} LIMIT 1", group, since)), None)

    def last_time(self, group: str | None = None, since: float = 0.0) -> float | None:
        query = f"SELECT time FROM readings WHERE sensor = ? AND {_USABLE} AND time >= ?"
        return self._one(f"{query} ORDER BY time DESC LIMIT 1", group, since)

    def arrivals(self, since: int) -> list[float]:
        query = "SELECT DISTINCT received FROM readings WHERE sensor = ? AND number >= ? ORDER BY 1"
        return [received for (received,) in self._rows(query, since)]

    def groups(self, since: int) -> list[str]:
        query = "SELECT DISTINCT grp FROM readings WHERE sensor = ? AND number >= ?"
        return [group for (group,) in self._rows(query, since)]

    def bands(self, group: str, since: int) -> list[tuple[Any, ...]]:
        """Number, id, time, estimate, low and high of a group's rows."""
        return self._rows(
            "SELECT number, id, time, estimate, low, high FROM readings "
            "WHERE sensor = ? AND grp = ? AND number >= ? AND kind = 'row' ORDER BY number",
            *(group, since),
        ).fetchall()

    def _results(self, where: str, *arguments: object) -> list[Result]:
        query = f"SELECT * FROM results WHERE sensor = ? AND {where} ORDER BY rowid"
        return [
            Result(*[*row, json.loads(cells)])
            for _, *row, cells, _ in self._rows(query, *arguments)
        ]

    def add_result(self, r: Result) -> None:
        if r.used:
            self._rows("UPDATE results SET latest = 0 WHERE sensor = ? AND reading = ?", r.reading)
        self._rows(
            f"INSERT INTO results VALUES ({'?, ' * 10}?)",
            *(r.reading, r.named, r.first, r.arrived, r.received, r.value, r.used, r.suspect),
            *(json.dumps(r.values, ensure_ascii=False), r.used),
        )

    def mark_suspect(self, reading: int) -> None:
        query = "UPDATE results SET suspect = 1 WHERE sensor = ? AND reading = ? AND latest"
        self._rows(query, reading)

    def results_of(self, start: int, stop: int) -> dict[int | None, Result]:
        """The last word of the lab on each of these readings."""
        return {r.reading: r for r in self._results("reading >= ? AND reading < ?", start, stop)}

    def unmatched(self, named: str) -> list[Result]:
        return self._results("reading IS NULL AND named = ?", named)

    def count_unmatched(self) -> int:
        return self._one("SELECT count(*) FROM results WHERE sensor = ? AND reading IS NULL")

    def corrected(self, start: int, stop: int = _END) -> list[Result]:
        """The results that first came between these counts of readings, as they now stand."""
        return self._results("first >= ? AND first < ? AND latest AND value NOTNULL", start, stop)

    def as_reported(self, start: int) -> list[Result]:
        """Each result and each correction on its own, however wrong it later proved."""
        return self._results("arrived >= ? AND used AND value NOTNULL", start)

    def scores(self, most: int) -> list[Score]:
        """The newest results beside the estimates that were issued for them, oldest first."""
        rows = self._rows(
            "SELECT number, value, estimate, low, high, baseline, suspect FROM results "
            "CROSS JOIN readings ON readings.sensor = results.sensor AND number = reading "
            "WHERE results.sensor = ? AND latest AND value NOTNULL AND estimate NOTNULL "
            "ORDER BY reading DESC LIMIT ?",
            most,
        )
        return [Score(*row) for row in rows][::-1]

    def version(self) -> int | None:
        return self._one("SELECT version FROM sensors WHERE sensor = ?")

    def set_version(self, version: int) -> None:
        self._rows("UPDATE sensors SET version = ?2 WHERE sensor = ?1", version)

    def count_versions(self) -> int:
        return self._one("SELECT count(*) FROM versions WHERE sensor = ?")

    def version_number(self) -> int:
        """Which of this sensor's versions is running, from 1."""
        query = "SELECT count(*) FROM versions WHERE sensor = ? AND version <= ?"
        return self._one(query, self.version())

    def previous_version(self) -> int | None:
        query = "SELECT previous FROM versions WHERE sensor = ? AND version = ?"
        return self._one(query, self.version())

    def add_version(self, file: bytes) -> int:
        query = "INSERT INTO versions VALUES (NULL, ?, ?, ?) RETURNING version"
        return self._one(query, self.version(), file)

    def version_of(self, file: bytes) -> int | None:
        return self._one("SELECT max(version) FROM versions WHERE sensor = ? AND file = ?", file)

    def file(self, version: int) -> bytes:
        return self._one("SELECT file FROM versions WHERE sensor = ? AND version = ?", version)

    def checkpoints(self) -> list[Checkpoint]:
        """Of all its versions, newest first."""
        rows = self._rows(
            "SELECT checkpoints.* FROM checkpoints JOIN versions USING (version) "
            "WHERE sensor = ? ORDER BY count DESC"
        )
        return [Checkpoint(*row) for row in rows]

    def add_checkpoint(self, checkpoint: Checkpoint) -> None:
        self.journal.db.execute("REPLACE INTO checkpoints VALUES (?, ?, ?, ?, ?)", checkpoint)

    def drop_checkpoints(self, checkpoints: Sequence[Checkpoint]) -> None:
        query = "DELETE FROM checkpoints WHERE version = ? AND count = ? AND NOT base"
        self.journal.db.executemany(query, [checkpoint[:2] for checkpoint in checkpoints])
