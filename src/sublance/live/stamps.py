"""Checks readings' times against this machine's clock, which the engine knows nothing of."""

from sublance.engine.layout import Layout
from sublance.live.records import Reading

_TIME_ZONES = 15 * 3600
"""A plant's wall clock may be this far ahead of a machine that is set to another zone."""
_LEAD_STEPS = 5
_LEAST_LEAP = 300.0
_STAMPS_TO_BELIEVE = 3


class Stamps:
    """One stamp from the future would make all true readings late until their time came."""

    def __init__(self, layout: Layout, history_end: float, last: Reading | None) -> None:
        self._step, self._leap = layout.step, max(layout.leap, _LEAST_LEAP)
        self.newest = max(history_end, last.time) if last else history_end
        self._received = last.received if last else None
        self._doubted: set[float] = set()

    def latest_possible(self, now: float, after: float) -> float:
        """A reading past this is refused. `after` is the time of the one before it in its list."""
        return max(now + _TIME_ZONES, max(self.newest, after) + _LEAD_STEPS * self._step)

    def believes(self, time: float, now: float, received: float) -> bool:
        """Whether a stamp keeps pace with this machine's clock, or with the readings before it.

        The first one has nothing to be held against. When several in a row agree that it is
        later, the plant's clock has been put forward.
        """
        if self._received is not None:
            expected = max(now, self.newest + received - self._received)
            if time > expected + self._leap:
                self._doubted.add(time)
                if len(self._doubted) < _STAMPS_TO_BELIEVE:
                    return False
        self._doubted.clear()
        if time >= self.newest:
            self.newest, self._received = time, received
        return True
