"""Starts and stops the service: the journal, the HTTP server and the plant links."""

import asyncio
import logging
import os
import signal
import socket
import sys
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from sublance.base.errors import SublanceError
from sublance.base.languages import _, ngettext
from sublance.live import orders, state_folder, windows_loop
from sublance.live.connections import Connection, Listener
from sublance.live.guard import is_loopback
from sublance.live.links.file import Links, read_links
from sublance.live.links.folder import FolderLink
from sublance.live.links.settings import seconds_in
from sublance.live.service import Service
from sublance.live.web import application
from sublance.numerics.linear import one_blas_thread

TOKEN_VARIABLE = "SUBLANCE_TOKEN"
_SHORTEST_TOKEN = 16

Task = Callable[[], Coroutine[Any, Any, None]]


@dataclass
class Settings:
    state: Path
    port: int
    host: str = "127.0.0.1"
    links: Path | None = None
    certificate: Path | None = None
    private_key: Path | None = None
    stale_after: str | None = None
    workbench: Path | None = None
    """Its work folder. Without one there is no workbench."""


def serve(
    paths: Sequence[Path],
    settings: Settings,
    player: Callable[[Service], Coroutine[Any, Any, None]] | None = None,
    on_listening: Callable[[int], None] | None = None,
) -> None:
    """Run until interrupted. A `player` feeds the service from within, as the demo does.

    `on_listening` is told the port, once.
    """
    logging.basicConfig(format="%(asctime)s %(message)s", level=logging.WARNING)
    token = _token(settings)
    links = read_links(settings.links) if settings.links else Links()
    stale_after = (
        seconds_in("--stale-after", settings.stale_after) if settings.stale_after else None
    )
    state_folder.make(settings.state)
    # uvicorn raises the signal again once it has stopped, and the links must yet close.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if sys.platform == "win32":
        signal.signal(signal.SIGBREAK, signal.default_int_handler)
    with state_folder.held(settings.state), _listen(settings) as listener, one_blas_thread():
        if on_listening:
            on_listening(listener.getsockname()[1])
        is_replaced = True
        while is_replaced:
            with state_folder.opened(settings.state, create=True) as journal:
                service = Service(journal, paths)
                service.stale_after = stale_after
                for served in service.sensors.values():
                    served.stale_after = stale_after
                tasks = _link_tasks(service, links) + ([partial(player, service)] if player else [])
                config = _configure(_routes(service, token, settings, tasks), settings)
                _announce(service, settings, listener)
                loop = windows_loop.new_loop if os.name == "nt" else config.get_loop_factory()
                with suppress(KeyboardInterrupt), asyncio.Runner(loop_factory=loop) as runner:
                    runner.run(_run(uvicorn.Server(config), listener.dup(), service, tasks))
                service.close()
                is_replaced = service.is_replaced


def _announce(service: Service, settings: Settings, listener: socket.socket) -> None:
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    url = f"{'https' if settings.certificate else 'http'}://{host}:{listener.getsockname()[1]}/"
    count = len(service.sensors)
    serving = ngettext(
        "Serving {count} sensor at {url}", "Serving {count} sensors at {url}", count, url=url
    )
    print(serving, flush=True)


async def _run(
    server: uvicorn.Server, listener: socket.socket, service: Service, tasks: list[Task]
) -> None:
    async def obey() -> None:
        await orders.obey(service)
        server.should_exit = True

    # If a link ever died, so would the service, to be restarted: never alive and deaf.
    async with asyncio.TaskGroup() as group:
        running = [group.create_task(task()) for task in (obey, *tasks)]
        with suppress(KeyboardInterrupt):
            await server.serve([listener])
        for task in running:
            task.cancel()


def _token(settings: Settings) -> str | None:
    token, private = os.environ.get(TOKEN_VARIABLE, "").strip(), is_loopback(settings.host)
    if (token or not private) and not (len(token) >= _SHORTEST_TOKEN and token.isascii()):
        raise SublanceError(
            _(
                "Set the environment variable {variable} to a secret of at least "
                "{length} ASCII characters. Any address but loopback needs one.",
                variable=TOKEN_VARIABLE,
                length=_SHORTEST_TOKEN,
            )
        )
    if not (private or settings.certificate):
        print(_("Without --certificate, the token crosses the network in clear."), file=sys.stderr)
    return token or None


def _link_tasks(service: Service, links: Links) -> list[Task]:
    tasks: list[Task] = []
    if links.mqtt:
        from sublance.live.links.mqtt import MqttLink

        tasks.append(MqttLink(service, links.mqtt).run)
    for server in links.opcua:
        from sublance.live.links.opcua import OpcUaLink

        tasks.append(OpcUaLink(service, server).run)
    for number, database in enumerate(links.sql, 1):
        from sublance.live.links.sql import SqlLink

        tasks.append(SqlLink(service, database, _link_name("sql", number)).run)
    for number, folder in enumerate(links.folder, 1):
        tasks.append(FolderLink(service, folder, _link_name("folder", number)).run)
    return tasks


def _link_name(kind: str, number: int) -> str:
    return kind if number == 1 else f"{kind}{number}"


def _routes(service: Service, token: str | None, settings: Settings, tasks: list[Task]) -> ASGIApp:
    """A workbench adds its own task to `tasks`."""
    if settings.workbench is None:
        return application(service, token)
    from sublance.live.workbench.bench import Workbench
    from sublance.live.workbench.routes import WithWorkbench

    bench = Workbench(settings.workbench, service)
    tasks.append(bench.run)
    return application(service, token, partial(WithWorkbench, bench))


def _configure(routes: ASGIApp, settings: Settings) -> uvicorn.Config:
    if settings.private_key and not settings.certificate:
        raise SublanceError(_("--private-key needs --certificate."))
    config = uvicorn.Config(
        routes,
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        http=Connection,
        timeout_graceful_shutdown=5,
        ssl_certfile=settings.certificate,
        ssl_keyfile=settings.private_key,
    )
    try:
        config.load()
    except OSError as error:
        raise SublanceError(
            _(
                "Cannot use {certificate} for TLS: {error}.",
                certificate=settings.certificate,
                error=error,
            )
        ) from error
    return config


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        raise SublanceError(
            _(
                "Cannot listen on {host}, port {port}: {error}. Choose another --port or --host.",
                host=settings.host,
                port=settings.port,
                error=error.strerror,
            )
        ) from error
    # asyncio sets this only on sockets made with an explicit protocol. Connections inherit it.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return Listener(fileno=listener.detach())
