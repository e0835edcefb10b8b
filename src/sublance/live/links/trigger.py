"""What a trigger's values mean: when a new cast has come, and how long ago that may have been."""

import math
import time
from datetime import datetime
from typing import NamedTuple

from sublance.live.messages import cell_of, text_of

PULSE = "pulse"
"""The mark of a trigger that is on, and names no cast."""
_FIRST_REAL_YEAR = 1991  # A PLC's empty time is in 1601, 1970 or 1990.


def mark_of(value: object) -> str:
    """The cast that a value names, or nothing if it is what a trigger holds between casts.

    >>> [mark_of(value) for value in (11201, 11201.0, " H7 ", True, False, 0, "000", None)]
    ['11201', '11201', 'H7', 'pulse', '', '', '', '']
    >>> mark_of(datetime(2026, 3, 14, 8, 30)), mark_of(datetime(1601, 1, 1))
    ('2026-03-14T08:30:00', '')
    """
    if isinstance(value, bool):
        return PULSE if value else ""
    if isinstance(value, datetime):
        return value.isoformat() if value.year >= _FIRST_REAL_YEAR else ""
    # A long whole number would lose digits as a float.
    text = str(value) if isinstance(value, int) else text_of(cell_of(value))
    if text.lower() in ("on", "off"):
        return mark_of(text.lower() == "on")
    return text if text.strip("-0.") else ""


class Change(NamedTuple):
    mark: str
    earliest: float
    """It came at this time or later."""
    noticed: float
    is_first: bool
    """Whether it is what the trigger held at the very first look, and so perhaps no change."""
    follows: str | None
    """The mark of the change before it."""


class Trigger:
    """A value's own time stamp cannot show that it is new, since many servers stamp each read.

    So a change is dated by the last time at which the trigger was known to hold something else.
    """

    def __init__(self) -> None:
        self.change: Change | None = None
        """The latest one, until it has been acted on."""
        self.unchanged_until = -math.inf
        self._mark: str | None = None
        self._last_cast: str | None = None

    def see(self, value: object, at: float) -> None:
        """Note a good value, which the trigger held at this time."""
        mark = mark_of(value)
        if mark and mark != self._mark:
            earliest = min(self.unchanged_until, at)
            self.change = Change(mark, earliest, time.time(), self._mark is None, self._last_cast)
            self._last_cast = mark
        self._mark, self.unchanged_until = mark, at
