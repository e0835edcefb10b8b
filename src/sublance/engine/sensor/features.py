"""What a model sees of a row: the inputs, their past, and the lab's past."""

from typing import NamedTuple, Self

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.store import stored
from sublance.engine.events import Readings
from sublance.engine.sensor.lag_buffer import LagBuffer
from sublance.engine.sensor.reservoir_states import ReservoirStates
from sublance.engine.sensor.scaling import Ranks, Scaling
from sublance.models.reservoir import Reservoir

# These lay out a new sensor. A stored one has its own layout, in its buffers.
LAGS = (2, 3, 5, 7, 10, 14, 20)
_LONGEST_LAG = 24
INPUT_HALF_LIVES = (2.0, 6.0, 20.0)
LAB_HALF_LIVES = (3.0, 15.0)
MOST_SMOOTHED = 24
MOST_LAGGED = 12
_SAMPLES_PER_CLOCK_UNIT = 200


class InputFeatures(NamedTuple):
    blocks: list[Floats]
    """The features, in blocks of columns. The first block begins with the current inputs."""
    source: Floats
    """The number of the newest reading used, or -1."""
    unchanged: Ints
    """For how many readings each input has kept its value."""


class LabFeatures(NamedTuple):
    blocks: list[Floats]
    """The features, in blocks of columns. They follow those of the inputs."""
    sampled: Floats
    """The time of the newest sample whose result is known, or -inf."""
    last_result: Floats
    """That result, in the plant's unit."""


@stored("features", version=2)
class Features:
    """Column j of the features is a `kinds[j]` of tag `owners[j]`: inputs first, then the lab's."""

    input_scaling: Scaling
    lab_scaling: Scaling
    inputs: LagBuffer
    labs: LagBuffer
    kinds: list[str]
    owners: Ints
    clock_zero: float
    clock_unit: float
    """The last two features are clocks, (time - clock_zero) / clock_unit, for models that drift."""
    ranks: Ranks
    lag_weights: Floats
    """(lags, taps): each lag is a mean of the rows around it, out to the next lag on each side."""
    holds: bool
    """Whether a missing input stays at its last value. In rows of no order it is the mean."""
    reservoir_states: ReservoirStates | None = None
    clock_runs_on: float = 0.15
    """How far the first clock runs on past the newest known sample, in its own unit."""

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
        """The features of a sensor that has seen nothing yet.

        Args:
            input_scaling: That of the inputs.
            lab_scaling: That of a lab result's columns, the target first.
            ranks: The inputs that are also given as ranks.
            ranked: The inputs, most telling first. Only the first few get a long past.
            dead_times: For each input, after how many rows it acts, if that is above 0.
            clock_zero: The time of the first reading.
            lab_interval: The usual time between two samples.
            holds: Whether the rows are in order, so that a missing input can be held.
        """
        p, q = len(input_scaling.centre), len(lab_scaling.centre)
        smoothed, lagged = np.sort(ranked[:MOST_SMOOTHED]), np.sort(ranked[:MOST_LAGGED])
        input_taps = [("input", 0, tag) for tag in range(p)]
        input_taps += [("delayed", dead_times[tag], tag) for tag in smoothed if dead_times[tag] > 0]
        input_taps += [("previous", 1, tag) for tag in smoothed]
        rows_back = np.arange(LAGS[0], _LONGEST_LAG + 1)
        lag_taps = [("lag", lag, tag) for lag in rows_back.tolist() for tag in lagged]
        lab_taps = [("at-sample", 0, tag) for tag in range(p)]
        lab_taps += [("result", lag, p) for lag in range(3)]
        lab_taps += [("other-result", 0, p + other) for other in range(1, q)]

        described = [(kind, tag) for kind, _, tag in input_taps]
        described += [("lag", tag) for _ in LAGS for tag in lagged]
        described += [("smoothed", tag) for _ in INPUT_HALF_LIVES for tag in smoothed]
        described += [("rank", tag) for tag in ranks.columns]
        described += [(kind, tag) for kind, _, tag in lab_taps]
        described += [*(("result-mean", p) for _ in LAB_HALF_LIVES), ("clock", -1), ("time", -1)]
        no_result = [-np.inf, lab_scaling.centre.item(0)]  # Its time, and its value.
        return cls(
            input_scaling,
            lab_scaling,
            _buffer(p, input_taps + lag_taps, smoothed, INPUT_HALF_LIVES, stamps=[-1.0]),
            _buffer(p + q, lab_taps, np.array([p]), LAB_HALF_LIVES, stamps=no_result),
            [kind for kind, _ in described],
            np.array([tag for _, tag in described], np.int64),
            clock_zero,
            _SAMPLES_PER_CLOCK_UNIT * lab_interval,
            ranks,
            _tents(rows_back),
            holds,
        )

    def add_reservoir(self, reservoir: Reservoir) -> None:
        """Put its states after the inputs' other features, before any reading is taken in."""
        self.reservoir_states = ReservoirStates.of(reservoir, len(self.input_scaling.centre))
        at = self.columns("at-sample", "result")[0]
        self.kinds = [*self.kinds[:at], *["reservoir"] * reservoir.units, *self.kinds[at:]]
        self.owners = np.insert(self.owners, at, np.full(reservoir.units, -1))

    def columns(self, *kinds: str) -> Ints:
        """Where the features of these kinds are."""
        return np.flatnonzero(np.isin(self.kinds, kinds))

    def current_inputs(self, features: Floats) -> Floats:
        """A view of the standardised inputs among rows of features."""
        return features[:, : len(self.input_scaling.centre)]

    def read(
        self, new: Readings, first: int, restart: Bools, asking: Ints, known: Ints
    ) -> InputFeatures:
        """Take in readings, and give the inputs' features of the rows that are estimated meanwhile.

        Args:
            new: The readings, with the inputs that are believed.
            first: The number of the first of them.
            restart: Those at which their group's history starts afresh.
            asking: The group of each row to estimate.
            known: How many of the readings each such row may use.
        """
        count, asked = len(new.time), len(asking)
        scaled = (new.values - self.input_scaling.centre) / self.input_scaling.spread
        if not self.holds:
            scaled[np.isnan(scaled)] = 0.0
        numbers = np.arange(first, first + count, dtype=np.float64)
        entries = np.concatenate([scaled, numbers[:, None]], axis=1)
        if self.reservoir_states:  # It needs every reading with its blanks filled, so each asks.
            asking, known = np.append(asking, new.group), np.append(known, np.arange(count) + 1)
        values, unchanged = self.inputs.advance(entries, new.group, restart, asking, known)
        history = values[:asked, 1:]
        blocks = [*self._with_lags(history), self.ranks.of_rows(history)]
        if self.reservoir_states:
            filled, restart = self.current_inputs(values[asked:, 1:]), restart | (not self.holds)
            states = self.reservoir_states
            blocks.append(states.advance(filled, new.group, restart, asking[:asked], known[:asked]))
        return InputFeatures(blocks, values[:asked, 0], unchanged[:asked, :-1])

    def _with_lags(self, history: Floats) -> list[Floats]:
        """What the inputs' buffer recalled, with its run of taps turned into the lags."""
        lags, taps = self.lag_weights.shape
        if not (tags := self.kinds.count("lag") // lags):
            return [history]
        start = self.kinds.index("lag")
        stop = start + taps * tags
        means = self.lag_weights @ history[:, start:stop].reshape(-1, taps, tags)
        return [history[:, :start], means.reshape(-1, lags * tags), history[:, stop:]]

    def lab_entries(self, results: Floats, level: Floats, inputs: Floats, time: Floats) -> Floats:
        """What `follow_labs` takes: results and levels, with the samples' inputs and times."""
        scaled = self.lab_scaling.standardise(results)
        scaled[:, 0] = self.standard_target(results[:, 0] - level)  # It must not be clipped.
        return np.column_stack([inputs, scaled, time, results[:, 0]])

    def follow_labs(
        self, entries: Floats, group: Ints, asking: Ints, time: Floats, known: Ints
    ) -> LabFeatures:
        """Take in results, and give the lab's features of the rows that are estimated meanwhile.

        Args:
            entries: The results, from `lab_entries`.
            group: The group of each result.
            asking: The group of each row to estimate.
            time: The time of each such row.
            known: How many of the results each such row may use.
        """
        never = np.zeros(len(group), bool)
        return self._of_labs(self.labs.advance(entries, group, never, asking, known).values, time)

    def recall_labs(self, asking: Ints, time: Floats) -> LabFeatures:
        """The lab's features of rows of these groups and times, from all the results so far."""
        return self._of_labs(self.labs.latest(asking), time)

    def _of_labs(self, recalled: Floats, time: Floats) -> LabFeatures:
        sampled, last_result, history = recalled[:, 0], recalled[:, 1].copy(), recalled[:, 2:]
        # While the lab is silent one clock stops, or to a kernel the plant would look unknown.
        stops_at = sampled + self.clock_unit * self.clock_runs_on
        stopped = np.minimum(time, np.where(np.isinf(sampled), time, stops_at))
        clocks = (np.array([stopped, time]).T - self.clock_zero) / self.clock_unit
        return LabFeatures([history, clocks], sampled, last_result)

    @property
    def target_spread(self) -> float:
        """One standard unit of the target, in the plant's unit."""
        return self.lab_scaling.spread.item(0)

    def standard_target(self, values: Floats) -> Floats:
        return (values - self.lab_scaling.centre.item(0)) / self.target_spread

    def plant_target(self, values: Floats) -> Floats:
        return values * self.target_spread + self.lab_scaling.centre.item(0)


def _tents(rows_back: Ints) -> Floats:
    """
    >>> _tents(np.arange(2, 25))[2, :6]  # The lag of 5 rows, between those of 3 and 7.
    array([0.  , 0.  , 0.25, 0.5 , 0.25, 0.  ])
    """
    corners = [LAGS[0] - 1, *LAGS, _LONGEST_LAG + 1]
    tents = np.array([np.interp(rows_back, corners, peak) for peak in np.eye(len(corners))[1:-1]])
    return tents / tents.sum(axis=1, keepdims=True)


def _buffer(
    width: int,
    taps: list[tuple[str, int, int]],
    smoothed: Ints,
    half_lives: tuple[float, ...],
    stamps: list[float],
) -> LagBuffer:
    """A buffer whose first taps are further columns, which say where each entry came from."""
    stamp_taps = [(0, width + place) for place in range(len(stamps))]
    lags, columns = np.array([*stamp_taps, *(tap[1:] for tap in taps)], np.int64).T
    return LagBuffer(np.append(np.zeros(width), stamps), lags, columns, smoothed, half_lives)
