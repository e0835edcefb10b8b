"""Swaps and rollbacks. Only the writer may make them, so they go to a running service as files.

Whoever may write to the state folder may give an order, and it needs no address or token.
"""

import asyncio
import json
import logging
import secrets
import time
from contextlib import closing, suppress
from pathlib import Path

from sublance.api import sensor as api
from sublance.base.errors import SublanceError
from sublance.base.files import atomic_write, write_text
from sublance.live import refit
from sublance.live.journal import Book, Journal
from sublance.live.served import Served
from sublance.live.service import FolderInUseError, Service, sole_use

_POLL_SECONDS, _PATIENCE_SECONDS = 0.25, 600
_log = logging.getLogger(__name__)


def give(folder: Path, name: str, file: Path | None) -> None:
    """Put `file` in for the sensor `name`, or with no file go back to the version before."""
    with closing((journal := Journal(folder)).db):
        book = refit.book_of(journal, name)
        if file:
            api.load(file)
        with suppress(FolderInUseError), sole_use(folder), journal.transaction():
            _carry_out(book, file)
            Served(name, book)  # it must run, or the transaction is undone
            return
    order = folder / "orders" / f"{secrets.token_hex(8)}.order"
    copy, reply = order.with_suffix(".sensor"), order.with_suffix(".reply")
    try:
        if file:
            with atomic_write(copy) as target:
                target.write(file.read_bytes())
        write_text(json.dumps([name, bool(file)]), order)
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not reply.exists():
            if time.monotonic() > deadline:
                raise SublanceError("The service did not answer: look at its log and its version.")
            time.sleep(_POLL_SECONDS)
        if refusal := reply.read_text("utf-8"):
            raise SublanceError(refusal)
    finally:
        for path in (order, copy, reply):
            path.unlink(missing_ok=True)


async def obey(service: Service) -> None:
    folder = service.journal.folder / "orders"
    while True:
        await asyncio.sleep(_POLL_SECONDS)
        for order in folder.glob("*.order"):
            try:
                write_text(_answer(service, order), order.with_suffix(".reply"))
            except (OSError, SublanceError) as error:
                _log.error("Cannot answer the order %s: %s", order, error)


def _answer(service: Service, order: Path) -> str:
    text = order.read_text("utf-8")
    order.unlink()  # first, so that a crash cannot roll back twice
    try:
        name, swaps = json.loads(text)
        served = service.sensor(name)
        with service.changing(served):
            _carry_out(served.book, order.with_suffix(".sensor") if swaps else None)
            served.reload()
    except Exception as error:  # whatever the new file does, the running sensor must go on
        return str(error) or repr(error)
    served.checkpoint()
    _log.warning("%s now runs version %s.", name, served.book.version_number())
    return ""


def _carry_out(book: Book, file: Path | None) -> None:
    if file:
        refit.swap(book, file)
    else:
        refit.roll_back(book)
