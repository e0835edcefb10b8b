"""Takes a lab result: finds its sample, and learns, holds, corrects or withdraws it."""

import math
import time
from typing import Any

import numpy as np

from sublance.base.errors import SublanceError
from sublance.live import checkpoints
from sublance.live.cells import respelled
from sublance.live.journal import Result
from sublance.live.messages import NewResult, Outcome, text_of
from sublance.live.served import Served

_HELD = "It is far from its estimate and from the last result, so it is held until it is corrected."


def check(served: Served, result: NewResult) -> None:
    spec = served.spec
    result.values = respelled(result.values, [*spec.lab_columns, *filter(None, [spec.group])])
    if result.id is None and spec.group and result.values.get(spec.group) is None:
        raise SublanceError(f"With a sample_time, give the sample's {spec.group} in values.")


def take(served: Served, new: NewResult, may_correct: bool = True) -> Outcome:
    book, named = served.book, new.id or str(new.sample_time)
    number, id = _sample(served, new)
    count = served.count
    result = Result(number, named, count, count, time.time(), new.value, False, False, new.values)

    def outcome(word: Any, reason: str) -> Outcome:
        return Outcome(outcome=word, reason=reason, id=id)

    if number is None:
        if not any((r.value, r.values) == (new.value, new.values) for r in book.unmatched(named)):
            book.add_result(result)
            served.revision += 1
        return outcome("unmatched", "No estimated reading has that id or time. It is not learned.")
    group = served.spec.group
    result.values = {name: cell for name, cell in new.values.items() if name != group}
    if earlier := book.results_of(number, number + 1).get(number):
        result.first, result.values = earlier.first, earlier.values | result.values
        if (result.value, result.values) == (earlier.value, earlier.values) or not may_correct:
            return outcome("repeat", "The sample already has its result. Nothing changes.")
    elif new.value is None:
        return outcome("unmatched", "The sample has no result to withdraw.")

    served.revision += 1
    place, log = served.runner.place_of(number), served.runner.sensor.log
    if place is None or not log.running[place]:
        book.add_result(result)
        limit = f"is over {served.runner.sensor.timing.memory:,} rows old"
        why = limit if place is None else "was taken while the plant was not running"
        return outcome("unmatched", f"The sample {why}. The result is kept, but not learned.")
    if number < 0 and not earlier:
        trained, learned = served.runner.judged(place)
        if trained == new.value:
            return outcome("repeat", "The training file holds this result.")
        if learned:
            return outcome("unmatched", "The training file holds another result: fit again.")

    answer = outcome(*_learn(served, result, corrects=earlier is not None))
    if served.spec.ahead:
        log = served.runner.sensor.log
        group_of = log.group[served.runner.numbers == number]
        answer["to_come"] = served.to_come(int(np.flatnonzero(log.group == group_of)[-1]))
    return answer


def _learn(served: Served, result: Result, corrects: bool) -> tuple[str, str]:
    assert result.reading is not None
    result.used = True
    served.book.add_result(result)
    if corrects and result.first < served.runner.count:
        checkpoints.forget_after(served.book, result.first)
        served.reload()
    runner = served.runner
    runner.waiting = served.book.corrected(runner.count)
    place = runner.place_of(result.reading)
    assert place is not None
    known, learned = runner.judged(place)
    given = runner.lab_columns(result).item(0)
    if not (known == given or (math.isnan(known) and math.isnan(given))):
        return "correction", "It is kept, but the sensor was fitted on the old value: fit again."
    if result.value is None:
        return "correction", "The result is withdrawn, and the sensor is as if it had never come."
    if not learned:
        served.book.mark_suspect(result.reading)
        held = "It is the code for no value, and is not learned." if math.isnan(given) else _HELD
        return "correction" if corrects else "suspect", held
    if corrects:
        return "correction", "The sensor is as if the result had been right from the start."
    return "learned", ""


def _sample(served: Served, new: NewResult) -> tuple[int | None, str | None]:
    """The number and the id of the row that the sample belongs to."""
    runner, spec = served.runner, served.spec
    group = text_of(new.values.get(spec.group or ""))
    seconds = served.clock.seconds(new.sample_time) if new.sample_time else None
    reading = served.book.reading(new.id) if new.id else None
    if reading and reading.kind == "row":
        return reading.number, reading.id
    trained = runner.numbers < 0
    if new.id and spec.key:
        rows = runner.numbers[served.rows_like(group, new.id) & trained]
        if len(rows):
            return int(rows[-1]), new.id
    if reading and spec.time:
        seconds, group = reading.time, reading.group
    if seconds is None:
        return None, new.id

    # Between rows of averaged tags, the nearer row may be one that is yet to come.
    reach = spec.step if runner.layout.window else spec.step / 2
    if not spec.time:  # its pace in seconds is unknown, so only a reading's own time will do
        reach = 1e-3
    near: list[tuple[float, int, str | None]] = [
        (abs(r.time - seconds), r.number, r.id)
        for r in served.book.during(seconds - reach, seconds + reach, group)
        if r.kind == "row"
    ]
    if spec.time:
        away = np.abs(runner.sensor.log.time - seconds)
        close = served.rows_like(group) & trained & (away <= reach)
        near += [(away.item(row), runner.numbers.item(row), None) for row in np.flatnonzero(close)]
    return min(near)[1:] if near else (None, new.id)
