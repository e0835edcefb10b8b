"""Shares the difference between two estimates out among the drivers.

The drivers are moved from one row's values to the other's one at a time, once in their order and
once in reverse. Each gets the mean of the two steps that it made. That is its Shapley value
wherever no more than two drivers act together, and the shares always sum to the whole.
"""

import numpy as np

from sublance.base.arrays import Floats, Ints
from sublance.engine.sensor.drivers import Driver, part_names
from sublance.engine.sensor.features import Features
from sublance.engine.sensor.log import Log

_RESERVOIR_MEMORY = 200


class Paths:
    """The variants of a row: itself, then with more and more drivers moved, from either end."""

    def __init__(self, features: Features, drivers: list[Driver]) -> None:
        self.features, self.count, self.part_names = features, len(drivers), part_names(drivers)
        driver_of = np.full(len(features.input_scaling.centre), -1)
        for number, driver in enumerate(drivers):
            driver_of[driver.tags] = number
        steps, numbers = np.arange(self.count + 1)[:, None], np.arange(self.count)
        moved = np.vstack([numbers < steps, numbers >= self.count - steps[1:-1]])
        self._moved_inputs = moved[:, driver_of]

        # The inputs at the last sample only help to read its result, so they count with the lab.
        owners, kinds = features.owners, np.array(features.kinds)
        is_input = (owners >= 0) & (owners < len(driver_of)) & (kinds != "at-sample")
        self._moved = np.zeros((len(moved), len(kinds)), bool)
        self._moved[:, is_input] = self._moved_inputs[:, owners[is_input]]

    def __len__(self) -> int:
        return len(self._moved)

    def variants(self, log: Log, places: Ints, other: int | None = None) -> Floats:
        """The features (rows x variants, features) on the way from these rows of the log.

        The way leads to the row at the place `other`, or else to inputs that are always usual.
        """
        features, X = self.features, log.features[places]
        goal = np.zeros(X.shape[1]) if other is None else log.features[other]
        if other is None:
            goal[features.columns("rank")] = features.ranks.of_rows(goal[None])[0]
        variants = np.where(self._moved, goal, X[:, None])
        if features.reservoir_states:
            variants[..., features.columns("reservoir")] += self._echoes(log, places, other)
        return variants.reshape(-1, X.shape[1])

    def shares(self, estimates: Floats) -> Floats:
        """Each driver's share (rows, drivers), from the estimates (rows, variants)."""
        forward = estimates[:, : self.count + 1]
        backward = np.hstack([forward[:, :1], estimates[:, self.count + 1 :], forward[:, -1:]])
        return -(np.diff(forward) + np.diff(backward)[:, ::-1]) / 2

    def _echoes(self, log: Log, places: Ints, other: int | None) -> Floats:
        """How each variant's reservoir would stand, less the row's own. Each is run again."""
        assert self.features.reservoir_states
        reservoir = self.features.reservoir_states.reservoir
        inputs = self.features.current_inputs(log.features)
        echoes = np.empty((len(places), len(self), reservoir.units))
        for group in np.unique(log.group[places]):
            lane, asked = np.flatnonzero(log.group == group), log.group[places] == group
            at = lane.searchsorted(places[asked])
            run = np.arange(max(at[0] - _RESERVOIR_MEMORY, 0), at[-1] + 1)
            own, goal = inputs[lane[run]], np.zeros(1)
            if other is not None:
                goal = inputs[lane[(run - at[-1] + lane.searchsorted(other)).clip(0)]]
            states = [reservoir.run(np.where(moved, goal, own)) for moved in self._moved_inputs]
            echoes[asked] = np.stack(states, axis=1)[at - run[0]]
        return echoes - echoes[:, :1]
