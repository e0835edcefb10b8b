"""Readings and lab results in from a broker, and estimates out."""

import asyncio
import logging
import math
import time
from concurrent.futures import CancelledError
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from pydantic_core import to_json

from sublance.base.errors import SublanceError
from sublance.base.languages import _, joined, reworded
from sublance.base.names import match
from sublance.engine.layout import Layout
from sublance.live import views
from sublance.live.journal import JournalError
from sublance.live.links.mqtt_connection import Connection
from sublance.live.links.mqtt_gateway import Gateways
from sublance.live.links.mqtt_session import SessionFile
from sublance.live.links.mqtt_settings import Mqtt
from sublance.live.messages import LinkReading, NewReading, NewResult, moment_in, parse
from sublance.live.service import Service

_STATE_SECONDS = 10
_LULL_SECONDS = 2
"""The broker hands over what it has kept without a pause this long."""
_log = logging.getLogger(__name__)


def tells_its_age(reading: NewReading, layout: Layout) -> bool:
    if layout.time_in_seconds:
        return False
    column = match(layout.present_name(layout.time), reading.values) if layout.time else None
    return bool(reading.time or (column and moment_in(reading.values[column], False)))


def of_unknown_age(reading: NewReading) -> SublanceError:
    return SublanceError(
        _("Reading {id} is retained and has no time, so it may be of any age.", id=reading.id)
    )


class MqttLink:
    def __init__(self, service: Service, settings: Mqtt) -> None:
        self.service, self.settings = service, settings
        self.session, self.online = SessionFile(service.journal), f"{settings.prefix}/online"
        client_id = settings.client_id or self.session.client_id
        self.gateways = Gateways(service, settings, client_id) if settings.sensor else None
        connection = self.connection = Connection(settings, client_id, lasting=True)
        connection.on_fault, connection.on_connect = self._set_fault, self._connected
        connection.spare_topics = [self.online]
        self.client = connection.client
        self.client.will_set(self.online, b"false", qos=1, retain=True)
        self.client.max_queued_messages_set(5000)
        self.client.on_message = self._received
        self.fault: str = _("not connected yet")
        self.inbound: dict[str, tuple[str, str]] = {}
        """The topics to listen to, each with its sensor and its kind of message."""
        self.has_backlog = True
        """Whether what comes may have waited at the broker."""
        self.idle_since = self.announced_at = math.inf
        self._follow_sensors()

    def _follow_sensors(self) -> None:
        """Listen for a sensor that has been added, and no longer for one that has been removed."""
        kinds = [(name, kind) for name in self.service.sensors for kind in ("readings", "labs")]
        before, self.inbound = self.inbound, {self.settings.topic_of(*k): k for k in kinds}
        if gone := list(before.keys() - self.inbound.keys()):
            self.client.unsubscribe(gone)
        self._set_fault(self.fault)
        self.connection.topics = list(self.inbound)
        self.connection.subscribe()

    async def run(self) -> None:
        self.loop = asyncio.get_running_loop()
        self.service.listeners.append(lambda name, new: self._publish(name, "estimates", new, 1))
        self.service.watchers.append(self._follow_sensors)
        self.connection.start()
        try:
            async with asyncio.TaskGroup() as group:
                if self.gateways:
                    group.create_task(self.gateways.run())
                await self._publish_states()
        finally:
            self.client.publish(self.online, b"false", retain=True)
            await self.connection.stop()

    def _note_listening(self) -> None:
        """The backlog is over when our own `online` comes back from behind it, or at a lull."""
        if not self.client.is_connected():
            return
        if time.monotonic() - self.idle_since > _LULL_SECONDS:
            self.has_backlog = False
        if not self.has_backlog:
            self.session.note_listening()
        elif time.monotonic() - self.announced_at > _STATE_SECONDS:  # A full queue drops it.
            self._announce()

    def _announce(self) -> None:
        self.announced_at = time.monotonic()
        self.client.publish(self.online, b"true", qos=1, retain=True)

    async def _publish_states(self) -> None:
        """Never retained, or the broker would show the last estimate for ever."""
        sent: dict[str, object] = {}
        while True:
            self.connection.review()
            self._note_listening()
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
            self.client.publish(self.settings.topic_of(name, kind), to_json(reworded(content)), qos)

    # What follows runs in paho's thread, but for `_take` and `_readings_in`.

    def _set_fault(self, fault: str) -> None:
        if fault != self.fault:
            _log.warning("MQTT: %s", fault or _("connected"))
        if fault:
            self.has_backlog, self.idle_since = True, math.inf
        self.fault = fault
        shown = joined(["MQTT", fault], ": ") if fault else ""
        for served in list(self.service.sensors.values()):
            served.links["mqtt"] = shown

    def _connected(self) -> None:
        self.idle_since = time.monotonic()
        self._announce()

    def _received(self, client: Client, _userdata: Any, message: MQTTMessage) -> None:
        """Waiting here keeps the order, and leaves a backlog with the broker."""
        if message.topic == self.online and message.payload == b"true" and not message.retain:
            self.has_backlog = False
        self.idle_since = math.inf
        while not self.connection.stopping.is_set():
            try:
                asyncio.run_coroutine_threadsafe(self._take(message), self.loop).result()
            except (JournalError, CancelledError):
                self.has_backlog = True
                self.connection.stopping.wait(1)
                continue
            except Exception:  # it would end paho's thread, and come again after every restart
                _log.exception(_("An MQTT message could not be handled, and is dropped."))
            client.ack(message.mid, message.qos)
            break
        self.idle_since = time.monotonic()

    async def _take(self, message: MQTTMessage) -> None:
        if message.topic not in self.inbound:  # the session may still hold an earlier sensor's
            return
        name, kind = self.inbound[message.topic]
        try:
            if kind == "readings":
                await self.service.read(name, self._readings_in(message, name), "mqtt")
                return
            # A retained result comes again at each connection, and must not undo a correction.
            results = parse(message.payload, NewResult)[0]
            for outcome in await self.service.report(name, results, not message.retain):
                self._publish(name, "outcomes", outcome, 1)
        except JournalError:
            raise
        except SublanceError as error:
            _log.warning(
                _("Refused a message on {topic}: {reason!r}", topic=message.topic, reason=error)
            )
            self._publish(name, "errors", {"topic": message.topic, "detail": str(error)}, 1)

    def _readings_in(self, message: MQTTMessage, name: str) -> list[NewReading]:
        """One that has waited at the broker, and has no time, must not pass for one of now."""
        readings, served = parse(message.payload, NewReading)[0], self.service.sensor(name)
        if not (message.retain or self.has_backlog):
            return readings
        for place, new in enumerate(readings):
            if tells_its_age(new, served.layout):
                continue
            with self.service.journal.failing_clearly():
                if message.retain and not served.records.reading(new.id):
                    raise of_unknown_age(new)
            readings[place] = LinkReading(**dict(new), sent_after=self.session.listened_until)
        return readings
