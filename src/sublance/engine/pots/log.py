"""The controllers' log, from the plant's own columns to the terms of each pot's mass balance."""

from dataclasses import field, replace
from typing import NamedTuple, Self

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.store import stored
from sublance.engine.pipeline import Stage, Stream
from sublance.engine.pots.climb import Climb
from sublance.engine.pots.instruments import Instruments, Verdict
from sublance.engine.pots.per_pot import NO_POTS, PerPot, Rounds, push
from sublance.engine.pots.work import work_in
from sublance.engine.rows import Cells

METAL_KG_PER_KA_HOUR = 0.3356
ALUMINA_PER_METAL = 1.889
BACK_EMF_VOLTS = 1.65
GAP_SECONDS = 15 * 60
QUENCH_HOURS = 0.25
"""For so long after an anode effect, the voltage still belongs to it."""
POSSIBLE = {
    "alumina": (0.3, 12.0),
    "current": (5.0, 1500.0),
    "voltage": (2.5, 200.0),
    "feed": (0.0, np.inf),
    "tapped": (0.0, 20_000.0),
}
"""In per cent, kA, V and kg. Any other value counts as blank."""

_GAP_HOURS = GAP_SECONDS / 3600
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
    def consumption(self) -> float:
        """The points of alumina that the rated current takes in an hour."""
        kg_per_ka = ALUMINA_PER_METAL * METAL_KG_PER_KA_HOUR * self.efficiency
        return 100 * kg_per_ka / self.bath_kg_per_ka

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
    """Points of alumina. NaN where unknown or not believed."""
    counted: Floats
    """The same as it was logged."""
    used: Floats
    """The points that the current consumed."""
    resistance: Floats
    """100 ln of the pseudo-resistance. NaN where it says nothing about alumina."""
    slope: Floats
    """By how many mV it has climbed in ten minutes."""
    surge: Floats
    """By how many mV it is above its mean of the last half hour or so."""
    work: Ints
    """A bit for each kind of work that the row shows."""
    moved: Bools
    """Whether the resistance may have jumped since the row before, whatever the alumina did."""
    gap: Bools
    effect: Bools
    """Whether the pot has an anode effect."""
    onset: Bools
    """Whether that began in this row."""
    since_effect: Floats
    """The hours since its last row with one."""
    no_current: Bools
    no_voltage: Bools
    no_feed: Bools
    odd_current: Bools
    """Whether the current is too far from the rated one for the resistance to be read."""
    current_assumed: Bools
    """Whether the rated current stands in for the logged one."""
    dead_voltage: Bools
    dead_current: Bools
    dead_feed: Bools
    dead_operations: Bools
    shaking: Bools
    """Whether the voltage jumps too much to be read."""
    unbalanced: Bools
    """Whether the feed has for hours been far from what the current consumes."""

    @classmethod
    def in_cells(cls, cells: Cells) -> Self:
        return cls(*[cells[name] for name in cls._fields])


class _Logged(NamedTuple):
    """The rows in our units, before any is doubted."""

    elapsed: Floats
    hours: Floats
    voltage: Floats
    current: Floats
    rated_current: Floats
    feed_kg: Floats
    work: Ints
    effect: Bools


@stored("pot-log-memory")
class LogMemory(PerPot):
    """What a pot's next row is read against. NaN stands for what the pot has not shown yet."""

    time: Floats
    feed: Floats
    beam_position: Floats
    last_effect: Floats
    """The time of its last row with an anode effect."""
    disturbed: Bools
    feed_lost: Bools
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
            last_effect=np.full(count, -np.inf),
            disturbed=np.zeros(count, bool),
            feed_lost=np.zeros(count, bool),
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
        push(self.steps, elapsed, ordinary)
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
            push(self.currents, current, kept)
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

    def see_effect(self, effect: Bools, time: Floats) -> tuple[Bools, Floats]:
        """Whether an anode effect begins, and the hours since one was last on."""
        lately = time - self.last_effect <= 3600 * QUENCH_HOURS
        np.copyto(self.last_effect, time, where=effect)
        return effect & ~lately, (time - self.last_effect) / 3600

    def see_disturbance(self, disturbed: Bools) -> Bools:
        """A row may be a mean over its minutes, so a move also shows in the row after its own."""
        either, self.disturbed[:] = disturbed | self.disturbed, disturbed
        return either

    def see_lost_feed(self, lost: Bools) -> Bools:
        """A counter that comes back to life may bring all that it missed in its first row."""
        either, self.feed_lost[:] = lost | self.feed_lost, lost
        return either


@stored("pot-log")
class PotLog(Stage):
    """Adds each row's `Balance` to the stream, and puts the analyses in per cent."""

    columns: LogColumns
    memory: LogMemory = field(default_factory=lambda: LogMemory.new(NO_POTS))
    instruments: Instruments = field(default_factory=lambda: Instruments.new(NO_POTS))
    climb: Climb = field(default_factory=lambda: Climb.new(NO_POTS))
    kinds_of_work: list[str] = field(default_factory=list)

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
        columns, rounds = self.columns, Rounds(stream.group)
        memory = self.memory.with_pots(rounds.pots, LogMemory.new)
        working = memory.taken(rounds.pots)
        log = self._logged(stream, rounds, working)
        hours, rated = log.hours, log.rated_current

        # A row that covers no time is a pot's first, or repeats one whose feed has been counted.
        fed = 100 * log.feed_kg / (columns.bath_kg_per_ka * rated) * (hours > 0)
        usual_use = columns.consumption * hours
        verdict = self._watch(rounds, log, fed / np.where(hours > 0, usual_use, np.nan))
        work = log.work & ~verdict.stuck_work
        no_feed = np.isnan(log.feed_kg) | (fed > 1.0 + 5 * usual_use)
        # A pot that shows its usual voltage carries its usual current, whatever the meter says.
        no_current, no_voltage = np.isnan(log.current), np.isnan(log.voltage)
        assumed = (no_current & ~no_voltage) | verdict.dead_current
        current = np.where(assumed, rated, log.current)
        effect = log.effect & ~verdict.dead_voltage
        # Far from the usual current, the back EMF that is taken for granted no longer holds.
        odd_current = np.abs(current / rated - 1) >= 0.2
        unreadable, gap = effect | odd_current | verdict.doubted_voltage, log.elapsed > _GAP_HOURS
        resistance = np.where(unreadable, np.nan, (log.voltage - BACK_EMF_VOLTS) / current)

        disturbed = (work > 0) | gap | unreadable
        onset, moved, feed_lost = np.empty((3, len(stream)), bool)
        since_effect = np.empty(len(stream))
        for rows, pots in zip(rounds.rows, rounds.over(working), strict=True):
            onset[rows], since_effect[rows] = pots.see_effect(effect[rows], stream.time[rows])
            moved[rows] = pots.see_disturbance(disturbed[rows])
            feed_lost[rows] = pots.see_lost_feed(verdict.doubted_feed[rows])
        self.memory = memory.updated(working)
        slope, surge = self._climbs(rounds, log, resistance, moved)

        return Balance(
            elapsed=log.elapsed,
            hours=hours,
            fed=np.where(no_feed | feed_lost | np.isnan(current), np.nan, fed),
            counted=fed,
            used=usual_use * current / rated,
            resistance=100 * np.log(resistance),
            slope=slope,
            surge=surge,
            work=work,
            moved=moved,
            gap=gap,
            effect=effect,
            onset=onset,
            since_effect=since_effect,
            no_current=no_current,
            no_voltage=no_voltage,
            no_feed=no_feed,
            odd_current=odd_current,
            current_assumed=assumed,
            dead_voltage=verdict.dead_voltage,
            dead_current=verdict.dead_current,
            dead_feed=verdict.dead_feed,
            dead_operations=verdict.dead_operations,
            shaking=verdict.shaking,
            unbalanced=verdict.unbalanced,
        )

    def _logged(self, stream: Stream, rounds: Rounds, memory: LogMemory) -> _Logged:
        columns, cells = self.columns, stream.cells
        current = columns.current.possible(cells[columns.current.name], "current")
        voltage = columns.voltage.possible(cells[columns.voltage.name], "voltage")
        feed_kg = columns.feed.possible(cells[columns.feed.name], "feed")
        elapsed, hours, rated = np.empty((3, len(stream)))
        operations = {name: cells[name] for name in columns.operations}
        if beam := columns.beam_position:
            operations[beam] = np.zeros(len(stream))
        for rows, pots in zip(rounds.rows, rounds.over(memory), strict=True):
            elapsed[rows], hours[rows] = pots.see_time(stream.time[rows])
            rated[rows] = pots.see_current(current[rows])
            if columns.feed_is_counter:
                feed_kg[rows] = pots.see_counter(feed_kg[rows])
            if beam:
                operations[beam][rows] = pots.see_beam(cells[beam][rows])
        work = work_in(operations, self.kinds_of_work, len(stream))
        effect = voltage > columns.anode_effect_volts
        return _Logged(elapsed, hours, voltage, current, rated, feed_kg, work, effect)

    def _watch(self, rounds: Rounds, log: _Logged, feed_share: Floats) -> Verdict:
        instruments = self.instruments.with_pots(rounds.pots, Instruments.new)
        working = instruments.taken(rounds.pots)
        readings = np.array([log.voltage, log.current, log.feed_kg])
        found = np.empty((len(Verdict._fields), len(log.hours)), np.int16)
        for rows, pots in zip(rounds.rows, rounds.over(working), strict=True):
            found[:, rows] = pots.see(
                readings[:, rows],
                feed_share[rows],
                log.work[rows],
                log.effect[rows],
                log.hours[rows],
            )
        self.instruments = instruments.updated(working)
        return Verdict(*(found > 0))._replace(stuck_work=Verdict(*found).stuck_work)

    def _climbs(self, rounds: Rounds, log: _Logged, resistance: Floats, moved: Bools) -> Floats:
        """Each row's slope and surge."""
        climb = self.climb.with_pots(rounds.pots, Climb.new)
        working, found = climb.taken(rounds.pots), np.empty((2, len(moved)))
        for rows, pots in zip(rounds.rows, rounds.over(working), strict=True):
            rated, elapsed = log.rated_current[rows], log.elapsed[rows]
            found[:, rows] = pots.see(resistance[rows], rated, moved[rows], elapsed), pots.surge
        self.climb = climb.updated(working)
        return found


def _median(window: Floats) -> Floats:
    """Of each pot's values that are not blank. `np.nanmedian` takes several times as long.

    >>> _median(np.array([[np.nan, 1, np.nan], [4, 9, np.nan], [2, 3, np.nan]]))
    array([ 3.,  3., nan])
    """
    ordered, count = np.sort(window, axis=0), np.isfinite(window).sum(axis=0)
    pots = np.arange(len(count))
    return np.asarray((ordered[(count - 1) // 2, pots] + ordered[count // 2, pots]) / 2)
