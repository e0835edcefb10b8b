"""Lab results on their way through a served application: checked, taken, and recorded."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sublance.base.errors import SublanceError, listing
from sublance.base.messages import status_of, worded
from sublance.base.names import name_number
from sublance.engine.application import Reply
from sublance.engine.history.admission import Receipt
from sublance.engine.history.lab_book import TAKEN
from sublance.engine.rows import NO_ID
from sublance.live.blocks import (
    block_of,
    finite,
    has_further_target,
    key_of,
    respelled,
    under_own_names,
    with_formulas,
    with_group_column,
)
from sublance.live.lab_curves import with_curves_summarised
from sublance.live.messages import (
    Estimate,
    NewResult,
    Outcome,
    Values,
    number_of,
    text_of,
)
from sublance.live.records import Result
from sublance.live.served import Served

_SEARCHED_READINGS = 50_000


@dataclass
class ResultsTaken:
    """Results that are in the application's history, and have yet to be answered."""

    results: list[Result]
    ids: list[str | None]
    """The id of each one's sample, for the reply."""
    receipt: Receipt


def check_results(served: Served, results: Sequence[NewResult]) -> None:
    """Tidy the results' names, or refuse them all before any is taken."""
    layout = served.layout
    if not layout.lab:
        raise SublanceError(f"{served.name} takes no lab results: it learns from its readings.")
    names = [
        *layout.lab,
        *layout.raw_columns(layout.lab),
        *layout.lab_for_refit,
        *filter(None, [layout.group]),
    ]
    for new in results:
        values = respelled(under_own_names(new.values, layout), names)
        new.values = with_curves_summarised(with_group_column(values, layout), layout)
        if layout.formulas:
            reading = served.records.reading(new.id) if new.id else None
            value: Values = {} if new.value is None else {layout.lab[0]: new.value}
            new.values = with_formulas(
                new.values | value, layout, reading.values if reading else None
            )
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
            raise SublanceError(f"With a sample_time, give the sample's {layout.group} in values.")


def take_results(served: Served, news: Sequence[NewResult], may_correct: bool) -> ResultsTaken:
    results = [_result_of(served, new) for new in news]
    block = block_of(served.layout, [], results)
    block.may_correct = may_correct
    receipt, history = served.application.receive(block), served.application.history
    ids = [new.id for new in news]
    for index, (result, sample) in enumerate(zip(results, receipt.samples.tolist(), strict=True)):
        if sample < 0:
            continue
        # From now on the sample is named exactly, whatever rows come later.
        row = history.rows[sample - history.first : sample - history.first + 1]
        result.sample_time, result.sample_group = finite(row.time.item()), row.group.item()
        if (number := row.id.item()) == NO_ID:
            result.reading, result.sample_key = None, row.key.item()
        elif number != result.reading:
            result.reading, ids[index] = number, served.records.between(number, number + 1)[0].id
    return ResultsTaken(results, ids, receipt)


def _result_of(served: Served, new: NewResult) -> Result:
    """A result, with all that its message and the journal say of which sample it is."""
    layout, values = served.layout, dict(new.values)
    group = layout.group_name(text_of(values.pop(layout.group or "", None)))
    result = Result(new.id or str(new.sample_time), served.count, time.time(), new.value, values)
    result.sample_time = served.clock.seconds(new.sample_time) if new.sample_time else None
    reading = served.records.reading(new.id) if new.id else None
    if reading is None and result.sample_time is not None and not layout.time:
        # Its pace in seconds is unknown, so only a reading's own time will do.
        since = served.count - _SEARCHED_READINGS
        reading = served.records.row_at(result.sample_time, group, since)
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


def record_results(served: Served, taken: ResultsTaken, reply: Reply) -> list[Outcome]:
    outcomes, coming = [], dict[int, Estimate]()
    every = zip(taken.results, taken.ids, taken.receipt.outcomes, reply.outcomes, strict=True)
    for result, id, filed, remark in every:
        word: Any = status_of((remark,))
        outcomes.append(Outcome(outcome=word, reason=worded([remark]), id=id))
        result.used, result.suspect = filed in TAKEN, "suspect" in remark.code
        result.declined = result.suspect or word in ("unmatched", "not-selected")
        if word != "repeat" and not _is_resent(served, result):
            _add_result(served, result)
        if result.used and word != "unmatched" and served.application.ahead:
            if result.sample_group not in coming:
                coming[result.sample_group] = served.ahead_of(result.sample_group)
            outcomes[-1]["to_come"] = coming[result.sample_group]
    served.revision += 1
    return outcomes


def _is_resent(served: Served, result: Result) -> bool:
    """Whether it is one that could not be used, and that the journal has already."""
    earlier = [] if result.used else served.records.results_named(result.reading, result.named)
    return any((each.value, each.values) == (result.value, result.values) for each in earlier)


def _add_result(served: Served, result: Result) -> None:
    if (number := result.reading) is not None:
        for earlier in served.records.results_of(number, number + 1).values():
            _fill_in(served, result, earlier)
    served.records.add_result(result)
    served.checkpoints.count(0, result.used)


def _fill_in(served: Served, result: Result, earlier: Result) -> None:
    """As in the application, what a result leaves blank stays, unless it is a withdrawal."""
    kept = earlier.values
    if result.value is None and has_further_target(result.values, served.layout):
        result.value = earlier.value
    elif result.value is None:
        kept = {name: cell for name, cell in kept.items() if name not in served.layout.targets}
    result.values |= {n: cell for n, cell in kept.items() if result.values.get(n) is None}
