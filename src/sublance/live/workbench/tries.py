"""The tries: each is one fit, in a numbered folder with its configuration and its report."""

import asyncio
import json
import shutil
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from sublance.base.errors import SublanceError
from sublance.base.files import write_text
from sublance.base.languages import _, current_language, reworded
from sublance.base.shell import command_line
from sublance.live.workbench import jobs
from sublance.live.workbench.folder import NotFoundError, WorkFolder
from sublance.live.workbench.setups import Setup
from sublance.live.workbench.workers import Workers

MOST_WAITING = 20
_RECORD = "try.json"


class Try(BaseModel):
    """As it is kept in its folder."""

    number: int
    started: datetime
    setup: Setup
    command: str
    status: Literal["waiting", "fitting", "done", "failed", "cancelled", "interrupted"] = "waiting"
    outcome: dict[str, dict[str, Any]] = {}
    """By language: the report's headline, or why the fit failed."""

    @property
    def folder(self) -> Path:
        """Like the paths below, it is relative to the work folder."""
        return Path("tries", str(self.number))

    @property
    def config(self) -> Path:
        return self.folder / self.setup.config_name

    @property
    def fitted(self) -> Path:
        return self.setup.fitted_in(self.folder)

    @property
    def report(self) -> Path:
        return self.folder / f"{self.setup.sensor_name}.html"


class Tries:
    """They are fitted one after another, which leaves a core to the live sensors."""

    def __init__(self, work: WorkFolder, workers: Workers) -> None:
        self._work, self._workers = work, workers
        self._tries: dict[int, Try] = {}
        self._fitting: dict[int, asyncio.Task[None]] = {}
        self._turn = asyncio.Lock()
        self._progress: tuple[str, float] = ("", 0.0)
        for record in work.tries.glob(f"*/{_RECORD}"):
            with suppress(OSError, ValidationError):  # A damaged try is left as it is, unlisted.
                found = Try.model_validate_json(record.read_bytes())
                if found.status in ("waiting", "fitting"):
                    found.status = "interrupted"
                if record.parent == work.path / found.folder:
                    self._tries[found.number] = found

    def newest_first(self) -> list[Try]:
        return [self._tries[number] for number in sorted(self._tries, reverse=True)]

    def get(self, number: int) -> Try:
        if number not in self._tries:
            raise NotFoundError(_("There is no try {number}.", number=number))
        return self._tries[number]

    def done(self, number: int) -> Try:
        if self.get(number).status != "done":
            raise SublanceError(_("Try {number} has no sensor.", number=number))
        return self.get(number)

    def shown(self, one: Try) -> dict[str, Any]:
        stage, done = self._progress if one.status == "fitting" else ("", 0.0)
        return json.loads(one.model_dump_json(exclude={"outcome"})) | {
            "name": one.setup.sensor_name,
            "fitted": one.fitted.name,
            "inbox": str(self._work.inboxes / one.setup.sensor_name),
            "outcome": one.outcome.get(current_language()),
            "stage": reworded(stage),
            "done": done,
        }

    async def start(self, setup: Setup) -> Try:
        config = await asyncio.to_thread(setup.config_text)
        if len(self._fitting) >= MOST_WAITING:
            raise SublanceError(_("Too many tries are waiting: let some end, or cancel them."))
        taken = [int(each.name) for each in self._work.tries.iterdir() if each.name.isdecimal()]
        number, now = max(taken, default=0) + 1, datetime.now().astimezone()
        new = Try(number=number, started=now, setup=setup, command="")
        new.command = command_line(*setup.command(self._work, new.folder))
        write_text(config, self._work.path / new.config)
        self._save(new)
        self._tries[number] = new
        task = self._fitting[number] = asyncio.create_task(self._fit(new))
        task.add_done_callback(lambda ended: self._fitting.pop(number))
        return new

    async def cancel(self, number: int) -> None:
        one = self.get(number)
        if task := self._fitting.get(number):
            task.cancel()
            await asyncio.wait([task])
            if one.status in ("waiting", "fitting"):
                one.status = "cancelled"
                self._save(one)

    async def delete(self, number: int) -> None:
        await self.cancel(number)
        folder = self._work.path / self.get(number).folder
        del self._tries[number]
        await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)

    async def _fit(self, one: Try) -> None:
        async with self._turn:
            one.status, self._progress = "fitting", ("", 0.0)
            arguments = self._work, one.setup, one.folder, one.report
            try:
                one.outcome = await self._workers.run(jobs.fit, *arguments, progress=self._note)
                one.status = "done"
                self._save(one)
            except SublanceError as error:
                one.outcome = jobs.in_each_language({"detail": str(error), "option": error.option})
                one.status = "failed"
                with suppress(SublanceError):  # On a full disk, it is shown but cannot be kept.
                    self._save(one)

    def _note(self, stage: str, done: float) -> None:
        self._progress = stage, done

    def _save(self, one: Try) -> None:
        write_text(one.model_dump_json(indent=2), self._work.path / one.folder / _RECORD)
