"""One sensor in the service: takes its readings, inside the writer's transaction."""

import logging
import math
import time
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import cast

import numpy as np

from sublance.base.arrays import Bools
from sublance.base.errors import SublanceError, listing
from sublance.base.names import fold
from sublance.engine.events import Estimates
from sublance.io.stream import group_numbers
from sublance.live import checkpoints
from sublance.live.cells import respelled
from sublance.live.clock import Clock
from sublance.live.journal import Book, Reading
from sublance.live.messages import Answer, Estimate, NewReading, text_of
from sublance.live.runner import BLOCK, SPAN, Runner

_LEAD_STEPS = 5
_NO_ESTIMATE = {
    "collected": "it goes into the means of the next estimate",
    "already-seen": "the sensor's history already reaches past this reading",
}
_log = logging.getLogger(__name__)


class Served:
    def __init__(self, name: str, book: Book) -> None:
        self.name, self.book = name, book
        self.revision = 0
        """Rises with every change, so that what is shown of the sensor can be kept until then."""
        self.links: dict[str, str] = {}
        """For each plant link, its fault or nothing."""
        self.source: str | None = None
        """How the last reading came."""
        self.stale_after: float | None = None
        self.reload()

    def reload(self) -> None:
        """Drop what is in memory, and take up what the journal holds."""
        self.spoilt = True
        self.runner: Runner = checkpoints.restore(self.book)
        self.saved_at = self.runner.count
        self.unsaved = self.runner.catch_up()
        self.spec, self.count = self.runner.spec, self.book.count()
        self.clock = Clock(self.spec.utc_offset)
        history = self.runner.sensor.log.time.item(-1) if self.spec.time else 0.0
        self.last_time = max(history, self.book.last_time() or 0.0)
        self.revision += 1
        self.spoilt = False

    def checkpoint(self) -> None:
        if self.unsaved >= checkpoints.EVERY_ROWS or self.runner.count - self.saved_at >= SPAN:
            self.unsaved, self.saved_at = 0, self.runner.count
            try:
                checkpoints.save(self.book, self.runner)
            except (SublanceError, OSError) as error:  # the journal still holds everything
                _log.warning("No checkpoint of %s was saved. %s", self.name, error)

    def check(self, readings: Sequence[NewReading]) -> None:
        """Tidy the readings' names, or refuse them all before any is taken."""
        spec, layout = self.spec, self.runner.layout
        # A reading never holds a lab column, or a refit would learn from it.
        barred = [*spec.results, *filter(None, (spec.time, spec.reported))]
        # Without an offset, the plant's clock may be a time zone or so ahead of this machine's.
        hours = 15 if spec.utc_offset is None else 1
        limit = max(self.clock.now() + 3600 * hours, self.last_time + _LEAD_STEPS * spec.step)
        for new in readings:
            new.values = respelled(new.values, [*layout.names, *barred])
            for name in barred:
                new.values.pop(name, None)
            if layout.needed and new.values.keys().isdisjoint(layout.needed):
                raise SublanceError(
                    f"Reading {new.id} has none of the tags of {self.name}, which are: "
                    f"{listing(layout.needed, 30)}."
                )
            if spec.group and new.values.get(spec.group) is None:
                raise SublanceError(f"Reading {new.id} needs its {spec.group} among its values.")
            for column, unit in spec.only.items():
                if fold(text_of(new.values.get(column)) or unit) != fold(unit):
                    raise SublanceError(f"Reading {new.id} is not of {column} {unit}.")
            if spec.time and new.time:
                seconds = self.clock.seconds(new.time)
                if seconds > limit:  # all true readings would be behind it from then on
                    raise SublanceError(f"Reading {new.id} is dated {new.time}, in the future.")
                limit = max(limit, seconds + _LEAD_STEPS * spec.step)

    def take(self, readings: Sequence[NewReading]) -> tuple[list[Answer], list[Answer]]:
        """An answer for each reading, and those of them that are newly issued."""
        known: dict[str, Reading] = {}
        fresh: list[Reading] = []
        received = time.time()
        for new in readings:
            if new.id not in known and (earlier := self.book.reading(new.id)):
                known[new.id] = earlier
            elif new.id not in known:
                known[new.id] = self._admit(new, received, fresh)
                fresh.append(known[new.id])
        self._estimate(fresh)
        self.book.add_readings(fresh)
        self.revision += 1
        answers = {id: self.answer(reading) for id, reading in known.items()}
        issued = [answers[reading.id] for reading in fresh if reading.kind == "row"]
        return [answers[new.id] for new in readings], issued

    def _admit(self, new: NewReading, received: float, fresh: list[Reading]) -> Reading:
        seconds = self.clock.seconds(new.time) if new.time else self.clock.now()
        group = text_of(new.values.get(self.spec.group or ""))
        blank = (None, None, None, "", "", None)
        reading = Reading(self.count, new.id, seconds, received, group, "row", *blank, new.values)
        self.count += 1
        if self.spec.time and seconds <= self.last_time:
            reading.time = self._kept_in_order(reading, new.time, fresh)
        if self._is_seen(reading, fresh):
            reading.kind = "already-seen"
        else:
            self.last_time = max(self.last_time, reading.time)
            if self.runner.layout.window and not self._is_due(reading, new.sample, fresh):
                reading.kind = "collected"
        if reading.kind != "row":
            reading.status, reading.reason = reading.kind, _NO_ESTIMATE[reading.kind]
        return reading

    def _kept_in_order(
        self, reading: Reading, given: datetime | None, fresh: list[Reading]
    ) -> float:
        """A sensor's time never falls, so a reading that is new but not later moves up to it."""
        behind = self.last_time - reading.time
        if given is None or (behind < 3600 and self.clock.is_doubled(given)):
            return self.last_time + 1e-5  # as in a file, time all but stands still
        if self.spec.group and 0 < behind < self.spec.step / 2:  # pots do not report in turn
            own = self.runner.sensor.log.time[self.rows_like(reading.group)]
            if not ((own >= reading.time).any() or self._previous(reading, 0.0, fresh)):
                return self.last_time
        return reading.time

    def _is_seen(self, reading: Reading, fresh: list[Reading]) -> bool:
        runner, spec = self.runner, self.spec
        if spec.time and reading.time != self.last_time:
            return reading.time < self.last_time
        if spec.time and runner.layout.joins and self._previous(reading, 0.0, fresh):
            return True  # it would change the means of a row that has been issued
        if not (spec.time or spec.key) or runner.numbers[0] >= 0:
            return False
        same = self.rows_like(reading.group, runner.layout.key_of(reading) if spec.key else None)
        if spec.time:
            same &= runner.sensor.log.time == reading.time
        return bool((same & (runner.numbers < 0)).any())

    def rows_like(self, group: str, key: str | None = None) -> Bools:
        """Which rows of the sensor's log are of this group, and have this key."""
        log = self.runner.sensor.log
        same = np.ones(len(log), bool)
        if self.spec.group and group:
            same &= log.group == group_numbers([group])[0]
        if key is not None:
            same &= np.array(self.runner.keys, object) == key
        return same

    def _previous(self, reading: Reading, seconds: float, fresh: list[Reading]) -> float | None:
        """The time of its group's reading before it, if that was within these seconds."""
        since = reading.time - seconds
        unwritten = [r.time for r in _of_group(reading, fresh) if r.time >= since]
        return unwritten[-1] if unwritten else self.book.last_time(reading.group, since)

    def _is_due(self, reading: Reading, asked: bool | None, fresh: list[Reading]) -> bool:
        """Lags are counted in rows, so rows keep the pace of the training samples."""
        if asked is not None:
            return asked
        step, log = self.spec.step, self.runner.sensor.log
        rows = [r.time for r in _of_group(reading, fresh) if r.kind == "row"]
        last_row = max([-math.inf, *rows, *log.time[self.rows_like(reading.group)][-1:]])
        gap = reading.time - (self._previous(reading, step, fresh) or last_row)
        return bool(gap > step / 2 or reading.time - last_row + gap / 2 > step)

    def _estimate(self, fresh: list[Reading]) -> None:
        runner, rows = self.runner, [reading for reading in fresh if reading.kind == "row"]
        usable = [r for r in fresh if r.kind != "already-seen"] if runner.layout.joins else []
        size = 1 if self.spec.ahead else BLOCK  # each row looks ahead from its own state
        for start in range(0, len(rows), size):
            block = rows[start : start + size]
            issued = estimates_of(runner.run(block, usable))
            baselines = runner.baselines(len(block)).tolist()
            for row, own, baseline in zip(block, issued, baselines, strict=True):
                row.estimate, row.low, row.high = own["estimate"], own["low"], own["high"]
                row.status, row.reason, row.baseline = own["status"], own["reason"], baseline
                if self.spec.ahead:
                    row.to_come = self.to_come(-1)
        self.unsaved += len(rows)

    def to_come(self, place: int) -> Estimate:
        if self.runner.sensor.log.running[place]:
            return next(estimates_of(self.runner.to_come(place)))
        return no_estimate("stopped", "the plant is not running")

    def answer(self, r: Reading) -> Answer:
        own = Estimate(
            estimate=r.estimate, low=r.low, high=r.high, status=r.status, reason=r.reason
        )
        answer = cast(
            Answer, {"id": r.id, "time": self.clock.written(r.time), **(r.to_come or own)}
        )
        if r.group:
            answer["group"] = r.group
        if r.to_come:
            answer["ahead"], answer["this_row"] = str(self.spec.ahead), own
        return answer


def _of_group(reading: Reading, others: list[Reading]) -> list[Reading]:
    group = fold(reading.group)
    return [r for r in others if r.kind != "already-seen" and fold(r.group) == group]


def no_estimate(status: str, reason: str) -> Estimate:
    return Estimate(estimate=None, low=None, high=None, status=status, reason=reason)


def estimates_of(issued: Estimates) -> Iterator[Estimate]:
    columns = (issued.estimate, issued.low, issued.high, issued.status, issued.reason)
    for estimate, low, high, status, reason in zip(*(c.tolist() for c in columns), strict=True):
        if math.isfinite(estimate):
            yield Estimate(estimate=estimate, low=low, high=high, status=status, reason=reason)
        else:
            yield no_estimate(status, reason)
