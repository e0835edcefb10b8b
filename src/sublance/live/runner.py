"""Feeds the journal's events to a sensor. Live running, restarts and comparisons all come here."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from sublance.base.arrays import Floats, Ints
from sublance.base.store import fork
from sublance.engine.events import Estimates, LabResults, Readings
from sublance.engine.sensor.machine import Sensor
from sublance.io import stream
from sublance.io.prediction import SensorFile, still_to_come
from sublance.live.cells import Layout, LiveCells, respelled
from sublance.live.journal import Book, Reading, Result
from sublance.training.condition import holds_after

BLOCK = 1000
"""Rows run at once. A sensor's log holds more, so what was issued can be read back from it."""
SPAN = 50_000
"""Readings run at once, which is the tighter limit where many are averaged into a row."""


class Runner:
    """Its state follows from the rows before `count`, and the results that came before the last."""

    def __init__(
        self, book: Book, saved: SensorFile, count: int, numbers: Ints, tested: list[bool]
    ) -> None:
        self.book, self.spec, self.sensor = book, saved.spec, saved.sensor
        self.layout, self.keys = Layout(saved.spec), saved.bookmark.keys
        self.count = count
        self.numbers = numbers
        """The journal's number for each row of the sensor's log."""
        self.tested = tested
        """How each comparison of the `--when` condition last came out."""
        self.waiting: list[Result] = []
        """Results that came after the last row."""
        self._last_lab = int(self.sensor.features.columns("result")[0])

    def catch_up(self) -> int:
        """Run what the journal holds beyond `count`, as if no result had ever been wrong."""
        done = 0
        for rows in self.blocks():
            self.waiting = self.book.corrected(self.count, rows[-1].number + 1)
            done += len(self.run(rows))
        self.waiting = self.book.corrected(self.count)
        return done

    def blocks(self) -> Iterator[list[Reading]]:
        while rows := self.book.rows_from(self.count, BLOCK):
            yield [row for row in rows if row.number < rows[0].number + SPAN]

    def run(self, rows: Sequence[Reading], unwritten: Sequence[Reading] = ()) -> Estimates:
        """Estimate `rows`, learning each waiting result from where it arrived among them."""
        new, keys = self.readings_of(rows, unwritten)
        numbers = [row.number for row in rows]
        arrivals = [(bisect_left(numbers, result.first), result) for result in self.waiting]
        # Where a result is placed by time, equal stamps cannot show which row it came before.
        ties = {at for at, _ in arrivals if 0 < at < len(new) and new.time[at - 1] == new.time[at]}
        issued = []
        for start, stop in pairwise([0, *sorted(ties if self._by_time else ()), len(rows)]):
            self.numbers = np.append(self.numbers, numbers[start:stop])
            due = [(at - start, result) for at, result in arrivals if start <= at < stop]
            part = new if stop - start == len(rows) else new[start:stop]
            issued.append(self.sensor.run(part, self._results(due, part)).own)
            self.numbers = self.numbers[-len(self.sensor.log) :]
        self.keys = (self.keys + keys)[-len(self.sensor.log) :]
        self.count = numbers[-1] + 1
        self.waiting = [result for at, result in arrivals if at == len(rows)]
        return issued[0].then(*issued[1:]) if issued[1:] else issued[0]

    def readings_of(
        self, rows: Sequence[Reading], unwritten: Sequence[Reading] = ()
    ) -> tuple[Readings, list[str]]:
        """The rows as the sensor takes them, and their keys."""
        spec, layout, around = self.spec, self.layout, []
        if layout.joins:
            group = rows[0].group if len(rows) == 1 else None
            around = self.book.during(rows[0].time - layout.reach, rows[-1].time, group)
            around += unwritten
        cells = layout.cells(rows, around)
        keys = [layout.key_of(row) for row in rows] if spec.key else []
        if spec.time:
            time = np.array([row.time for row in rows])
        else:
            last = self.sensor.log.time[-1]
            time = stream.counted_clock(len(rows), keys, spec, last, self.keys[-1:])
        new = Readings.of(stream.tags_of(cells, spec), time)
        if spec.group:
            new.group = stream.group_numbers(cells.texts(spec.group))
        if spec.when:
            new.running, self.tested = holds_after(spec.when, cells, self.tested)
        return new, keys

    @property
    def _by_time(self) -> bool:
        """Whether a result serves the next row of any group, as in a file under such a delay."""
        return bool(self.spec.group and self.spec.delay.seconds)

    def _results(self, arrivals: list[tuple[int, Result]], new: Readings) -> LabResults:
        """Each result as due with the row of `new` that it came before."""
        if not arrivals:
            return self.sensor.pending[:0]
        log, due = self.sensor.log, []
        group, time = np.append(log.group, new.group), np.append(log.time, new.time)
        places = dict(zip(self.numbers.tolist(), range(len(self.numbers)), strict=True))
        for at, result in arrivals:
            place, row = places.get(result.reading), len(log) + at
            if place is not None and row - place <= self.sensor.timing.memory:
                passed = np.count_nonzero(group[place + 1 : row] == group[place])
                wait = (
                    (0, time[min(row, len(time) - 1)]) if self._by_time else (passed + 1, -np.inf)
                )
                due.append((log.first + place, self.lab_columns(result), *wait, 0))
        if not due:
            return self.sensor.pending[:0]
        return LabResults(*map(np.array, zip(*due, strict=True)))

    def lab_columns(self, result: Result) -> Floats:
        values = respelled(result.values, self.spec.lab_columns) | {self.spec.target: result.value}
        cells = LiveCells(self.layout, [values])
        return np.concatenate([cells.numbers(name) for name in self.spec.results])

    def baselines(self, count: int) -> Floats:
        """The last lab result that each of the newest rows knew."""
        return self.sensor.features.plant_target(self.sensor.log.features[-count:, self._last_lab])

    def place_of(self, number: int) -> int | None:
        """Where a reading is in the log, if it can still take a result."""
        places = np.flatnonzero(self.numbers == number)
        within = len(places) and len(self.numbers) - places[0] <= self.sensor.timing.memory
        return int(places[0]) if within else None

    def _informed(self) -> Sensor:
        """A copy of the sensor that has been told of the waiting results."""
        sensor = fork(self.sensor)
        results = self._results([(0, result) for result in self.waiting], sensor.log.readings[:0])
        sensor.run(sensor.log.readings[:0], results)
        return sensor

    def judged(self, place: int) -> tuple[float, bool]:
        """The result that a row has once all that has arrived is due, and whether it is learned."""
        log = self._informed().log
        return log.result.item(place, 0), bool(log.learned[place])

    def to_come(self, place: int = -1) -> Estimates:
        """The estimate of the row that the sensor looks ahead to, in the group of this row."""
        sensor = self._informed() if self.waiting else self.sensor
        saved = SensorFile(self.spec, sensor, stream.Bookmark())
        return still_to_come(saved, sensor.log.group[[place]]).estimates[-1:]

    def saved(self) -> SensorFile:
        log, pending = self.sensor.log, self.sensor.pending
        labs = log.result.copy()
        labs[pending.sample - log.first] = pending.values
        return SensorFile(self.spec, self.sensor, stream.Bookmark(self.keys, labs))
