"""When the plant counts as running: the `--when` condition."""

from collections.abc import Callable
from typing import Self

import numpy as np

from sublance.base.arrays import Bools, Floats
from sublance.base.store import stored
from sublance.engine.formulas.terms import Term
from sublance.engine.pipeline import Stage, Stream
from sublance.engine.rows import Column
from sublance.engine.sensor.lag_buffer import LagBuffer


@stored("comparison", fixed=True)
class Comparison:
    column: str
    sign: str
    value: float | str

    def outcomes(self, cells: Column) -> Floats:
        """1 where it holds, 0 where it does not, and NaN where the cell is blank.

        >>> Comparison("Mode", "=", "auto").outcomes(np.array(["Auto", "off", ""], object))
        array([ 1.,  0., nan])
        """
        if isinstance(self.value, str):
            value = Term("word", name=self.value)
        else:
            value = Term("number", number=self.value)
        test = Term(self.sign, [Term("column", name=self.column), value])
        return test.values({self.column: cells}, len(cells))


@stored("condition", fixed=True)
class Condition:
    """It holds where every comparison of any one alternative does."""

    alternatives: list[list[Comparison]]

    @property
    def comparisons(self) -> list[Comparison]:
        return [comparison for alternative in self.alternatives for comparison in alternative]

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(comparison.column for comparison in self.comparisons))

    def holds(self, outcome_of: Callable[[Comparison], Bools]) -> Bools:
        each = [np.all(list(map(outcome_of, part)), axis=0) for part in self.alternatives]
        return np.any(each, axis=0)


@stored("stops")
class Stops(Stage):
    """Marks the rows at which the condition fails. A blank cell counts as its group's last did."""

    condition: Condition
    last_outcomes: LagBuffer

    @classmethod
    def of(cls, condition: Condition) -> Self:
        return cls(condition, LagBuffer.of_last(np.ones(len(condition.comparisons))))

    def run(self, stream: Stream) -> None:
        if not len(stream):
            return
        comparisons = self.condition.comparisons
        outcomes = np.column_stack([c.outcomes(stream.cells[c.column]) for c in comparisons])
        never, up_to_itself = np.zeros(len(stream), bool), np.arange(1, len(stream) + 1)
        held = self.last_outcomes.advance(outcomes, stream.group, never, stream.group, up_to_itself)
        by_comparison = dict(zip(comparisons, held.values.T > 0, strict=True))
        stream.running = stream.running & self.condition.holds(by_comparison.__getitem__)
