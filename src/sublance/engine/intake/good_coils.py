"""Turns the outcomes of rolled coils into what is learned: the presets of those that ran well."""

from dataclasses import replace

import numpy as np

from sublance.base.arrays import Bools, Floats
from sublance.base.messages import Remark
from sublance.base.store import stored
from sublance.engine.pipeline import Stage, Stream
from sublance.engine.rows import Cells

WEDGE, OFF_CENTRE = 0, 1
"""The places of the outcomes, wherever both are held."""
_IMPOSSIBLE = 999.0
"""No strip has so many µm of wedge or mm of off-centre, so this is a logger's code for no value."""


def good_preset(stand: str) -> str:
    """The column that a sensor learns: the stand's preset, blank unless the coil ran well."""
    return f"{stand} preset of good coils"


@stored("outcome-columns", fixed=True)
class OutcomeColumns:
    """Where a mill logs how the head left the last stand."""

    wedge: str
    wedge_to_mm: float
    off_centre: str
    off_centre_to_mm: float

    @property
    def names(self) -> list[str]:
        return [self.wedge, self.off_centre]

    def measured(self, cells: Cells) -> Floats:
        """Two rows: the wedge in µm, and the off-centre in mm."""
        wedge_um = cells[self.wedge] * (1000 * self.wedge_to_mm)
        outcomes = np.array([wedge_um, cells[self.off_centre] * self.off_centre_to_mm])
        # A gauge that measured nothing logs two zeros, which would pass for a perfect coil.
        unmeasured = (outcomes == 0).all(axis=0) | (np.abs(outcomes) >= _IMPOSSIBLE)
        return np.where(unmeasured, np.nan, outcomes)


@stored("good-coils", fixed=True)
class GoodCoils(Stage):
    """A coil ran well if its wedge and its off-centre are both within their limits."""

    outcomes: OutcomeColumns
    wedge_limit_um: float
    off_centre_limit_mm: float
    presets: dict[str, str]
    """For each stand, the column of the preset that was used."""

    def within_limits(self, measured: Floats) -> Bools:
        """For (outcomes, coils)."""
        limits = np.array([[self.wedge_limit_um], [self.off_centre_limit_mm]])
        # A change of unit must not take a value that is on its limit over it.
        return np.asarray(np.abs(measured).round(9) <= limits)

    def ran_well(self, measured: Floats) -> Bools:
        return np.asarray(self.within_limits(measured).all(axis=0))

    def run(self, stream: Stream) -> None:
        results, lab = stream.results, stream.lab
        stream.lab = [good_preset(stand) for stand in self.presets]
        if not len(results):
            stream.results = replace(results, values=np.empty((0, len(self.presets))))
            return
        cells = dict(zip(lab, results.values.T, strict=True))
        used = np.column_stack([cells[column] for column in self.presets.values()])
        measured, withdrawn = self.outcomes.measured(cells), np.isnan(used).all(axis=1)
        good = self.ran_well(measured) & ~withdrawn
        for place in np.flatnonzero(~good & ~withdrawn):
            why_not = self._why_not(measured[:, place])
            stream.declined.setdefault(results.sample.item(place), why_not)

        # A result that comes after its bar may be a correction. Its blank withdraws the first one.
        handed_on = good | (results.arrived > results.sample)
        stream.results = replace(results, values=np.where(good[:, None], used, np.nan))[handed_on]

    def _why_not(self, measured: Floats) -> Remark:
        wedge_um, off_centre_mm = np.abs(measured).round(9)
        if wedge_um > self.wedge_limit_um:
            return Remark("not-selected:wedge", (self.wedge_limit_um,))
        if off_centre_mm > self.off_centre_limit_mm:
            return Remark("not-selected:off-centre", (self.off_centre_limit_mm,))
        return Remark("not-selected:unmeasured")
