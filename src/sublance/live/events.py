"""The two addresses that take readings and lab results.

They are plain ASGI, in front of the other routes, since FastAPI's own layers would take as long
as a reading's estimate does.
"""

import re
from typing import Any

from pydantic_core import to_json
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from sublance.base.errors import SublanceError
from sublance.base.languages import reworded
from sublance.live.journal import JournalError
from sublance.live.messages import (
    MAX_BODY_BYTES,
    NewReading,
    NewResult,
    TooLargeError,
    parse,
)
from sublance.live.service import Service, UnknownSensorError

STATUS_CODES = {
    UnknownSensorError: 404,
    JournalError: 503,
    TooLargeError: 413,
    SublanceError: 422,
    ClientDisconnect: 400,
}
"""The HTTP status of each refusal. The first that fits counts."""
_ADDRESS = re.compile(r"/v1/sensors/([^/]+)/(readings|labs)")


class EventRoutes:
    def __init__(self, service: Service, other_routes: ASGIApp) -> None:
        self.service, self.other_routes = service, other_routes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        address = _ADDRESS.fullmatch(scope["path"]) if scope.get("method") == "POST" else None
        if address is None:
            return await self.other_routes(scope, receive, send)
        try:
            status, content = 200, await self._reply(address[1], address[2], await _body(receive))
        except (SublanceError, ClientDisconnect) as error:
            status = next(code for kind, code in STATUS_CODES.items() if isinstance(error, kind))
            content = {"detail": str(error)}
        if scope["query_string"]:  # It may ask for another language than the service's.
            content = reworded(content)
        body = to_json(content, inf_nan_mode="null")
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": status, "headers": headers})
        return await send({"type": "http.response.body", "body": body})

    async def _reply(self, name: str, kind: str, body: bytes) -> object:
        replies: list[Any]
        if kind == "readings":
            readings, many = parse(body, NewReading)
            replies = await self.service.read(name, readings, "http")
        else:
            results, many = parse(body, NewResult)
            replies = await self.service.report(name, results)
        return replies if many else replies[0]


async def _body(receive: Receive) -> bytes:
    """It stops reading once past the limit, which `parse` then refuses."""
    parts, size, more = [], 0, True
    while more and size <= MAX_BODY_BYTES:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        parts.append(message.get("body", b""))
        size, more = size + len(parts[-1]), message.get("more_body", False)
    return b"".join(parts)
