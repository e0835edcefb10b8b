"""Adding, removing, swapping and rolling back sensors, and restoring a backup.

Only the journal's writer may do these, so an order goes to a running service as a file. Whoever
may write to the state folder may give one, and it needs no address or token.
"""

import asyncio
import json
import logging
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from sublance.base import store
from sublance.base.errors import SublanceError
from sublance.base.files import LockedError, write_text
from sublance.base.languages import _, current_language, in_language, reworded
from sublance.engine.loading import load_application
from sublance.live import backups, state_folder, versions
from sublance.live.records import Records
from sublance.live.served import Served
from sublance.live.service import Service
from sublance.live.versions import Fitted

Action = Literal["add", "remove", "swap", "rollback", "restore"]
_POLL_SECONDS, _PATIENCE_SECONDS = 0.25, 600
_log = logging.getLogger(__name__)


def give(folder: Path, action: Action, name: str, path: Path | None = None) -> None:
    """Have the service carry an order out, or do so here if none is running."""
    offered = Fitted.at(path) if path else None
    with suppress(LockedError), state_folder.writing(folder) as journal:
        service = Service(journal, [], with_added=False)
        _carry_out(service, action, name, offered)
        service.close()
        return
    _to_the_service(folder, action, name, offered)


def restore(backup: Path, folder: Path) -> tuple[backups.Contents, list[Path]]:
    """Gives what the backup holds, and where the former journal now is, if there was one."""
    state_folder.make(folder)
    earlier = set(folder.glob("replaced-*"))
    copy, staged = folder / f"{secrets.token_hex(8)}.sqlite", folder / backups.STAGED
    try:
        contents = backups.copy_in(backup, copy)
        try:
            with state_folder.held(folder):
                copy.replace(staged)
                backups.put_in_place(folder)
        except LockedError:
            _to_the_service(folder, "restore", copy.name, None)
            _wait_until(lambda: not staged.exists())
            if set(folder.glob("replaced-*")) == earlier:
                cause = _("the service could not move it, and goes on with it")
                raise backups.NotRestoredError(folder, cause) from None
    finally:
        copy.unlink(missing_ok=True)
    return contents, list(set(folder.glob("replaced-*")) - earlier)


def _wait_until(is_done: Callable[[], bool]) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not is_done():
        if time.monotonic() > deadline:
            raise SublanceError(_("The service did not answer: look at its log and its version."))
        time.sleep(_POLL_SECONDS)


def _to_the_service(folder: Path, action: Action, name: str, offered: Fitted | None) -> None:
    with state_folder.reading(folder):  # It refuses if the service is of an older release.
        order = folder / "orders" / f"{secrets.token_hex(8)}.order"
    copy, reply = order.with_suffix(".sensor"), order.with_suffix(".reply")
    try:
        if offered:
            store.save(offered.application, copy)
        source = offered and [offered.origin, str(offered.path)]
        write_text(json.dumps([action, name, source, current_language()]), order)
        _wait_until(reply.exists)
        if refusal := reply.read_text("utf-8"):
            raise SublanceError(refusal)
    finally:
        for file in (order, copy, reply):
            file.unlink(missing_ok=True)


async def obey(service: Service) -> None:
    """It ends when the service must start again, on a journal that has been restored."""
    folder = service.journal.folder / "orders"
    while not service.is_replaced:
        await asyncio.sleep(_POLL_SECONDS)
        for order in folder.glob("*.order"):
            try:
                write_text(await _refusal_of(service, order), order.with_suffix(".reply"))
            except (OSError, SublanceError) as error:
                _log.error(_("Cannot answer the order {path}: {error}", path=order, error=error))


async def _refusal_of(service: Service, order: Path) -> str:
    """Carry an order out. Gives why that could not be done, or nothing."""
    text = order.read_text("utf-8")
    order.unlink()  # This comes first, so that a crash cannot roll back twice.
    language = current_language()
    try:
        action, name, source, language = json.loads(text)
        offered = None
        if source:
            application = load_application(order.with_suffix(".sensor"))
            offered = Fitted(application, source[0], Path(source[1]))
        while name in service.sensors and service.sensors[name].busy:
            await asyncio.sleep(0.001)
        _carry_out(service, action, name, offered)
    except Exception as error:  # Whatever the new file does, the running sensors must go on.
        with in_language(language):
            return reworded(str(error)) or repr(error)
    _log.warning(_("Carried out `journal {action}` for {name}.", action=action, name=name))
    return ""


def _accept_backup(service: Service, copy: Path) -> None:
    origins = backups.origins_in(copy)
    for name, origin in service.named_origins.items():
        if origin not in origins.get(name, [origin]):
            raise SublanceError(
                _(
                    "The backup has run another sensor as {name} than the service was started "
                    "with: stop the service first.",
                    name=name,
                )
            )
    copy.replace(copy.with_name(backups.STAGED))
    service.is_replaced = True


def _carry_out(service: Service, action: Action, name: str, offered: Fitted | None) -> None:
    if action == "restore":
        _accept_backup(service, service.journal.folder / Path(name).name)
        return
    if action == "add":
        assert offered is not None
        if name in service.sensors:
            raise SublanceError(
                _("{name} is being served already: `journal swap` replaces it.", name=name)
            )
        records = service.add(name, offered).records
        with service.changing():
            records.set_added(True)
        return
    records, served = Records.of(service.journal, name), service.sensors.get(name)
    if action == "remove":
        with service.changing():
            records.set_added(False)
        if served:
            service.remove(served)
        return
    if served and not served.outdated:
        served.checkpoints.save_now(served.application)
    with service.changing(served) if served else service.changing():
        if offered:
            versions.put_in(records, offered)
        else:
            versions.roll_back(records)
        versions.read_settings(records, offered)
        # It must run, or the transaction is undone.
        if served:
            served.restore()
        else:
            served = Served(name, records)
    served.checkpoints.save_now(served.application)
