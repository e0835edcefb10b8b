"""What a link has found at one node or topic."""

import math
from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from sublance.base.errors import listing
from sublance.base.languages import _, joined
from sublance.live.messages import Cell, cell_of, number_of

_MOST_CAUSES = 6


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
            return TagValue(fault=_("not a number"))
        return self


def by_cause(faults: Mapping[str, str]) -> str:
    """Many things' faults in one line.

    >>> by_cause({"a": "silent", "b": "bad", "c": "silent"})
    'a, c: silent; b: bad'
    """
    if not faults:
        return ""
    names: dict[str, list[str]] = {}
    for name, fault in faults.items():
        names.setdefault(fault, []).append(name)
    causes = [joined([listing(each), fault], ": ") for fault, each in names.items()]
    return joined(causes[:_MOST_CAUSES], "; ")
