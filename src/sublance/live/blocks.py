"""Live readings and results as the raw rows that an application takes, and its answers as JSON."""

import math
from bisect import bisect_left
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sublance.base.messages import status_of
from sublance.base.names import match, name_number
from sublance.engine.events import Estimates
from sublance.engine.layout import Join, Layout
from sublance.engine.rows import NO_ID, Block, Cells, Rows
from sublance.live.clock import Clock
from sublance.live.messages import Cell, Estimate, Values, moment_in, number_of, text_of
from sublance.live.reasons import reason_of
from sublance.live.records import Reading, Result


def block_of(layout: Layout, readings: Sequence[Reading], results: Sequence[Result] = ()) -> Block:
    """Whatever table a tag was in, it now comes in a reading, which is offered to them all."""
    values = [reading.values for reading in readings]
    keys = [key_of(reading, layout) for reading in readings] if layout.key else []
    cells = _cells(values, layout.numbers, layout.texts)
    if layout.key in cells:
        cells[layout.key] = np.array(keys, object)
    labels = [
        [reading.number for reading in readings],
        list(map(name_number, keys)) or [0] * len(readings),
        [name_number(reading.group) for reading in readings],
    ]
    id, key, group = np.array(labels, np.int64)
    time = np.array([reading.time if layout.time else math.nan for reading in readings], np.float64)
    block = Block(Rows(id, time, key, group, cells), live=True)
    if layout.joins:
        block.tables = {
            join.table: _joined(join, block.rows, values, layout) for join in layout.joins
        }
        block.sampled = [reading.sample for reading in readings]
    if results:
        block.results = _named(results, layout)
        block.results_after = np.array([bisect_left(labels[0], r.arrived) for r in results])
    return block


def key_of(reading: Reading, layout: Layout) -> str:
    return text_of(reading.values.get(layout.key or "")) or reading.id


def has_further_target(values: Values, layout: Layout) -> bool:
    """Whether a result gives a target besides its `value`, and so stands without that one."""
    return any(math.isfinite(number_of(values.get(name))) for name in layout.targets[1:])


def tag_names(layout: Layout) -> list[str]:
    """Every name among a reading's values that the application looks at."""
    joined = [name for join in layout.joins for name in join.columns]
    labels = filter(None, (layout.group, layout.key))
    names = [*layout.numbers, *layout.texts, *joined, *labels, *layout.only]
    return list(dict.fromkeys([*names, *layout.raw_columns(names)]))


def respelled(values: Values, names: Collection[str]) -> Values:
    """`values`, with any of `names` that differs in case or spacing put right."""
    strange = [given for given in values if given not in names]
    if not strange:
        return values
    lacking = [name for name in names if name not in values]
    right = {given: match(given, lacking) for given in strange}
    return {right.get(given) or given: cell for given, cell in values.items()}


def under_own_names(values: Values, layout: Layout) -> Values:
    """`values`, with each tag that the plant has renamed under the name that it had in the fit."""
    own = {given: old for old, new in layout.renamed.items() if (given := match(new, values))}
    if not own:
        return values
    kept = {name: cell for name, cell in values.items() if name not in own}
    return kept | {old: values[given] for given, old in own.items()}


def with_formulas(values: Values, layout: Layout, own: Values | None = None) -> Values:
    """`values`, with each formula that they give a column of. `own` may hold the other columns."""
    known, made = (own or {}) | values, dict(values)
    for name, term in layout.formulas.items():
        if not made.keys().isdisjoint(term.columns):
            cells = _cells([known], term.leaves("column"), term.text_columns)
            cells |= {n: np.array([_seconds(known.get(n), layout)]) for n in term.leaves("time")}
            blanked = layout.without_codes(replace(Rows.blank(1, [], []), cells=cells))
            known[name] = made[name] = finite(term.values(blanked.cells, 1).item())
    return made


def with_group_column(values: Values, layout: Layout) -> Values:
    """`values`, with the group under the layout's own name if it came under an alias."""
    if layout.group_aliases and layout.group and layout.group not in values:
        for alias in layout.group_aliases:
            if given := match(alias, values):
                return {layout.group if name == given else name: values[name] for name in values}
    return values


def estimates_in(answers: Estimates, output_names: list[str]) -> list[Estimate]:
    """Each answer as a client gets it. Where there is no number, there is None."""
    numbers = (answers.estimate.tolist(), answers.low.tolist(), answers.high.tolist())
    found = [
        Estimate(
            estimate=finite(estimate),
            low=finite(low),
            high=finite(high),
            status=status_of(remarks),
            reason=reason_of(remarks),
        )
        for estimate, low, high, remarks in zip(*numbers, answers.remarks, strict=True)
    ]
    if output_names:
        columns = {name: values.tolist() for name, values in answers.outputs.items()}
        for row, estimate in enumerate(found):
            estimate["outputs"] = {
                name: finite(columns[name][row]) if name in columns else None
                for name in output_names
            }
    return found


def finite(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _cells(values: Sequence[Values], numbers: list[str], texts: list[str]) -> Cells:
    table = [[number_of(row.get(name)) for row in values] for name in numbers]
    cells: Cells = dict(
        zip(numbers, np.array(table, np.float64).reshape(len(numbers), len(values)), strict=True)
    )
    for name in texts:
        cells[name] = np.array([text_of(row.get(name)) for row in values], object)
    return cells


def _seconds(cell: Cell, layout: Layout) -> float:
    moment = moment_in(cell, in_seconds=False)
    return Clock(layout.utc_offset).seconds(moment) if moment else math.nan


def _joined(join: Join, rows: Rows, values: Sequence[Values], layout: Layout) -> Rows:
    """A row for each reading that has any of the table's columns. Lists give a row an item."""
    holders, own = list[int](), list[Values]()
    for place, reading in enumerate(values):
        given = {name: reading[name] for name in join.columns if reading.get(name) is not None}
        lists = {n: cell for n, cell in given.items() if isinstance(cell, list) and join.by_key}
        items = [
            dict(zip(lists, item, strict=False)) for item in zip(*lists.values(), strict=False)
        ]
        for item in (items or [{}]) if given else ():
            holders.append(place)
            own.append(given | item)
    unnamed = np.zeros(len(own), np.int64)
    key, group = (rows.key[holders], unnamed) if join.by_key else (unnamed, rows.group[holders])
    cells = _cells(own, join.numbers, join.texts)
    for name in join.times:
        cells[name] = np.array([_seconds(row.get(name), layout) for row in own], np.float64)
    return Rows(np.full(len(own), NO_ID), rows.time[holders], key, group, cells)


def _named(results: Sequence[Result], layout: Layout) -> Rows:
    values = [respelled(r.values, layout.lab) | {layout.lab[0]: r.value} for r in results]
    labels = [
        (NO_ID if r.reading is None else r.reading, r.sample_key, r.sample_group) for r in results
    ]
    id, key, group = np.array(labels, np.int64).T
    time = np.array([result.sample_time for result in results], np.float64)
    return Rows(id, time, key, group, _cells(values, layout.lab, []))
