"""What `sublance links check` says alike of OPC UA's nodes and of a gateway's topics."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from sublance.base.errors import SublanceError, listing
from sublance.base.languages import _
from sublance.engine.application import Application
from sublance.live.links.findings import Finding
from sublance.live.links.settings import Feed
from sublance.live.links.tag_value import TagValue

Sensors = Mapping[str, Application]
F = TypeVar("F", bound=Feed)


def entry_findings(
    where: str, feed: F, sensors: Sensors, check: Callable[[F, Application], None]
) -> list[Finding]:
    """Whether the service would start on this entry. Without sensors, there is no telling."""
    if not sensors:
        return []
    if feed.name not in sensors:
        fault = _("there is no such sensor, only {sensors}", sensors=listing([*sensors]))
        return [Finding(True, where, fault)]
    try:
        check(feed, sensors[feed.name])
    except SublanceError as error:
        return [Finding(True, where, str(error))]
    return [Finding(False, where, _("suits the sensor"))]


def value_finding(where: str, found: TagValue, is_number: bool) -> Finding:
    shown = found.cell if isinstance(found.cell, str) else found.value
    text = f"{shown:.7g}" if isinstance(shown, float) else repr(shown)[:60]
    if found.fault:
        return Finding(True, where, found.fault)
    if is_number and (found.cell is None or found.as_number().fault):
        return Finding(True, where, _("{value} is not a number", value=text))
    return Finding(False, where, text)
