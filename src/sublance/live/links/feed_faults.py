"""What is wrong with one entry of the links file, as its sensor's state and the log show it."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass

from sublance.base.errors import listing
from sublance.live.links.settings import Feed
from sublance.live.service import Service

_log = logging.getLogger(__name__)


@dataclass
class FeedFaults:
    service: Service
    feed: Feed
    title: str
    """The link's name for people."""

    def set(self, link: str, fault: str, quietly: bool = False) -> None:
        """The sensor has no estimate while the link by which its readings come has a fault."""
        if served := self.service.sensors.get(self.feed.name):  # It may have been removed.
            text = fault and f"{self.title}: {fault}"
            key = f"{link} {self.feed.group}" if self.feed.group else link
            if served.links.get(key, "") != text and not quietly:
                _log.warning("%s: %s.", self.feed.title, text or f"the link {key} works")
            served.links[key] = text


def by_cause(faults: Mapping[str, str]) -> str:
    """Many things' faults in one line.

    >>> by_cause({"a": "silent", "b": "bad", "c": "silent"})
    'a, c: silent; b: bad'
    """
    names: dict[str, list[str]] = {}
    for name, fault in faults.items():
        names.setdefault(fault, []).append(name)
    return "; ".join(f"{listing(each)}: {fault}" for fault, each in list(names.items())[:6])
