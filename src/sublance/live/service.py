"""The one writer. It runs in the event loop, so nothing ever sees a state that is not committed."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import Context
from dataclasses import dataclass, field
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

from sublance.base.errors import SublanceError, listing
from sublance.base.languages import _
from sublance.base.shell import command_line
from sublance.engine.application import Reply
from sublance.live import versions
from sublance.live.journal import Journal, JournalError
from sublance.live.messages import Answer, NewReading, NewResult, Outcome
from sublance.live.readings import ReadingsTaken, check_readings, record_readings, take_readings
from sublance.live.records import Records
from sublance.live.results import ResultsTaken, check_results, record_results, take_results
from sublance.live.served import Served
from sublance.live.versions import Fitted

_QUICK_ROWS = 64
"""With more rows than this to run, the other sensors would notice the wait."""
_log = logging.getLogger(__name__)


class UnknownSensorError(SublanceError):
    pass


@dataclass
class _Request:
    served: Served
    readings: Sequence[NewReading]
    results: Sequence[NewResult]
    may_correct: bool
    done: asyncio.Future[list[Any]]

    def is_like(self, other: "_Request") -> bool:
        return (bool(self.readings), self.may_correct) == (bool(other.readings), other.may_correct)


@dataclass
class _Batch:
    """Requests of one kind to one sensor, which share a run of its application."""

    served: Served
    requests: list[_Request]
    taken: ReadingsTaken | ResultsTaken = field(init=False)
    replies: list[Any] = field(default_factory=list)
    issued: list[Answer] = field(default_factory=list)

    def take(self) -> None:
        first = self.requests[0]
        if first.readings:
            self.taken = take_readings(
                self.served, [r for each in self.requests for r in each.readings]
            )
        else:
            results = [result for each in self.requests for result in each.results]
            self.taken = take_results(self.served, results, first.may_correct)

    def answer(self) -> Reply:
        look_ahead = isinstance(self.taken, ReadingsTaken)
        return self.served.application.answer(self.taken.receipt, look_ahead=look_ahead)

    def record(self, reply: Reply) -> None:
        if isinstance(self.taken, ReadingsTaken):
            self.replies, self.issued = record_readings(self.served, self.taken, reply)
        else:
            self.replies = record_results(self.served, self.taken, reply)


class Service:
    def __init__(self, journal: Journal, paths: Sequence[Path], with_added: bool = True) -> None:
        """Serve these files and folders, and `with_added` also those that `journal add` put in."""
        self.journal = journal
        self.sensors: dict[str, Served] = {}
        self.listeners: list[Callable[[str, Answer], None]] = []
        """Told of each new estimate, once it is committed."""
        self.watchers: list[Callable[[], None]] = []
        """Told when a sensor has been added or removed."""
        self.stale_after: float | None = None
        self.fault = ""
        """Why the journal last refused a write, until one succeeds."""
        self.is_replaced = False
        """Whether a backup lies ready to take the journal's place."""
        self.taken: Counter[tuple[str, str]] = Counter()
        self._waiting: dict[Served, list[_Request]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._drain_is_due = False
        names = [versions.name_of(path) for path in paths]
        if twice := [name for name, count in Counter(names).items() if count > 1]:
            raise SublanceError(_("Two sensors are called {name}: rename one.", name=twice[0]))
        self.named_origins: dict[str, str] = {}
        """The digests of the files that it was started with."""
        for name, path in zip(names, paths, strict=True):
            self.add(name, fitted := Fitted.at(path))
            self.named_origins[name] = fitted.origin
        for name in journal.names(only_added=True) if with_added else ():
            if name not in self.sensors:
                self._start(name, Records.of(journal, name), None)

    def add(self, name: str, offered: Fitted) -> Served:
        """Begin to serve a sensor, or go on with one that has run under this name before."""
        with self.journal.transaction():
            records = Records(self.journal, self.journal.number_of(name))
            if (version := records.version()) is None:
                versions.put_in(records, offered)
            elif not records.has_run(offered.origin):
                folder = self.journal.folder
                swap = command_line("journal", "swap", name, offered.path, "--state", folder)
                raise SublanceError(
                    _(
                        "{path} is not the sensor that {folder} has been running. To put it in: "
                        "sublance {swap}",
                        path=offered.path,
                        folder=folder,
                        swap=swap,
                    )
                )
            elif version.origin != offered.origin:
                _log.warning(
                    _(
                        "{name} runs as the last swap or rollback left it, not as {path}.",
                        name=name,
                        path=offered.path,
                    )
                )
        return self._start(name, records, offered)

    def _start(self, name: str, records: Records, offered: Fitted | None) -> Served:
        with self.journal.transaction():
            versions.read_settings(records, offered)
            served = self.sensors[name] = Served(name, records)
        served.stale_after = self.stale_after
        served.checkpoints.save_if_due(served.application)
        for watcher in self.watchers:
            watcher()
        return served

    def remove(self, served: Served) -> None:
        """Stop serving a sensor, which must not be busy. Its journal stays."""
        if not served.outdated:
            served.checkpoints.save_now(served.application)
        del self.sensors[served.name]
        _refuse(
            self._waiting.pop(served, []),
            UnknownSensorError(_("{name} has been removed.", name=served.name)),
        )
        for watcher in self.watchers:
            watcher()

    def close(self) -> None:
        """Save a checkpoint of each sensor, so that the next start has nothing to run again."""
        for served in self.sensors.values():
            if not (served.busy or served.outdated):
                served.checkpoints.save_now(served.application)

    def sensor(self, name: str) -> Served:
        if name not in self.sensors:
            raise UnknownSensorError(
                _(
                    "There is no sensor {name!r}. They are: {sensors}.",
                    name=name[:80],
                    sensors=listing(list(self.sensors)),
                )
            )
        served = self.sensors[name]
        if served.outdated and not served.busy:
            with self.journal.failing_clearly():
                served.restore()
        return served

    async def read(self, name: str, readings: Sequence[NewReading], source: str) -> list[Answer]:
        served = self.sensor(name)
        check_readings(served, readings)
        served.source = source
        return await self._submit(served, readings, [], False) if readings else []

    async def report(
        self, name: str, results: Sequence[NewResult], may_correct: bool = True
    ) -> list[Outcome]:
        served = self.sensor(name)
        check_results(served, results)
        return await self._submit(served, [], results, may_correct) if results else []

    @contextmanager
    def changing(self, *sensors: Served) -> Iterator[None]:
        """One transaction. If it fails, these sensors go back to what the journal holds."""
        changes = self.journal.db.total_changes
        try:
            with self.journal.transaction():
                yield
        except BaseException as error:
            for served in sensors:
                served.outdated = True
            if isinstance(error, JournalError) and str(error) != self.fault:
                self.fault = str(error)
                _log.error("%s", error)
            raise
        if self.journal.db.total_changes > changes:
            self.fault = ""

    def _submit(
        self,
        served: Served,
        readings: Sequence[NewReading],
        results: Sequence[NewResult],
        may_correct: bool,
    ) -> asyncio.Future[list[Any]]:
        done = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(served, []).append(
            _Request(served, readings, results, may_correct, done)
        )
        self._drain_soon()
        return done

    def _drain_soon(self) -> None:
        """Whatever else has arrived by then shares the run and the commit."""
        if not self._drain_is_due:
            self._drain_is_due = True
            # The run is shared, so it must not take on the language of the request that began it.
            asyncio.get_running_loop().call_soon(self._drain, context=Context())

    def _drain(self) -> None:
        self._drain_is_due = False
        ready = [served for served in self._waiting if not served.busy]
        self._write({served: self._waiting.pop(served) for served in ready})

    def _write(self, queues: dict[Served, list[_Request]]) -> None:
        """Answer and commit what is quick. A long run goes to a thread, and its sensor waits."""
        quick, slow = list[_Batch](), list[tuple[_Batch, list[_Request]]]()
        try:
            with self.changing(*queues):
                for served, requests in queues.items():
                    if served.outdated:
                        served.restore()
                    while requests:
                        batch = _Batch(served, list(takewhile(requests[0].is_like, requests)))
                        requests = requests[len(batch.requests) :]
                        batch.take()
                        if served.application.backlog > _QUICK_ROWS:
                            slow.append((batch, requests))
                            break
                        batch.record(batch.answer())
                        quick.append(batch)
        except Exception as error:
            self._fail([request for requests in queues.values() for request in requests], error)
            return
        for batch, later in slow:
            batch.served.busy = True
            if later:
                self._waiting[batch.served] = later
            self._tasks.add(task := asyncio.create_task(self._answer_apart(batch)))
            task.add_done_callback(self._tasks.discard)
        self._deliver(quick)

    async def _answer_apart(self, batch: _Batch) -> None:
        try:
            try:
                reply = await asyncio.to_thread(batch.answer)
            except BaseException:
                batch.served.outdated = True
                raise
            finally:
                batch.served.busy = False
            with self.changing(batch.served):
                batch.record(reply)
        except Exception as error:
            _refuse(batch.requests, error)
        else:
            self._deliver([batch])
        self._drain_soon()

    def _fail(self, requests: list[_Request], error: Exception) -> None:
        """Unless the journal is at fault, each request is tried alone, to fail only the bad one."""
        if len(requests) == 1 or isinstance(error, JournalError):
            _refuse(requests, error)
            return
        for request in requests:
            if request.served.busy:
                self._waiting.setdefault(request.served, []).append(request)
            else:
                self._write({request.served: [request]})

    def _deliver(self, batches: list[_Batch]) -> None:
        for batch in batches:
            name, replies = batch.served.name, iter(batch.replies)
            for request in batch.requests:
                self.taken[name, "reading"] += len(request.readings)
                self.taken[name, "result"] += len(request.results)
                own = list(islice(replies, len(request.readings) + len(request.results)))
                if not request.done.cancelled():
                    request.done.set_result(own)
            for listener in self.listeners:
                for answer in batch.issued:
                    listener(name, answer)
        for served in {batch.served for batch in batches if not batch.served.busy}:
            served.checkpoints.save_if_due(served.application)


def _refuse(requests: list[_Request], error: Exception) -> None:
    for request in requests:
        if not request.done.cancelled():
            request.done.set_exception(error)
