"""Adding, removing, swapping and rolling back sensors, which only the journal's writer may do.

An order goes to a running service as a file. So whoever may write to the state folder may give
one, and it needs no address or token.
"""

import asyncio
import json
import logging
import secrets
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

from sublance.base import store
from sublance.base.errors import SublanceError
from sublance.base.files import LockedError, write_text
from sublance.engine.loading import load_application
from sublance.live import state_folder, versions
from sublance.live.records import Records
from sublance.live.served import Served
from sublance.live.service import Service
from sublance.live.versions import Fitted

Action = Literal["add", "remove", "swap", "rollback"]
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
    with state_folder.reading(folder):  # It refuses if the service is of an older release.
        order = folder / "orders" / f"{secrets.token_hex(8)}.order"
    copy, reply = order.with_suffix(".sensor"), order.with_suffix(".reply")
    try:
        if offered:
            store.save(offered.application, copy)
        write_text(
            json.dumps([action, name, offered and [offered.origin, str(offered.path)]]), order
        )
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not reply.exists():
            if time.monotonic() > deadline:
                raise SublanceError("The service did not answer: look at its log and its version.")
            time.sleep(_POLL_SECONDS)
        if refusal := reply.read_text("utf-8"):
            raise SublanceError(refusal)
    finally:
        for file in (order, copy, reply):
            file.unlink(missing_ok=True)


async def obey(service: Service) -> None:
    folder = service.journal.folder / "orders"
    while True:
        await asyncio.sleep(_POLL_SECONDS)
        for order in folder.glob("*.order"):
            try:
                write_text(await _refusal_of(service, order), order.with_suffix(".reply"))
            except (OSError, SublanceError) as error:
                _log.error("Cannot answer the order %s: %s", order, error)


async def _refusal_of(service: Service, order: Path) -> str:
    """Carry an order out. Gives why that could not be done, or nothing."""
    text = order.read_text("utf-8")
    order.unlink()  # This comes first, so that a crash cannot roll back twice.
    try:
        action, name, source = json.loads(text)
        offered = None
        if source:
            application = load_application(order.with_suffix(".sensor"))
            offered = Fitted(application, source[0], Path(source[1]))
        while name in service.sensors and service.sensors[name].busy:
            await asyncio.sleep(0.001)
        _carry_out(service, action, name, offered)
    except Exception as error:  # Whatever the new file does, the running sensors must go on.
        return str(error) or repr(error)
    _log.warning("Carried out the order to %s %s.", action, name)
    return ""


def _carry_out(service: Service, action: Action, name: str, offered: Fitted | None) -> None:
    if action == "add":
        assert offered is not None
        if name in service.sensors:
            raise SublanceError(f"{name} is being served already: `journal swap` replaces it.")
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
    with service.changing(*filter(None, [served])):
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
