"""Reads tags from an OPC UA server at a sensor's pace, and writes its estimate back."""

import asyncio
import logging
import math
import time
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from typing import Any

from asyncua import ua
from asyncua.client.client import Client
from asyncua.crypto.security_policies import SecurityPolicyBasic256Sha256
from asyncua.ua.attribute_ids import AttributeIds
from asyncua.ua.object_ids import ObjectIds
from asyncua.ua.uaerrors import UaError, UaStatusCodeError

from sublance.base.errors import SublanceError, listing
from sublance.base.messages import Remark
from sublance.base.options import refuse_unknown
from sublance.live import views
from sublance.live.blocks import respelled, tag_names, under_own_names
from sublance.live.links.opcua_settings import Feed, OpcUa, Writes
from sublance.live.messages import Cell, NewReading, Values, cell_of, text_of
from sublance.live.service import Service
from sublance.live.statuses import STATUSES

_TIMEOUT_SECONDS, _RETRY_SECONDS = 5, 1
_READINGS_IN_A_MEAN = 30
_FLOATS = (ua.VariantType.Float, ua.VariantType.Double)
_log = logging.getLogger(__name__)


class Station:
    """One sensor, or one group of it, on one server."""

    def __init__(self, service: Service, feed: Feed) -> None:
        self.service, self.feed = service, feed
        self.served = served = service.sensor(feed.name)
        layout, names = served.layout, tag_names(served.layout)
        self.tags = {name: _node(str(n)) for name, n in respelled({**feed.tags}, names).items()}
        self.trigger = [_node(feed.trigger)] if feed.trigger else []
        self.writes = {what: _node(node) for what, node in feed.write if node}
        writable = [*Writes.model_fields, *served.application.output_names]
        refuse_unknown(self.writes, writable, f"The write table of {feed.name}", "output")
        self.fixed: Values = {layout.group: feed.group} if layout.group and feed.group else {}
        self.every = feed.every or layout.window / _READINGS_IN_A_MEAN or layout.step
        self.last: str | None = None
        self.types: dict[str, ua.VariantType] = {}
        if not self.tags:
            return
        wanted = [*served.needed, *filter(None, [layout.group])]
        given = under_own_names(dict.fromkeys(self.tags | self.fixed), layout)
        if lacking := [name for name in wanted if name not in given]:
            raise SublanceError(f"The OPC UA tags of {feed.name} lack {listing(lacking)}.")
        if not (layout.time or feed.every or feed.trigger):
            raise SublanceError(
                f"{feed.name} was fitted without times, so its pace is unknown: give it "
                'every = "10s" or a trigger node in the links file.'
            )
        if (
            feed.every
            and layout.time
            and not layout.window
            and not 0.5 <= feed.every / layout.step <= 2
        ):
            raise SublanceError(
                f"{feed.name} counts its lags in rows {layout.step:g} s apart, so it cannot be "
                f"read every {feed.every:g} s: leave `every` out, or fit it on rows at that pace."
            )
        if feed.every and not (layout.time or served.stale_after):
            served.stale_after = max(3 * feed.every, 10)

    async def read(self, client: Client) -> NewReading | None:
        """A reading, if one is due. Its id is the same after a restart, so it is never doubled."""
        slot = datetime.fromtimestamp(time.time() // self.every * self.every, UTC).isoformat()
        if not self.tags or not self._is_served() or (not self.trigger and slot == self.last):
            return None
        # One request, so that the tags belong to the trigger's value.
        found = await _values(client, [*self.tags.values(), *self.trigger])
        cells = [_cell(value) for value in found]
        mark = text_of(cells.pop()) if self.trigger else slot
        if not mark:
            self.set_fault("opcua", "the trigger has no good value")
            return None
        self.set_fault("opcua", "")
        earlier, self.last = self.last, mark
        # What a trigger holds at the very first look is of unknown age.
        if mark == earlier or (self.trigger and earlier is None and not self.served.count):
            return None
        values = dict(zip(self.tags, cells, strict=True)) | self.fixed
        if self.trigger and self.served.layout.key:
            values.setdefault(self.served.layout.key, mark)
        id = f"{self.feed.group} {mark}" if self.feed.group else mark
        return NewReading.model_validate({"id": id, "values": values})

    def _is_served(self) -> bool:
        """The sensor may have been removed since the start, and then added again."""
        self.served = self.service.sensors.get(self.feed.name, self.served)
        return self.feed.name in self.service.sensors

    async def deliver(self, reading: NewReading) -> None:
        try:
            await self.service.read(self.feed.name, [reading], "opcua")
        except SublanceError as error:
            self.last = ""  # so it is read again
            self.set_fault("opcua", str(error))

    async def write(self, client: Client, beat: int) -> None:
        if not self.writes:
            return
        state: dict[str, Any] = {**self.served.no_estimate(Remark("no-link", ("",)))}
        if self._is_served():
            state = views.state(self.service.sensor(self.feed.name), self.feed.group)
        try:
            for what, node in self.writes.items():
                if what not in self.types:
                    self.types[what] = await client.get_node(node).read_data_type_as_variant_type()
            # Bare values in the nodes' own types: a PLC refuses a time stamp, or a Double as REAL.
            values = [
                ua.DataValue(ua.Variant(_written(what, kind, state, beat), kind))
                for what, kind in self.types.items()
            ]
            nodes = list(self.writes.values())
            for code in await client.uaclient.write_attributes(nodes, values):
                code.check()
        except (UaStatusCodeError, SublanceError) as error:  # reading can still go on
            self.set_fault("opcua-write", f"cannot write: {error}")
        else:
            self.set_fault("opcua-write", "")

    def set_fault(self, link: str, fault: str) -> None:
        if self.tags if link == "opcua" else self.writes:
            links, text = self.served.links, fault and f"OPC UA: {fault}"
            key = f"{link} {self.feed.group}" if self.feed.group else link
            if links.get(key, text) != text:
                _log.warning("%s: %s.", self.feed.name, text or f"the link {key} works")
            links[key] = text


class OpcUaLink:
    def __init__(self, service: Service, settings: OpcUa) -> None:
        self.settings = settings
        self.stations = [Station(service, feed) for feed in settings.sensor]
        self._lose("not connected yet")
        logging.getLogger("asyncua").setLevel(logging.CRITICAL)  # each fault is logged here, once

    async def run(self) -> None:
        while True:
            client = Client(self.settings.url, timeout=_TIMEOUT_SECONDS)
            try:
                await asyncio.wait_for(self._connect(client), 3 * _TIMEOUT_SECONDS)
                await self._poll(client)
            except Exception as error:  # sockets, certificates and the protocol all fail their way
                self._lose(f"no link to the server ({self._cause(error)})")
            finally:
                with suppress(Exception):
                    await asyncio.wait_for(client.disconnect(), 2)
                client.disconnect_socket()
            await asyncio.sleep(_RETRY_SECONDS)

    async def _connect(self, client: Client) -> None:
        settings = self.settings
        client.application_uri, client.name = settings.application_uri, "sublance"
        client.session_timeout = 60_000  # a PLC has few sessions, and ours may be cut off
        if settings.certificate and settings.private_key:
            # Given the server's certificate, asyncua talks to no other.
            await client.set_security(
                SecurityPolicyBasic256Sha256,
                settings.certificate,
                settings.private_key,
                server_certificate=str(settings.server_certificate),
            )
        if settings.username:
            client.set_user(settings.username)
            client.set_password(settings.password or "")
        await client.connect()

    async def _poll(self, client: Client) -> None:
        server_state = ua.NodeId(ua.Int32(ObjectIds.Server_ServerStatus_State))
        for beat in count(1):
            # Between readings hours apart, only this shows that the server is still there.
            if _cell((await _values(client, [server_state]))[0]) != ua.ServerState.Running:
                raise ConnectionError("it is not running")
            deliveries = []
            for station in self.stations:
                if reading := await station.read(client):
                    deliveries.append((station, reading))
                elif not station.trigger:
                    station.set_fault("opcua", "")
            await asyncio.gather(*(station.deliver(reading) for station, reading in deliveries))
            for station in self.stations:
                await station.write(client, beat)
            pace = min(self.settings.poll, *(s.every for s in self.stations if not s.trigger), 10)
            await asyncio.sleep(pace - time.time() % pace)

    def _cause(self, error: Exception) -> str:
        if isinstance(error, TimeoutError) and not self.settings.insecure:
            return "no answer; a server is also silent if server_certificate is not its own"
        return str(error) or type(error).__name__

    def _lose(self, fault: str) -> None:
        for station in self.stations:
            station.types = {}
            station.set_fault("opcua", fault)
            station.set_fault("opcua-write", fault)


def _node(text: str) -> ua.NodeId:
    try:
        return ua.NodeId.from_string(text)
    except UaError:
        raise SublanceError(f"{text!r} is no OPC UA node: write it as ns=2;s=Name.") from None


async def _values(client: Client, nodes: list[ua.NodeId]) -> list[ua.DataValue]:
    """Whole data values, since `read_values` throws their status away."""
    return await client.uaclient.read_attributes(nodes, AttributeIds.Value)


def _cell(value: ua.DataValue) -> Cell:
    good = value.StatusCode is None or value.StatusCode.is_good()
    return cell_of(value.Value.Value) if good and value.Value else None


def _written(what: str, kind: ua.VariantType, state: dict[str, Any], beat: int) -> object:
    """What goes to a node of this type."""
    if what == "status":
        number = STATUSES.index(state["status"])
        return _in_type(kind, state["status"], number == 0, number)
    if what == "heartbeat":
        return _in_type(kind, str(beat % 128), bool(beat % 2), beat % 128)
    value = state[what] if what in Writes.model_fields else state["outputs"].get(what)
    if isinstance(value, bool):
        return _in_type(kind, str(value).lower(), value, int(value))
    if kind in _FLOATS and not isinstance(value, str):
        return math.nan if value is None else float(value)
    if what in Writes.model_fields or isinstance(value, float):
        raise SublanceError(f"the node for {what} must be a Float or a Double")
    if kind != ua.VariantType.String and value is not None:
        raise SublanceError(f"the node for {what} must be a String")
    return _in_type(kind, value or "", False, 0)


def _in_type(kind: ua.VariantType, word: str, flag: bool, number: int) -> object:
    if kind == ua.VariantType.String:
        return word
    if kind == ua.VariantType.Boolean:
        return flag
    return float(number) if kind in _FLOATS else number
