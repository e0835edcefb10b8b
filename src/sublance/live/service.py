"""The one writer. It runs in the event loop, so nothing ever sees a state that is not committed."""

import asyncio
import logging
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

from sublance.api import sensor as api
from sublance.base.errors import SublanceError, listing
from sublance.live import checkpoints, labs
from sublance.live.journal import Journal, JournalError
from sublance.live.messages import Answer, NewReading, NewResult, Outcome
from sublance.live.served import Served

_log = logging.getLogger(__name__)


class FolderInUseError(SublanceError):
    pass


class UnknownSensorError(SublanceError):
    pass


@contextmanager
def sole_use(folder: Path) -> Iterator[None]:
    """SQLite's lock works on every system, and goes with the process however that ends."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = sqlite3.connect(folder / "lock", timeout=0.2, isolation_level=None)
    except (OSError, sqlite3.Error) as error:
        raise SublanceError(f"Cannot keep the state in {folder}: {error}.") from error
    with closing(lock):
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise SublanceError(f"Cannot lock {folder}: {error}.") from error
            raise FolderInUseError(
                f"Another sublance is using {folder}: stop it, or choose another --state."
            ) from error
        yield


@dataclass
class _Job:
    served: Served
    readings: Sequence[NewReading]
    results: Sequence[NewResult]
    may_correct: bool
    done: asyncio.Future[list[Any]]


class Service:
    def __init__(self, journal: Journal, files: Sequence[Path]) -> None:
        self.journal = journal
        self.sensors: dict[str, Served] = {}
        self.listeners: list[Callable[[str, Answer], None]] = []
        """Told of each new estimate, once it is committed."""
        self.fault = ""
        """Why the journal last refused a write, until one succeeds."""
        self.taken: Counter[tuple[str, str]] = Counter()
        self._queue: list[_Job] = []
        if twice := [name for name, n in Counter(file.stem for file in files).items() if n > 1]:
            raise SublanceError(f"Two sensor files are called {twice[0]}: rename one.")
        for file in files:
            with journal.transaction():
                self.sensors[file.stem] = self._open(file)
            self.sensors[file.stem].checkpoint()

    def _open(self, file: Path) -> Served:
        book = self.journal.book(file.stem)
        try:
            content = file.read_bytes()
        except OSError as error:
            raise SublanceError(f"Cannot read {file}: {error.strerror}.") from error
        if book.version() is None:
            checkpoints.begin(book, content, checkpoints.unrun(book, api.load(file).state))
        elif (version := book.version_of(content)) is None:
            raise SublanceError(
                f"{file} is not the sensor that {self.journal.folder} has been running. To put it "
                f"in: sublance journal swap {file.stem} {file} --state {self.journal.folder}"
            )
        elif version != book.version():
            _log.warning(
                "%s runs as the last swap or rollback left it, not as %s.", file.stem, file
            )
        return Served(file.stem, book)

    def sensor(self, name: str) -> Served:
        if name not in self.sensors:
            raise UnknownSensorError(
                f"There is no sensor {name[:80]!r}. They are: {listing(list(self.sensors))}."
            )
        served = self.sensors[name]
        if served.spoilt:
            with self.journal.failing_clearly():
                served.reload()
        return served

    async def read(self, name: str, readings: Sequence[NewReading], source: str) -> list[Answer]:
        served = self.sensor(name)
        served.check(readings)
        served.source = source
        return await self._submit(served, readings, [], False)

    async def report(
        self, name: str, results: Sequence[NewResult], may_correct: bool = True
    ) -> list[Outcome]:
        served = self.sensor(name)
        for result in results:
            labs.check(served, result)
        return await self._submit(served, [], results, may_correct)

    def _submit(
        self,
        served: Served,
        readings: Sequence[NewReading],
        results: Sequence[NewResult],
        may_correct: bool,
    ) -> asyncio.Future[list[Any]]:
        loop = asyncio.get_running_loop()
        if not self._queue:  # what else has arrived by then shares the run and the commit
            loop.call_soon(self._drain)
        self._queue.append(_Job(served, readings, results, may_correct, loop.create_future()))
        return self._queue[-1].done

    def _drain(self) -> None:
        jobs, self._queue = self._queue, []
        self._write(sorted(jobs, key=lambda job: job.served.name))

    def _write(self, jobs: list[_Job]) -> None:
        try:
            with self.changing(*{job.served for job in jobs}):
                answers, issued = self._apply(jobs)
        except Exception as error:
            if len(jobs) > 1 and not isinstance(error, JournalError):  # fail only the one at fault
                for job in jobs:
                    self._write([job])
                return
            for job in jobs:
                if not job.done.cancelled():
                    job.done.set_exception(error)
            return
        for job, answer in zip(jobs, answers, strict=True):
            self.taken[job.served.name, "reading"] += len(job.readings)
            self.taken[job.served.name, "result"] += len(job.results)
            if not job.done.cancelled():
                job.done.set_result(answer)
        for listener in self.listeners:
            for name, estimate in issued:
                listener(name, estimate)
        for served in {job.served for job in jobs}:
            served.checkpoint()

    @contextmanager
    def changing(self, *sensors: Served) -> Iterator[None]:
        """One transaction. If it fails, these sensors go back to what the journal holds."""
        changes = self.journal.db.total_changes
        try:
            with self.journal.transaction():
                for served in sensors:
                    if served.spoilt:
                        served.reload()
                yield
        except Exception as error:
            for served in sensors:
                served.spoilt = True
            if isinstance(error, JournalError) and str(error) != self.fault:
                self.fault = str(error)
                _log.error("%s", error)
            raise
        if self.journal.db.total_changes > changes:
            self.fault = ""

    def _apply(self, jobs: list[_Job]) -> tuple[list[list[Any]], list[tuple[str, Answer]]]:
        answers: list[list[Any]] = []
        issued: list[tuple[str, Answer]] = []
        for (served, reads), run in groupby(jobs, lambda job: (job.served, bool(job.readings))):
            alike = list(run)
            if not reads:
                answers += [[labs.take(served, r, j.may_correct) for r in j.results] for j in alike]
                continue
            every, new = served.take([reading for job in alike for reading in job.readings])
            given = iter(every)
            answers += [[next(given) for _ in job.readings] for job in alike]
            issued += [(served.name, answer) for answer in new]
        return answers, issued
