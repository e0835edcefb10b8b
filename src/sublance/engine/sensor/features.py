"""What a model sees of a row: the inputs, their past, and the lab's past."""

from typing import NamedTuple, Self

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.store import stored
from sublance.engine.events import Readings
from sublance.engine.sensor.echo import Echo
from sublance.engine.sensor.memory import Memory
from sublance.engine.sensor.scaling import Ranks, Scaling
from sublance.models.reservoir import Reservoir

LAGS = (2, 3, 5, 7, 9, 12, 16)
INPUT_HALF_LIVES = (2.0, 6.0, 20.0)
LAB_HALF_LIVES = (3.0, 15.0)
MOST_SMOOTHED = 24
MOST_LAGGED = 12
_CLOCK_SAMPLES = 200
_CLOCK_RUNS_ON = 0.15


class InputFeatures(NamedTuple):
    values: Floats
    source: Ints
    """The number of the newest reading used, or -1."""
    unchanged: Ints


class LabFeatures(NamedTuple):
    values: Floats
    sampled: Floats
    """The time of the newest sample whose result is known, or -inf."""


@stored("features")
class Features:
    """Column j of the features is a `kinds[j]` of tag `owners[j]`: inputs first, then the lab's."""

    input_scaling: Scaling
    lab_scaling: Scaling
    inputs: Memory
    labs: Memory
    kinds: list[str]
    owners: Ints
    clock_zero: float
    clock_unit: float
    ranks: Ranks
    holds: bool
    """Whether a missing input stays at its last value. In rows of no order it is the mean."""
    echo: Echo | None = None

    @classmethod
    def of(
        cls,
        input_scaling: Scaling,
        lab_scaling: Scaling,
        ranks: Ranks,
        ranked: Ints,
        dead_times: Ints,
        clock_zero: float,
        lab_interval: float,
        holds: bool,
    ) -> Self:
        """`ranked` lists the inputs, most telling first. Only the first few get a long past."""
        p, q = len(input_scaling.centre), len(lab_scaling.centre)
        smoothed, lagged = np.sort(ranked[:MOST_SMOOTHED]), np.sort(ranked[:MOST_LAGGED])
        input_taps = [("input", 0, tag) for tag in range(p)]
        input_taps += [("delayed", dead_times[tag], tag) for tag in smoothed if dead_times[tag] > 0]
        input_taps += [("previous", 1, tag) for tag in smoothed]
        input_taps += [("lag", lag, tag) for lag in LAGS for tag in lagged]
        lab_taps = [("at-sample", 0, tag) for tag in range(p)]
        lab_taps += [("result", lag, p) for lag in range(3)]
        lab_taps += [("other-result", 0, p + other) for other in range(1, q)]

        described = [(kind, tag) for kind, _, tag in input_taps]
        described += [("smoothed", tag) for _ in INPUT_HALF_LIVES for tag in smoothed]
        described += [("rank", tag) for tag in ranks.columns]
        described += [(kind, tag) for kind, _, tag in lab_taps]
        described += [*(("result-mean", p) for _ in LAB_HALF_LIVES), ("clock", -1)]
        return cls(
            input_scaling,
            lab_scaling,
            _memory(p, input_taps, smoothed, INPUT_HALF_LIVES, stamp=-1.0),
            _memory(p + q, lab_taps, np.array([p]), LAB_HALF_LIVES, stamp=-np.inf),
            [kind for kind, _ in described],
            np.array([tag for _, tag in described], np.int64),
            clock_zero,
            _CLOCK_SAMPLES * lab_interval,
            ranks,
            holds,
        )

    def add_reservoir(self, reservoir: Reservoir) -> None:
        """Put its states after the inputs' other features, before any reading is taken in."""
        self.echo = Echo.of(reservoir, len(self.input_scaling.centre))
        at = self.columns("at-sample", "result")[0]
        self.kinds = [*self.kinds[:at], *["reservoir"] * reservoir.units, *self.kinds[at:]]
        self.owners = np.insert(self.owners, at, np.full(reservoir.units, -1))

    def columns(self, *kinds: str) -> Ints:
        return np.flatnonzero(np.isin(self.kinds, kinds))

    def current_inputs(self, features: Floats) -> Floats:
        return features[:, : len(self.input_scaling.centre)]

    def read(
        self, new: Readings, first: int, restart: Bools, asking: Ints, known: Ints
    ) -> InputFeatures:
        """Take in readings numbered from `first`, and give each asking row the inputs' features."""
        scaled = self.input_scaling.standardise(new.values[:, : len(self.input_scaling.centre)])
        scaled[~new.running] = np.nan
        if not self.holds:
            scaled = np.nan_to_num(scaled)
        stamped = np.column_stack([scaled, first + np.arange(len(new))])
        asked = len(asking)
        if self.echo:  # it needs every reading with its gaps filled, so each asks for itself too
            asking, known = np.append(asking, new.group), np.append(known, np.arange(len(new)) + 1)
        values, unchanged = self.inputs.advance(stamped, new.group, restart, asking, known)
        source, values, filled = values[:asked, 0], values[:asked, 1:], values[asked:, 1:]
        values = np.hstack([values, self.ranks.of_rows(values)])
        if self.echo:
            states = self.echo.advance(
                self.current_inputs(filled),
                new.group,
                restart | (not self.holds),
                asking[:asked],
                known[:asked],
            )
            values = np.hstack([values, states])
        return InputFeatures(values, source.astype(np.int64), unchanged[:asked, :-1])

    def follow(
        self, results: Floats, samples: Readings, features: Floats, asking: Readings, known: Ints
    ) -> LabFeatures:
        """Take in lab results with their samples, and give each asking row the lab's features."""
        scaled = self.lab_scaling.standardise(
            results, wild_at=0.5
        )  # these are typed, and no gate sees them
        scaled[:, 0] = self.standard_target(results[:, 0])  # a real step must not be clipped
        stamped = np.column_stack([self.current_inputs(features), scaled, samples.time])
        never = np.zeros(len(samples), bool)
        values, _ = self.labs.advance(stamped, samples.group, never, asking.group, known)
        # While the lab is silent the clock stops, or the plant would soon look wholly unknown.
        sampled = np.where(np.isfinite(values[:, 0]), values[:, 0], np.inf)
        time = np.minimum(asking.time, sampled + self.clock_unit * _CLOCK_RUNS_ON)
        clock = (time - self.clock_zero) / self.clock_unit
        return LabFeatures(np.column_stack([values[:, 1:], clock]), values[:, 0])

    def standard_target(self, values: Floats) -> Floats:
        return (values - self.lab_scaling.centre[0]) / self.lab_scaling.spread[0]

    def plant_target(self, values: Floats) -> Floats:
        return values * self.lab_scaling.spread[0] + self.lab_scaling.centre[0]


def _memory(
    width: int,
    taps: list[tuple[str, int, int]],
    smoothed: Ints,
    half_lives: tuple[float, ...],
    stamp: float,
) -> Memory:
    """A memory with one more column, which says where each entry came from, as its first tap."""
    lags, columns = np.array([(0, width), *(tap[1:] for tap in taps)], np.int64).T
    return Memory(np.append(np.zeros(width), stamp), lags, columns, smoothed, half_lives)
