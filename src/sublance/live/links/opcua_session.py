"""Reads and writes nodes by the names that the links file gives, within a server's limits."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping
from datetime import UTC
from functools import cache
from typing import Any, TypeVar
from urllib.parse import unquote

from asyncua import ua
from asyncua.client.client import Client
from asyncua.common.ua_utils import data_type_to_variant_type
from asyncua.ua.attribute_ids import AttributeIds
from asyncua.ua.object_ids import ObjectIds
from asyncua.ua.status_codes import StatusCodes
from asyncua.ua.uaerrors import UaError, UaStatusCodeError

from sublance.base.errors import SublanceError, listing
from sublance.base.languages import N_, _
from sublance.live.links.tag_value import TagValue

TIMEOUT_SECONDS = 5
_MOST_NODES = 1000
_TOO_MANY = (
    StatusCodes.BadTooManyOperations,
    StatusCodes.BadRequestTooLarge,
    StatusCodes.BadResponseTooLarge,
)
_BUSY = (StatusCodes.BadServerTooBusy, StatusCodes.BadResourceUnavailable, StatusCodes.BadTimeout)
_WORDS = {"BadNodeIdUnknown": N_("no such node"), "BadAttributeIdInvalid": N_("not a variable")}
_STATE = f"i={ObjectIds.Server_ServerStatus_State}"
_NAMESPACES = f"i={ObjectIds.Server_NamespaceArray}"
_LIMITS = {
    "read": f"i={ObjectIds.Server_ServerCapabilities_OperationLimits_MaxNodesPerRead}",
    "write": f"i={ObjectIds.Server_ServerCapabilities_OperationLimits_MaxNodesPerWrite}",
}
T = TypeVar("T")


@cache
def parsed(text: str) -> ua.NodeId:
    try:
        return ua.NodeId.from_string(text.strip())
    except UaError:
        raise SublanceError(
            _("{node!r} is no OPC UA node: write it as ns=2;s=Name or nsu=URI;s=Name.", node=text)
        ) from None


class Session:
    """A fault of one node is returned with it. Only a fault of the whole link is raised."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self._most = dict.fromkeys(_LIMITS, _MOST_NODES)
        self._namespaces: list[str] = []

    async def learn_limits(self) -> None:
        found = await self.read(_LIMITS.values())
        for request, node in _LIMITS.items():
            if isinstance(limit := found[node].value, int) and limit > 0:
                self._most[request] = min(limit, self._most[request])

    async def check_running(self) -> None:
        """Between readings hours apart, only this shows that the server is still there."""
        found = await self.read([_STATE, _NAMESPACES])
        if found[_STATE].value != ua.ServerState.Running:
            raise ConnectionError(_("it is not running"))
        # A download to the PLC may renumber them, even within a session.
        if isinstance(namespaces := found[_NAMESPACES].value, list):
            self._namespaces = namespaces

    def node_id(self, text: str) -> ua.NodeId | None:
        """None if it is given by a namespace that the server lacks."""
        node = parsed(text)
        if not (isinstance(node, ua.ExpandedNodeId) and node.NamespaceUri):
            return node
        for uri in (node.NamespaceUri, unquote(node.NamespaceUri)):
            if uri in self._namespaces:
                return ua.NodeId(node.Identifier, ua.Int16(self._namespaces.index(uri)))
        return None

    async def read(
        self, nodes: Iterable[str], attribute: AttributeIds = AttributeIds.Value
    ) -> dict[str, TagValue]:
        """In this order, and in one request if the server allows it."""

        async def request(part: dict[str, ua.NodeId]) -> list[ua.DataValue]:
            # These are whole data values, whereas `read_values` throws their status away.
            return await self.client.uaclient.read_attributes(list(part.values()), attribute)

        return {
            node: _tag_value(data) if data else TagValue(fault=self._no_namespace())
            for node, data in (await self._in_parts("read", nodes, request)).items()
        }

    async def write(self, values: Mapping[str, ua.Variant]) -> dict[str, str]:
        """The fault of each node that refused. Values go bare, since a PLC refuses a time stamp."""

        async def request(part: dict[str, ua.NodeId]) -> list[ua.StatusCode]:
            bare = [ua.DataValue(values[node]) for node in part]
            return await self.client.uaclient.write_attributes(list(part.values()), bare)

        try:
            codes = await self._in_parts("write", values, request)
        except UaStatusCodeError as error:  # Reading may still work, and the next read will tell.
            return dict.fromkeys(values, _worded(ua.StatusCode(ua.UInt32(error.code))))
        faults = {n: _worded(code) if code else self._no_namespace() for n, code in codes.items()}
        return {node: fault for node, fault in faults.items() if fault}

    async def types(self, nodes: Iterable[str]) -> dict[str, TagValue]:
        """The variant type of each, as its value."""
        found = await self.read(nodes, AttributeIds.DataType)
        for node, kind in found.items():
            if isinstance(kind.value, ua.NodeId):
                try:
                    base = await data_type_to_variant_type(self.client.get_node(kind.value))
                    found[node] = TagValue(base)
                except (UaError, ValueError):
                    found[node] = TagValue(fault=_("of an unknown type"))
        return found

    async def _in_parts(
        self,
        kind: str,
        nodes: Iterable[str],
        request: Callable[[dict[str, ua.NodeId]], Awaitable[list[T]]],
    ) -> dict[str, T | None]:
        answers: dict[str, T | None] = dict.fromkeys(nodes)
        left = [(node, id) for node in answers if (id := self.node_id(node)) is not None]
        patient_until = time.monotonic() + TIMEOUT_SECONDS
        while left:
            part = dict(left[: self._most[kind]])
            try:
                answers.update(zip(part, await request(part), strict=True))
                left = left[len(part) :]
            except UaStatusCodeError as error:
                if error.code in _TOO_MANY and len(part) > 1:  # It has a limit that it keeps quiet.
                    self._most[kind] = len(part) // 2
                elif error.code in _BUSY and time.monotonic() < patient_until:
                    await asyncio.sleep(0.25)
                else:
                    raise
        return answers

    def _no_namespace(self) -> str:
        return _(
            "no such namespace, only {namespaces}", namespaces=listing(self._namespaces[1:], 8)
        )


def _worded(code: ua.StatusCode | None) -> str:
    if code is None or code.is_good():
        return ""
    return _(_WORDS[code.name]) if code.name in _WORDS else code.name


def _tag_value(data: ua.DataValue) -> TagValue:
    stamp = data.SourceTimestamp
    seconds = stamp.replace(tzinfo=UTC).timestamp() if stamp else None
    if fault := _worded(data.StatusCode):
        return TagValue(fault=fault)
    value: Any = data.Value.Value if data.Value else None
    return TagValue(value.Text if isinstance(value, ua.LocalizedText) else value, stamp=seconds)
