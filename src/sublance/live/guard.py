"""Who may ask, and how much. Every HTTP request passes here first."""

import ipaddress
import secrets

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sublance.live.messages import MAX_BODY_BYTES

_OWN = b"default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'"
_HEADERS = [
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]
# Swagger UI starts from a script in its page, and styles its parts in place.
_SWAGGER = _OWN + b"; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'"
_TOO_LARGE = 413, f"A body may hold at most {MAX_BODY_BYTES >> 20} MB."


class BodyTooLargeError(Exception):
    pass


def is_loopback(host: str) -> bool:
    """
    >>> is_loopback("[::1]"), is_loopback("localhost"), is_loopback("127.0.0.1.example.org")
    (True, True, False)
    """
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self.app, self.token = app, token and token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        policy, size = _SWAGGER if scope["path"] == "/docs" else _OWN, 0

        async def send_marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                marks = [*_HEADERS, (b"content-security-policy", policy)]
                message["headers"] = [*message["headers"], *marks]
            await send(message)

        async def receive_counted() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size > MAX_BODY_BYTES:
                raise BodyTooLargeError
            return message

        if not (refusal := self._refusal(scope)):
            try:
                return await self.app(scope, receive_counted, send_marked)
            except BodyTooLargeError:
                refusal = _TOO_LARGE
        status, detail = refusal
        headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
        return await JSONResponse({"detail": detail}, status, headers)(scope, receive, send_marked)

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers: dict[bytes, bytes] = dict(scope["headers"])
        host = headers.get(b"host", b"").decode("latin-1")
        # A page elsewhere can point its own name at 127.0.0.1, and would then count as ours.
        if not self.token and not is_loopback(
            host if host.endswith("]") else host.rsplit(":", 1)[0]
        ):
            return 403, "Without a token, this service answers only as localhost."
        private = scope["path"].startswith(("/v1", "/metrics"))
        origin = headers.get(b"origin", b"").decode("latin-1")
        foreign = headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site")
        if (origin and origin.partition("://")[2] != host) or (foreign and private):
            return 403, "Other web pages may not use this service."
        scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
        if self.token and private:  # noqa: SIM102
            if scheme.lower() != b"bearer" or not secrets.compare_digest(given, self.token):
                return 401, "Send the service's token as the header `Authorization: Bearer TOKEN`."
        if scope["method"] == "POST":
            # A form on another page can post anything but this without asking first.
            if (
                headers.get(b"content-type", b"").split(b";")[0].strip().lower()
                != b"application/json"
            ):
                return 415, "Send JSON, with the header `Content-Type: application/json`."
            if int(headers.get(b"content-length", 0)) > MAX_BODY_BYTES:
                return _TOO_LARGE
        return None
