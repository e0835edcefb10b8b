"""One application in the service: what it is sent, and what the journal keeps of that."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from sublance.base.errors import SublanceError, listing
from sublance.base.messages import Remark, status_of, worded
from sublance.base.names import fold, name_number, with_case
from sublance.engine.application import Application, Reply
from sublance.engine.events import Estimates
from sublance.engine.history import placing
from sublance.engine.history.admission import Receipt
from sublance.engine.history.lab_book import TAKEN
from sublance.engine.rows import NO_ID
from sublance.live.blocks import (
    block_of,
    estimates_in,
    finite,
    has_further_target,
    key_of,
    respelled,
    tag_names,
    with_group_column,
)
from sublance.live.checkpoints import Checkpoints
from sublance.live.clock import Clock
from sublance.live.messages import (
    Answer,
    Estimate,
    NewReading,
    NewResult,
    Outcome,
    moment_in,
    number_of,
    text_of,
)
from sublance.live.records import Kind, Reading, Records, Result
from sublance.live.stamps import Stamps
from sublance.live.versions import Fitted

_KINDS: dict[str, Kind] = {
    placing.NEW: "row",
    placing.COLLECTED: "collected",
    placing.LATE: "late",
    placing.REPEATED: "already-seen",
    placing.TOO_OLD: "already-seen",
    placing.SET_ASIDE: "set-aside",
}
_SEARCHED_READINGS = 50_000
_INSTANT = 1e-5


@dataclass
class ReadingsTaken:
    """Readings that are in the application's history, and have yet to be answered."""

    asked: list[Reading]
    """One for each that was sent. A repeated id stands for its first reading."""
    fresh: list[Reading]
    receipt: Receipt


@dataclass
class ResultsTaken:
    """Likewise for lab results."""

    results: list[Result]
    ids: list[str | None]
    """The id of each one's sample, for the reply."""
    receipt: Receipt


class Served:
    """An event is taken, then answered, then recorded. Only answering can take long.

    Until it is recorded and committed, the application is ahead of the journal. If that fails,
    the application is `outdated`, and is restored from the journal.
    """

    def __init__(self, name: str, records: Records, offered: Fitted | None = None) -> None:
        self.name, self.records, self._offered = name, records, offered and _settings_of(offered)
        self.revision = 0
        """Rises with every change, so that what is shown of the sensor can be kept until then."""
        self.links: dict[str, str] = {}
        """For each plant link, its fault or nothing."""
        self.source: str | None = None
        """How the last reading came."""
        self.stale_after: float | None = None
        self.trusts_stamps = False
        """Whether readings may run ahead of this machine's clock at will, as a demo's do."""
        self.busy = False
        """Whether another thread is running the application."""
        self.restore()

    def restore(self) -> None:
        """Drop what is in memory, and take up what the journal holds."""
        self.outdated = True
        version = self.records.version()
        assert version is not None
        self.checkpoints = Checkpoints(self.name, self.records, version)
        self.application: Application = self.checkpoints.restore()
        if self._offered and self._offered[0] == version.origin:
            _, self.application.outputs, self.application.options = self._offered
        self.layout, self.count = self.application.layout, self.records.position().readings
        self.clock = Clock(self.layout.utc_offset)
        self._start_watching_stamps()
        self._outputs, self._needed = self.application.output_names, self.layout.needed
        # A reading never holds a lab column, or a refit would learn from it.
        self._barred = [*self.layout.lab, *filter(None, (self.layout.time, self.layout.reported))]
        self._names = {*tag_names(self.layout), *self._barred}
        self.revision += 1
        self.outdated = False

    def _start_watching_stamps(self) -> None:
        newest = self.application.history.newest
        self._stamps = Stamps(self.layout, newest, self.records.newest_on_time())

    # Readings.

    def check_readings(self, readings: Sequence[NewReading]) -> None:
        """Tidy the readings' names and times, or refuse them all before any is taken."""
        layout, now, before = self.layout, self.clock.now(), -np.inf
        for new in readings:
            values = new.values = with_group_column(respelled(new.values, self._names), layout)
            if new.time is None and layout.time in values:
                new.time = moment_in(values[layout.time], layout.time_in_seconds)
            for name in self._barred:
                values.pop(name, None)
            # A sample's time may fall between two readings of the tags, and then brings none.
            if self._needed and values.keys().isdisjoint(self._needed) and not new.sample:
                raise SublanceError(
                    f"Reading {new.id} has none of the tags of {self.name}, which are: "
                    f"{listing(self._needed, 30)}."
                )
            if layout.group and values.get(layout.group) is None:
                raise SublanceError(f"Reading {new.id} needs its {layout.group} among its values.")
            for column, unit in layout.only.items():
                spelled = with_case if layout.only_case_matters else fold
                if spelled(text_of(values.get(column)) or unit) != spelled(unit):
                    raise SublanceError(f"Reading {new.id} is not of {column} {unit}.")
            for join in layout.joins:
                cells = [values[name] for name in join.columns if values.get(name) is not None]
                lengths = {len(cell) for cell in cells if isinstance(cell, list)}
                # One number beside a list is repeated, but that would make a curve of nothing.
                if join.summary and not all(isinstance(cell, list) for cell in cells):
                    lengths.add(1)
                if len(lengths) > 1:
                    raise SublanceError(
                        f"In reading {new.id}, {listing(list(join.columns))} differ in length."
                    )
            if layout.time and new.time and not self.trusts_stamps:
                seconds = self.clock.seconds(new.time)
                if seconds > self._stamps.latest_possible(now, before):
                    raise SublanceError(f"Reading {new.id} is dated {new.time}, in the future.")
                before = max(before, seconds)

    def take_readings(self, readings: Sequence[NewReading]) -> ReadingsTaken:
        by_id, fresh = dict[str, Reading](), list[Reading]()
        now, received = self.clock.now(), time.time()
        for new in readings:
            if new.id not in by_id:
                # Whatever the clock says, a reading with no stamp comes after all the others.
                unstamped = max(now, self._stamps.newest + _INSTANT)
                seconds = self.clock.seconds(new.time) if new.time else unstamped
                earlier = self._first_with_id(new.id, seconds)
                by_id[new.id] = earlier or self._admit(new, seconds, now, received)
                if not earlier:
                    fresh.append(by_id[new.id])
        believed = [reading for reading in fresh if reading.kind == "row"]
        receipt = self.application.receive(block_of(self.layout, believed))
        return ReadingsTaken([by_id[new.id] for new in readings], fresh, receipt)

    def _first_with_id(self, id: str, seconds: float) -> Reading | None:
        """The reading that this one repeats. One that was set aside may be sent anew, restamped."""
        earlier = self.records.reading(id)
        if earlier and earlier.kind == "set-aside" and earlier.time != seconds:
            self.records.free_id(earlier.number)
            return None
        return earlier

    def _admit(self, new: NewReading, seconds: float, now: float, received: float) -> Reading:
        group = self.layout.group_name(text_of(new.values.get(self.layout.group or "")))
        reading = Reading(self.count, new.id, seconds, received, group, new.values, new.sample)
        self.count += 1
        watched = self.layout.time and not self.trusts_stamps
        if watched and not self._stamps.believes(seconds, now, received):
            reading.kind = "set-aside"
            reading.answer = self.no_estimate(Remark(placing.SET_ASIDE))
        return reading

    def record_readings(
        self, taken: ReadingsTaken, reply: Reply
    ) -> tuple[list[Answer], list[Answer]]:
        """An answer for each reading that was sent, and those of them that are newly issued."""
        believed = [reading for reading in taken.fresh if reading.kind == "row"]
        answers, baselines = estimates_in(reply.answers, self._outputs), reply.answers.baseline
        coming = estimates_in(reply.ahead, self._outputs) if reply.ahead else None
        for place, reading in enumerate(believed):
            reading.kind, reading.answer = _KINDS[reply.rows.fates[place]], answers[place]
            reading.baseline = finite(baselines.item(place))
            if self.layout.time:
                reading.time = reply.rows.time.item(place)
            if coming and reading.kind == "row":
                reading.to_come = coming[place]
        self.records.add_readings(taken.fresh)
        for number in reply.rows.struck:
            self.records.set_aside(number)
        if reply.rows.struck:
            self._start_watching_stamps()
        self.checkpoints.count(len(believed), 0)
        self.revision += 1
        by_number = {reading.number: self.answer(reading) for reading in taken.asked}
        issued = [by_number[reading.number] for reading in believed if reading.kind == "row"]
        return [by_number[reading.number] for reading in taken.asked], issued

    def answer(self, reading: Reading) -> Answer:
        """What a client is told of a reading."""
        labels = {"id": reading.id, "time": self.clock.written(reading.time)}
        answer = cast(Answer, labels | (reading.to_come or reading.answer))
        if reading.group:
            answer["group"] = reading.group
        if reading.to_come:
            answer["ahead"], answer["this_row"] = str(self.application.ahead), reading.answer
        return answer

    def no_estimate(self, remark: Remark) -> Estimate:
        return estimates_in(Estimates.none(1, (remark,)), self._outputs)[0]

    def to_come(self, row: Reading) -> Estimate:
        """The answer ahead of a group's newest row, given any results that have come since."""
        if self.busy or row.answer["status"] == "stopped":
            return row.to_come or row.answer
        return self._to_come(name_number(row.group))

    def _to_come(self, group: int) -> Estimate:
        coming = self.application.to_come(np.array([group])).answers
        return estimates_in(coming[-1:], self._outputs)[0]

    # Lab results.

    def check_results(self, results: Sequence[NewResult]) -> None:
        """Tidy the results' names, or refuse them all before any is taken."""
        layout = self.layout
        if not layout.lab:
            raise SublanceError(f"{self.name} takes no lab results: it learns from its readings.")
        names = [*layout.lab, *layout.lab_for_refit, *filter(None, [layout.group])]
        for new in results:
            new.values = with_group_column(respelled(new.values, names), layout)
            own = new.values.pop(layout.lab[0], ...)
            if "value" not in new.model_fields_set:
                if own is ... and not has_further_target(new.values, layout):
                    others = listing(layout.targets[1:])
                    raise SublanceError(
                        f"value: Field required. It is the sample's {layout.lab[0]}."
                        + (f" Or give one of {others} in values." if others else "")
                    )
                new.value = None if own is ... else finite(number_of(own))
            if new.id is None and layout.group and new.values.get(layout.group) is None:
                raise SublanceError(
                    f"With a sample_time, give the sample's {layout.group} in values."
                )

    def take_results(self, news: Sequence[NewResult], may_correct: bool) -> ResultsTaken:
        results = [self._result_of(new) for new in news]
        block = block_of(self.layout, [], results)
        block.may_correct = may_correct
        receipt, history = self.application.receive(block), self.application.history
        ids = [new.id for new in news]
        for index, (result, sample) in enumerate(
            zip(results, receipt.samples.tolist(), strict=True)
        ):
            if sample < 0:
                continue
            # From now on the sample is named exactly, whatever rows come later.
            row = history.rows[sample - history.first : sample - history.first + 1]
            result.sample_time, result.sample_group = finite(row.time.item()), row.group.item()
            if (number := row.id.item()) == NO_ID:
                result.reading, result.sample_key = None, row.key.item()
            elif number != result.reading:
                result.reading, ids[index] = number, self.records.between(number, number + 1)[0].id
        return ResultsTaken(results, ids, receipt)

    def _result_of(self, new: NewResult) -> Result:
        """A result, with all that its message and the journal say of which sample it is."""
        layout, values = self.layout, dict(new.values)
        group = layout.group_name(text_of(values.pop(layout.group or "", None)))
        result = Result(new.id or str(new.sample_time), self.count, time.time(), new.value, values)
        result.sample_time = self.clock.seconds(new.sample_time) if new.sample_time else None
        reading = self.records.reading(new.id) if new.id else None
        if reading is None and result.sample_time is not None and not layout.time:
            # Its pace in seconds is unknown, so only a reading's own time will do.
            since = self.count - _SEARCHED_READINGS
            reading = self.records.row_at(result.sample_time, group, since)
        if reading and reading.kind != "set-aside":
            group, result.sample_time = reading.group, reading.time if layout.time else None
            if reading.kind in ("row", "late"):
                result.reading = reading.number
            elif layout.key:
                result.sample_key = name_number(key_of(reading, layout))
        elif new.id and layout.key:
            result.sample_key = name_number(new.id)
        result.sample_group = name_number(group)
        return result

    def record_results(self, taken: ResultsTaken, reply: Reply) -> list[Outcome]:
        outcomes, coming = [], dict[int, Estimate]()
        every = zip(taken.results, taken.ids, taken.receipt.outcomes, reply.outcomes, strict=True)
        for result, id, filed, remark in every:
            word: Any = status_of((remark,))
            outcomes.append(Outcome(outcome=word, reason=worded([remark]), id=id))
            result.used, result.suspect = filed in TAKEN, "suspect" in remark.code
            result.declined = result.suspect or word in ("unmatched", "not-selected")
            if word != "repeat" and not self._is_resent(result):
                self._add_result(result)
            if result.used and word != "unmatched" and self.application.ahead:
                if result.sample_group not in coming:
                    coming[result.sample_group] = self._to_come(result.sample_group)
                outcomes[-1]["to_come"] = coming[result.sample_group]
        self.revision += 1
        return outcomes

    def _is_resent(self, result: Result) -> bool:
        """Whether it is one that could not be used, and that the journal has already."""
        earlier = [] if result.used else self.records.results_named(result.reading, result.named)
        return any((each.value, each.values) == (result.value, result.values) for each in earlier)

    def _add_result(self, result: Result) -> None:
        if (number := result.reading) is not None:
            for earlier in self.records.results_of(number, number + 1).values():
                self._fill_in(result, earlier)
        self.records.add_result(result)
        self.checkpoints.count(0, result.used)

    def _fill_in(self, result: Result, earlier: Result) -> None:
        """As in the application, what a result leaves blank stays, unless it is a withdrawal."""
        kept = earlier.values
        if result.value is None and has_further_target(result.values, self.layout):
            result.value = earlier.value
        elif result.value is None:
            kept = {name: cell for name, cell in kept.items() if name not in self.layout.targets}
        result.values |= {n: cell for n, cell in kept.items() if result.values.get(n) is None}


def _settings_of(offered: Fitted) -> tuple[str, list[Any], dict[str, Any]]:
    """What a user may have edited in a plant's folder, which counts from each start on."""
    return offered.origin, offered.application.outputs, offered.application.options
