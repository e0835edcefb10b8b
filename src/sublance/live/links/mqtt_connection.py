"""A connection to the broker that keeps itself up, and says in plain words why it is down."""

import asyncio
import ssl
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from sublance.base.errors import SublanceError
from sublance.base.languages import N_, _, joined
from sublance.live.links.mqtt_settings import Mqtt

_KEEPALIVE_SECONDS = 15
_BRIEF_SECONDS, _BRIEF_CONNECTIONS = 10, 3
_MEND_THE_AUTHORITY = N_(
    "Make the authority's certificate again with openssl req -x509 -addext {extension}={value}"
)
_MEND_THE_BROKER = N_("Sign the broker's certificate again with {extension}={value}")
# By OpenSSL's number for the fault. Python checks these from 3.13 on.
_MISSING_EXTENSIONS = {
    85: (_MEND_THE_BROKER, "authorityKeyIdentifier", "keyid"),
    86: (_MEND_THE_AUTHORITY, "subjectKeyIdentifier", "hash"),
    89: (_MEND_THE_AUTHORITY, "basicConstraints", "critical,CA:TRUE"),
    92: (_MEND_THE_AUTHORITY, "keyUsage", "critical,keyCertSign,cRLSign"),
}


class Connection:
    """paho calls it, and it calls `on_fault` and `on_connect`, in a thread of its own."""

    def __init__(self, settings: Mqtt, client_id: str, *, lasting: bool) -> None:
        """With a `lasting` session, the broker keeps what comes while we are away."""
        self.settings, self.client_id, self.qos = settings, client_id, int(lasting)
        self.topics: list[str] = []
        self.spare_topics: list[str] = []
        """Those that the broker is free to refuse."""
        self.on_fault: Callable[[str], object] = lambda _fault: None
        """Told of each fault, and with nothing once all topics are subscribed to."""
        self.on_connect: Callable[[], None] = lambda: None
        self.stopping = threading.Event()
        self.fault: str | None = None
        """None until the first try has ended, and empty while all is well."""
        self._connected_at: float | None = None
        self._brief_connections = 0
        self._was_refused = False
        self._asked: dict[int | None, list[str]] = {}
        self._asking = threading.Lock()
        client = self.client = Client(
            CallbackAPIVersion.VERSION2, client_id, clean_session=not lasting, manual_ack=lasting
        )
        if settings.username:
            client.username_pw_set(settings.username, settings.password)
        if not settings.insecure:
            client.tls_set_context(_tls(settings))
        client.reconnect_delay_set(1, 5)
        client.on_connect, client.on_subscribe = self._connected, self._subscribed
        client.on_connect_fail, client.on_disconnect = self._unreachable, self._lost

    def start(self) -> None:
        self.client.connect_async(self.settings.host, self.settings.own_port, _KEEPALIVE_SECONDS)
        self.client.loop_start()

    async def stop(self) -> None:
        self.stopping.set()
        self.client.disconnect()
        await asyncio.to_thread(self.client.loop_stop)

    def subscribe(self) -> None:
        topics = [*self.topics, *self.spare_topics]
        with self._asking:  # The answer may come before its number is noted.
            _result, number = self.client.subscribe([(topic, self.qos) for topic in topics])
            self._asked[number] = topics

    def review(self) -> None:
        """Call this now and then. It ends the fault of a shared client id, once that is over."""
        since = self._connected_at
        if self._is_contested and since and time.monotonic() - since > _BRIEF_SECONDS:
            self._brief_connections = 0
            self.subscribe()

    @property
    def _is_contested(self) -> bool:
        return self._brief_connections >= _BRIEF_CONNECTIONS

    def _set_fault(self, fault: str) -> None:
        if self._is_contested:
            fault = _(
                "the broker keeps dropping the connection, as it does when two services have the "
                "client_id {client_id} and so take each other's messages. Give each its own",
                client_id=self.client_id,
            )
        self.fault = fault
        if not self.stopping.is_set():
            self.on_fault(fault)

    def _connected(
        self, _client: Client, _userdata: Any, _flags: Any, reason: ReasonCode, *_rest: Any
    ) -> None:
        self._was_refused = reason.is_failure
        if reason.is_failure:
            self._brief_connections = 0
            self._set_fault(_("the broker refused the connection ({reason})", reason=str(reason)))
        else:
            self._connected_at = time.monotonic()
            self.subscribe()
            self.on_connect()

    def _subscribed(
        self, _client: Client, _userdata: Any, number: int, reasons: list[ReasonCode], *_rest: Any
    ) -> None:
        with self._asking:
            answers = zip(self._asked.pop(number, []), reasons, strict=False)
        refused = [t for t, reason in answers if reason.is_failure and t in self.topics]
        self._set_fault(
            _("the broker refused the topic {topic}", topic=refused[0]) if refused else ""
        )

    def _unreachable(self, *_arguments: Any) -> None:
        self._brief_connections = 0
        # paho passes no cause, but calls this while it handles the exception.
        self._set_fault(_cause_of(sys.exception()))

    def _lost(self, *_arguments: Any) -> None:
        since, self._connected_at = self._connected_at, None
        if since is not None:
            is_brief = time.monotonic() - since < _BRIEF_SECONDS
            self._brief_connections = self._brief_connections + 1 if is_brief else 0
            self._set_fault(_("the connection to the broker is lost"))
        elif self._was_refused:
            return  # The broker has said why.
        elif self.settings.insecure:
            self._set_fault(_("the broker hung up at once, as it does when it wants TLS"))
        else:
            self._set_fault(
                _(
                    "the broker hung up at once, as it does when it wants a client certificate "
                    "that it trusts"
                )
            )


def _tls(settings: Mqtt) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        if settings.certificate:
            context.load_cert_chain(settings.certificate, settings.private_key, "")
    except OSError as error:
        raise SublanceError(_("Cannot use the MQTT certificates: {error}.", error=error)) from error
    return context


def _cause_of(error: BaseException | None) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        if error.verify_code in _MISSING_EXTENSIONS:
            advice, extension, value = _MISSING_EXTENSIONS[error.verify_code]
            fault = _(
                "a certificate lacks an extension that Python 3.13 and later insist on: "
                "{extension}.",
                extension=extension,
            )
            return joined([fault, _(advice, extension=extension, value=value)])
        return _(
            "the broker's certificate is not trusted ({code}: {reason}). Check ca_file, and that "
            "host is a name in the certificate",
            code=error.reason,
            reason=error.verify_message,
        )
    if isinstance(error, ssl.SSLError | ConnectionResetError):
        return _(
            "cannot agree on TLS with the broker, whose port may not have it ({error})", error=error
        )
    if isinstance(error, ConnectionRefusedError):
        return _("cannot reach the broker (nothing listens at this address and port)")
    return _("cannot reach the broker ({error})", error=error)
