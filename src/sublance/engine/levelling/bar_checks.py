"""Watches the instruments that describe a bar before it is threaded."""

from dataclasses import field, replace
from typing import Self

import numpy as np

from sublance.base.messages import Remark
from sublance.base.store import stored
from sublance.engine.levelling.cameras import Camera
from sublance.engine.levelling.remarks import FAULTS, add_remarks
from sublance.engine.levelling.repeats import Repeats
from sublance.engine.levelling.results import MEMORY, blank_results, side_by_side
from sublance.engine.pipeline import Stage, Stream

_FROZEN_BELOW = 1e-7
"""The chance of a run of repeats at which a variable is taken for frozen. There are dozens."""
HELD_FROM = 0.25
"""A variable that repeats with this chance is a setting, which may be held for any time."""


@stored("levelling-bar-checks")
class BarChecks(Stage):
    """What a dead instrument reads is made blank, and such a bar's presets are not learned."""

    camera: Camera
    variables: list[str]
    repeats: Repeats
    """Of those variables."""
    used: list[str]
    """The columns of the presets that were used."""
    needed: list[str] = field(default_factory=list)
    """The variables that a preset is made of. Another one may freeze without harm."""
    faulty: list[int] = field(default_factory=list)
    """The numbers of the latest bars that had a fault."""

    def afresh(self) -> Self:
        """A copy that remembers no bar."""
        return replace(self, camera=self.camera.afresh(), repeats=self.repeats.afresh(), faulty=[])

    def run(self, stream: Stream) -> None:
        cells, faults = stream.cells, self.camera.faults(stream.cells)
        for name in self.camera.measures:
            cells[name] = np.where(faults == "", cells[name], np.nan)
        found = [Remark(f"withheld:camera-{fault}") if fault else None for fault in faults]

        frozen = self.repeats.after(side_by_side(cells, self.variables)) > -np.log(_FROZEN_BELOW)
        for place in np.flatnonzero(frozen.any(axis=0)).tolist():
            name = self.variables[place]
            cells[name] = np.where(frozen[:, place], np.nan, cells[name])
            if name in self.needed:
                for bar in np.flatnonzero(frozen[:, place]).tolist():
                    found[bar] = found[bar] or Remark("withheld:frozen", (name,))
        add_remarks(stream, FAULTS, found)

        faulty = self.faulty + [stream.first + bar for bar, fault in enumerate(found) if fault]
        self.faulty = [bar for bar in faulty if bar >= stream.first + len(stream) - MEMORY]
        if faulty:
            declined = np.isin(stream.results.sample, faulty)
            blank_results(stream, declined, self.used)
            for bar in stream.results.sample[declined].tolist():
                stream.declined[bar] = Remark("not-selected:dead-input")
