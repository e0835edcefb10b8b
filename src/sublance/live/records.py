"""One sensor's part of the journal: its readings, its lab results and its versions."""

import json
import math
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from pydantic_core import to_json

from sublance.base.errors import SublanceError, listing
from sublance.base.languages import _
from sublance.engine.application import Application
from sublance.engine.loading import application_in
from sublance.live.journal import Journal
from sublance.live.messages import Estimate, Values
from sublance.live.reasons import from_journal, to_journal

Kind = Literal["row", "collected", "late", "already-seen", "set-aside"]
"""What a reading became. A `row` was estimated, a `late` one was put in its place in the history,
and a `collected` one only goes into the means of later rows. The others are kept but not used."""

_USED = "kind IN ('row', 'collected', 'late')"
_READING = (
    "number, id, time, received, grp, cells, sample, kind, "
    "estimate, low, high, status, reason, remarks, outputs, baseline, to_come"
)
_RESULT = (
    "named, arrived, received, value, cells, reading, sample_time, sample_key, sample_group, "
    "used, suspect, declined"
)
_END = 1 << 62
# SQLite uses a partial index only for a query that repeats its condition.
_OF_A_GROUP = "readings INDEXED BY readings_by_group WHERE sensor = ?1 AND grp != ''"


@dataclass(slots=True)
class Reading:
    number: int
    id: str
    time: float
    received: float
    group: str
    values: Values
    sample: bool | None
    kind: Kind = "row"
    answer: Estimate = field(init=False)
    """What was issued for its own row."""
    baseline: float | None = None
    """The last lab result that this answer knew."""
    to_come: Estimate | None = None


@dataclass(slots=True)
class Result:
    named: str
    """How the message named its sample."""
    arrived: int
    """How many readings had come before it."""
    received: float
    value: float | None
    values: Values
    reading: int | None = None
    """The reading of its sample. A row of the training file has none, and is known by the rest."""
    sample_time: float | None = None
    sample_key: int = 0
    sample_group: int = 0
    used: bool = False
    """Whether the application took it, so that it must be given it again after a restart."""
    suspect: bool = False
    declined: bool = False
    """Whether it was not learned, for any reason."""


class Position(NamedTuple):
    """A place among a sensor's events."""

    readings: int
    """How many readings have come."""
    results: int
    """The journal's number for the last lab result, which only ever rises."""


class Version(NamedTuple):
    number: int
    previous: int | None
    origin: str
    """The digest of the files that it was read from."""
    start: int
    """The first reading that its own history did not reach."""
    path: str | None
    """Where its file or folder was last seen."""
    settings: bytes | None
    """Its outputs and options as they stood there, which a user may have edited since the fit."""


class Base(NamedTuple):
    """A version's state at the last trim, which the remaining events could not give again."""

    position: Position
    file: bytes


class Checkpoint(NamedTuple):
    version: int
    position: Position
    digest: str


class Score(NamedTuple):
    lab: float
    estimate: float
    low: float
    high: float
    baseline: float
    suspect: bool


@dataclass
class Records:
    journal: Journal
    sensor: int

    @classmethod
    def of(cls, journal: Journal, name: str) -> "Records":
        """Those of a sensor that has run here."""
        if name not in (names := journal.names()):
            raise SublanceError(
                _(
                    "{folder} has no sensor {name!r}. It has: {sensors}.",
                    folder=journal.folder,
                    name=name,
                    sensors=listing(names),
                )
            )
        return cls(journal, journal.number_of(name))

    def _run(self, query: str, *arguments: object) -> sqlite3.Cursor:
        """Every query takes the sensor as its first parameter."""
        return self.journal.db.execute(query, (self.sensor, *arguments))

    def _one(self, query: str, *arguments: object) -> Any:
        return self.journal.one(query, self.sensor, *arguments)

    def position(self) -> Position:
        # Only the journal itself is asked, since the newest events are never in its archive.
        readings = self._one("SELECT max(number) + 1 FROM main.readings WHERE sensor = ?")
        results = self.journal.one("SELECT max(rowid) FROM main.results")
        return Position(readings or 0, results or 0)

    # Readings.

    def first_number(self) -> int:
        """That of the oldest reading that has not been trimmed off."""
        return self._one("SELECT min(number) FROM readings WHERE sensor = ?") or 0

    def first_received_since(self, time: float) -> int:
        query = "SELECT number FROM readings WHERE sensor = ? AND received >= ? ORDER BY 1 LIMIT 1"
        number = self._one(query, time)
        return _END if number is None else number

    def add_readings(self, readings: Sequence[Reading]) -> None:
        rows = [
            (
                *(self.sensor, r.number, r.id, r.time, r.received, r.group, _json(r.values)),
                *(r.sample, r.kind, r.answer["estimate"], r.answer["low"], r.answer["high"]),
                *(r.answer["status"], *to_journal(r.answer["reason"])),
                *(_json(r.answer.get("outputs")), r.baseline, r.to_come and _json_of(r.to_come)),
            )
            for r in readings
        ]
        query = f"INSERT INTO readings (sensor, {_READING}) VALUES ({'?, ' * 17}?)"
        self.journal.db.executemany(query, rows)

    def _readings(self, where: str, *arguments: object) -> list[Reading]:
        query = f"SELECT {_READING} FROM readings WHERE sensor = ? AND {where}"
        return list(map(_reading_of, self._run(query, *arguments)))

    def _first_reading(self, where: str, *arguments: object) -> Reading | None:
        return next(iter(self._readings(f"{where} LIMIT 1", *arguments)), None)

    def reading(self, id: str) -> Reading | None:
        return self._first_reading("id = ?", id)

    def between(self, start: int, stop: int, *, only_used: bool = False) -> list[Reading]:
        kinds = _USED if only_used else "TRUE"
        return self._readings(
            f"number >= ? AND number < ? AND {kinds} ORDER BY number", start, stop
        )

    def newest(
        self, most: int, before: int | None = None, group: str | None = None
    ) -> list[Reading]:
        before = _END if before is None else before
        if not group:
            return self._readings("number < ? ORDER BY number DESC LIMIT ?", before, most)
        own = f"SELECT number FROM {_OF_A_GROUP} AND grp = ?2 AND number < ?3"
        where = f"number IN ({own} ORDER BY number DESC LIMIT ?4) ORDER BY number DESC"
        return self._readings(where, group, before, most)

    def newest_row(self, group: str | None = None) -> Reading | None:
        if not group:
            return self._first_reading("kind = 'row' ORDER BY number DESC")
        own = f"SELECT number FROM {_OF_A_GROUP} AND grp = ?2 AND kind = 'row'"
        return self._first_reading(f"number = ({own} ORDER BY time DESC, number DESC)", group)

    def newest_of_each_group(self) -> list[Reading]:
        rows, group = [], ""
        while group := self._one(f"SELECT min(grp) FROM {_OF_A_GROUP} AND grp > ?2", group):
            rows.append(self.newest_row(group))
        return [row for row in rows if row]

    def first_time(self) -> float:
        """That of the oldest estimated row that has not been trimmed off."""
        time = self._one("SELECT min(time) FROM readings WHERE sensor = ? AND kind = 'row'")
        return math.inf if time is None else time

    def newest_on_time(self) -> Reading | None:
        return self._first_reading("kind IN ('row', 'collected') ORDER BY number DESC")

    def row_at(self, time: float, group: str, since: int) -> Reading | None:
        where = "kind = 'row' AND abs(time - ?) < 1e-3 AND grp = ? AND number >= ?"
        return self._first_reading(f"{where} ORDER BY number DESC", time, group, since)

    def set_aside(self, number: int) -> None:
        """Leave a reading and its results out from now on. Its issued answer stays."""
        self._run("UPDATE readings SET kind = 'set-aside' WHERE sensor = ? AND number = ?", number)
        unused = "used = 0, latest = 0, declined = 1"
        self._run(f"UPDATE results SET {unused} WHERE sensor = ? AND reading = ?", number)

    def free_id(self, number: int) -> None:
        """Let another reading have this one's id."""
        renamed = "id = id || ' (set aside ' || number || ')'"
        self._run(f"UPDATE readings SET {renamed} WHERE sensor = ? AND number = ?", number)

    def arrivals(self, since: int) -> list[float]:
        query = "SELECT DISTINCT received FROM readings WHERE sensor = ? AND number >= ? ORDER BY 1"
        return [received for (received,) in self._run(query, since)]

    def groups(self, since: int) -> list[str]:
        query = "SELECT DISTINCT grp FROM readings WHERE sensor = ? AND number >= ?"
        return [group for (group,) in self._run(query, since)]

    # Lab results. A correction is a further row, and the last that was used is `latest`.

    def add_result(self, r: Result) -> None:
        if r.used and r.reading is not None:
            superseded = "UPDATE results SET latest = 0, declined = 0"
            self._run(f"{superseded} WHERE sensor = ? AND reading = ?", r.reading)
        if r.used:  # It may have come before its reading did, and been sent again.
            matched = "UPDATE results SET declined = 0 WHERE sensor = ? AND reading IS NULL"
            self._run(f"{matched} AND named = ? AND NOT used", r.named)
        self._run(
            f"INSERT INTO results (sensor, {_RESULT}, latest) VALUES ({'?, ' * 13}?)",
            *(r.named, r.arrived, r.received, r.value, _json(r.values), r.reading),
            *(r.sample_time, r.sample_key, r.sample_group, r.used, r.suspect, r.declined, r.used),
        )

    def add_measured(self, measured: Sequence[tuple[int, float, bool]], arrived: int) -> None:
        """Results that the application found among its readings: row, value, whether declined.

        They are only scored. It finds them again whenever it is given the readings.
        """
        self.journal.db.executemany(
            "INSERT INTO results (sensor, arrived, reading, value, suspect, declined, cells, used, "
            "latest) VALUES (?1, ?2, ?3, ?4, ?5, ?5, '{}', 0, 1)",
            [(self.sensor, arrived, *each) for each in measured],
        )

    def _results(self, where: str, *arguments: object) -> list[Result]:
        query = f"SELECT {_RESULT} FROM results WHERE sensor = ? AND {where} ORDER BY rowid"
        return [
            Result(named, arrived, received, value, json.loads(cells), *rest)
            for named, arrived, received, value, cells, *rest in self._run(query, *arguments)
        ]

    def results_of(self, start: int, stop: int) -> dict[int | None, Result]:
        """The last word of the lab on each of these readings."""
        return {r.reading: r for r in self._results("reading >= ? AND reading < ?", start, stop)}

    def results_named(self, reading: int | None, named: str) -> list[Result]:
        return self._results("reading IS ? AND named = ?", reading, named)

    def used_results(self, start: int, stop: int, after: int = 0) -> list[Result]:
        """Those that came at a count of readings in this range, and after result `after`."""
        return self._results(
            "arrived >= ? AND arrived < ? AND used AND rowid > ?", start, stop, after
        )

    def has_suspects(self, since: int) -> bool:
        where = "sensor = ? AND reading >= ? AND declined AND suspect AND latest"
        return bool(
            self._one(f"SELECT 1 FROM results INDEXED BY results_declined WHERE {where}", since)
        )

    def set_suspects(self, held: list[int], learned: list[int]) -> None:
        """Note that the results of these readings are now held, and those of those learned."""
        of_these = "sensor = ? AND latest AND reading IN (SELECT value FROM json_each(?))"
        hold = f"UPDATE results SET suspect = 1, declined = 1 WHERE {of_these} AND NOT declined"
        free = f"UPDATE results SET suspect = 0, declined = 0 WHERE {of_these} AND suspect"
        self._run(hold, _json(held))
        self._run(free, _json(learned))

    def count_unmatched(self) -> int:
        where = "sensor = ? AND reading IS NULL AND NOT used AND declined"
        return self._one(f"SELECT count(*) FROM results WHERE {where}")

    def count_declined(self) -> int:
        return self._one("SELECT count(*) FROM results WHERE sensor = ? AND declined")

    def scores(self, most: int) -> list[tuple[str, Score]]:
        """The newest results, each with its group and the estimate issued for it, oldest first.

        One that was declined for another reason than suspicion is not what was being estimated.
        """
        rows = self._run(
            "SELECT grp, value, estimate, low, high, baseline, suspect FROM results "
            "CROSS JOIN readings ON readings.sensor = results.sensor AND number = reading "
            "WHERE results.sensor = ? AND latest AND value NOTNULL AND estimate NOTNULL "
            "AND (suspect OR NOT declined) ORDER BY reading DESC LIMIT ?",
            most,
        )
        return [(group, Score(*score)) for group, *score in rows][::-1]

    # Versions, and their checkpoints.

    def version(self) -> Version | None:
        """The one that is running."""
        row = self._run(
            "SELECT version, previous, origin, start, path, settings "
            "FROM sensors JOIN versions USING (version) LEFT JOIN settings USING (version) "
            "WHERE sensors.sensor = ?"
        ).fetchone()
        return row and Version(*row)

    def set_version(self, number: int) -> None:
        self._run("UPDATE sensors SET version = ?2 WHERE sensor = ?1", number)

    def add_version(self, file: bytes, origin: str, start: int) -> None:
        """The new one becomes the running one."""
        running = self.version()
        query = "INSERT INTO versions VALUES (NULL, ?, ?, ?, ?, ?) RETURNING version"
        self.set_version(self._one(query, running and running.number, file, origin, start))

    def set_settings(self, version: int, path: str, settings: bytes) -> None:
        self.journal.db.execute("REPLACE INTO settings VALUES (?, ?, ?)", (version, path, settings))

    def version_count(self) -> int:
        """Which of this sensor's versions is running, from 1."""
        running = "(SELECT version FROM sensors WHERE sensor = ?1)"
        return self._one(
            f"SELECT count(*) FROM versions WHERE sensor = ?1 AND version <= {running}"
        )

    def has_run(self, origin: str) -> bool:
        return bool(self._one("SELECT 1 FROM versions WHERE sensor = ? AND origin = ?", origin))

    def file(self, version: int) -> bytes:
        return self._one("SELECT file FROM versions WHERE sensor = ? AND version = ?", version)

    def set_added(self, added: bool) -> None:
        self._run("UPDATE sensors SET added = ?2 WHERE sensor = ?1", added)

    def opened(self, file: bytes) -> Application:
        """A sensor file that the journal holds."""
        return application_in(file, _("A sensor in {path}", path=self.journal.path))

    def base(self, version: int) -> Base | None:
        query = "SELECT readings, results, file FROM bases WHERE version = ?"
        row = self.journal.db.execute(query, [version]).fetchone()
        return row and Base(Position(*row[:2]), row[2])

    def set_base(self, version: int, position: Position, file: bytes) -> None:
        self.journal.db.execute(
            "REPLACE INTO bases VALUES (?, ?, ?, ?)", (version, *position, file)
        )

    def checkpoints(self) -> list[Checkpoint]:
        """Of all its versions, newest first."""
        rows = self._run(
            "SELECT version, readings, results, digest FROM checkpoints JOIN versions "
            "USING (version) WHERE sensor = ? ORDER BY readings DESC, results DESC"
        )
        return [Checkpoint(version, Position(*place), digest) for version, *place, digest in rows]

    def add_checkpoint(self, new: Checkpoint) -> None:
        query = "REPLACE INTO checkpoints VALUES (?, ?, ?, ?)"
        self.journal.db.execute(query, (new.version, *new.position, new.digest))

    def drop_checkpoints(self, checkpoints: Sequence[Checkpoint]) -> None:
        query = "DELETE FROM checkpoints WHERE version = ? AND readings = ? AND results = ?"
        self.journal.db.executemany(query, [(c.version, *c.position) for c in checkpoints])


def _json(content: object) -> str | None:
    return None if content is None else to_json(content).decode()


def _json_of(estimate: Estimate) -> str | None:
    reason, remarks = to_journal(estimate["reason"])
    return _json({**estimate, "reason": reason, "remarks": remarks})


def _estimate_in(text: str) -> Estimate:
    estimate = json.loads(text)
    estimate["reason"] = from_journal(estimate["reason"], estimate.pop("remarks", None))
    return estimate


def _reading_of(row: tuple[Any, ...]) -> Reading:
    number, id, time, received, group, cells, sample, kind = row[:8]
    estimate, low, high, status, reason, remarks, outputs, baseline, to_come = row[8:]
    sampled = None if sample is None else bool(sample)
    reading = Reading(number, id, time, received, group, json.loads(cells), sampled, kind, baseline)
    reason = from_journal(reason, remarks)
    reading.answer = Estimate(estimate=estimate, low=low, high=high, status=status, reason=reason)
    if outputs:
        reading.answer["outputs"] = json.loads(outputs)
    if to_come:
        reading.to_come = _estimate_in(to_come)
    return reading
