"""Makes readings of single tags' values, at a sensor's pace or when a trigger calls for one."""

import math
import time
from collections.abc import Mapping
from datetime import UTC, datetime

from pydantic import ValidationError

from sublance.base.errors import SublanceError
from sublance.base.languages import _, joined
from sublance.base.options import fault_of
from sublance.live.links.feed_plan import (
    as_the_sensor_names,
    check_feed,
    group_of,
    numbers_among,
    pace_of,
)
from sublance.live.links.health import Health
from sublance.live.links.settings import Feed
from sublance.live.links.tag_value import TagValue, by_cause
from sublance.live.links.trigger import PULSE, Change, Trigger, mark_of
from sublance.live.messages import LinkReading, Values
from sublance.live.served import Served
from sublance.live.service import Service


class TagFeeder:
    """A reading's id is the same after a restart, so none is ever doubled."""

    def __init__(self, service: Service, feed: Feed, link: str, title: str) -> None:
        self.service, self.feed, self.link = service, feed, link
        self.health, self.trigger = Health(service, title), Trigger()
        served = service.sensor(feed.name)
        check_feed(feed, served.layout, title)
        self.every = pace_of(feed, served.layout)
        if feed.every and not (served.layout.time or served.stale_after):
            served.stale_after = max(3 * feed.every, 10)
        self.has_fault = True
        self._slot = -math.inf
        self._skipped = ""
        """Why the trigger's last change gave no reading, so that the estimate is not of now."""

    def is_due(self, now: float) -> bool:
        return bool(self.trigger.change) if self.feed.trigger else now // self.every != self._slot

    def show(self, link: str, fault: str, quietly: bool = False) -> None:
        """The sensor has no estimate while the link by which its readings come has a fault."""
        key = f"{link} {self.feed.group}" if self.feed.group else link
        named = joined([self.feed.group, fault], ": ") if fault and self.feed.group else fault
        self.health.show(key, [self.feed.name], named, quietly)

    def lose(self, fault: str, quietly: bool = False) -> None:
        """There can be no readings for now."""
        self.has_fault = True
        self.show(self.link, fault, quietly)
        self.show(f"{self.link}-tags", "", quietly=True)

    def rest(self) -> None:
        """No reading is due, and the tags need not be there until one is."""
        self.show(self.link, self._skipped)

    async def offer(self, found: Mapping[str, TagValue], now: float) -> None:
        """Take a reading if one is due. `found` has what each node or topic of the feed holds."""
        if self.feed.name not in self.service.sensors:
            return
        try:
            served = self.service.sensor(self.feed.name)
            change, mark = self.trigger.change, self._due(served, found, now)
            values, lost = self._values(served, found)
            _require_trigger_and_id(self.feed, found)
            if mark:
                await self._read(served, mark, values, lost)
                self._slot, self._skipped = now // self.every, ""
                if self.trigger.change is change:  # Another may have come meanwhile.
                    self.trigger.change = None
        except SublanceError as error:  # The reading stays due.
            self.lose(str(error))
            return
        self.has_fault = bool(lost)
        self.show(self.link, self._skipped)
        self.show(f"{self.link}-tags", by_cause(lost))

    def _values(
        self, served: Served, found: Mapping[str, TagValue]
    ) -> tuple[Values, dict[str, str]]:
        """The reading's values, and the fault of each tag that has none."""
        layout, values, lost = served.layout, Values(), dict[str, str]()
        numbers = numbers_among(self.feed, layout)
        addresses = as_the_sensor_names({**self.feed.tags}, layout)
        for name, address in addresses.items():
            value = found[str(address)]
            if address in numbers:
                value = value.as_number()
            values[name] = value.cell
            if value.fault:
                lost[name] = value.fault
        if served.needed and all(values.get(name) is None for name in served.needed):
            causes = {f"{n} ({addresses[n]})": lost.get(n, _("blank value")) for n in addresses}
            raise SublanceError(joined([_("no tag has a good value."), by_cause(causes)]))
        return values | group_of(self.feed, layout), lost

    async def _read(self, served: Served, mark: str, values: Values, lost: dict[str, str]) -> None:
        if self.feed.trigger and served.layout.key:
            values.setdefault(served.layout.key, mark)
        needed = [name for name in lost if name in served.needed]
        message = {"id": id_in(self.feed, mark), "values": values, "lost": needed}
        try:
            reading = LinkReading.model_validate(message)
        except ValidationError as error:
            raise SublanceError(fault_of(error)) from None
        await self.service.read(self.feed.name, [reading], self.link)

    def _due(self, served: Served, found: Mapping[str, TagValue], now: float) -> str | None:
        """The name of the reading that is due. A change that must give none is dropped."""
        if not self.feed.trigger:
            return _written(now // self.every * self.every) if self.is_due(now) else None
        if (change := self.trigger.change) is None:
            return None
        named = mark_of(found[self.feed.id].value) if self.feed.id else change.mark
        if self.feed.id and found[self.feed.id].fault:
            return None
        with self.service.journal.failing_clearly():
            mark = self._cast_of(served, change, named)
        if mark is None:
            self.trigger.change = None
        return mark

    def _cast_of(self, served: Served, change: Change, mark: str) -> str | None:
        """A cast that has been read gives no reading, nor does one that may have begun long ago."""
        earlier = served.records.reading(id_in(self.feed, mark)) if mark else None
        # A trigger that only ever goes from 0 to 1 is a pulse too.
        is_bit = mark == "1" and bool(earlier) and change.follows in (None, "1")
        is_pulse = not self.feed.id and (mark == PULSE or is_bit)
        group = served.layout.group_name(self.feed.group) if self.feed.group else None
        if earlier and not is_pulse:
            is_latest = not served.records.newest_row(group, earlier.number + 1)
            if is_latest or change.is_first:
                self._skipped = ""
            else:
                self._skipped = _(
                    "{id} is the id of an earlier reading, and ids must not repeat", id=mark
                )
        elif abs(time.time() - change.earliest) > self.feed.max_delay:
            is_news = mark and not is_pulse and served.records.newest_row(group)
            if is_news or not change.is_first:
                self._skipped = _too_late("" if is_pulse else mark, self.feed.max_delay)
        elif not mark:
            raise SublanceError(_("the id {address} is empty or 0", address=self.feed.id))
        else:
            return _written(round(change.noticed, 3)) if is_pulse else mark
        return None


def _require_trigger_and_id(feed: Feed, found: Mapping[str, TagValue]) -> None:
    if feed.trigger and (fault := found[feed.trigger].fault):
        raise SublanceError(_("the trigger {address}: {fault}", address=feed.trigger, fault=fault))
    if feed.id and (fault := found[feed.id].fault):
        raise SublanceError(_("the id {address}: {fault}", address=feed.id, fault=fault))


def _too_late(cast: str, max_delay: float) -> str:
    if cast:
        return _(
            "the trigger changed for {id} at an unknown time or over {seconds:g} s ago, so no "
            "reading was taken",
            id=cast,
            seconds=max_delay,
        )
    return _(
        "the trigger changed at an unknown time or over {seconds:g} s ago, so no reading was taken",
        seconds=max_delay,
    )


def id_in(feed: Feed, mark: str) -> str:
    return f"{feed.group} {mark}" if feed.group else mark


def _written(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()
