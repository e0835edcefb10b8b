"""Where each piece of strip stands in its coil and in the rolls' campaign."""

from typing import Self

import numpy as np

from sublance.base.arrays import Floats, Ints
from sublance.base.store import stored
from sublance.engine.events import Columns
from sublance.engine.intake.gauge_pairing import CAMPAIGN, LENGTH, RUN
from sublance.engine.pipeline import Stream


@stored("pieces", fixed=True)
class Pieces(Columns):
    """One for each row in which the stand was rolling."""

    number: Ints
    """Of the row."""
    run: Ints
    """As in `StripTrack`: a coil, or what is left of one after a stop or a hole in the log."""
    campaign: Ints
    """Counts the roll changes."""
    length_m: Floats
    time: Floats

    @classmethod
    def of(cls, stream: Stream) -> Self:
        rows, cells = np.flatnonzero(stream.running), stream.cells
        run, campaign, length_m = (cells[name][rows] for name in (RUN, CAMPAIGN, LENGTH))
        return cls(stream.first + rows, run, campaign, length_m, stream.time[rows])

    @classmethod
    def long_ago(cls) -> Self:
        """One piece to stand before the first, of another coil and other rolls."""
        other = np.array([-1])
        return cls(other, other, other, np.zeros(1), np.array([-np.inf]))


def known_by(numbers: Ints, samples: Ints, arrived: Ints) -> Ints:
    """How many of the readings each row may use. A piece's own reading is never among them."""
    return np.maximum(arrived, samples + 1).searchsorted(numbers, side="right")
