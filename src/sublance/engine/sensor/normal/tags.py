"""Watches the readings: which values to believe, which to correct, and which to leave out."""

import math
from dataclasses import field
from typing import NamedTuple

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints
from sublance.base.names import name_number
from sublance.base.store import stored
from sublance.engine.sensor.lag_buffer import MAX_GROUPS
from sublance.engine.sensor.log import Log
from sublance.engine.sensor.normal.departure import MOST_READINGS, Departure
from sublance.engine.sensor.normal.findings import Finding
from sublance.engine.sensor.normal.levels import GRADE, STOP, TAGS, UNIT
from sublance.engine.sensor.normal.peers import Peers
from sublance.engine.sensor.normal.ranges import RunningRanges
from sublance.engine.sensor.timing import previous_in_group

_LOOK_BACK = 1024
"""How many rows back a tag's past is read from the log, which always holds that many."""
_NEAR_ZERO = 0.05
_FIRST_ROWS, _ROWS_AFTER_A_CHANGE = 256, 64
"""How many rows are judged at once. They change the speed, but no finding."""
_THE_PLANT = 1
_A_STOP = -1


class _View(NamedTuple):
    """Rows of the log, as the picture sees them while it stays as it is."""

    start: int
    raw: Floats
    """Blank where the plant is not running."""
    signals: Floats
    """The values that are believed, then the followers' residuals."""
    wild: Bools
    odd: Bools
    """(rows, followers): those that disagree with the tags that they follow."""
    stop: Bools
    """The rows of a stop that no condition names."""
    away: dict[tuple[int, int], Ints]
    """For each departure, its unit's rows that have a reading of the tag."""


@stored("tag-watch")
class TagWatch:
    """Judges each reading against the picture, which changes only at rows that it picks itself.

    A *unit* is what has its own instruments: each pot, or the one mill that rolls all coils.
    A reading's tags are the inputs, then a number for the word of each text, then the constants.
    """

    ranges: RunningRanges
    """Of the tags, and then of the followers' residuals."""
    peers: Peers
    step: Floats
    """For each input, its mean step between two rows; 0 for a set point."""
    leap: Floats
    """For each input, a step that is far beyond those of the training rows."""
    never_zero: Bools
    """The inputs that were hardly ever zero while the plant ran."""
    texts: int
    """How many text columns there are."""
    groups_are_units: bool
    adapts: bool = True
    """If not, the picture stays as it was in training."""
    max_departures: int = MAX_GROUPS
    departures_: dict[tuple[int, int], Departure] = field(default_factory=dict)
    """By unit and tag."""
    alerts_: dict[tuple[int, int], int] = field(default_factory=dict)
    """A tag that leaps only just out of range is believed, but has no margin before this row."""

    def read(self, log: Log, start: int) -> None:
        """Fill in what is believed of the log's rows from this place on."""
        new, inputs = slice(start, None), len(self.step)
        log.causes[new, UNIT] = log.group[new] if self.groups_are_units else _THE_PLANT
        if self.texts:
            words = log.values[new, inputs : inputs + self.texts]
            grade = np.nansum(np.abs(words), axis=1)
            log.causes[new, GRADE] = np.where((words < 0).any(axis=1), -grade, grade)
        if self.alerts_:
            now = log.number.item(start)
            self.alerts_ = {key: until for key, until in self.alerts_.items() if until > now}
        rows = _FIRST_ROWS
        while start < len(log):
            done = self._read_until_change(log, slice(start, min(start + rows, len(log))))
            # Changes come in clusters, and each wastes the work on the rows after it.
            start, rows = start + done, max(2 * done, _ROWS_AFTER_A_CHANGE)

    def _read_until_change(self, log: Log, rows: slice) -> int:
        """Gives how many rows were read: none if the picture had to change before the first."""
        view = self._view(log, rows)
        notable = self._enter(log, rows, view)
        if not self.adapts:
            return len(view.raw)
        count = self.ranges.rows_until_change(notable)
        for key, own in view.away.items():
            if len(own) >= (readings := self.departures_[key].until_review):
                count = min(count, own.item(readings - 1) + 1)
        ends = {key: self._end_of(key, view) for key in view.away}
        count = min([count, *ends.values()])
        count, leapt = self._first_departure(log, view, count)
        if count:
            self._take_in(log, view, notable, count)
        elif ended := [key for key, row in ends.items() if row == 0]:
            for key in ended:
                del self.departures_[key]
        else:
            self._open(log, view, leapt)
        return count

    def _view(self, log: Log, rows: slice) -> _View:
        raw, extent, inputs = log.values[rows], self.ranges.now, len(self.step)
        if np.count_nonzero(running := log.running[rows]) < len(raw):
            raw = np.where(running[:, None], raw, np.nan)
        values, away = raw.copy(), self._rows_away(log.causes[rows, UNIT], raw)
        for (unit, tag), own in away.items():
            if (departure := self.departures_[unit, tag]).measures:
                values[own, tag] = departure.corrected(raw[own, tag])
        stop = self._stops(values[:, :inputs])
        wild = extent.credible.exclude(values[:, :inputs])
        values[:, :inputs][wild] = np.nan
        if np.count_nonzero(stop):
            fallen = extent.tolerated.exclude(values[:, :inputs])
            fallen |= (values[:, :inputs] == 0) & self.never_zero
            values[:, :inputs][fallen & stop[:, None]] = np.nan
            away = {key: own[~stop[own]] for key, own in away.items()}
        for (unit, tag), own in away.items():
            if not self.departures_[unit, tag].measures:
                values[own, tag] = np.nan
        odd = np.zeros((len(raw), 0), bool)
        if len(self.peers.followers):
            residuals = self.peers.residuals(values)
            values, odd = np.concatenate([values, residuals], axis=1), self._odd_ones_out(residuals)
        return _View(rows.start, raw, values, wild, odd, stop, away)

    def _rows_away(self, units: Ints, raw: Floats) -> dict[tuple[int, int], Ints]:
        if not self.departures_:
            return {}
        present = set(units.tolist())
        return {
            (unit, tag): np.flatnonzero((units == unit) & ~np.isnan(raw[:, tag]))
            for unit, tag in self.departures_
            if unit in present
        }

    def _stops(self, values: Floats) -> Bools:
        """The rows in which half the tags that are never zero are, if they are not just a few."""
        tolerated = self.ranges.now.tolerated
        near_zero = _NEAR_ZERO * np.maximum(tolerated.low[: len(self.step)], 0.0)
        fallen = (np.abs(values) <= near_zero) & self.never_zero
        if np.count_nonzero(fallen) < 2:
            return np.zeros(len(values), bool)
        return fallen.sum(axis=1) >= max(self.never_zero.sum() / 2, len(self.step) / 4, 2)

    def _enter(self, log: Log, rows: slice, view: _View) -> Bools:
        """Write the view in the log. Gives the signals that count towards a wider range."""
        extent, inputs, tags = self.ranges.now, len(self.step), view.raw.shape[1]
        findings, causes = log.findings[rows], log.causes[rows]
        findings[:], causes[:, STOP:] = Finding.FINE, 0
        values, notable = view.signals[:, :inputs], extent.notable.exclude(view.signals)
        findings[:, :inputs][(values == 0) & ~self.never_zero] = Finding.OFF
        for (unit, tag), until in self.alerts_.items():
            own = (causes[:, UNIT] == unit) & (log.number[rows] < until)
            findings[own & extent.usual.exclude(values)[:, tag], tag] = Finding.OUTSIDE
        if extent is not self.ranges.trained:
            has_moved = self.ranges.trained.tolerated.exclude(view.raw)
            findings[:, inputs:][has_moved[:, inputs:]] = Finding.WAS_CONSTANT
        if np.count_nonzero(notable):
            outside = extent.tolerated.exclude(view.signals)
            row, follower = view.odd.nonzero()
            findings[row, self.peers.following[follower]] = Finding.DISAGREES
            findings[outside[:, :tags]] = Finding.OUTSIDE
            values = values.clip(extent.clipped.low[:inputs], extent.clipped.high[:inputs])
            notable &= ~view.stop[:, None]
        if np.count_nonzero(unused := np.isnan(values)):
            why = np.where(view.stop, Finding.STOP, Finding.LEAPT)[:, None]
            why = np.where(np.isnan(view.raw[:, :inputs]), Finding.BLANK, why)
            findings[:, :inputs][unused] = why[unused]
            causes[view.stop, STOP] = _A_STOP
            if len(self.peers.followers):
                values = np.where(view.stop[:, None], values, self.peers.filled(values))
        if self.texts:
            words = slice(inputs, inputs + self.texts)
            findings[:, words][view.raw[:, words] < 0] = Finding.NEW_WORD
        for (unit, tag), own in view.away.items():
            departure = self.departures_[unit, tag]
            findings[own, tag] = _finding_of(departure)
            causes[(causes[:, UNIT] == unit) & ~view.stop, TAGS + tag] = departure.cause
        log.believed[rows] = values
        return notable

    def _odd_ones_out(self, residuals: Floats) -> Bools:
        """One bad tag shows in its peers' residuals too, but most of all in its own."""
        tolerated, followers = self.ranges.now.tolerated, self.peers.followers
        low, high = (limit[-len(followers) :] for limit in tolerated)
        odd = (residuals < low) | (residuals > high)
        if np.count_nonzero(odd):
            rows, weights = odd.any(axis=1), self.peers.precision.diagonal()[followers] ** 0.5
            size = np.fmax(np.abs(residuals[rows]), 0.0) * weights
            odd[rows] = size >= 0.9 * size.max(axis=1, keepdims=True)
        return odd

    def _end_of(self, key: tuple[int, int], view: _View) -> int:
        """The row at which a departure's tag comes back or leaps again, or else the rows' count."""
        departure, own, tag = self.departures_[key], view.away[key], key[1]
        if not (departure.age_ and len(own)):
            return len(view.raw)
        if departure.is_erratic:
            return own.item(0)
        raw = view.raw[own, tag]
        corrected = departure.corrected(raw)
        before = np.append(departure.corrected(departure.readings_[-1]), corrected[:-1])
        expected = self._expected(view, own, tag)
        expected = np.where(np.isnan(expected), before, expected)

        extent = self.ranges.now
        low, high = extent.tolerated.low[tag], extent.tolerated.high[tag]
        is_off = (corrected < low) | (corrected > high)
        is_nearer = np.abs(raw - expected) < np.abs(corrected - expected)
        ends = (low <= raw) & (raw <= high) & (is_off | is_nearer)
        if not departure.disagrees:
            ends |= (extent.low[tag] <= raw) & (raw <= extent.high[tag])
        if departure.measures or departure.is_dead:  # Until then, its unit is not known.
            ends |= is_off & (np.abs(corrected - before) > self.leap[tag])
            ends |= (corrected < extent.credible.low[tag]) | (corrected > extent.credible.high[tag])
        return own.item(int(ends.argmax())) if ends.any() else len(view.raw)

    def _expected(self, view: _View, rows: Ints, tag: int) -> Floats:
        """What the other tags give for this one, or NaN if they give nothing."""
        if tag not in self.peers.following:
            return np.full(len(rows), np.nan)
        others = view.signals[rows, : len(self.step)]
        others[:, tag] = np.nan
        return self.peers.filled(others)[:, tag]

    def _first_departure(self, log: Log, view: _View, count: int) -> tuple[int, list[int]]:
        """The first row, before `count`, at which tags depart, and those tags; or else `count`."""
        inputs, tags, first = len(self.step), view.raw.shape[1], view.start
        disagrees = np.zeros((count, inputs), bool)
        disagrees[:, self.peers.following] = view.odd[:count]
        outside = self.ranges.now.usual.exclude(view.signals[:count, :inputs])
        strange = (view.wild[:count] | outside | disagrees) & ~view.stop[:count, None]
        for (_, tag), own in view.away.items():
            strange[own[own < count], tag] = False
        for (unit, tag), until in self.alerts_.items():
            is_alert = log.causes[first:][:count, UNIT] == unit
            is_alert &= log.number[first:][:count] < until
            low, high = (limit[tag] for limit in self.ranges.now.clipped)
            is_far = (view.raw[:count, tag] < low) | (view.raw[:count, tag] > high)
            strange[is_alert & ~is_far & ~disagrees[:, tag], tag] = False
        if not np.count_nonzero(strange):
            return count, []

        rows = np.flatnonzero(strange.any(axis=1))
        before, residuals_before = self._rows_before(log, view.start + rows)
        steps = view.raw[rows, :inputs] - before
        leaps = np.abs(steps) > self.leap
        departs = leaps & (leaps.sum(axis=1, keepdims=True) == 1) & outside[rows]
        if len(following := self.peers.following):
            # A follower has left its peers if it is its own step that made the residual leap.
            jumps = view.signals[rows, tags:] - residuals_before
            leapt_by = np.where(np.abs(jumps) > self.peers.tolerance, jumps, np.nan)
            share = steps[:, following] / leapt_by
            departs[:, following] = disagrees[rows][:, following] & (share > 0.5) & (share < 2)
            departs[:, following] &= np.isfinite(self.leap[following])
            departs[:, following] &= departs[:, following].sum(axis=1, keepdims=True) == 1
        departs = (departs | view.wild[rows]) & strange[rows]
        if not departs.any():
            return count, []
        earliest = int(departs.any(axis=1).argmax())
        return rows.item(earliest), np.flatnonzero(departs[earliest]).tolist()

    def _rows_before(self, log: Log, places: Ints) -> tuple[Floats, Floats]:
        """The inputs and residuals of the row before each in its unit. A long gap has none."""
        first = int(log.number.searchsorted(log.number[places[0]] - _LOOK_BACK))
        previous = np.maximum(places - 1, 0)
        if self.groups_are_units:
            previous = first + previous_in_group(log.group[first : places[-1] + 1])[places - first]
        inputs = len(self.step)
        # What is believed may have been clipped, which would make a leap of each row far outside.
        is_outside = log.findings[previous, :inputs] == Finding.OUTSIDE
        values = np.where(is_outside, log.values[previous, :inputs], log.believed[previous])
        for row, tag in zip(*np.isnan(values).nonzero(), strict=True):
            if np.isfinite(self.leap[tag]):
                values[row, tag] = np.append(np.nan, self._past(log, places.item(row), tag))[-1]
        is_recent = log.number[places] - log.number[previous] <= _LOOK_BACK
        values[~is_recent | (previous == places)] = np.nan
        return values, self.peers.residuals(values)

    def _past(self, log: Log, place: int, tag: int) -> Floats:
        """The latest values of this tag that were believed, in the unit of this row."""
        rows = slice(int(log.number.searchsorted(log.number[place] - _LOOK_BACK)), place)
        values = log.believed[rows, tag][log.causes[rows, UNIT] == log.causes[place, UNIT]]
        return values[~np.isnan(values)][-MOST_READINGS:]

    def _open(self, log: Log, view: _View, tags: list[int]) -> None:
        extent, unit = self.ranges.now, log.causes.item(view.start, UNIT)
        for tag in tags:
            middle, value = (extent.low[tag] + extent.high[tag]) / 2, view.raw.item(0, tag)
            disagrees = not view.wild[0, tag] and tag in self.peers.following
            if not disagrees and extent.clipped.low[tag] <= value <= extent.clipped.high[tag]:
                rows = self.ranges.lasting.item(tag)
                self.alerts_[unit, tag] = log.number.item(view.start) + rows
                continue
            before = self._past(log, view.start, tag)
            # A tag that goes to much the same place again has the same cause, and so its offset.
            size = round(math.log2(1 + abs(value - middle) / (extent.margin[tag] or 1.0)))
            # The words are never shown. They only give the cause its number.
            cause = -name_number(f"unit {unit} tag {tag} up {value > middle} by {size}")
            self.departures_[unit, tag] = Departure.after(
                before if len(before) else np.array([middle]), self.step.item(tag), cause, disagrees
            )
        for key in list(self.departures_)[: -self.max_departures]:
            del self.departures_[key]

    def _take_in(self, log: Log, view: _View, notable: Bools, count: int) -> None:
        signals, notable = view.signals[:count], notable[:count]
        for (unit, tag), own in view.away.items():
            departure, own = self.departures_[unit, tag], own[own < count]
            if not len(own):
                continue
            value = view.raw.item(own.item(0), tag)
            # A place that the tag leaps to again and again is one of the plant's, unless it is 0.
            if departure.age_ == 0 and value and not view.wild[own[0], tag]:
                signals[own[0], tag], notable[own[0], tag] = value, True
            departure.take_in(view.raw[own, tag], self._expected(view, own, tag))
        self.ranges.take_in(signals, notable)


def _finding_of(departure: Departure) -> Finding:
    if departure.is_dead:
        return Finding.DEAD
    if departure.disagrees:
        return Finding.REALIGNED if departure.measures else Finding.LEFT_PEERS
    return Finding.CORRECTED if departure.measures else Finding.LEAPT
