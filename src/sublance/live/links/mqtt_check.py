"""Listens to each topic of the `[mqtt]` section for a while.

It comes under a client id of its own, with no will and no lasting session, and publishes nothing.
So a service that is running on the same file notices nothing.
"""

import asyncio
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from difflib import get_close_matches

from paho.mqtt.client import MQTTMessage

from sublance.base.errors import SublanceError
from sublance.base.languages import _, joined
from sublance.live.links.feed_findings import Sensors, entry_findings, value_finding
from sublance.live.links.feed_plan import check_feed, numbers_among
from sublance.live.links.findings import Finding
from sublance.live.links.mqtt import of_unknown_age, tells_its_age
from sublance.live.links.mqtt_connection import Connection
from sublance.live.links.mqtt_payloads import many_values
from sublance.live.links.mqtt_settings import GatewayFeed, Mqtt
from sublance.live.links.mqtt_tags import GatewayTags, max_age_of
from sublance.live.links.trigger import Trigger
from sublance.live.messages import NewReading, NewResult, parse

_CONNECT_SECONDS, _RETAINED_SECONDS = 15, 0.3


async def check_mqtt(settings: Mqtt, sensors: Sensors, wait: float) -> list[Finding]:
    """It ends as soon as every tag has been heard, and otherwise after `wait` seconds."""
    found, link = list[Finding](), f"mqtt {settings.host}:{settings.own_port}"
    gateways = []
    for feed in settings.sensor:
        found += entry_findings(
            f"mqtt {feed.title}", feed, sensors, lambda f, a: check_feed(f, a.layout, "MQTT")
        )
        layout = sensors[feed.name].layout if feed.name in sensors else None
        gateways.append(GatewayTags(feed, max_age_of(feed, layout), Trigger()))
    own = {settings.topic_of(name, kind): name for name in sensors for kind in ("readings", "labs")}
    try:
        last = await _listen(settings, gateways, list(own), wait)
    except SublanceError as error:
        return [*found, Finding(True, link, str(error))]
    connected = (
        _("connected without encryption")
        if settings.insecure
        else _("connected with {security}", security="TLS")
    )
    found.append(Finding(False, link, connected))
    for tags in gateways:
        found += _tag_findings(tags, sensors, wait, _ids_in(last, tags.feed))
    for topic, name in own.items():
        found.append(_own_finding(topic, last.get(topic), name, sensors))
    return found


async def _listen(
    settings: Mqtt, gateways: list[GatewayTags], own: list[str], wait: float
) -> dict[str, MQTTMessage]:
    """Tell the gateways' tags what comes. Gives each topic's last message."""
    last, loop = dict[str, MQTTMessage](), asyncio.get_running_loop()

    def hear(message: MQTTMessage) -> None:
        last[message.topic] = message
        for tags in gateways:
            if message.topic in tags.feed.topics:
                tags.hear(message.topic, bytes(message.payload), message.retain, time.time())

    def received(_client: object, _userdata: object, message: MQTTMessage) -> None:
        loop.call_soon_threadsafe(hear, message)

    def has_heard_all() -> bool:
        return all(
            not value.fault or _may_rest(tags.feed, address)
            for tags in gateways
            for address, value in tags.values(time.time()).items()
        )

    connection = Connection(settings, f"sublance-check-{secrets.token_hex(4)}", lasting=False)
    connection.topics = list(dict.fromkeys([*own, *(t for g in gateways for t in g.feed.topics)]))
    connection.spare_topics = [f"{settings.prefix}/online"]
    connection.client.on_message = received
    connection.start()
    try:
        await _until(lambda: connection.fault is not None, _CONNECT_SECONDS)
        if connection.fault is None:
            raise SublanceError(_("the broker does not answer"))
        if not connection.fault:
            await asyncio.sleep(_RETAINED_SECONDS)
            await _until(lambda: bool(connection.fault) or has_heard_all(), wait)
        if connection.fault:
            raise SublanceError(connection.fault)
    finally:
        await connection.stop()
    return last


async def _until(condition: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        await asyncio.sleep(0.05)


def _may_rest(feed: GatewayFeed, address: str) -> bool:
    """Whether it is right that nothing comes until the next cast."""
    return feed.sent_on_trigger or address in (feed.trigger, feed.id)


def _ids_in(last: dict[str, MQTTMessage], feed: GatewayFeed) -> list[str]:
    """The ids in the last messages of a gateway that the links file does not name."""
    ids = set[str]()
    for topic in last.keys() & feed.topic:
        with suppress(SublanceError):
            ids.update(many_values(bytes(last[topic].payload)))
    return sorted(ids - set(feed.addresses))


def _tag_findings(
    tags: GatewayTags, sensors: Sensors, wait: float, other_ids: list[str]
) -> list[Finding]:
    feed, values, findings = tags.feed, tags.values(time.time()), []
    numbers = numbers_among(feed, sensors[feed.name].layout) if feed.name in sensors else set()
    named = {"trigger": feed.trigger, "id": feed.id, "heartbeat": feed.heartbeat}
    for what, address in (named | {f"tags.{n}": a for n, a in feed.tags.items()}).items():
        if address is None:
            continue
        where = f"mqtt {feed.title}, {what} = {address}"
        if tags.is_unheard(address):
            findings.append(_silence_finding(where, tags, address, wait, other_ids))
        else:
            findings.append(value_finding(where, values[address], address in numbers))
    return findings


def _silence_finding(
    where: str, tags: GatewayTags, address: str, wait: float, other_ids: list[str]
) -> Finding:
    if near := get_close_matches(address, other_ids, n=1, cutoff=0.8):
        sentences = [_("nothing came (but {similar} did).", similar=near[0])]
    else:
        sentences = [_("nothing came.")]
    if _may_rest(tags.feed, address):
        return Finding(False, where, joined([*sentences, _("That may be right between casts.")]))
    if tags.feed.topic:
        sentences.append(_("Check the id, or --wait longer than {seconds:g}s.", seconds=wait))
    else:
        sentences.append(_("Check the topic, or --wait longer than {seconds:g}s.", seconds=wait))
    if address in tags.on_change:
        sentences.append(
            _("If it is steady, have the gateway retain it or repeat it now and then.")
        )
    return Finding(True, where, joined(sentences))


def _own_finding(topic: str, message: MQTTMessage | None, name: str, sensors: Sensors) -> Finding:
    """Of a topic that takes our own JSON, which need not be in use."""
    where = f"mqtt {topic}"
    if message is None:
        return Finding(False, where, _("subscribed, and nothing came"))
    try:
        if topic.endswith("/labs"):
            parse(message.payload, NewResult)
        else:
            for new in parse(message.payload, NewReading)[0]:
                if message.retain and not tells_its_age(new, sensors[name].layout):
                    raise of_unknown_age(new)
    except SublanceError as error:
        return Finding(True, where, str(error))
    return Finding(False, where, _("a message came, and is well formed"))
