"""Reads each node of an OPC UA entry once. Of a node to write, it reads the type and the rights."""

from asyncua import ua
from asyncua.ua.attribute_ids import AttributeIds

from sublance.base.errors import SublanceError
from sublance.base.languages import _
from sublance.engine.application import Application
from sublance.live.links.feed_findings import Sensors, entry_findings, value_finding
from sublance.live.links.feed_plan import check_feed, numbers_among
from sublance.live.links.findings import Finding
from sublance.live.links.opcua import read_nodes
from sublance.live.links.opcua_connection import cause_of, connected
from sublance.live.links.opcua_labs import check_lab, lab_nodes
from sublance.live.links.opcua_session import Session, parsed
from sublance.live.links.opcua_settings import NodeFeed, OpcUa
from sublance.live.links.opcua_writes import check_writes, variant_of, written_nodes

_MAY_WRITE = 2  # the bit in a node's access level
_EXAMPLES = {"status": "ok", "heartbeat": 1}


async def check_opcua(settings: OpcUa, sensors: Sensors) -> list[Finding]:
    found, link = list[Finding](), f"opcua {settings.url}"
    for feed in settings.sensor:
        found += entry_findings(f"opcua {feed.title}", feed, sensors, _check_entry)
    try:
        async with connected(settings) as session:
            await session.check_running()
            policy = session.client.security_policy.URI.partition("#")[2]
            if settings.insecure:
                found.append(Finding(False, link, _("connected without encryption")))
            else:
                found.append(Finding(False, link, _("connected with {security}", security=policy)))
            for feed in settings.sensor:
                found += await _check_nodes(session, feed, sensors.get(feed.name))
    except Exception as error:
        found.append(Finding(True, link, cause_of(error)))
    return found


def _check_entry(feed: NodeFeed, application: Application) -> None:
    check_feed(feed, application.layout, "OPC UA")
    check_writes(feed, application)
    check_lab(feed, application.layout)


async def _check_nodes(
    session: Session, feed: NodeFeed, application: Application | None
) -> list[Finding]:
    labs = {f"lab.{w}": node for w, node in lab_nodes(feed.lab).items()} if feed.lab else {}
    writes = {f"write.{what}": node for what, node in written_nodes(feed).items()}
    numbers = numbers_among(feed, application.layout) if application else set()
    findings = []
    for what, node in (read_nodes(feed) | labs | writes).items():
        where = f"opcua {feed.title}, {what} = {node}"
        try:
            parsed(node)
            if what in writes:
                text = await _writable(session, what.removeprefix("write."), node)
                findings.append(Finding(False, where, text))
            else:
                value = (await session.read([node]))[node]
                findings.append(value_finding(where, value, node in numbers))
        except SublanceError as error:
            findings.append(Finding(True, where, str(error)))
    return findings


async def _writable(session: Session, what: str, node: str) -> str:
    """Raises if the node would refuse what the service writes."""
    kind = (await session.types([node]))[node]
    if not isinstance(kind.value, ua.VariantType):
        raise SublanceError(kind.fault or _("of an unknown type"))
    variant_of(what, kind.value, _EXAMPLES.get(what))
    level = (await session.read([node], AttributeIds.UserAccessLevel))[node].value
    if isinstance(level, int) and not level & _MAY_WRITE:
        raise SublanceError(_("this user may not write it"))
    return _("{type}, and may be written", type=kind.value.name)
