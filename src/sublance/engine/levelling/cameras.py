"""What a camera's curves show of its health, once they are set beside each other."""

from dataclasses import field, replace
from typing import Self

import numpy as np

from sublance.base.arrays import Bools, Floats, Texts, empty
from sublance.base.store import stored
from sublance.engine.intake.curves import (
    BODY,
    FINGERPRINT,
    FLAW,
    FLAWS,
    LENGTH,
    MISSED_SHARE,
    START,
)
from sublance.engine.levelling.repeats import Repeats, are_dead
from sublance.engine.levelling.results import side_by_side
from sublance.engine.levelling.stillness import StillnessCusum
from sublance.engine.rows import Cells
from sublance.engine.sensor.scaling import Scaling
from sublance.numerics.runs import run_lengths

_CHANCE, _USUAL_FROM = 1e-5, 0.5
_COARSE_CHANCE = 0.05
"""Of a repeat, in a measure that is logged in whole mm."""
_REMEMBERED_CURVES = 20
_QUIET = 0.2
"""A measure is next to zero within this share of its spread."""
_SHORT = 0.6
"""A curve is cut short below this share of the length that nine in ten have."""


@stored("levelling-camera")
class Camera:
    """It may log curves, of which the cells then hold the signs, or only measures of the head."""

    measures: list[str]
    head: float
    repeats: Repeats
    latest_start: float = np.inf
    """The position at which a whole curve has begun. If it is not known, the earliest seen."""
    learns_start: bool = True
    shortest: float = 0.0
    quiet_within: dict[str, float] = field(default_factory=dict)
    """A camera that sees nothing may still give its noise, which leaves each of these near zero."""
    quiet_bars: float = np.inf
    """For how many bars running that can be chance."""
    quiet: int = 0
    fingerprints: Floats = field(default_factory=empty)
    stillness: StillnessCusum | None = None

    @classmethod
    def unseen(cls, measures: list[str], head: float) -> Self:
        """For a mill that has kept no history of it."""
        chances = np.full(len(measures), _COARSE_CHANCE)
        return cls(measures, head, Repeats.with_chances(chances, _USUAL_FROM))

    @classmethod
    def of(cls, measures: list[str], head: float, history: Cells) -> Self:
        values = side_by_side(history, measures)
        camera = cls(
            measures, head, Repeats.of(values, _USUAL_FROM), stillness=StillnessCusum.of(values)
        )
        if START in history and (starts := history[START][np.isfinite(history[START])]).size:
            usual = np.median(starts)
            camera.latest_start = float(usual + 5 * np.median(np.abs(starts - usual)))
            camera.learns_start = False
            camera.shortest = _SHORT * float(np.nanquantile(history[LENGTH], 0.1))

        shape = [*measures, *(name for name in BODY if name in history)]
        spreads = Scaling.of(side_by_side(history, shape)).spread
        camera.quiet_within = dict(zip(shape, (_QUIET * spreads).tolist(), strict=True))
        runs = run_lengths(camera._are_quiet(history))
        # A dead spell in the history is one run, so only how runs begin is counted.
        begun, gone_on = np.sum(runs == 1), np.sum(runs == 2)
        chance = max(2 * (begun + 1) / len(runs), (gone_on - 1) / max(begun, 1))
        camera.quiet_bars = np.log(_CHANCE / 10) / np.log(min(chance, 0.99))
        return camera

    def faults(self, cells: Cells) -> Texts:
        """For each of the next bars: the end of its fault's code, such as `repeat`, or ""."""
        values = side_by_side(cells, self.measures)
        faults = np.full(len(values), "", object)
        quiet = run_lengths(self._are_quiet(cells), self.quiet)
        self.quiet = int(np.append(self.quiet, quiet)[-1])
        repeated = are_dead(self.repeats.after(values), _CHANCE).any(axis=1)
        faults[repeated] = "repeat"
        faults[(quiet > self.quiet_bars) | (repeated & (values == 0).any(axis=1))] = "zero"
        if FLAW in cells:
            for bar in np.flatnonzero(np.isfinite(cells[FLAW])).tolist():
                signs = (cells[name].item(bar) for name in (FLAW, FINGERPRINT, START, LENGTH))
                faults[bar] = self._fault_of_curve(*signs) or faults[bar]
        if self.stillness:
            # A bar with a plainer fault says nothing, so that it leaves no doubt on the next ones.
            still = self.stillness.after(np.where(faults[:, None] == "", values, np.nan))
            faults[still.any(axis=1)] = "still"
        return faults

    def afresh(self) -> Self:
        """A copy that remembers no bar, for bars that need not follow the last."""
        repeats = self.repeats.afresh()
        stillness = self.stillness.afresh() if self.stillness else None
        return replace(self, repeats=repeats, quiet=0, fingerprints=empty(), stillness=stillness)

    def _are_quiet(self, cells: Cells) -> Bools:
        quiet = np.full(len(cells[self.measures[0]]), bool(self.quiet_within))
        for name, within in self.quiet_within.items():
            quiet &= np.abs(cells[name]) < within
        return quiet

    def _fault_of_curve(self, flaw: float, fingerprint: float, start: float, length: float) -> str:
        repeated = fingerprint in self.fingerprints
        self.fingerprints = np.append(self.fingerprints[1 - _REMEMBERED_CURVES :], fingerprint)
        if self.learns_start:
            self.latest_start = min(self.latest_start, start)
        if 0 < flaw < len(FLAWS):
            return FLAWS[int(flaw)]
        if start - self.latest_start > MISSED_SHARE * self.head * length:
            return "head"
        if length < self.shortest:
            return "short"
        return "repeat" if repeated else ""
