"""Takes a block into the history. Files and live messages differ only in what this module says."""

from dataclasses import dataclass

import numpy as np

from sublance.base.arrays import Ints, Texts
from sublance.engine.events import LabResults
from sublance.engine.history import samples
from sublance.engine.history.further_samples import enter_once_each
from sublance.engine.history.joined_tables import enter_table
from sublance.engine.history.lab_book import Reach
from sublance.engine.history.pace import on_pace
from sublance.engine.history.placing import COLLECTED, NEW, Placed, Placing
from sublance.engine.history.record import History
from sublance.engine.history.summaries import summarised
from sublance.engine.layout import Layout
from sublance.engine.rows import NO_ID, Block, Rows

_NO_NUMBERS, _NO_CODES = np.empty(0, np.int64), np.empty(0, object)


@dataclass
class Receipt:
    """What the history made of a block."""

    rows: Placed
    samples: Ints
    """The row of each lab result, or -1: first the block's `results`, then those in its rows."""
    outcomes: Texts
    """The code of each one's outcome, before the estimators have had their say."""


def admit(history: History, layout: Layout, reach: Reach, block: Block) -> Receipt:
    rows = layout.without_codes(block.rows)
    for join in layout.joins:
        if join.summary:
            new = block.tables.get(join.table)
            rows = summarised(history, join, new, rows, layout, reach.floor)
    placed, rows = _enter_rows(history, layout, reach, block, rows)
    for join in layout.joins:
        if not join.summary and (new := block.tables.get(join.table)):
            new = layout.without_codes(new)
            if not (join.by_key or block.live):  # An export may start from the very beginning.
                new = new[history.still_needed(new, reach.floor, join, layout)]
            changed = enter_table(history, join, new, layout, block.live)
            if changed is not None:
                history.note_change(max(changed, reach.floor))

    receipt = Receipt(placed, _NO_NUMBERS, _NO_CODES)
    if block.results:
        _enter_named_results(history, layout, reach, block, receipt)
    if not block.live and not rows.cells.keys().isdisjoint(layout.targets):
        results = samples.results_in_rows(history, rows, placed.numbers, layout)
        results.arrived = np.full(len(results), placed.start)
        outcomes = _enter_in_the_book(history, results, reach, block)
        receipt.samples = np.append(receipt.samples, results.sample)
        receipt.outcomes = np.append(receipt.outcomes, outcomes)
    if not block.live:
        late = (receipt.outcomes == "learned") & (receipt.samples < placed.start - 1)
        receipt.outcomes = np.where(late, "learned:late", receipt.outcomes)
    return receipt


def _enter_rows(
    history: History, layout: Layout, reach: Reach, block: Block, rows: Rows
) -> tuple[Placed, Rows]:
    placing = Placing(history, layout, reach, block.live)
    if block.live and any(not join.by_key or join.events for join in layout.joins):
        due = on_pace(history, layout, rows, block.sampled)
        return placing.enter(rows[due]).among(rows, due, COLLECTED), rows
    if layout.same_key_within:
        return enter_once_each(placing, rows)
    return placing.enter(rows), rows


def _enter_named_results(
    history: History, layout: Layout, reach: Reach, block: Block, receipt: Receipt
) -> None:
    assert block.results
    named, placed = layout.without_codes(block.results), receipt.rows
    places = samples.find_samples(history, named, layout)
    values = samples.lab_columns(named, layout)
    # Each result arrived after the last row that the block had added by then.
    ends = np.append(placed.start, np.where(placed.fates == NEW, placed.numbers + 1, 0))
    after = np.zeros(len(named), np.int64) if block.results_after is None else block.results_after
    sample, arrived = history.first + places, np.maximum.accumulate(ends)[after]
    if block.live:
        results = samples.results_live(sample, values, arrived, layout)
    else:
        reported = named.cells.get(layout.reported or "")
        results = samples.results_of_file(sample, values, named.time, reported, layout)
        results.arrived = arrived

    unmatched = "unmatched:not-in-log" if layout.sampled else "unmatched"
    outcomes, found = np.full(len(named), unmatched, object), places >= 0
    forgotten = (named.id != NO_ID) & np.isnan(named.time)
    before_the_history = named.time < history.rows.time[:1].min(initial=np.inf)
    outcomes[forgotten | before_the_history] = "unmatched:too-old"
    outcomes[found] = _enter_in_the_book(history, results[found], reach, block)
    has_target = history.lab_book.has_target
    coded = has_target(samples.lab_columns(block.results, layout)) & ~has_target(values)
    outcomes[coded & (outcomes == "unmatched:nothing-to-withdraw")] = "suspect:code"
    receipt.samples, receipt.outcomes = np.where(found, sample, -1), outcomes


def _enter_in_the_book(history: History, results: LabResults, reach: Reach, block: Block) -> Texts:
    outcomes, changed_from = history.lab_book.enter(results, reach, block.may_correct)
    history.note_change(changed_from)
    return outcomes
