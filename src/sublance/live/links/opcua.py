"""Polls an OPC UA server: readings and lab results in, and each sensor's state out."""

import asyncio
import time
from contextlib import suppress
from itertools import count
from typing import Any

from sublance.base.errors import SublanceError
from sublance.base.languages import _
from sublance.live import views
from sublance.live.links.opcua_connection import cause_of, connected
from sublance.live.links.opcua_labs import LabReader, check_lab, lab_nodes
from sublance.live.links.opcua_session import Session, parsed
from sublance.live.links.opcua_settings import NodeFeed, OpcUa
from sublance.live.links.opcua_trigger import TriggerWatch
from sublance.live.links.opcua_writes import Writer, check_writes, written_nodes
from sublance.live.links.tag_feeder import TagFeeder
from sublance.live.links.tag_value import TagValue
from sublance.live.service import Service

_RETRY_SECONDS, _LONGEST_POLL = 1, 10
_NO_STATE = {"estimate": None, "low": None, "high": None, "status": "no-link"}


def read_nodes(feed: NodeFeed) -> dict[str, str]:
    """Each node that a reading needs, under what it is. The trigger is first, as for the lab."""
    if not feed.tags:
        return {}
    own = {what: node for what, node in (("trigger", feed.trigger), ("id", feed.id)) if node}
    return own | {f"tags.{name}": node for name, node in feed.tags.items()}


class Station:
    """One sensor, or one group of it, on one server."""

    def __init__(self, service: Service, feed: NodeFeed) -> None:
        self.service, self.feed, self.nodes = service, feed, read_nodes(feed)
        labs = lab_nodes(feed.lab) if feed.lab else {}
        for node in (*self.nodes.values(), *written_nodes(feed).values(), *labs.values()):
            parsed(node)  # This refuses one that is miswritten.
        application = service.sensor(feed.name).application
        check_writes(feed, application)
        check_lab(feed, application.layout)
        self.feeder = TagFeeder(service, feed, "opcua", "OPC UA")
        self.lab = LabReader(service, feed, feed.lab) if feed.lab else None

    def begin(self, session: Session) -> None:
        self.session, self.writer = session, Writer(session, self.feed)
        self.watch = self.lab_watch = None
        if self.feed.trigger:
            self.watch = TriggerWatch(session, self.feed.trigger, self.feeder.trigger)
        if self.lab and self.lab.lab.trigger:
            self.lab_watch = TriggerWatch(session, self.lab.lab.trigger, self.lab.trigger)

    async def read_tags(self, now: float) -> dict[str, TagValue]:
        """Nothing, if there is no need to look."""
        if self.nodes and (self.watch or self.feeder.has_fault or self.feeder.is_due(now)):
            return await self._look(self.nodes, self.watch)
        return {}

    async def read_lab(self) -> None:
        if self.lab:
            found = await self._look(self.lab.nodes, self.lab_watch)
            self.feeder.show("opcua-lab", await self.lab.offer(found, time.time()))

    async def _look(self, nodes: dict[str, str], watch: TriggerWatch | None) -> dict[str, TagValue]:
        return await (watch or self.session).read(nodes.values())

    async def write(self, beat: int) -> None:
        if self.writer.nodes:
            state: dict[str, Any] = _NO_STATE
            with suppress(SublanceError):  # The sensor has been removed, or cannot be restored.
                state = views.state(self.service.sensor(self.feed.name), self.feed.group)
            faults = await self.writer.write(state, beat)
            shown = _("cannot write {faults}", faults=faults) if faults else ""
            self.feeder.show("opcua-write", shown)

    def lose(self, fault: str, quietly: bool = False) -> None:
        """The log gets the fault once, however many of the station's jobs it stops."""
        if self.nodes:
            self.feeder.lose(fault, quietly)
            quietly = True
        for link, is_used in (("opcua-write", written_nodes(self.feed)), ("opcua-lab", self.lab)):
            if is_used:
                self.feeder.show(link, fault, quietly)
                quietly = True


class OpcUaLink:
    def __init__(self, service: Service, settings: OpcUa) -> None:
        self.settings = settings
        self.stations = [Station(service, feed) for feed in settings.sensor]
        for station in self.stations:
            station.lose(_("not connected yet"), quietly=True)

    async def run(self) -> None:
        while True:
            try:
                async with connected(self.settings) as session:
                    await self._poll(session)
            except Exception as error:
                for station in self.stations:
                    station.lose(_("no link to the server ({cause})", cause=cause_of(error)))
            await asyncio.sleep(_RETRY_SECONDS)

    async def _poll(self, session: Session) -> None:
        paces = [s.feeder.every for s in self.stations if s.nodes and not s.feed.trigger]
        pace = min(self.settings.poll, _LONGEST_POLL, *paces)
        for station in self.stations:
            station.begin(session)
        for beat in count(1):
            await session.check_running()
            now = time.time()
            looks = [(station.feeder, await station.read_tags(now)) for station in self.stations]
            # Offered together, the readings of many pots share a commit.
            await asyncio.gather(*(feeder.offer(found, now) for feeder, found in looks if found))
            for station in self.stations:
                await station.read_lab()
                await station.write(beat)
            await asyncio.sleep(pace - time.time() % pace)
