"""An echo state network's reservoir as a feature: it steps on every reading, labelled or not."""

from typing import Self

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.store import stored
from sublance.engine.sensor.lag_buffer import LagBuffer
from sublance.models.reservoir import Reservoir


@stored("echo")
class ReservoirStates:
    """One reservoir, with a state of its own for each group."""

    reservoir: Reservoir
    states: LagBuffer

    @classmethod
    def of(cls, reservoir: Reservoir, inputs: int) -> Self:
        return cls(reservoir.build(inputs), LagBuffer.of_last(np.zeros(reservoir.units)))

    def advance(
        self, values: Floats, group: Ints, restart: Bools, asking: Ints, known: Ints
    ) -> Floats:
        """The reservoir's state for each question. The arguments are `LagBuffer.advance`'s."""
        groups, states = np.unique(group), np.empty((len(values), self.reservoir.units))
        for name, state in zip(groups, self.states.latest(groups), strict=True):
            rows = np.flatnonzero(group == name)
            for run in filter(len, np.split(rows, np.flatnonzero(restart[rows]))):
                states[run] = self.reservoir.run(values[run], None if restart[run[0]] else state)
        return self.states.advance(states, group, restart, asking, known).values
