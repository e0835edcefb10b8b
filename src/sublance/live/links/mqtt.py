"""Readings and lab results in from a broker, and estimates out."""

import asyncio
import logging
import re
import ssl
import sys
import threading
import time
from concurrent.futures import CancelledError
from typing import Any
from urllib.parse import quote

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode
from pydantic_core import to_json

from sublance.base.errors import SublanceError
from sublance.live import views
from sublance.live.journal import JournalError
from sublance.live.links.mqtt_settings import Mqtt
from sublance.live.messages import NewReading, NewResult, parse
from sublance.live.service import Service

_KEEPALIVE_SECONDS, _STATE_SECONDS = 15, 10
_log = logging.getLogger(__name__)


class MqttLink:
    def __init__(self, service: Service, settings: Mqtt) -> None:
        self.service, self.settings = service, settings
        self.stopping = threading.Event()
        self.inbound = self._topics()
        # The broker keeps what comes while we are away, for the same id and a session that lasts.
        client = self.client = Client(
            CallbackAPIVersion.VERSION2,
            settings.client_id or f"sublance-{service.journal.name}",
            clean_session=False,
            manual_ack=True,
        )
        if settings.username:
            client.username_pw_set(settings.username, settings.password)
        if not settings.insecure:
            try:
                context = ssl.create_default_context(cafile=settings.ca_file)
                if settings.certificate:
                    context.load_cert_chain(settings.certificate, settings.private_key, "")
            except OSError as error:
                raise SublanceError(f"Cannot use the MQTT certificates: {error}.") from error
            client.tls_set_context(context)
        client.will_set(f"{settings.prefix}/online", b"false", qos=1, retain=True)
        client.reconnect_delay_set(1, 5)
        client.max_queued_messages_set(5000)
        client.on_connect, client.on_subscribe = self._connected, self._subscribed
        client.on_connect_fail, client.on_disconnect = self._unreachable, self._lost
        client.on_message = self._received
        self.fault = ""
        self.refused = False
        """Whether the broker turned the last connection down, which says more than its loss."""
        self._set_fault("not connected yet", quietly=True)

    def _topics(self) -> dict[str, tuple[str, str]]:
        """The topics to listen to, each with its sensor and its kind of message."""
        kinds = ("readings", "labs")
        return {self._topic(n, kind): (n, kind) for n in self.service.sensors for kind in kinds}

    def _follow_sensors(self) -> None:
        """Listen for a sensor that has been added, and no longer for one that has been removed."""
        before, self.inbound = self.inbound, self._topics()
        if gone := list(before.keys() - self.inbound.keys()):
            self.client.unsubscribe(gone)
        self._set_fault(self.fault, quietly=True)
        self._subscribe()

    def _subscribe(self) -> None:
        if self.inbound:
            self.client.subscribe([(topic, 1) for topic in self.inbound])

    def _topic(self, name: str, kind: str) -> str:
        level = re.sub(r"[#+/%$\x00-\x1f]", lambda mark: quote(mark[0], safe=""), name)
        return f"{self.settings.prefix}/{level}/{kind}"

    async def run(self) -> None:
        self.loop, settings = asyncio.get_running_loop(), self.settings
        self.service.listeners.append(lambda name, new: self._publish(name, "estimates", new, 1))
        self.service.watchers.append(self._follow_sensors)
        port = settings.port or (1883 if settings.insecure else 8883)
        self.client.connect_async(settings.host, port, _KEEPALIVE_SECONDS)
        self.client.loop_start()
        try:
            await self._publish_states()
        finally:
            self.stopping.set()
            self.client.publish(f"{settings.prefix}/online", b"false", retain=True)
            self.client.disconnect()
            await asyncio.to_thread(self.client.loop_stop)

    async def _publish_states(self) -> None:
        """Never retained, or the broker would show the last estimate for ever."""
        sent: dict[str, object] = {}
        while True:
            for name in list(self.service.sensors):
                try:
                    state = views.state(self.service.sensor(name))
                except SublanceError:
                    continue  # It has gone, or the journal is unreadable, and silence says so.
                mark = state["revision"], state["status"], time.monotonic() // _STATE_SECONDS
                if sent.get(name) != mark:
                    sent[name] = mark
                    self._publish(name, "state", state, 0)
                await asyncio.sleep(0)
            await asyncio.sleep(1)

    def _publish(self, name: str, kind: str, content: object, qos: int) -> None:
        if self.client.is_connected():  # paho would keep it, and deliver it when it is old
            self.client.publish(self._topic(name, kind), to_json(content), qos)

    # What follows runs in paho's thread, but for `_take`.

    def _set_fault(self, fault: str, quietly: bool = False) -> None:
        if fault != self.fault and not (quietly or self.stopping.is_set()):
            _log.warning("MQTT: %s.", fault or "connected")
        self.fault = fault
        for served in list(self.service.sensors.values()):
            served.links["mqtt"] = fault and f"MQTT: {fault}"

    def _connected(self, client: Client, _: Any, __: Any, reason: ReasonCode, ___: Any) -> None:
        self.refused = reason.is_failure
        if self.refused:
            self._set_fault(f"the broker refused the connection ({reason})")
        else:
            self._subscribe()
            client.publish(f"{self.settings.prefix}/online", b"true", retain=True)

    def _subscribed(
        self, _: Client, __: Any, ___: int, reasons: list[ReasonCode], *rest: Any
    ) -> None:
        refused = [t for t, reason in zip(self.inbound, reasons, strict=False) if reason.is_failure]
        self._set_fault(f"the broker refused the topic {refused[0]}" if refused else "")

    def _unreachable(self, *_: Any) -> None:
        # paho passes no cause, but calls this while it handles the exception.
        self._set_fault(f"cannot reach the broker ({sys.exception()})")

    def _lost(self, *_: Any) -> None:
        if not self.refused:
            self._set_fault("the connection to the broker is lost")

    def _received(self, client: Client, _: Any, message: MQTTMessage) -> None:
        """Waiting here keeps the order, and leaves a backlog with the broker."""
        while not self.stopping.is_set():
            try:
                asyncio.run_coroutine_threadsafe(self._take(message), self.loop).result()
            except (JournalError, CancelledError):
                self.stopping.wait(1)
                continue
            except Exception:  # it would end paho's thread, and come again after every restart
                _log.exception("An MQTT message could not be handled, and is dropped.")
            client.ack(message.mid, message.qos)
            return

    async def _take(self, message: MQTTMessage) -> None:
        if message.topic not in self.inbound:  # the session may still hold an earlier sensor's
            return
        name, kind = self.inbound[message.topic]
        try:
            if kind == "readings":
                await self.service.read(name, parse(message.payload, NewReading)[0], "mqtt")
                return
            # A retained result comes again at each connection, and must not undo a correction.
            results = parse(message.payload, NewResult)[0]
            for outcome in await self.service.report(name, results, not message.retain):
                self._publish(name, "outcomes", outcome, 1)
        except JournalError:
            raise
        except SublanceError as error:
            _log.warning("Refused a message on %s: %r", message.topic, str(error))
            self._publish(name, "errors", {"topic": message.topic, "detail": str(error)}, 1)
