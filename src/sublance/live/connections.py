"""Keeps clients that connect and then say nothing from crowding out the others."""

import asyncio
import errno
import socket
import time
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MOST_CONNECTIONS = 480
"""On Windows the event loop is slower with over 500 sockets, and the plant links need some."""
SILENT_SECONDS = 10


class Listener(socket.socket):
    def accept(self) -> tuple[socket.socket, Any]:
        """asyncio passes over a client that has gone already only if told so in Linux's words."""
        try:
            return super().accept()
        except OSError as error:
            if error.errno in (errno.ECONNRESET, errno.ENOTCONN):
                raise ConnectionAbortedError from error
            raise


class Connection(HttpToolsProtocol):
    """uvicorn times out a connection only between two requests."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.last_heard = time.monotonic()
        self._watch = self.loop.call_later(SILENT_SECONDS, self._look)
        if len(self.connections) > MOST_CONNECTIONS:
            others = [each for each in self.connections if isinstance(each, Connection)]
            idle = [each for each in others if not each.is_being_answered]
            min(idle, key=lambda each: each.last_heard).drop()

    def data_received(self, data: bytes) -> None:
        self.last_heard = time.monotonic()
        super().data_received(data)

    def on_response_complete(self) -> None:
        self.last_heard = time.monotonic()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._watch.cancel()
        super().connection_lost(exc)

    @property
    def is_being_answered(self) -> bool:
        return self.cycle is not None and not (self.cycle.more_body or self.cycle.response_complete)

    def drop(self) -> None:
        self.connections.discard(self)
        self.transport.abort()

    def _look(self) -> None:
        is_silent = time.monotonic() - self.last_heard >= SILENT_SECONDS
        is_sending = self.is_being_answered or self.transport.get_write_buffer_size() > 0
        if is_silent and not is_sending:
            self.drop()
        else:
            self._watch = self.loop.call_later(SILENT_SECONDS / 4, self._look)
