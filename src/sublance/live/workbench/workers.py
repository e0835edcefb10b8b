"""Runs the workbench's jobs in other processes, so that live sensors never wait for one."""

import asyncio
import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, TypeVar

from sublance.base.errors import SublanceError
from sublance.base.languages import _, current_language, set_usual_language
from sublance.base.progress import Progress, silent

Outcome = TypeVar("Outcome")

_POLL_SECONDS, _PROGRESS_SECONDS = 0.02, 0.1
_LONG_JOB_SECONDS = 10
"""A worker is not kept after a longer job, since it may hold on to much memory."""
_MOST_AT_ONCE = 3
_log = logging.getLogger(__name__)


class Workers:
    """One worker is kept ready, since it takes a second to start."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._ready: _Worker | None = None
        self._room = asyncio.Semaphore(_MOST_AT_ONCE)

    def prepare(self) -> None:
        if self._ready is None:
            self._ready = _Worker(self._folder)

    def close(self) -> None:
        if self._ready:
            self._ready.kill()
        self._ready = None

    async def run(
        self, job: Callable[..., Outcome], *arguments: Any, progress: Progress = silent
    ) -> Outcome:
        """Call `job(*arguments, progress=)` in the work folder. Cancelling this kills it."""
        async with self._room:
            worker, self._ready = self._ready, None
            if not (worker and worker.process.is_alive()):
                worker = _Worker(self._folder)
            started, is_reusable = time.monotonic(), False
            try:
                outcome = await worker.run(job, arguments, progress)
                is_reusable = time.monotonic() - started < _LONG_JOB_SECONDS
            finally:
                if is_reusable and self._ready is None:
                    self._ready = worker
                else:
                    worker.kill()
        if isinstance(outcome, SublanceError):
            raise outcome
        return outcome


class _Worker:
    def __init__(self, folder: Path) -> None:
        # A forked process would share the service's sockets, and its hold on the journal.
        context = multiprocessing.get_context("spawn")
        self.pipe, its_end = context.Pipe()
        self.process = context.Process(target=_work, args=(its_end, folder), daemon=True)
        self.process.start()
        its_end.close()

    async def run(self, job: Callable[..., Any], arguments: Any, progress: Progress) -> Any:
        """Gives what the job gave, or the error that it raised."""
        try:
            # A large form would fill the pipe while the worker is still starting.
            await asyncio.to_thread(self.pipe.send, (job, arguments, current_language()))
            while True:
                while not self.pipe.poll():
                    await asyncio.sleep(_POLL_SECONDS)
                kind, content = self.pipe.recv()
                if kind == "done":
                    return content
                if kind == "bug":
                    _log.error("%s", content)
                    return SublanceError(_("sublance has failed at this. Its log says where."))
                progress(*content)
        except (EOFError, OSError):
            return SublanceError(_("The work was ended from outside, perhaps for lack of memory."))

    def kill(self) -> None:
        self.process.kill()
        self.process.join()


def _work(pipe: Connection, folder: Path) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the service, which then kills us.
    threading.Thread(target=_end_with_the_service, daemon=True).start()
    if sys.platform != "win32":
        os.nice(10)
    os.chdir(folder)
    import_module("sublance.live.workbench.jobs")
    next_report = 0.0

    def report(stage: str, done: float) -> None:
        nonlocal next_report
        if time.monotonic() >= next_report:
            next_report = time.monotonic() + _PROGRESS_SECONDS
            pipe.send(("progress", (stage, done)))

    try:
        while True:
            job, arguments, language = pipe.recv()
            set_usual_language(language)
            try:
                pipe.send(("done", job(*arguments, progress=report)))
            except SublanceError as error:
                pipe.send(("done", error))
            except Exception:
                pipe.send(("bug", traceback.format_exc()))
    except (EOFError, OSError):  # The service has gone.
        return


def _end_with_the_service() -> None:
    service = multiprocessing.parent_process()
    assert service is not None
    service.join()
    os._exit(1)
