"""An echo state network's reservoir as a feature: it steps on every reading, labelled or not."""

from typing import Self

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.store import stored
from sublance.engine.sensor.memory import Memory
from sublance.models.reservoir import Reservoir


@stored("echo")
class Echo:
    reservoir: Reservoir
    states: Memory

    @classmethod
    def of(cls, reservoir: Reservoir, inputs: int) -> Self:
        return cls(reservoir.build(inputs), Memory.of_last(np.zeros(reservoir.units)))

    def advance(
        self, values: Floats, group: Ints, restart: Bools, asking: Ints, known: Ints
    ) -> Floats:
        """As `Memory.advance`, for the reservoir's state in each group."""
        groups, states = np.unique(group), np.empty((len(values), self.reservoir.units))
        latest = self.states.advance(states[:0], group[:0], restart[:0], groups, 0 * groups).values
        for name, state in zip(groups, latest, strict=True):
            rows = np.flatnonzero(group == name)
            for run in filter(len, np.split(rows, np.flatnonzero(restart[rows]))):
                states[run] = self.reservoir.run(values[run], None if restart[run[0]] else state)
        return self.states.advance(states, group, restart, asking, known).values
