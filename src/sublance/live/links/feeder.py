"""Hands what a link has read to a sensor: each row once, in the order that the plant knew it."""

import asyncio
import json
import math
import time
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np
from pydantic import ValidationError

from sublance.base.errors import SublanceError
from sublance.base.names import fold, name_numbers, sort_key
from sublance.base.options import fault_of
from sublance.engine.layout import TWO_WEEKS
from sublance.engine.sensor.timing import later_in_group
from sublance.live.journal import JournalError
from sublance.live.link_marks import Handed, LinkMarks
from sublance.live.links.offers import (
    ByKey,
    OfferedReading,
    OfferedResult,
    Offers,
    Sample,
    joined_by_key,
    lab_tables,
)
from sublance.live.messages import MAX_READINGS, NewReading, NewResult, Values
from sublance.live.served import Served
from sublance.live.service import Service, UnknownSensorError

_KEYS_KEPT, _SAME_TIME = 20_000, 1e-3
_TURNS_AT_ONCE = 32
"""Each turn from readings to results is a run of the sensor, and the others wait for them all."""

Offered = OfferedReading | OfferedResult


class FeedReport(NamedTuple):
    waiting_since: float
    """When the oldest reading that is held back was first offered, by `time.monotonic`; or inf."""
    unfinished: set[str]
    """The origins of what is held back, and of results whose samples have no reading yet."""
    refusals: dict[str, str]
    """By origin, why a row of it was refused."""

    @property
    def is_waiting(self) -> bool:
        return self.waiting_since < math.inf


class Feeder:
    """The same rows may be offered any number of times."""

    def __init__(
        self, service: Service, name: str, marks: LinkMarks, source: str, wait_s: float
    ) -> None:
        self.service, self.name, self.marks = service, name, marks
        self.source, self.wait_s = source, wait_s
        self._by_key: ByKey = {}
        # These spare the journal from being asked again of each row that is still on offer.
        self._taken: set[str] = set()
        self._handed: dict[str, Handed | None] = {}
        self._first_times: dict[str, float] = {}
        """For keys that the journal does not have yet."""
        self._first_offered: dict[str, float] = {}
        self._unmatched_at: dict[tuple[str, Handed], int] = {}
        """For each result that found no reading: how many readings the sensor then had."""

    @property
    def served(self) -> Served:
        return self.service.sensor(self.name)

    async def take(self, every: Sequence[Offers]) -> FeedReport:
        """Hand on all that is new, up to the first reading that is still being filled in."""
        for offers in every:
            self._by_key = {k: rows for k, rows in self._by_key.items() if k not in offers.by_key}
            self._by_key |= offers.by_key
        readings = self._new({r.sample.name: r for offers in every for r in offers.readings})
        results, unmatched = self._news([result for offers in every for result in offers.results])
        in_order = self._in_order(readings, results)
        ready = list(takewhile(self._is_ready, in_order))
        held = in_order[len(ready) :]
        since = [self._first_offered[r.sample.name] for r in held if isinstance(r, OfferedReading)]
        fed = FeedReport(
            min(since, default=math.inf), unmatched | {each.origin for each in held}, {}
        )
        for turn in _in_turns(ready):
            await self._send(turn, fed)
        self._by_key = dict(list(self._by_key.items())[-_KEYS_KEPT:])
        return fed

    def _new(self, offered: dict[str, OfferedReading]) -> list[OfferedReading]:
        """The readings that the journal lacks, in order."""
        served, now = self.served, time.monotonic()
        layout, too_old = served.layout, served.application.history.newest - TWO_WEEKS
        self._taken, self._first_times = self._taken & offered.keys(), {}
        new = []
        for name, reading in offered.items():
            if name not in self._taken and not reading.sample.seconds < too_old:
                if served.records.reading(self._id_of(reading.sample)):
                    self._taken.add(name)
                else:
                    new.append(reading)
        if layout.time:
            new.sort(key=lambda reading: (reading.sample.seconds, reading.is_sample is not False))
        elif layout.sorting_key:
            new.sort(key=lambda reading: sort_key(reading.sample.key))

        earlier = self._first_offered
        self._first_offered = {r.sample.name: earlier.get(r.sample.name, now) for r in new}
        return new

    def _is_ready(self, offered: Offered) -> bool:
        """A reading that lacks a tag may do so only for now. All that follows waits with it."""
        if isinstance(offered, OfferedResult) or not offered.may_grow:
            return True
        needed, values = self.served.needed, self._values(offered)
        is_whole = all(cell is not None for name, cell in values.items() if name in needed)
        return is_whole or time.monotonic() - self._first_offered[offered.sample.name] > self.wait_s

    def _values(self, reading: OfferedReading) -> Values:
        sample, layout = reading.sample, reading.sheet.layout
        values = reading.sheet.values(reading.row, reading.names)
        if sample.key and reading.is_sample is not False:
            values |= joined_by_key(self._by_key, layout.joins, layout, sample.key, sample.seconds)
        return values

    def _news(self, offered: list[OfferedResult]) -> tuple[list[OfferedResult], set[str]]:
        """The results that this link has not handed on as they now stand.

        So a result that was mended on the page is left alone until the plant's own row changes.
        Also gives the origins of those that still have no reading to be tried on.
        """
        served, earlier = self.served, self._handed
        layout = served.layout
        latest = {r.sample.name: r for r in sorted(offered, key=lambda r: not r.is_blank)}
        self._handed = {
            name: earlier[name]
            if name in earlier
            else self.marks.handed(served.records.sensor, name)
            for name in latest
        }
        news, unmatched, tried, self._unmatched_at = [], set(), self._unmatched_at, {}
        for name, result in latest.items():
            if lab_tables(layout) and not result.is_blank:
                key = result.sample.key
                own = {tag: cell for tag, cell in result.values.items() if cell is not None}
                joined = joined_by_key(self._by_key, lab_tables(layout), layout, key, math.inf)
                result = result._replace(values=joined | own)
            handed, now = self._handed[name], _handed(result)
            # A blank withdraws a result only where that result stood.
            if result.is_blank and not (handed and handed.origin == result.origin):
                continue
            if tried.get((name, now)) == served.count and not self._first_offered:
                self._unmatched_at[name, now] = served.count
                unmatched.add(result.origin)
            elif not (handed and handed.values == now.values):
                news.append(result)
        return news, unmatched

    def _in_order(
        self, readings: list[OfferedReading], results: list[OfferedResult]
    ) -> list[Offered]:
        """After an outage, each result goes in where `predict` would have taken it as known."""
        rows = [place for place, reading in enumerate(readings) if reading.is_sample is not False]
        samples = [readings[place].sample for place in rows]
        by_name = {sample.name: row for row, sample in enumerate(samples)}
        by_key = {fold(sample.key): row for row, sample in enumerate(samples) if sample.key}
        seconds = np.array([sample.seconds for sample in samples])

        def row_of(sample: Sample) -> int:
            """-1 for a sample that is older than all these readings."""
            row = by_name.get(sample.name, by_key.get(fold(sample.key)))
            if row is None and np.isfinite(sample.seconds):
                return int(seconds.searchsorted(sample.seconds, "right")) - 1
            return -1 if row is None else row

        own = np.array([row_of(result.sample) for result in results], np.int64)
        due, layout = own + 1, self.served.layout
        if samples and layout.delay.rows and not layout.window:
            groups = name_numbers(sample.group for sample in samples)
            wait = np.full(len(own), layout.delay.rows)
            due = np.where(own < 0, 0, later_in_group(groups, own.clip(0), wait))
        if layout.time:
            due = np.maximum(due, seconds.searchsorted([result.reported for result in results]))
        before = np.append(rows, len(readings))[due].tolist()
        placed: list[tuple[float, Offered]] = [*enumerate(readings)]
        placed += [(place - 0.5, result) for place, result in zip(before, results, strict=True)]
        return [offered for _, offered in sorted(placed, key=lambda each: each[0])]

    async def _send(self, turn: list[Offered], fed: FeedReport) -> None:
        """Each is a request of its own, so that a bad row fails alone. They share one commit."""
        sending = map(self._send_one, turn)
        handed = []
        for offered, reply in zip(
            turn, await asyncio.gather(*sending, return_exceptions=True), strict=True
        ):
            name = offered.sample.name
            if isinstance(reply, BaseException):
                fed.refusals.setdefault(offered.origin, _refusal(reply))
            elif isinstance(offered, OfferedResult) and reply == "unmatched":
                self._unmatched_at[name, _handed(offered)] = self.served.count
                fed.unfinished.add(offered.origin)
            elif isinstance(offered, OfferedResult):
                handed.append((name, _handed(offered)))
        if handed:
            with self.service.changing():
                self.marks.add_handed(self.served.records.sensor, handed)
            self._handed.update(handed)

    async def _send_one(self, offered: Offered) -> str:
        """Gives the reading's status, or the result's outcome."""
        sample, served = offered.sample, self.served
        layout, stamp = served.layout, None
        labels: Values = {layout.group: sample.group} if layout.group and sample.group else {}
        if layout.time and np.isfinite(sample.seconds) and not layout.time_in_seconds:
            stamp = served.clock.written(sample.seconds)
        if isinstance(offered, OfferedResult):
            id = self._id_of(sample) if offered.has_reading else self._id_of_result(sample)
            sent = {"id": id, "sample_time": stamp, "values": offered.values | labels}
            result = NewResult.model_validate(sent | ({"value": None} if offered.is_blank else {}))
            return (await self.service.report(self.name, [result]))[0]["outcome"]

        if layout.key and sample.key:
            labels[layout.key] = sample.key
        if layout.time and layout.time_in_seconds:
            labels[layout.time] = sample.seconds
        sent = {"id": self._id_of(sample), "time": stamp, "values": self._values(offered) | labels}
        reading = NewReading.model_validate(sent | {"sample": offered.is_sample})
        return (await self.service.read(self.name, [reading], self.source))[0]["status"]

    def _id_of(self, sample: Sample) -> str:
        """A key names its first reading, as in other links. A later one adds its time."""
        served, by_key = self.served, _id_from(sample.group, sample.key, sample.mark)
        if np.isnan(sample.seconds):
            return by_key
        if sample.key and not served.layout.has_events:
            first = served.records.reading(by_key)
            first_time = (
                first.time if first else self._first_times.setdefault(by_key, sample.seconds)
            )
            if abs(first_time - sample.seconds) < _SAME_TIME:
                return by_key
        return _id_from(sample.group, sample.key, served.clock.written(sample.seconds), sample.mark)

    def _id_of_result(self, sample: Sample) -> str | None:
        """For a result with no reading beside it. The service also knows a sample by its key."""
        if not sample.key:
            return None
        served, by_key = self.served, _id_from(sample.group, sample.key)
        ids = [by_key]
        if np.isfinite(sample.seconds):
            ids.insert(0, _id_from(by_key, served.clock.written(sample.seconds)))
        return next(filter(served.records.reading, ids), sample.key)


def _id_from(*parts: str) -> str:
    return " ".join(filter(None, parts))


def _handed(result: OfferedResult) -> Handed:
    return Handed(result.origin, json.dumps(result.values, sort_keys=True))


def _refusal(error: BaseException) -> str:
    """Why a row cannot be taken. An error that is not the row's own fault is raised."""
    if isinstance(error, JournalError | UnknownSensorError) or not isinstance(error, Exception):
        raise error
    if isinstance(error, ValidationError):
        return fault_of(error)
    return str(error) if isinstance(error, SublanceError) else repr(error)


def _in_turns(every: list[Offered]) -> Iterator[list[Offered]]:
    """The rows in batches that each fit one commit."""
    turn, changes = list[Offered](), 0
    for offered in every:
        if turn and type(turn[-1]) is not type(offered):
            changes += 1
        if changes == _TURNS_AT_ONCE or len(turn) == MAX_READINGS:
            yield turn
            turn, changes = [], 0
        turn.append(offered)
    if turn:
        yield turn
