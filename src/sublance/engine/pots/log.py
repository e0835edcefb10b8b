"""The controllers' log, from the plant's own columns to the terms of each pot's mass balance."""

from dataclasses import field, replace
from typing import NamedTuple, Self

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.store import stored
from sublance.engine.pipeline import Stage, Stream
from sublance.engine.pots.climb import ResistanceClimb
from sublance.engine.pots.columns import LogColumns
from sublance.engine.pots.instruments import InstrumentFaults, Instruments
from sublance.engine.pots.log_memory import LogMemory
from sublance.engine.pots.per_pot import NO_POTS, Rounds
from sublance.engine.pots.work import work_in
from sublance.engine.rows import Cells

BACK_EMF_VOLTS = 1.65
GAP_SECONDS = 15 * 60
_GAP_HOURS = GAP_SECONDS / 3600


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


@stored("pot-log")
class PotLog(Stage):
    """Adds each row's `Balance` to the stream, and puts the analyses in per cent."""

    columns: LogColumns
    memory: LogMemory = field(default_factory=lambda: LogMemory.new(NO_POTS))
    instruments: Instruments = field(default_factory=lambda: Instruments.new(NO_POTS))
    climb: ResistanceClimb = field(default_factory=lambda: ResistanceClimb.new(NO_POTS))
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
        faults = self._watch(rounds, log, fed / np.where(hours > 0, usual_use, np.nan))
        work = log.work & ~faults.stuck_work
        no_feed = np.isnan(log.feed_kg) | (fed > 1.0 + 5 * usual_use)
        # A pot that shows its usual voltage carries its usual current, whatever the meter says.
        no_current, no_voltage = np.isnan(log.current), np.isnan(log.voltage)
        assumed = (no_current & ~no_voltage) | faults.dead_current
        current = np.where(assumed, rated, log.current)
        effect = log.effect & ~faults.dead_voltage
        # Far from the usual current, the back EMF that is taken for granted no longer holds.
        odd_current = np.abs(current / rated - 1) >= 0.2
        unreadable, gap = effect | odd_current | faults.doubted_voltage, log.elapsed > _GAP_HOURS
        resistance = np.where(unreadable, np.nan, (log.voltage - BACK_EMF_VOLTS) / current)

        disturbed = (work > 0) | gap | unreadable
        onset, moved, feed_lost = np.empty((3, len(stream)), bool)
        since_effect = np.empty(len(stream))
        for rows, pots in zip(rounds.rows, rounds.over(working), strict=True):
            onset[rows], since_effect[rows] = pots.see_effect(effect[rows], stream.time[rows])
            moved[rows] = pots.see_disturbance(disturbed[rows])
            feed_lost[rows] = pots.see_lost_feed(faults.doubted_feed[rows])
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
            dead_voltage=faults.dead_voltage,
            dead_current=faults.dead_current,
            dead_feed=faults.dead_feed,
            dead_operations=faults.dead_operations,
            shaking=faults.shaking,
            unbalanced=faults.unbalanced,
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

    def _watch(self, rounds: Rounds, log: _Logged, feed_share: Floats) -> InstrumentFaults:
        instruments = self.instruments.with_pots(rounds.pots, Instruments.new)
        working = instruments.taken(rounds.pots)
        readings = np.array([log.voltage, log.current, log.feed_kg])
        found = np.empty((len(InstrumentFaults._fields), len(log.hours)), np.int16)
        for rows, pots in zip(rounds.rows, rounds.over(working), strict=True):
            found[:, rows] = pots.see(
                readings[:, rows],
                feed_share[rows],
                log.work[rows],
                log.effect[rows],
                log.hours[rows],
            )
        self.instruments = instruments.updated(working)
        return InstrumentFaults(*(found > 0))._replace(
            stuck_work=InstrumentFaults(*found).stuck_work
        )

    def _climbs(self, rounds: Rounds, log: _Logged, resistance: Floats, moved: Bools) -> Floats:
        """Each row's slope and surge."""
        climb = self.climb.with_pots(rounds.pots, ResistanceClimb.new)
        working, found = climb.taken(rounds.pots), np.empty((2, len(moved)))
        for rows, pots in zip(rounds.rows, rounds.over(working), strict=True):
            rated, elapsed = log.rated_current[rows], log.elapsed[rows]
            found[:, rows] = pots.see(resistance[rows], rated, moved[rows], elapsed), pots.surge
        self.climb = climb.updated(working)
        return found
