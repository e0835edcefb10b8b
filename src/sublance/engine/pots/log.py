"""The controllers' log, from the plant's own columns to the terms of each pot's mass balance."""

from dataclasses import field, replace
from typing import NamedTuple, Self

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.names import fold
from sublance.base.store import stored
from sublance.engine.pipeline import Stage, Stream
from sublance.engine.pots.per_pot import PerPot, Rounds
from sublance.engine.rows import Cells, Column

METAL_KG_PER_KA_HOUR = 0.3356
ALUMINA_PER_METAL = 1.889
BACK_EMF_VOLTS = 1.65
GAP_SECONDS = 15 * 60
POSSIBLE = {
    "alumina": (0.3, 12.0),
    "current": (5.0, 1500.0),
    "voltage": (2.5, 200.0),
    "feed": (0.0, np.inf),
    "tapped": (0.0, 20_000.0),
}
"""In per cent, kA, V and kg. Any other value counts as blank."""

_IDLE = ("", "false", "no", "否", "нет")
_STEPS_KEPT = 9
_CURRENTS_KEPT, _CURRENT_EVERY_ROWS = 31, 10
_SQUEEZED_HOURS = 0.1 / 3600
"""Rows that are closer than this are of an hour that the clock showed twice."""


@stored("plant-column", fixed=True)
class PlantColumn:
    name: str
    factor: float = 1.0
    """What one of its units is in ours."""

    def possible(self, cells: Floats, quantity: str) -> Floats:
        """The cells in our unit, with blanks for the values that this quantity cannot have.

        >>> PlantColumn("Amps", 1e-3).possible(np.array([400e3, -9999.0]), "current")
        array([400.,  nan])
        """
        values, (least, most) = cells * self.factor, POSSIBLE[quantity]
        return np.where((least <= values) & (values <= most), values, np.nan)


@stored("pot-log-columns", fixed=True)
class LogColumns:
    """What the plant's columns are, and the figures that turn them into points of alumina."""

    current: PlantColumn
    voltage: PlantColumn
    feed: PlantColumn
    analysis: PlantColumn
    beam_position: str | None
    operations: list[str]
    """Columns that are blank or 0, except at a beam move, tapping or anode change."""
    feed_is_counter: bool
    bath_kg_per_ka: float
    efficiency: float
    anode_effect_volts: float

    @property
    def names(self) -> list[str]:
        beam = [self.beam_position] if self.beam_position else []
        return [self.current.name, self.voltage.name, self.feed.name, *beam, *self.operations]


class Balance(NamedTuple):
    """What `PotLog` puts in the stream, under the names of these fields."""

    elapsed: Floats
    """Hours since the pot's row before."""
    hours: Floats
    """The part of them that the row's feed covers."""
    fed: Floats
    """Points of alumina. NaN where unknown."""
    used: Floats
    """The points that the current consumed."""
    current: Floats
    voltage: Floats
    resistance: Floats
    """100 ln of the pseudo-resistance. NaN where it says nothing about alumina."""
    moved: Bools
    """Whether the log shows work that may make the resistance jump."""
    gap: Bools
    effect: Bools
    """Whether the pot has an anode effect."""
    onset: Bools
    """Whether that began in this row."""

    @classmethod
    def in_cells(cls, cells: Cells) -> Self:
        return cls(*[cells[name] for name in cls._fields])


@stored("pot-log-memory")
class LogMemory(PerPot):
    """What a pot's next row is read against. NaN stands for what the pot has not shown yet."""

    time: Floats
    feed: Floats
    beam_position: Floats
    effect: Bools
    steps: Floats
    """(kept, pots): the hours between the latest rows, oldest first."""
    currents: Floats
    """(kept, pots): its current over the last few hundred rows, oldest first."""
    currents_seen: Ints
    rated_current: Floats

    @classmethod
    def new(cls, pots: Ints) -> Self:
        count = len(pots)
        return cls(
            pots,
            time=np.full(count, np.nan),
            feed=np.full(count, np.nan),
            beam_position=np.full(count, np.nan),
            effect=np.zeros(count, bool),
            steps=np.full((_STEPS_KEPT, count), np.nan),
            currents=np.full((_CURRENTS_KEPT, count), np.nan),
            currents_seen=np.zeros(count, np.int64),
            rated_current=np.full(count, np.nan),
        )

    def see_time(self, time: Floats) -> tuple[Floats, Floats]:
        """The hours since the row before, and those that this row's feed covers."""
        elapsed = np.fmax(time - self.time, 0) / 3600
        np.fmax(self.time, time, out=self.time)
        ordinary = elapsed >= _SQUEEZED_HOURS
        _push(self.steps, elapsed, ordinary)
        usual = np.fmax(_median(self.steps), 0)
        elapsed = np.where(ordinary | (elapsed == 0), elapsed, usual)
        # A row's feed covers one usual step, even where rows before it were lost.
        return elapsed, np.where(elapsed > 1.5 * usual, usual, elapsed)

    def see_current(self, current: Floats) -> Floats:
        """The rated current: a median, which a cut of an hour or two does not move."""
        known, seen = current > 0, self.currents_seen
        kept = known & ((seen < _CURRENTS_KEPT) | (seen % _CURRENT_EVERY_ROWS == 0))
        self.currents_seen += known
        if kept.any():
            _push(self.currents, current, kept)
            self.rated_current[kept] = _median(self.currents[:, kept])
        return self.rated_current

    def see_counter(self, total: Floats) -> Floats:
        """What a running total has added. Where it was reset, that is not known."""
        added, self.feed[:] = total - self.feed, total
        return np.where(added >= 0, added, np.nan)

    def see_beam(self, position: Floats) -> Bools:
        """Whether it has moved since its position was last known."""
        moved = np.abs(position - self.beam_position) > 0
        np.copyto(self.beam_position, position, where=np.isfinite(position))
        return moved

    def see_effect(self, effect: Bools) -> Bools:
        """Whether an anode effect begins."""
        onset, self.effect[:] = effect & ~self.effect, effect
        return onset


@stored("pot-log")
class PotLog(Stage):
    """Adds each row's `Balance` to the stream, and puts the analyses in per cent."""

    columns: LogColumns
    memory: LogMemory = field(default_factory=lambda: LogMemory.new(np.empty(0, np.int64)))

    def run(self, stream: Stream) -> None:
        if len(results := stream.results):
            values = results.values * self.columns.analysis.factor
            stream.results = replace(results, values=values)
        stream.cells |= self._balance(stream)._asdict()

    def columns_behind(self, names: list[str]) -> list[str]:
        return [
            column
            for name in names
            for column in (self.columns.names if name in Balance._fields else [name])
        ]

    def _balance(self, stream: Stream) -> Balance:
        columns, cells = self.columns, stream.cells
        current = columns.current.possible(cells[columns.current.name], "current")
        voltage = columns.voltage.possible(cells[columns.voltage.name], "voltage")
        feed_kg = columns.feed.possible(cells[columns.feed.name], "feed")
        effect = voltage > columns.anode_effect_volts
        elapsed, hours, rated = np.empty((3, len(stream)))
        moved, onset = np.zeros((2, len(stream)), bool)
        for name in columns.operations:
            moved |= _is_busy(cells[name])

        rounds = Rounds(stream.group)
        if len(new := self.memory.lacks(rounds.pots)):
            self.memory = self.memory.joined(LogMemory.new(new))
        working = self.memory.taken(rounds.pots)
        for rows, memory in rounds.over(working):
            elapsed[rows], hours[rows] = memory.see_time(stream.time[rows])
            rated[rows] = memory.see_current(current[rows])
            onset[rows] = memory.see_effect(effect[rows])
            if columns.feed_is_counter:
                feed_kg[rows] = memory.see_counter(feed_kg[rows])
            if columns.beam_position:
                moved[rows] |= memory.see_beam(cells[columns.beam_position][rows])
        self.memory = self.memory.updated(working)

        points_per_kg = 100 / (columns.bath_kg_per_ka * rated)
        points_per_ka = ALUMINA_PER_METAL * METAL_KG_PER_KA_HOUR * hours * points_per_kg
        # A row that covers no time is a pot's first, or repeats one whose feed has been counted.
        fed = feed_kg * points_per_kg * (hours > 0)
        believable = (fed < 1.0 + 5 * points_per_ka * rated) & np.isfinite(current)
        resistance = 100 * np.log((voltage - BACK_EMF_VOLTS) / current)
        # Far from the usual current, the back EMF that is taken for granted no longer holds.
        normal = ~effect & (np.abs(current / rated - 1) < 0.2)
        return Balance(
            elapsed=elapsed,
            hours=hours,
            fed=np.where(believable, fed, np.nan),
            used=columns.efficiency * points_per_ka * current,
            current=current,
            voltage=voltage,
            resistance=np.where(normal, resistance, np.nan),
            moved=moved,
            gap=elapsed > GAP_SECONDS / 3600,
            effect=effect,
            onset=onset,
        )


def _is_busy(cells: Column) -> Bools:
    """
    >>> _is_busy(np.array(["", "0,0", "No", "tapping", "-1.5"], object))
    array([False, False, False,  True,  True])
    """
    if cells.dtype != object:
        return np.asarray(np.abs(cells) > 0)
    busy = {word: fold(word) not in _IDLE and bool(word.strip("+-0.,")) for word in set(cells)}
    return np.fromiter(map(busy.get, cells), bool, len(cells))


def _push(window: Floats, values: Floats, where: Bools) -> None:
    """For some pots, drop the oldest of the window and add their value."""
    np.copyto(window, np.concatenate([window[1:], values[None]]), where=where)


def _median(window: Floats) -> Floats:
    """Of each pot's values that are not blank. `np.nanmedian` takes several times as long.

    >>> _median(np.array([[np.nan, 1, np.nan], [4, 9, np.nan], [2, 3, np.nan]]))
    array([ 3.,  3., nan])
    """
    ordered, count = np.sort(window, axis=0), np.isfinite(window).sum(axis=0)
    pots = np.arange(len(count))
    return np.asarray((ordered[(count - 1) // 2, pots] + ordered[count // 2, pots]) / 2)
