"""Who may ask. Every HTTP request passes here first."""

import ipaddress
import re
import secrets
from functools import lru_cache

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sublance.base.languages import _

# Plotly and Swagger UI style their parts in place.
_OWN = (
    b"default-src 'self'; img-src 'self' data: blob:; style-src 'self' 'unsafe-inline'; "
    b"base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    b"x-content-type-options": b"nosniff",
    b"cross-origin-resource-policy": b"same-origin",
    b"cache-control": b"no-store",
}
# Swagger UI starts from a script in its page.
_SWAGGER = _OWN + b"; script-src 'self' 'unsafe-inline'"
# These hold no plant data, and a browser must load the page before it can give the token.
_OPEN = re.compile(
    r"/(|docs|workbench|workbench/report-frame|health|openapi\.json)"
    r"|/(page(/room|/workbench)?|static-offline-docs)/[\w.-]+"
)


@lru_cache(maxsize=64)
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
        policy = _SWAGGER if scope["path"] == "/docs" else _OWN

        async def send_marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                # A reply's own headers win.
                marks = _HEADERS | {b"content-security-policy": policy}
                message["headers"] = [*(marks | dict(message["headers"])).items()]
            await send(message)

        if not (refusal := self._refusal(scope)):
            return await self.app(scope, receive, send_marked)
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
            return 403, _("Without a token, this service answers only as localhost.")
        private = not _OPEN.fullmatch(scope["path"])
        origin = headers.get(b"origin", b"").decode("latin-1")
        foreign = headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site")
        if (origin and origin.partition("://")[2] != host) or (foreign and private):
            return 403, _("Other web pages may not use this service.")
        scheme, _space, given = headers.get(b"authorization", b"").partition(b" ")
        admitted = not self.token or (
            scheme.lower() == b"bearer" and secrets.compare_digest(given, self.token)
        )
        if private and not admitted:
            return 401, _("Send the service's token as the header `Authorization: Bearer TOKEN`.")
        # A form on another page can post anything but this without asking first.
        kind = headers.get(b"content-type", b"").split(b";")[0].strip().lower()
        if scope["method"] == "POST" and kind != b"application/json":
            return 415, _("Send JSON, with the header `Content-Type: application/json`.")
        return None
