"""The samples whose analyses are not known yet, and the slot of its pot that each one holds."""

from typing import Self

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.messages import Remark
from sublance.base.store import stored
from sublance.engine.events import Columns
from sublance.engine.pipeline import Stream
from sublance.engine.pots.columns import POSSIBLE

NO_SLOT = -1


@stored("samples-in-lab")
class InLab(Columns):
    """In order of sampling. The `score` is filled in once a sample's row is run."""

    sample: Ints
    pot: Ints
    slot: Ints
    alumina: Floats
    """What the analysis will say."""
    reported: Floats
    arrived: Ints
    """As in `LabResults`."""
    score: Floats
    """The issued estimate's error in standard deviations. NaN if the band is not to learn it."""

    @classmethod
    def none(cls) -> Self:
        whole, real = np.empty(0, np.int64), np.empty(0)
        return cls(whole, whole, whole, real, real, whole, real)

    @classmethod
    def handed_in(cls, stream: Stream) -> tuple[Self, dict[int, Remark]]:
        """The stream's results, as yet without slots, and those that cannot be learned."""
        results = stream.results[np.isfinite(stream.results.values[:, 0])]
        results = results[results.sample.argsort()]
        (least, most), alumina = POSSIBLE["alumina"], results.values[:, 0]
        passed, impossible = results.sample < stream.first, (alumina < least) | (alumina > most)
        declined = dict.fromkeys(results.sample[passed].tolist(), Remark("unmatched:too-old"))
        declined |= dict.fromkeys(
            results.sample[impossible].tolist(), Remark("suspect:impossible", (least, most))
        )
        results = results[~(passed | impossible)]
        pot, slot = stream.group[results.sample - stream.first], np.full(len(results), NO_SLOT)
        unknown = np.full(len(results), np.nan)
        terms = results.values[:, 0], results.reported, results.arrived
        return cls(results.sample, pot, slot, *terms, unknown), declined

    def due(self, first: int, clock: Floats) -> Ints:
        """Before which row of a stream each is known. Its length means straight after the last.

        `clock` is the newest time before the stream, and then up to each of its rows. An analysis
        that is not yet known at its end gets a greater number.
        """
        in_hand = np.maximum(self.sample + 1, self.arrived) - first
        reported = clock[1:].searchsorted(self.reported)
        return np.where(
            self.reported > clock[-1], len(clock), np.maximum(in_hand, reported).clip(0)
        )

    def give_slots(self, first: int, due: Ints, most: int) -> Bools:
        """Give each new sample the first slot that its pot has free. Says which now have one."""
        self.slot = self.slot.copy()
        for new in np.flatnonzero(self.slot == NO_SLOT):
            waiting = (self.pot == self.pot[new]) & (due > self.sample[new] - first)
            self.slot[new] = min(
                set(range(most)) - set(self.slot[waiting].tolist()), default=NO_SLOT
            )
        return np.asarray(self.slot != NO_SLOT)
