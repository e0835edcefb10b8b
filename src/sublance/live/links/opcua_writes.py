"""Writes a sensor's state to its nodes, each in the node's own type."""

import math
from typing import Any

from asyncua import ua

from sublance.base.errors import SublanceError
from sublance.base.languages import _
from sublance.base.options import refuse_unknown
from sublance.engine.application import Application
from sublance.live.links.opcua_session import Session
from sublance.live.links.opcua_settings import NodeFeed, Writes
from sublance.live.links.tag_value import by_cause
from sublance.live.statuses import STATUSES

_FLOATS = (ua.VariantType.Float, ua.VariantType.Double)
_PLAIN = range(ua.VariantType.Boolean.value, ua.VariantType.String.value + 1)


def written_nodes(feed: NodeFeed) -> dict[str, str]:
    return {what: node for what, node in feed.write if node}


def check_writes(feed: NodeFeed, application: Application) -> None:
    writable = [*Writes.model_fields, *application.output_names]
    refuse_unknown(
        written_nodes(feed), writable, _("The write table of {sensor}", sensor=feed.name), "output"
    )


class Writer:
    """It lasts for one session, since the nodes may have other types in the next."""

    def __init__(self, session: Session, feed: NodeFeed) -> None:
        self.session, self.nodes = session, written_nodes(feed)
        self._types: dict[str, ua.VariantType] = {}
        self._is_behind = True
        """Whether some node may hold an old value, as all do until they have been written."""

    async def write(self, state: dict[str, Any], beat: int) -> str:
        """Write all that can be written, and say what could not."""
        was_behind, faults = self._is_behind, await self._write(state, beat)
        if self._is_behind != was_behind:  # The status must follow at once.
            faults = await self._write(state, beat)
        return by_cause({f"{what} ({self.nodes[what]})": faults[what] for what in faults})

    async def _write(self, state: dict[str, Any], beat: int) -> dict[str, str]:
        faults, values = dict[str, str](), dict[str, ua.Variant]()
        found = await self.session.types(n for n in self.nodes.values() if n not in self._types)
        self._types |= {n: t.value for n, t in found.items() if isinstance(t.value, ua.VariantType)}
        for what, node in self.nodes.items():
            if node not in self._types:
                faults[what] = found[node].fault or _("of an unknown type")
                continue
            value = beat if what == "heartbeat" else _value_in(state, what)
            if self._is_behind and _is_status(what):
                value = "no-link"
            try:
                values[node] = variant_of(what, self._types[node], value)
            except SublanceError as error:
                faults[what] = str(error)
        refused = await self.session.write(values)
        faults |= {what: refused[node] for what, node in self.nodes.items() if node in refused}
        for what in faults:
            self._types.pop(self.nodes[what], None)  # The PLC's program may be put right.
        self._is_behind = any(what != "heartbeat" and not _is_status(what) for what in faults)
        return faults


def variant_of(what: str, kind: ua.VariantType, value: Any) -> ua.Variant:
    """What goes to a node of this type. Raises if the type cannot hold it."""
    if kind == ua.VariantType.Variant:  # The node takes anything.
        is_word = isinstance(value, str) or _is_status(what)
        kind = ua.VariantType.String if is_word else ua.VariantType.Double
    if kind.value not in _PLAIN:
        raise SublanceError(
            _("it must be a number, a Boolean or a String, not {type}", type=kind.name)
        )
    if what == "status":
        return _in_type(kind, value, value == "ok", STATUSES.index(value))
    if what == "heartbeat":
        return _in_type(kind, str(value % 128), bool(value % 2), value % 128)
    if isinstance(value, bool):
        return _in_type(kind, str(value).lower(), value, int(value))
    if kind in _FLOATS and not isinstance(value, str):
        return ua.Variant(math.nan if value is None else float(value), kind)
    if what in Writes.model_fields or isinstance(value, float):
        raise SublanceError(_("it must be a Float or a Double, not {type}", type=kind.name))
    if kind != ua.VariantType.String and value is not None:
        raise SublanceError(_("it must be a String, not {type}", type=kind.name))
    return _in_type(kind, value or "", False, 0)


def _value_in(state: dict[str, Any], what: str) -> Any:
    return state[what] if what in Writes.model_fields else state.get("outputs", {}).get(what)


def _is_status(what: str) -> bool:
    """The sensor's own, or that of an output such as a stand's preset."""
    return what == "status" or what.endswith("_status")


def _in_type(kind: ua.VariantType, word: str, flag: bool, number: int) -> ua.Variant:
    if kind == ua.VariantType.String:
        return ua.Variant(word, kind)
    if kind == ua.VariantType.Boolean:
        return ua.Variant(flag, kind)
    return ua.Variant(float(number) if kind in _FLOATS else number, kind)
