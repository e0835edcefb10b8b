"""Lab results on their way through a served application: checked, taken, and recorded."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from sublance.base.errors import SublanceError, listing
from sublance.base.languages import _, joined
from sublance.base.messages import Remark, status_of
from sublance.base.names import name_number
from sublance.engine.application import Reply
from sublance.engine.events import LabResults
from sublance.engine.history.admission import Receipt
from sublance.engine.history.lab_book import TAKEN
from sublance.engine.layout import Layout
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
from sublance.live.reasons import reason_of
from sublance.live.records import Reading, Result
from sublance.live.served import Served
from sublance.live.suspects import review_suspects

_SEARCHED_READINGS = 50_000


@dataclass
class ResultsTaken:
    """Results that are in the application's history, and have yet to be answered."""

    results: list[Result]
    ids: list[str | None]
    """The id that each one gave, or else that of the reading which took it."""
    readings: list[Reading | None]
    previous: list[dict[str, float | None] | None]
    """What the lab had said of each one's sample before."""
    receipt: Receipt


def check_results(served: Served, results: Sequence[NewResult]) -> None:
    """Tidy the results' names, or refuse them all before any is taken."""
    layout = served.layout
    if not layout.lab:
        raise SublanceError(
            _("{name} takes no lab results: it learns from its readings.", name=served.name)
        )
    names = [*layout.lab, *layout.raw_columns(layout.lab), *layout.lab_for_refit]
    if layout.group:
        names.append(layout.group)
    for new in results:
        values = respelled(under_own_names(new.values, layout), names)
        new.values = with_curves_summarised(with_group_column(values, layout), layout)
        if layout.formulas:
            reading = served.records.reading(new.id) if new.id else None
            value: Values = {} if new.value is None else {layout.lab[0]: new.value}
            new.values = with_formulas(
                new.values | value, layout, reading.values if reading else None
            )
        has_own_column = layout.lab[0] in new.values
        own = new.values.pop(layout.lab[0], None)
        if "value" not in new.model_fields_set:
            if not (has_own_column or has_further_target(new.values, layout)):
                raise _no_value(layout.targets)
            new.value = finite(number_of(own))
        if new.id is None and layout.group and new.values.get(layout.group) is None:
            raise SublanceError(
                _("With a sample_time, give the sample's {group} in values.", group=layout.group)
            )


def _no_value(targets: list[str]) -> SublanceError:
    sentences = [_("value: Field required. It is the sample's {target}.", target=targets[0])]
    if others := targets[1:]:
        sentences.append(_("Or give one of {targets} in values.", targets=listing(others)))
    return SublanceError(joined(sentences))


def take_results(served: Served, news: Sequence[NewResult], may_correct: bool) -> ResultsTaken:
    results, history = [_result_of(served, new) for new in news], served.application.history
    block, before = block_of(served.layout, [], results), history.lab_book.results
    block.may_correct = may_correct
    receipt = served.application.receive(block)
    taken = ResultsTaken(results, [], [], [], receipt)
    for new, result, sample in zip(news, results, receipt.samples.tolist(), strict=True):
        named_reading, reading = result.reading, None
        if sample >= 0:
            # From now on the sample is named exactly, whatever rows come later.
            row = history.rows[sample - history.first : sample - history.first + 1]
            result.sample_time, result.sample_group = finite(row.time.item()), row.group.item()
            if (number := row.id.item()) == NO_ID:
                result.reading, result.sample_key = None, row.key.item()
            else:
                result.reading, reading = number, served.records.between(number, number + 1)[0]
        is_renamed = reading and (new.id is None or reading.number != named_reading)
        taken.ids.append(reading.id if reading and is_renamed else new.id)
        taken.readings.append(reading)
        taken.previous.append(_word_on(sample, before, served.layout))
    return taken


def _word_on(sample: int, results: LabResults, layout: Layout) -> dict[str, float | None] | None:
    """The lab's columns for a sample, if these results have one for it that is not withdrawn."""
    for values in results.values[results.sample == sample][-1:]:
        if np.isfinite(values[: layout.target_count]).any():
            return dict(zip(layout.lab, map(finite, values.tolist()), strict=True))
    return None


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
    for place, (result, remark) in enumerate(zip(taken.results, reply.outcomes, strict=True)):
        outcomes.append(outcome := _outcome(served, taken, place, remark))
        word = outcome["outcome"]
        result.used = taken.receipt.outcomes[place] in TAKEN
        result.suspect = "suspect" in remark.code
        result.declined = result.suspect or word in ("unmatched", "not-selected")
        if word != "repeat" and not _is_resent(served, result):
            _add_result(served, result)
        if result.used and word != "unmatched" and served.application.ahead:
            if result.sample_group not in coming:
                coming[result.sample_group] = served.ahead_of(result.sample_group)
            outcome["to_come"] = coming[result.sample_group]
    review_suspects(served, any(each["outcome"] == "correction" for each in outcomes))
    if served.side_by_side:
        served.side_by_side.note_results()
    served.revision += 1
    return outcomes


def _outcome(served: Served, taken: ResultsTaken, place: int, remark: Remark) -> Outcome:
    reading, word = taken.readings[place], cast(Any, status_of((remark,)))
    sampled = reading.time if reading else None
    if sampled is None and taken.receipt.samples[place] >= 0:
        sampled = taken.results[place].sample_time
    outcome = Outcome(
        outcome=word,
        reason=reason_of((remark,)),
        id=taken.ids[place],
        sample_time=None if sampled is None else served.clock.written(sampled),
        previous=taken.previous[place],
    )
    if reading and reading.group:
        outcome["group"] = reading.group
    return outcome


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
    elif result.value is None and all(cell is None for cell in result.values.values()):
        kept = {}
    elif result.value is None:
        kept = {name: cell for name, cell in kept.items() if name not in served.layout.targets}
    result.values |= {n: cell for n, cell in kept.items() if result.values.get(n) is None}
