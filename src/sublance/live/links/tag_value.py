"""What a link has found at one node or topic."""

import math
from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from sublance.base.errors import listing
from sublance.live.messages import Cell, cell_of, number_of


class TagValue(NamedTuple):
    value: object = None
    fault: str = ""
    """Why there is no good value. The words stay the same for as long as the cause does."""
    stamp: float | None = None
    """The time that its source gave it, in seconds since 1970."""

    @property
    def cell(self) -> Cell:
        if self.fault:
            return None
        return self.value.isoformat() if isinstance(self.value, datetime) else cell_of(self.value)

    def as_number(self) -> "TagValue":
        """A word in place of a number is how some gateways say that a tag is bad."""
        if isinstance(self.cell, str) and math.isnan(number_of(self.cell)):
            return TagValue(fault="not a number")
        return self


def by_cause(faults: Mapping[str, str]) -> str:
    """Many things' faults in one line.

    >>> by_cause({"a": "silent", "b": "bad", "c": "silent"})
    'a, c: silent; b: bad'
    """
    names: dict[str, list[str]] = {}
    for name, fault in faults.items():
        names.setdefault(fault, []).append(name)
    return "; ".join(f"{listing(each)}: {fault}" for fault, each in list(names.items())[:6])
