"""Readings on their way through a served application: checked, taken, and recorded."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sublance.base.errors import SublanceError, listing
from sublance.base.languages import _
from sublance.base.messages import Remark
from sublance.base.names import fold, with_case
from sublance.engine.application import Reply
from sublance.engine.history import placing
from sublance.engine.history.admission import Receipt
from sublance.engine.layout import Join
from sublance.live.blocks import (
    block_of,
    estimates_in,
    finite,
    respelled,
    under_own_names,
    with_formulas,
    with_group_column,
)
from sublance.live.messages import (
    Answer,
    LinkReading,
    NewReading,
    moment_in,
    text_of,
)
from sublance.live.reasons import reason_of
from sublance.live.records import Kind, Reading
from sublance.live.served import Served
from sublance.live.suspects import review_suspects

_KINDS: dict[str, Kind] = {
    placing.NEW: "row",
    placing.COLLECTED: "collected",
    placing.LATE: "late",
    placing.REPEATED: "already-seen",
    placing.TOO_OLD: "already-seen",
    placing.SET_ASIDE: "set-aside",
}
_INSTANT = 1e-5


@dataclass
class ReadingsTaken:
    """Readings that are in the application's history, and have yet to be answered."""

    asked: list[Reading]
    """One for each that was sent. A repeated id stands for its first reading."""
    fresh: list[Reading]
    receipt: Receipt
    lost: dict[str, list[str]]
    """By a reading's id, the tags that its link knows to be bad or silent."""


def check_readings(served: Served, readings: Sequence[NewReading]) -> None:
    """Tidy the readings' names and times, or refuse them all before any is taken."""
    now, before = served.clock.now(), -np.inf
    for new in readings:
        _tidy(served, new, now)
        _check_tags(served, new)
        for join in served.layout.joins:
            _check_joined(join, new)
        if served.layout.time and new.time and not served.trusts_stamps:
            seconds = served.clock.seconds(new.time)
            if seconds > served.stamps.latest_possible(now, before):
                raise SublanceError(
                    _("Reading {id} is dated {time}, in the future.", id=new.id, time=new.time)
                )
            before = max(before, seconds)


def _tidy(served: Served, new: NewReading, now: float) -> None:
    layout = served.layout
    values = respelled(under_own_names(new.values, layout), served.names)
    values = with_group_column(values, layout)
    if new.time is None and layout.time in values:
        new.time = moment_in(values[layout.time], layout.time_in_seconds)
    if layout.formulas:
        stamp = new.time.isoformat() if new.time else served.clock.written(now)
        values = with_formulas(values, layout, {str(layout.time): stamp})
    for name in served.barred:
        values.pop(name, None)
    new.values = values


def _check_tags(served: Served, new: NewReading) -> None:
    layout, values = served.layout, new.values
    # A sample's time may fall between two readings of the tags, and then brings none.
    needs_tags = served.needed and not (new.sample or layout.has_events)
    if needs_tags and values.keys().isdisjoint(served.needed):
        raise SublanceError(
            _(
                "Reading {id} has none of the tags of {name}, which are: {tags}.",
                id=new.id,
                name=served.name,
                tags=listing(served.needed, 30),
            )
        )
    for column in (layout.key if layout.has_events else None, layout.group):
        if column and values.get(column) is None:
            raise SublanceError(
                _("Reading {id} needs its {column} among its values.", id=new.id, column=column)
            )
    for column, unit in layout.only.items():
        spelled = with_case if layout.only_case_matters else fold
        if spelled(text_of(values.get(column)) or unit) != spelled(unit):
            raise SublanceError(
                _("Reading {id} is not of {column} {unit}.", id=new.id, column=column, unit=unit)
            )


def _check_joined(join: Join, new: NewReading) -> None:
    for name in join.times:
        cell = new.values.get(name)
        if isinstance(cell, float | str) and not moment_in(cell, in_seconds=False):
            raise SublanceError(
                _("In reading {id}, {name} is not a time in ISO 8601.", id=new.id, name=name)
            )
    cells = [new.values[name] for name in join.columns if new.values.get(name) is not None]
    lengths = {len(cell) for cell in cells if isinstance(cell, list)}
    # One number beside a list is repeated, but that would make a curve of nothing.
    if join.summary and not all(isinstance(cell, list) for cell in cells):
        lengths.add(1)
    if len(lengths) > 1:
        raise SublanceError(
            _(
                "In reading {id}, {columns} differ in length.",
                id=new.id,
                columns=listing(list(join.columns)),
            )
        )


def take_readings(served: Served, readings: Sequence[NewReading]) -> ReadingsTaken:
    by_id, fresh = dict[str, Reading](), list[Reading]()
    now, received = served.clock.now(), time.time()
    for new in readings:
        if new.id not in by_id:
            # Whatever the clock says, a reading with no stamp comes after all the others.
            unstamped = max(now, served.stamps.newest + _INSTANT)
            seconds = served.clock.seconds(new.time) if new.time else unstamped
            earlier = _first_with_id(served, new.id, seconds)
            by_id[new.id] = earlier or _admit(served, new, seconds, now, received)
            if not earlier:
                fresh.append(by_id[new.id])
    believed = [reading for reading in fresh if reading.kind == "row"]
    receipt = served.application.receive(block_of(served.layout, believed))
    lost = {new.id: new.lost for new in readings if isinstance(new, LinkReading) and new.lost}
    return ReadingsTaken([by_id[new.id] for new in readings], fresh, receipt, lost)


def _first_with_id(served: Served, id: str, seconds: float) -> Reading | None:
    """The reading that this one repeats. One that was set aside may be sent anew, restamped."""
    earlier = served.records.reading(id)
    if earlier and earlier.kind == "set-aside" and earlier.time != seconds:
        served.records.free_id(earlier.number)
        return None
    return earlier


def _admit(served: Served, new: NewReading, seconds: float, now: float, received: float) -> Reading:
    group = served.layout.group_name(text_of(new.values.get(served.layout.group or "")))
    reading = Reading(served.count, new.id, seconds, received, group, new.values, new.sample)
    served.count += 1
    if isinstance(new, LinkReading) and new.sent_after:
        reading.received = new.sent_after
    watched = served.layout.time and not served.trusts_stamps
    if watched and not served.stamps.believes(seconds, now, received):
        reading.kind = "set-aside"
        reading.answer = served.no_estimate(Remark(placing.SET_ASIDE))
    return reading


def record_readings(
    served: Served, taken: ReadingsTaken, reply: Reply
) -> tuple[list[Answer], list[Answer]]:
    """An answer for each reading that was sent, and those of them that are newly issued."""
    believed = [reading for reading in taken.fresh if reading.kind == "row"]
    answers, baselines = estimates_in(reply.answers, served.output_names), reply.answers.baseline
    coming = estimates_in(reply.ahead, served.output_names) if reply.ahead else None
    for place, reading in enumerate(believed):
        reading.kind, reading.answer = _KINDS[reply.rows.fates[place]], answers[place]
        reading.baseline = finite(baselines.item(place))
        if served.layout.time:
            reading.time = reply.rows.time.item(place)
        if coming and reading.kind == "row":
            reading.to_come = coming[place]
        if lost := taken.lost.get(reading.id):
            _name_lost_tags(reading, lost)
    served.records.add_readings(taken.fresh)
    if served.side_by_side:
        served.side_by_side.note_readings(believed)
    if reply.measured:
        served.records.add_measured(reply.measured, served.count)
        review_suspects(served, after_correction=False)
    for number in reply.rows.struck:
        served.records.set_aside(number)
    if reply.rows.struck:
        served.take_up_newest_rows()
    served.checkpoints.count(len(believed), 0)
    served.revision += 1
    by_number = {reading.number: served.answer(reading) for reading in taken.asked}
    issued = [by_number[reading.number] for reading in believed if reading.kind == "row"]
    return [by_number[reading.number] for reading in taken.asked], issued


def _name_lost_tags(reading: Reading, lost: list[str]) -> None:
    for answer in (reading.answer, reading.to_come):
        if answer and answer["status"] == "ok":
            answer["status"] = "missing-input"
            answer["reason"] = reason_of((Remark("missing-input", (tuple(lost),)),))
