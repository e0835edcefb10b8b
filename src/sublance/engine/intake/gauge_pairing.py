"""Turns a rolling stand's own log into readings, and its exit gauge into their results."""

from dataclasses import field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.names import name_numbers, text_checksums
from sublance.base.store import stored
from sublance.engine.events import LabResults
from sublance.engine.intake.strip_track import StripTrack
from sublance.engine.pipeline import Stage, Stream

THICKNESS = "thickness (mm)"
"""The name of the results."""
TIME_IN_COIL = "time in coil (s)"
"""The rolls swell from the head of a coil on, and shrink again in the pause after it."""
ROLL_MARK = "roll mark"
"""The rolls' age, or a number that stands for their name and is the same in every file."""
RUN, LENGTH, CAMPAIGN = "run of strip", "length of strip (m)", "roll changes so far"
"""The first two are as in `StripTrack`."""

_ROLL_MARKS = 100_000
_FASTEST_STRIP_M_S = 200.0  # A higher speed is a fault, and would swamp every later length.


@stored("stand-setup", fixed=True)
class StandSetup:
    """What a fit settled about a stand and its log."""

    columns: dict[str, str]
    """The log's name for each that it has of coil, rolls, roll_age, aim, gauge, force, speed."""
    factors: dict[str, float]
    """For the same roles, what turns the log's unit into mm, MN or m/s."""
    reads_deviation: bool
    """Whether the gauge gives the deviation from the aim."""
    least_force_mn: float
    """With no more force than this, the stand is empty."""
    spike_mm: float
    gauge_distance_m: float
    shortest_step_s: float
    longest_step_s: float
    """A step of the clock outside these two does not tell how far the strip has moved."""
    longest_wait: int
    """A piece that takes more rows than this to reach the gauge is not paired."""
    groups_by_coil: bool

    @property
    def has_runs(self) -> bool:
        """Whether one row's piece follows on from the last, as opposed to a row for each coil."""
        return "speed" in self.columns or self.groups_by_coil

    def numbers(self, stream: Stream, role: str) -> Floats:
        """A role's column in mm, MN or m/s. It is blank if the log has none."""
        if role not in self.columns:
            return np.full(len(stream), np.nan)
        return stream.cells[self.columns[role]] * self.factors[role]

    def gauge_mm(self, stream: Stream) -> Floats:
        """A gauge with no strip under it reads nothing, or zero."""
        gauge_mm = self.numbers(stream, "gauge")
        if self.reads_deviation:
            gauge_mm = gauge_mm + self.numbers(stream, "aim")
        return np.where(gauge_mm > 0, gauge_mm, np.nan)

    def on_the_way(self, run: Ints, length_m: Floats) -> slice:
        """Those of these pieces that may yet get a reading, which are the last few."""
        short = StripTrack(run, length_m, length_m).on_the_way(self.gauge_distance_m)
        return slice(len(run) - min(len(short), self.longest_wait), None)


@stored("stand-state", fixed=True)
class StandState:
    """The stand at its last row, where a blank cell has left the value before it standing."""

    time: float = np.nan
    coil: int = 0
    """Its `name_number`."""
    coil_began: float = np.nan
    """When the stand last took a new coil, or started again after a stop."""
    roll_mark: float = 0.0
    speed_m_s: float = np.nan
    force_mn: float = np.nan
    rolling: bool = False
    run: int = 0
    length_m: float = 0.0
    campaign: int = 0


class Followed(NamedTuple):
    """What some rows of the log show of the strip."""

    track: StripTrack
    new_coil: Bools
    new_rolls: Bools


@stored("gauge-pairing")
class GaugePairing(Stage):
    """The gauge stands downstream, so its reading in one row is the result of an earlier row.

    The stage also marks the stops, makes the coil the group, and adds the columns `TIME_IN_COIL`,
    `ROLL_MARK`, `RUN`, `LENGTH` and `CAMPAIGN`.
    """

    setup: StandSetup
    last: StandState = field(default_factory=StandState)
    last_readings: StripTrack = field(default_factory=StripTrack.empty)
    """The last two rows in which the gauge read anything, believed or not."""
    on_the_way: StripTrack = field(default_factory=StripTrack.empty)
    """The last rows, whose pieces are between the roll bite and the gauge."""

    def run(self, stream: Stream) -> None:
        distance_m, longest_wait = self.setup.gauge_distance_m, self.setup.longest_wait
        first = stream.first - len(self.on_the_way)
        track = self.on_the_way.then(self.follow(stream).track)
        self.on_the_way = track[self.setup.on_the_way(track.run, track.length_m)]

        rolled, read, thickness_mm = track.pair(distance_m)
        results = LabResults(
            sample=first + rolled,
            values=thickness_mm[:, None],
            wait=np.zeros_like(rolled),
            reported=np.full(len(rolled), -np.inf),
            arrived=first + read,
        )
        stream.results, stream.lab = results[read - rolled <= longest_wait], [THICKNESS]

    def follow(self, stream: Stream) -> Followed:
        """The first half of `run`, which needs no distance: all but the pairing itself."""
        setup, last = self.setup, self.last
        # Each of these starts with the last row before the stream.
        time = np.append(last.time, stream.time)
        named_coils = self._coils(stream)
        coil = _held(last.coil, named_coils, is_given=named_coils != 0)
        roll_mark = _held_numbers(last.roll_mark, self._roll_marks(stream))
        speed_m_s = _held_numbers(last.speed_m_s, setup.numbers(stream, "speed"))
        force_mn = _held_numbers(last.force_mn, setup.numbers(stream, "force"))
        rolling = ~((speed_m_s <= 0) | (force_mn <= setup.least_force_mn))
        rolling[0] = last.rolling

        new_coil, mark_moved = coil[1:] != coil[:-1], roll_mark[1:] - roll_mark[:-1]
        new_rolls = np.abs(mark_moved) > 0 if "rolls" in setup.columns else mark_moved < 0
        begins = new_coil | ~rolling[:-1]
        coil_began = _held(last.coil_began, stream.time, is_given=begins)

        step_s, mean_speed_m_s = time[1:] - time[:-1], (speed_m_s[1:] + speed_m_s[:-1]) / 2
        goes_on = rolling[1:] & ~(begins | new_rolls) & setup.has_runs
        # Any length will do between two runs, or with no speed, so long as the track keeps rising.
        moved_m = np.ones(len(stream))
        if "speed" in setup.columns:
            goes_on &= (setup.shortest_step_s <= step_s) & (step_s <= setup.longest_step_s)
            goes_on &= mean_speed_m_s <= _FASTEST_STRIP_M_S
            moved_m[goes_on] = (step_s * mean_speed_m_s)[goes_on]
        run = np.append(last.run, ~goes_on).cumsum()
        length_m = np.append(last.length_m, moved_m).cumsum()
        campaign = np.append(last.campaign, new_rolls).cumsum()

        self.last = StandState(
            time=time.item(-1),
            coil=coil.item(-1),
            coil_began=coil_began.item(-1),
            roll_mark=roll_mark.item(-1),
            speed_m_s=speed_m_s.item(-1),
            force_mn=force_mn.item(-1),
            rolling=rolling.item(-1),
            run=run.item(-1),
            length_m=length_m.item(-1),
            campaign=campaign.item(-1),
        )
        stream.running = stream.running & rolling[1:]
        stream.cells[TIME_IN_COIL] = (stream.time - coil_began[1:]).round(3)
        stream.cells[ROLL_MARK] = roll_mark[1:]
        stream.cells |= {RUN: run[1:], LENGTH: length_m[1:], CAMPAIGN: campaign[1:]}
        if setup.groups_by_coil:
            stream.group = coil[1:]
        gauge_mm = np.where(stream.running, setup.gauge_mm(stream), np.nan)
        track = StripTrack(run[1:], length_m[1:], gauge_mm)
        return Followed(self._without_spikes(track), new_coil, new_rolls)

    def columns_behind(self, names: list[str]) -> list[str]:
        columns = self.setup.columns
        rolls = columns.get("rolls") or columns.get("roll_age")
        made_of = {TIME_IN_COIL: columns.get("coil"), ROLL_MARK: rolls}
        return [made_of.get(name) or name for name in names]

    def _coils(self, stream: Stream) -> Ints:
        if "coil" not in self.setup.columns:
            return np.zeros(len(stream), np.int64)
        return name_numbers(stream.cells[self.setup.columns["coil"]])

    def _roll_marks(self, stream: Stream) -> Floats:
        if "rolls" not in self.setup.columns:
            return self.setup.numbers(stream, "roll_age")
        names = stream.cells[self.setup.columns["rolls"]]
        return np.where(names != "", text_checksums(names) % _ROLL_MARKS, np.nan)

    def _without_spikes(self, track: StripTrack) -> StripTrack:
        """Blank the readings that jump away from both of the two before them in their run.

        Steam or water does that, and strip does not. No later reading is looked at, so a real step
        costs its first reading.
        """
        rows = np.flatnonzero(np.isfinite(track.gauge_mm))
        readings = self.last_readings.then(track[rows])
        run, gauge_mm = readings.run, readings.gauge_mm
        believed = np.ones(len(run), bool)
        believed[1:] = run[1:] != run[:-1]
        for back in (1, 2):
            near = np.abs(gauge_mm[back:] - gauge_mm[:-back]) <= self.setup.spike_mm
            believed[back:] |= near & (run[back:] == run[:-back])

        kept_mm = track.gauge_mm.copy()
        kept_mm[rows[~believed[len(self.last_readings) :]]] = np.nan
        self.last_readings = readings[-2:]
        return StripTrack(track.run, track.length_m, kept_mm)


def _held(before: float, values: NDArray[Any], is_given: Bools) -> NDArray[Any]:
    """`before`, and then for each row the last value that was given.

    >>> _held(7, np.array([0, 8, 0]), np.array([False, True, False]))
    array([7, 7, 8, 8])
    """
    last_given = np.maximum.accumulate(np.where(is_given, np.arange(1, len(values) + 1), 0))
    held = np.concatenate([[before], values])
    held[1:] = held[last_given]
    return held


def _held_numbers(before: float, values: Floats) -> Floats:
    return _held(before, values, np.isfinite(values))
