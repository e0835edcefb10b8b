"""A stand's band, calibrated apart for the strip that the gauge is reading and for the rest."""

from dataclasses import field
from typing import Self

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.store import stored
from sublance.engine.events import Columns
from sublance.engine.sensor.band import ConformalBand, Uncertainty, Widths

_LONG_MEMORIES = (0.97, 0.995)
"""One coil's head says little of how far off the next will be."""


@stored("banded-pieces", fixed=True)
class _Banded(Columns):
    """What was issued for each piece. The last two are in units of its `sd_mm`."""

    estimate_mm: Floats
    sd_mm: Floats
    unread: Bools
    scale: Floats
    half_width: Floats

    @classmethod
    def none(cls) -> Self:
        none = np.empty(0)
        return cls(none, none, np.empty(0, bool), none, none)


@stored("stand-band")
class StandBand:
    """Heads are few and far off, so a band for all the pieces together would miss most of them."""

    read: ConformalBand = field(default_factory=lambda: ConformalBand(np.ones(2)))
    unread: ConformalBand = field(
        default_factory=lambda: ConformalBand(np.ones(2), keeps=_LONG_MEMORIES)
    )
    on_the_way: _Banded = field(default_factory=_Banded.none)

    def follow(
        self,
        estimate_mm: Floats,
        sd_mm: Floats,
        unread: Bools,
        places: Ints,
        gauge_mm: Floats,
        known: Ints,
        waiting: slice,
    ) -> Floats:
        """Half the band of each new piece.

        Parameters
        ----------
        estimate_mm
            For each new piece; NaN if it is not to be scored.
        sd_mm
            The size of error that is expected of it.
        unread
            Whether the gauge had told nothing of the strip just before it.
        places
            Each reading's piece, among those on the way and then the new ones.
        gauge_mm
            Each reading; NaN if it is not to be scored.
        known
            For each new piece, how many of the readings it may use.
        waiting
            Those of all the pieces that may yet get a reading.
        """
        old, blank = len(self.on_the_way), np.zeros(len(sd_mm))
        pieces = self.on_the_way.then(_Banded(estimate_mm, sd_mm, unread, blank, blank))
        errors = np.abs(gauge_mm - pieces.estimate_mm[places]) / pieces.sd_mm[places]
        plain = Uncertainty(blank, np.ones(len(sd_mm)))
        for band, is_own in ((self.read, ~pieces.unread), (self.unread, pieces.unread)):
            scored = np.flatnonzero(is_own[places] & np.isfinite(errors))
            own = np.flatnonzero(is_own[old:])
            if len(scored) or len(own):
                rows = places[scored]
                issued = Widths(pieces.scale[rows], pieces.half_width[rows])
                knows = scored.searchsorted(known)
                widths = band.replay(errors[scored], rows - old, issued, knows, plain)
                pieces.scale[old + own] = widths.scale[own]
                pieces.half_width[old + own] = widths.half_width[own]
        self.on_the_way = pieces[waiting]
        return pieces.half_width[old:] * sd_mm
