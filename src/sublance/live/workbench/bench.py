"""One workbench: its folder, its workers, its tries, and the service that it puts them into."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from sublance.base.errors import SublanceError
from sublance.base.files import why_refused
from sublance.base.languages import _
from sublance.live.messages import TooLargeError
from sublance.live.orders import Action
from sublance.live.service import Service
from sublance.live.workbench import checks, jobs
from sublance.live.workbench.folder import MOST_UPLOAD_BYTES, WorkFolder, check_file_name
from sublance.live.workbench.forms import values_of
from sublance.live.workbench.inboxes import watch_inboxes
from sublance.live.workbench.setups import Setup
from sublance.live.workbench.tables import Reading
from sublance.live.workbench.tries import Tries, Try
from sublance.live.workbench.workers import Workers
from sublance.training.options import FIT_OPTIONS


class OvertakenError(SublanceError):
    """The form has changed again, so nobody waits for this answer."""


class Workbench:
    def __init__(self, folder: Path, service: Service) -> None:
        self.work, self.service = WorkFolder(folder.resolve()), service
        self.work.make()
        self.workers = Workers(self.work.path)
        self.tries = Tries(self.work, self.workers)
        self._checking: asyncio.Task[dict[str, Any]] | None = None

    async def run(self) -> None:
        """For as long as the service does."""
        self.workers.prepare()
        try:
            await watch_inboxes(self.service, self.work.inboxes)
        finally:
            self.workers.close()

    async def upload(self, name: str, declared_bytes: int, chunks: AsyncIterator[bytes]) -> str:
        """Gives the name under which the file is kept."""
        check_file_name(name)
        _check_size(name, declared_bytes)
        upload = self.work.incoming / secrets.token_hex(8)
        try:
            with upload.open("xb") as file:
                async for chunk in chunks:
                    _check_size(name, file.tell() + len(chunk))
                    await asyncio.to_thread(file.write, chunk)
            return await asyncio.to_thread(self.work.keep, upload, name)
        except OSError as error:
            reason = why_refused(upload, error)
            raise SublanceError(
                _("Cannot keep {name}: {reason}", name=name, reason=reason)
            ) from error
        finally:
            upload.unlink(missing_ok=True)

    async def reading(self, setup: Setup) -> Reading:
        """The form's files, once they have been read as it says."""
        typed = {} if setup.plant else {"missing": setup.options.get("missing", "")}
        given = values_of(typed, FIT_OPTIONS).get("missing")
        missing = FIT_OPTIONS["missing"].checked(given, "missing")
        files = [self.work.file(name) for name in setup.files]
        reading = Reading(self.work, files, setup.reading(), list(missing))
        if not reading.described.exists():
            await self.workers.run(reading.read)
        return reading

    async def check(self, setup: Setup) -> dict[str, Any]:
        """Only the newest check goes on, since one on a long table takes many seconds."""
        if self._checking:
            self._checking.cancel()
        task = asyncio.create_task(self.workers.run(checks.checked, self.work, setup))
        self._checking = task
        await asyncio.wait([task])
        if task.cancelled():
            raise OvertakenError(_("The form has been changed meanwhile."))
        return task.result()

    def is_live(self, one: Try) -> bool:
        served = self.service.sensors.get(one.setup.sensor_name)
        version = served.records.version() if served else None
        return version is not None and version.path == str(self.work.path / one.fitted)

    async def put_live(self, one: Try) -> None:
        """As `journal add` does, or `journal swap` if a sensor has run under its name before."""
        name, actions = one.setup.sensor_name, list[Action]()
        if name in self.service.journal.names():
            actions.append("swap")
        if name not in self.service.sensors:
            actions.append("add")
        await self._order(actions, name, self.work.path / one.fitted)
        self.work.make_folder(self.work.inboxes / name)

    async def stop_serving(self, one: Try) -> None:
        await self._order(["remove"], one.setup.sensor_name, None)

    async def _order(self, actions: list[Action], name: str, fitted: Path | None) -> None:
        state = self.service.journal.folder.resolve()
        await self.workers.run(jobs.give_orders, state, actions, name, fitted)


def _check_size(name: str, size: int) -> None:
    if size > MOST_UPLOAD_BYTES:
        raise TooLargeError(
            _(
                "{name} is past the limit of {most:,} MB for a file: export a shorter period or "
                "fewer tags, or use the command line.",
                name=name,
                most=MOST_UPLOAD_BYTES // 1_000_000,
            )
        )
