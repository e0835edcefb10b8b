"""Columns that are worked out from others, once all tables have been joined."""

from dataclasses import field

import numpy as np

from sublance.base.store import stored
from sublance.engine.formulas.terms import Term, columns_behind
from sublance.engine.pipeline import Stage, Stream


@stored("formulas", fixed=True)
class Formulas(Stage):
    formulas: dict[str, Term]
    zeros: list[str] = field(default_factory=list)
    """Columns in which a blank means none, such as an alloy that was not added."""
    time: str | None = None
    """The name by which a formula may use the rows' own time."""

    def run(self, stream: Stream) -> None:
        for name in self.zeros:
            stream.cells[name] = np.nan_to_num(stream.cells[name])
        for name, term in self.formulas.items():
            cells = stream.cells | {self.time: stream.time} if self.time else stream.cells
            stream.cells[name] = term.values(cells, len(stream))

    def columns_behind(self, names: list[str]) -> list[str]:
        return [name for name in columns_behind(names, self.formulas) if name != self.time]
