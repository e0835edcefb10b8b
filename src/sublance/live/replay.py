"""Gives an application the journal's events again: after a restart, a swap or a rollback."""

from collections.abc import Iterator

from sublance.engine.application import Application
from sublance.engine.layout import Layout
from sublance.live.blocks import block_of, respelled, tag_names
from sublance.live.records import Position, Reading, Records, Result, Version

LOOK_BACK = 100_000
"""How many of the latest readings are searched for the end of a new version's own history."""
_READINGS_AT_ONCE = 20_000


def used_readings(records: Records, layout: Layout, start: int, stop: int) -> list[Reading]:
    """With their tags spelled as this layout does, which may not be the one that took them."""
    readings, names = records.between(start, stop, only_used=True), set(tag_names(layout))
    for reading in readings:
        reading.values = respelled(reading.values, names)
    return readings


def events_after(
    records: Records, layout: Layout, position: Position
) -> Iterator[tuple[list[Reading], list[Result]]]:
    """Stretches of readings, each with the results that came before or among them."""
    for start in range(position.readings, records.position().readings + 1, _READINGS_AT_ONCE):
        stop = start + _READINGS_AT_ONCE
        results = records.used_results(start, stop, position.results)
        yield used_readings(records, layout, start, stop), results


def catch_up(application: Application, records: Records, position: Position) -> None:
    for readings, results in events_after(records, application.layout, position):
        if readings or results:
            application.run(block_of(application.layout, readings, results))


def join_on(application: Application, records: Records, end: int) -> int:
    """Set a newly fitted application to go on among the first `end` readings.

    Gives the first reading that its own history does not reach. It learns the earlier results that
    its files lacked.
    """
    layout, first = application.layout, max(end - LOOK_BACK, 0)
    readings = used_readings(records, layout, first, end)
    reached = application.recognise(block_of(layout, readings).rows) if readings else 0
    start = readings[reached - 1].number + 1 if reached else first
    last_words = {
        (r.reading, r.named if r.reading is None else ""): r
        for r in records.used_results(first, start)
    }
    if last_words:
        block = block_of(layout, [], list(last_words.values()))
        block.may_correct = False
        application.run(block)
    return start


def as_put_in(records: Records, version: Version) -> Application:
    """A version as it stood before the first reading that it ran."""
    application = records.opened(records.file(version.number))
    join_on(application, records, version.start)
    return application
