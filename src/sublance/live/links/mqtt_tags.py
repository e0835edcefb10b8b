"""The latest word of a gateway on each tag of a sensor, and whether that still holds."""

import math
from typing import NamedTuple

from sublance.base.errors import SublanceError
from sublance.base.languages import _
from sublance.engine.layout import Layout
from sublance.live.links.mqtt_payloads import many_values, one_value
from sublance.live.links.mqtt_settings import GatewayFeed
from sublance.live.links.tag_value import TagValue
from sublance.live.links.trigger import Trigger

_SHORTEST_AGE, _USUAL_AGE, _LONGEST_AGE = 10, 60, 300


def max_age_of(feed: GatewayFeed, layout: Layout | None) -> float:
    """For how many seconds a value counts."""
    if feed.max_age:
        return feed.max_age
    step = feed.every
    if not (step or feed.trigger) and layout and layout.time:
        step = layout.step
    return min(max(2 * step, _SHORTEST_AGE), _LONGEST_AGE) if step else _USUAL_AGE


class _Heard(NamedTuple):
    value: TagValue
    time: float
    """When it was true: its stamp, or else its arrival. Minus infinity if that is unknown."""


class GatewayTags:
    """It has no clock of its own, and knows nothing of the broker."""

    def __init__(self, feed: GatewayFeed, max_age: float, trigger: Trigger) -> None:
        self.feed, self.max_age, self.trigger = feed, max_age, trigger
        self._addresses = set(feed.addresses)
        names = list(feed.tags) if feed.on_change is True else feed.on_change or []
        self.on_change = {feed.tags[name] for name in names}
        if not feed.sent_on_trigger:
            self.on_change |= set(filter(None, (feed.trigger, feed.id)))
        self.forget()

    def forget(self) -> None:
        """The connection is lost, and with it any change that is sent meanwhile."""
        self._latest: dict[str, _Heard] = {}
        self._unreadable = ""
        self._alive_at = self.alive_since = -math.inf
        self._trigger_at = -math.inf
        """When a good value of the trigger last came that was not retained."""

    def hear(self, topic: str, payload: bytes, retained: bool, now: float) -> None:
        values = self._values_in(topic, payload)
        signs = [values.get(self.feed.heartbeat, [])] if self.feed.heartbeat else values.values()
        if not retained and any(self._shows_life(value, now) for each in signs for value in each):
            if not self.is_alive(now):
                self.alive_since = now
            self._alive_at = now
        for address in values.keys() & self._addresses:
            for value in values[address]:
                self._note(address, value, retained, now)

    def _values_in(self, topic: str, payload: bytes) -> dict[str, list[TagValue]]:
        if not self.feed.topic:
            return {topic: [one_value(payload, self.feed.good_quality)]}
        try:
            values, self._unreadable = many_values(payload, self.feed.good_quality), ""
        except SublanceError as error:
            self.forget()  # It may have held any tag's change, or be the gateway's last will.
            values, self._unreadable = (
                {},
                _("the message on {topic} cannot be read ({fault})", topic=topic, fault=error),
            )
        return values

    def _shows_life(self, value: TagValue, now: float) -> bool:
        return not value.fault and (value.stamp is None or abs(now - value.stamp) <= self.max_age)

    def _note(self, address: str, value: TagValue, retained: bool, now: float) -> None:
        heard, held = _Heard(value, -math.inf if retained else now), self._latest.get(address)
        if value.stamp is not None:
            heard = _Heard(value, value.stamp)
        # A gateway may send what it had stored after it has sent newer values.
        is_old = heard.time < now - self.max_age and not value.fault
        if is_old and held and heard.time < held.time <= now + self.max_age:
            return
        if address == self.feed.trigger:
            self._follow_trigger(heard, retained, now)
        self._latest[address] = heard

    def is_alive(self, now: float) -> bool:
        return abs(now - self._alive_at) <= self.max_age

    def is_unheard(self, address: str) -> bool:
        """Whether nothing has come that might have held it."""
        return address not in self._latest and not self._unreadable

    def values(self, now: float) -> dict[str, TagValue]:
        return {address: self._value(address, now) for address in self._addresses}

    def _value(self, address: str, now: float) -> TagValue:
        if address not in self._latest:
            return TagValue(fault=self._unreadable or _("nothing has come"))
        (value, time), limit = self._latest[address], self.max_age
        if value.fault:
            return value
        if time > now + limit:
            return TagValue(
                fault=_("stamped over {seconds:g} s ahead of this machine's clock", seconds=limit)
            )
        if time >= now - limit or (address in self.on_change and self.is_alive(now)):
            return value
        return TagValue(fault=self._why_too_old(address))

    def _why_too_old(self, address: str) -> str:
        value, time = self._latest[address]
        if address in self.on_change and self.feed.heartbeat:
            return _("{heartbeat} shows no sign of life", heartbeat=self.feed.heartbeat)
        if address in self.on_change:
            return _("the gateway shows no sign of life")
        if time == -math.inf:
            return _("retained without a time, so of unknown age")
        if value.stamp is None:
            return _("silent for over {seconds:g} s", seconds=self.max_age)
        return _("last stamped over {seconds:g} s ago", seconds=self.max_age)

    def _follow_trigger(self, heard: _Heard, retained: bool, now: float) -> None:
        """A gateway that comes back sends its trigger anew, however long ago that changed.

        So a message dates a change only if an earlier one would have been heard.
        """
        held = self._latest.get(str(self.feed.trigger))
        has_lasted = self._trigger_at >= self.alive_since or now - self.alive_since >= self.max_age
        was_watched = self.is_alive(now) and has_lasted and not (held and held.value.fault)
        if not retained and (was_watched or self.feed.sent_on_trigger):
            self.trigger.unchanged_until = now
        if not heard.value.fault:
            self.trigger.see(heard.value.value, heard.time)
            if not retained:
                self._trigger_at = now
