"""Follows a trigger node. A Boolean is subscribed to, since a pulse may fall between two polls."""

import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from asyncua import ua
from asyncua.ua.uaerrors import UaStatusCodeError

from sublance.live.links.opcua_session import Session
from sublance.live.links.tag_value import TagValue
from sublance.live.links.trigger import Trigger

_SAMPLING_MS, _PUBLISHING_MS, _QUEUE = 20, 100, 20


class TriggerWatch:
    """It lasts for one session, and the trigger outlives it."""

    def __init__(self, session: Session, node: str, trigger: Trigger) -> None:
        self.session, self.node, self.trigger = session, node, trigger
        self._has_asked = self._is_subscribed = self._was_good = False
        self._notified: list[object] = []

    async def read(self, nodes: Iterable[str]) -> dict[str, TagValue]:
        """Read nodes, of which the trigger is the first. None is older than a change it notes."""
        notified, self._notified, asked_at = self._notified, [], time.time()
        found = await self.session.read(nodes)
        polled = found[self.node]
        if self._is_subscribed and self._was_good and not polled.fault:
            for value in notified:
                self.trigger.see(value, self.trigger.unchanged_until)
            self.trigger.unchanged_until = asked_at
        elif not polled.fault:
            self.trigger.see(polled.value, asked_at)
        self._was_good = not polled.fault
        if isinstance(polled.value, bool) and not self._has_asked:
            self._has_asked = True
            with suppress(UaStatusCodeError):  # If the server has none to spare, polls must do.
                await self._subscribe()
        return found

    async def _subscribe(self) -> None:
        client, id = self.session.client, self.session.node_id(self.node)
        assert id is not None  # It has just been read.
        subscription = await client.create_subscription(_PUBLISHING_MS, self)
        await subscription.subscribe_data_change(
            client.get_node(id), queuesize=_QUEUE, sampling_interval=ua.Double(_SAMPLING_MS)
        )
        self._is_subscribed = True

    def datachange_notification(self, node: object, val: object, data: Any) -> None:
        """asyncua calls this, and the next."""
        status = data.monitored_item.Value.StatusCode
        if status is None or status.is_good():
            self._notified.append(val)

    def status_change_notification(self, status: object) -> None:
        self._is_subscribed = self._has_asked = False
