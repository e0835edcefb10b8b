"""Watches the gauges of wedge and off-centre behind the last stand."""

from dataclasses import replace
from itertools import compress
from typing import Self

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.messages import Remark
from sublance.base.store import stored
from sublance.engine.intake.good_coils import OutcomeColumns
from sublance.engine.levelling.remarks import FAULTS, add_remarks
from sublance.engine.levelling.repeats import Repeats, are_dead
from sublance.engine.levelling.results import (
    arrival_order,
    blank_results,
    result_columns,
    side_by_side,
)
from sublance.engine.pipeline import Stage, Stream

_CHANCE = 1e-4
_USUAL_FROM = 0.8
_FEWEST_BLANKS = 10
_COARSE_CHANCE = 0.1
"""Of a repeat, from a gauge that is logged in whole mm or µm."""


@stored("levelling-outcome-gauges")
class Gauges(Stage):
    """A dead gauge's figures are made blank. Until it lives again, no preset could be checked."""

    columns: OutcomeColumns
    used: list[str]
    """The columns of the presets that were used. A result with none of them is withdrawn."""
    repeats: Repeats
    most_blanks: int
    """How many rolled coils running may lack a figure."""
    blanks: Ints
    dead: tuple[str, ...] = ()

    @classmethod
    def of(cls, columns: OutcomeColumns, used: list[str], history: Floats | None) -> Self:
        """From the logged (bars, outcomes), or else as for coarse gauges that see each bar."""
        repeats, blanks = Repeats.with_chances(np.full(2, _COARSE_CHANCE), _USUAL_FROM), 0
        if history is not None:
            repeats = Repeats.of(history, _USUAL_FROM)
            # Some mills measure only one coil in several.
            blanks = int(4 * np.max(len(history) / np.isfinite(history).sum(axis=0).clip(1)))
        return cls(columns, used, repeats, max(blanks, _FEWEST_BLANKS), np.zeros(2, np.int64))

    def afresh(self) -> Self:
        """A copy that remembers no coil."""
        return replace(
            self, repeats=self.repeats.afresh(), blanks=np.zeros_like(self.blanks), dead=()
        )

    def run(self, stream: Stream) -> None:
        names, (order, known) = self.columns.names, arrival_order(stream)
        cells, states = result_columns(stream), [self.dead]
        withdrawn = np.asarray(np.isnan(side_by_side(cells, self.used)).all(axis=1))
        blank_results(stream, withdrawn, names)
        dead = np.zeros((len(order), 2), bool)
        for result, logged in zip(order.tolist(), side_by_side(cells, names)[order], strict=True):
            if not withdrawn[result]:
                dead[result] = self._are_dead(logged)
                self.dead = tuple(compress(names, dead[result]))
                if self.dead:
                    remark = Remark("not-selected:dead-gauge", (self.dead,))
                    stream.declined[stream.results.sample.item(result)] = remark
            states.append(self.dead)
        for name, which in zip(names, dead.T, strict=True):
            blank_results(stream, which, [name])
        faults = [Remark("withheld:dead-gauge", (states[n],)) if states[n] else None for n in known]
        add_remarks(stream, FAULTS, faults)

    def _are_dead(self, logged: Floats) -> Bools:
        self.blanks = np.where(np.isnan(logged), self.blanks + 1, 0)
        repeating = are_dead(self.repeats.after(logged[None]), _CHANCE)[0]
        stays_dead = np.isnan(logged) & [name in self.dead for name in self.columns.names]
        return np.asarray(repeating | stays_dead | (self.blanks > self.most_blanks))
