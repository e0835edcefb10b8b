"""Shows a link's faults in its sensors' states, and logs each change once."""

import asyncio
import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import TypeVar

from sublance.base.errors import SublanceError
from sublance.base.languages import _, joined
from sublance.live.service import Service

_log = logging.getLogger(__name__)
T = TypeVar("T")


class Health:
    def __init__(self, service: Service, title: str) -> None:
        self.service, self.title = service, title
        self._logged: dict[tuple[str, str], str] = {}

    def show(self, link: str, sensors: Iterable[str], fault: str, quietly: bool = False) -> None:
        """With no `fault`, that part of the link works."""
        text = joined([self.title, fault], ": ") if fault else ""
        for name in sensors:
            if name in self.service.sensors:
                self.service.sensors[name].links[link] = text
            if not quietly and self._logged.get((link, name), "") != text:
                self._logged[link, name] = text
                _log.warning("%s: %s", name, text or _("the link {link} works", link=link))


@contextmanager
def as_a_fault(table: str) -> Iterator[None]:
    """One odd table must not end the service, since it would do so again after each restart."""
    try:
        yield
    except SublanceError:
        raise
    except Exception as error:
        raise SublanceError(
            _(
                "sublance failed on {table} ({error}): please report it.",
                table=table,
                error=repr(error),
            )
        ) from error


async def waited_for(work: Callable[[], T], seconds: float, when_slow: Callable[[], None]) -> T:
    """Do `work` in a thread, and call `when_slow` if it takes long.

    A dead server or share can block a thread for hours, so the exit does not wait for it.
    """
    done = Future[T]()

    def run() -> None:
        try:
            done.set_result(work())
        except BaseException as error:
            done.set_exception(error)

    done.set_running_or_notify_cancel()
    threading.Thread(target=run, daemon=True).start()
    waiting = asyncio.wrap_future(done)
    if not (await asyncio.wait([waiting], timeout=seconds))[0]:
        when_slow()
    return await waiting
