"""A sensor needs a time for each row that never falls. These stages see to that."""

import numpy as np

from sublance.base.names import key_jumps
from sublance.base.store import stored
from sublance.engine.pipeline import Stage, Stream


@stored("counted-clock")
class CountedClock(Stage):
    """For rows with no time: each takes one step, and a gap in the keys' numbers takes more."""

    key: str | None = None
    """The column of keys."""
    key_step: float = 1.0
    """The usual rise of the key's number from one row to the next."""
    key_gap: float = np.inf
    """A longer jump of the key's number is a gap."""
    last_time: float = 0.0
    last_key: str = ""

    def run(self, stream: Stream) -> None:
        if not len(stream):
            return
        steps = np.ones(len(stream))
        if self.key:
            keys = stream.cells[self.key].tolist()
            jumps = key_jumps([self.last_key, *keys])
            steps = np.where(jumps > self.key_gap, jumps / self.key_step, 1.0)
            self.last_key = keys[-1]
        stream.time = self.last_time + steps.cumsum()
        self.last_time = stream.time.item(-1)


@stored("rising-clock")
class RisingClock(Stage):
    """For groups that do not report in turn: a row that trails the newest takes the newest time."""

    last_time: float = -np.inf

    def run(self, stream: Stream) -> None:
        if len(stream):
            stream.time = np.maximum(np.maximum.accumulate(stream.time), self.last_time)
            self.last_time = stream.time.item(-1)
