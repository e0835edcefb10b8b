"""Gathers the tags that gateways publish into readings."""

import asyncio
import time
from typing import Any

from paho.mqtt.client import Client, MQTTMessage

from sublance.base.languages import _
from sublance.live.links.mqtt_connection import Connection
from sublance.live.links.mqtt_settings import GatewayFeed, Mqtt
from sublance.live.links.mqtt_tags import GatewayTags, max_age_of
from sublance.live.links.tag_feeder import TagFeeder
from sublance.live.links.tag_value import TagValue
from sublance.live.service import Service

_SETTLE_SECONDS = 0.5
"""Tags that are sent together arrive one by one, so a reading waits this long for them."""
_LOOK_SECONDS = 1.0


class GatewayReader:
    """One sensor, or one group of it."""

    def __init__(self, service: Service, feed: GatewayFeed) -> None:
        self.feed, self.feeder = feed, TagFeeder(service, feed, "gateway", _("MQTT gateway"))
        max_age = max_age_of(feed, service.sensor(feed.name).layout)
        self.tags = GatewayTags(feed, max_age, self.feeder.trigger)
        self.settle = (
            _SETTLE_SECONDS if feed.trigger else min(_SETTLE_SECONDS, self.feeder.every / 4)
        )
        self._looked_at = 0.0

    async def look(self, now: float) -> None:
        try:
            await self._look(now)
        except Exception as error:  # A retained value would end the service at every start.
            self.feeder.lose(_("cannot take a reading ({error})", error=repr(error)))

    async def _look(self, now: float) -> None:
        """Take a reading if one is due, and otherwise only see to the faults now and then."""
        feeder, change = self.feeder, self.feeder.trigger.change
        if change and 0 <= now - change.noticed < self.settle:
            return
        if not feeder.is_due(now - self.settle) and abs(now - self._looked_at) < _LOOK_SECONDS:
            return
        self._looked_at, found = now, self.tags.values(now)
        if self.feed.sent_on_trigger and not change:
            feeder.rest()
        elif feeder.is_due(now - self.settle) and self._is_filling(found, now):
            feeder.lose(_("waiting for the first good value of each tag"), quietly=True)
        else:
            if self.feed.trigger and self.tags.is_unheard(self.feed.trigger):
                found[self.feed.trigger] = TagValue()  # It has not changed yet.
            if self.feed.id and not change:
                found[self.feed.id] = TagValue()
            await feeder.offer(found, now - self.settle)

    def _is_filling(self, found: dict[str, TagValue], now: float) -> bool:
        """Whether the gateway has just appeared, so that the next reading can wait for the rest.

        Otherwise a sensor with hours between readings would have to do without them that long.
        """
        patience = min(self.tags.max_age, self.feeder.every)
        is_new = not self.feed.trigger and 0 <= now - self.tags.alive_since < patience
        return is_new and any(found[address].fault for address in self.feed.tags.values())


class Gateways:
    """They have a connection of their own, for which the broker keeps nothing.

    A bare number that had waited there through an outage would pass for a new one.
    """

    def __init__(self, service: Service, settings: Mqtt, client_id: str) -> None:
        self.readers = [GatewayReader(service, feed) for feed in settings.sensor]
        self.listening: dict[str, list[GatewayTags]] = {}
        for each in self.readers:
            for topic in each.feed.topics:
                self.listening.setdefault(topic, []).append(each.tags)
        self.connection = Connection(settings, f"{client_id}-t", lasting=False)
        self.connection.topics = list(self.listening)
        self.connection.client.on_message = self._received
        self._set_fault(_("not connected yet"))

    async def run(self) -> None:
        self.loop = loop = asyncio.get_running_loop()
        self.connection.on_fault = lambda fault: loop.call_soon_threadsafe(self._set_fault, fault)
        self.connection.start()
        pace = min(each.settle for each in self.readers) / 2
        try:
            while True:
                self.connection.review()
                if not self.fault:
                    now = time.time()
                    await asyncio.gather(*(each.look(now) for each in self.readers))
                # Anew each time, since a reading under way or a sensor that is added lacks it.
                self._set_fault(self.fault)
                await asyncio.sleep(pace)
        finally:
            await self.connection.stop()

    def _set_fault(self, fault: str) -> None:
        self.fault = fault
        if not fault:
            return
        for each in self.readers:
            each.tags.forget()
            each.feeder.lose(fault, quietly=True)  # The service's own connection logs the same.

    def _received(self, _client: Client, _userdata: Any, message: MQTTMessage) -> None:
        """This alone runs in paho's thread."""
        self.loop.call_soon_threadsafe(self._hear, message, time.time())

    def _hear(self, message: MQTTMessage, now: float) -> None:
        for tags in self.listening.get(message.topic, ()):
            tags.hear(message.topic, bytes(message.payload), message.retain, now)
