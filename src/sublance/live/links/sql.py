"""Polls a database for readings, events and lab results, and writes estimates back."""

import asyncio
import hashlib
import time
from collections import deque
from functools import partial

from sublance.base.errors import SublanceError
from sublance.base.languages import _, joined
from sublance.engine.application import Application
from sublance.io.reading.database import Database, UnreachableError
from sublance.live.link_marks import LinkMarks
from sublance.live.links.feeder import Feeder
from sublance.live.links.health import Health, as_a_fault, waited_for
from sublance.live.links.sql_estimates import write_estimates
from sublance.live.links.sql_reading import QueryResult, names_of, run_query
from sublance.live.links.sql_window import Watermark
from sublance.live.links.table_settings import Read, Sql
from sublance.live.messages import Answer
from sublance.live.service import Service

_SLOW_SECONDS = 60
_RESTS_FOR_A_READ = 4
"""A heavy query is asked less often, so that it runs for at most a fifth of the time."""
_ESTIMATES_AT_ONCE = 5000


class SqlLink:
    def __init__(self, service: Service, settings: Sql, link: str) -> None:
        """`link` is its name in the sensors' states."""
        self.service, self.settings, self.link = service, settings, link
        self.database = Database(settings.url, settings.password_env)
        self.health = Health(service, "SQL")
        self.marks = LinkMarks(service.journal, self.database.name)
        self.readers = list(dict.fromkeys(name for read in settings.read for name in read.sensor))
        self.writers = [(name, write.table) for write in settings.write for name in write.sensor]
        self.feeders = {
            name: Feeder(service, name, self.marks, link, settings.wait) for name in self.readers
        }
        self._unsettled = deque[tuple[float, dict[str, Watermark]]]()
        """The watermarks of the polls of which some row is still held back, with their times."""
        self.health.show(link, self.readers, _("not connected yet"), quietly=True)

        marks = self.marks.marks()
        with service.changing():  # A new table gets the estimates from now on.
            for name, table in self.writers:
                if _written_mark(name, table) not in marks:
                    self.marks.set_marks({_written_mark(name, table): service.sensor(name).count})
        for name in self.readers:
            service.sensor(name)  # This refuses a name that is no sensor's.

    async def run(self) -> None:
        try:
            while True:
                read_seconds = await self.poll()
                await asyncio.sleep(max(self.settings.poll, _RESTS_FOR_A_READ * read_seconds))
        finally:
            self.database.close()

    async def poll(self) -> float:
        """Gives how long the reading took."""
        started, read_seconds = time.monotonic(), 0.0
        try:
            if self.readers:
                sensors = {n: each.application for n, each in self.service.sensors.items()}
                slow = partial(self._show_slow, self.link, self.readers)
                read = partial(self._read, sensors, self.marks.marks())
                answers = await waited_for(read, _SLOW_SECONDS, slow)
                read_seconds = time.monotonic() - started
                with self.service.journal.failing_clearly():
                    await self._feed(answers)
            self.health.show(self.link, self.readers, "")
        except SublanceError as error:
            self.health.show(self.link, self.readers, str(error))
        for name, table in self.writers:
            try:
                await self._write(name, table)
                self.health.show(f"{self.link}-write", [name], "")
            except SublanceError as error:
                fault = joined([_("cannot write to {table}.", table=table), str(error)])
                self.health.show(f"{self.link}-write", [name], fault)
        return min(read_seconds, _SLOW_SECONDS)

    def _show_slow(self, link: str, sensors: list[str]) -> None:
        self.health.show(link, sensors, _("no answer for a minute"))

    def _read(
        self, sensors: dict[str, Application], marks: dict[str, Watermark]
    ) -> list[QueryResult | SublanceError]:
        """Each has its own transaction, so that one bad query does not stop the rest."""
        answers = list[QueryResult | SublanceError]()
        for read, name in zip(self.settings.read, names_of(self.settings), strict=True):
            try:
                with as_a_fault(name), self.database.reading() as connection:
                    answers.append(
                        run_query(connection, read, name, sensors, marks.get(_watermark_name(read)))
                    )
            except UnreachableError:
                raise
            except SublanceError as error:
                answers.append(error)
        return answers

    async def _feed(self, answers: list[QueryResult | SublanceError]) -> None:
        """Hand the rows on, and then keep the watermarks behind which no row is held back."""
        reads, waiting_since, watermarks = self.settings.read, float("inf"), {}
        held_up = set(self.readers) - self.service.sensors.keys()
        for name in [name for name in self.readers if name not in held_up]:
            own = [
                answer for read, answer in zip(reads, answers, strict=True) if name in read.sensor
            ]
            faults = [str(answer) for answer in own if isinstance(answer, SublanceError)]
            offers = [
                a.offers[name] for a in own if isinstance(a, QueryResult) and name in a.offers
            ]
            fed = await self.feeders[name].take(offers)
            waiting_since = min(waiting_since, fed.waiting_since)
            if faults:
                held_up.add(name)
            faults += [
                joined([_("a row of {source} is refused.", source=origin), why])
                for origin, why in fed.refusals.items()
            ]
            self.health.show(f"{self.link}-read", [name], next(iter(faults), ""))

        # A result must not drop out of sight while the query for its reading fails.
        for read, answer in zip(reads, answers, strict=True):
            if isinstance(answer, QueryResult) and held_up.isdisjoint(read.sensor):
                watermarks[_watermark_name(read)] = answer.window.watermark
        self._unsettled.append((time.monotonic(), watermarks))
        settled: dict[str, Watermark] = {}
        while self._unsettled and self._unsettled[0][0] < waiting_since:
            settled |= self._unsettled.popleft()[1]
        if not settled.items() <= self.marks.marks().items():
            with self.service.changing():
                self.marks.set_marks(settled)

    async def _write(self, name: str, table: str) -> None:
        """From the journal, so that what was issued while the database was away is written too."""
        while name in self.service.sensors:
            served, start = (
                self.service.sensor(name),
                self.marks.marks()[_written_mark(name, table)],
            )
            with self.service.journal.failing_clearly():
                readings = served.records.between(start, start + _ESTIMATES_AT_ONCE)
            if not readings:
                return
            if answers := [served.answer(r) for r in readings if r.kind == "row"]:
                slow = partial(self._show_slow, f"{self.link}-write", [name])
                await waited_for(partial(self._insert, table, name, answers), _SLOW_SECONDS, slow)
            with self.service.changing():
                self.marks.set_marks({_written_mark(name, table): readings[-1].number + 1})

    def _insert(self, table: str, name: str, answers: list[Answer]) -> None:
        with as_a_fault(table), self.database.writing() as connection:
            write_estimates(connection, table, name, answers)


def _watermark_name(read: Read) -> str:
    """The name of its watermark. An entry that is edited starts afresh."""
    entry = read.model_dump_json(include={"sensor", "table", "query", "watermark"})
    return f"read {hashlib.sha256(entry.encode()).hexdigest()[:16]}"


def _written_mark(sensor: str, table: str) -> str:
    """The name of the mark that says how many of the sensor's readings have been written."""
    return f"written {table} {sensor}"
