"""A sensor's journal as the tables that `fit` reads."""

from collections.abc import Iterable
from itertools import zip_longest

import polars as pl

from sublance.base.errors import SublanceError
from sublance.engine.layout import Join, Layout
from sublance.live.blocks import has_further_target, key_of
from sublance.live.clock import Clock
from sublance.live.messages import Values, number_of, text_of
from sublance.live.records import Reading, Records, Result

_READINGS_AT_ONCE = 20_000


def tables_of(records: Records, layout: Layout) -> dict[str, pl.DataFrame]:
    """The readings with their results as corrected, and any tables that must stand apart.

    The first is named "", and the others as their files' names should end: "-lab" for the results
    of averaged tags, and "-1" and so on for tables whose columns came as lists. The estimates are
    left out, since `fit` would take them for inputs.
    """
    parts: dict[str, list[pl.DataFrame]] = {}
    for start in range(0, records.position().readings, _READINGS_AT_ONCE):
        stop = start + _READINGS_AT_ONCE
        for name, rows in _rows(records, layout, start, stop).items():
            parts.setdefault(name, []).append(_frame(rows, layout))
    if not parts:
        raise SublanceError("The journal holds no readings of this sensor yet.")
    return {name: pl.concat(frames, how="diagonal_relaxed") for name, frames in parts.items()}


def _rows(records: Records, layout: Layout, start: int, stop: int) -> dict[str, list[Values]]:
    results, tables = records.results_of(start, stop), dict[str, list[Values]]()
    for reading in records.between(start, stop):
        if reading.kind == "set-aside":
            continue
        labels, result = _labels(reading, layout), results.get(reading.number)
        lab = {n: v for n, v in _lab(records, result, layout).items() if n not in layout.formulas}
        # A new fit works its formulas out again.
        single: Values = {
            name: cell
            for name, cell in reading.values.items()
            if not isinstance(cell, list) and name not in layout.formulas
        }
        events = {
            f"-{number}": _event(single, join, labels, layout)
            for number, join in enumerate(layout.joins, 1)
            if join.events and not single.keys().isdisjoint(layout.raw_columns([*join.columns]))
        }
        for name, event in events.items():
            tables.setdefault(name, []).append(event)
        if events and not result:
            continue
        tables.setdefault("", []).append(labels | single | labels)
        if not (layout.window or layout.sampled):
            tables[""][-1] |= lab
        elif layout.sampled and result:
            sampled = {layout.sampled: labels.pop(str(layout.time))}
            tables.setdefault("-lab", []).append(sampled | labels | lab)
        elif layout.window and reading.kind in ("row", "late"):
            tables.setdefault("-lab", []).append(labels | lab)
        for number, join in enumerate(layout.joins, 1):
            for item in _items(reading, join):
                tables.setdefault(f"-{number}", []).append(
                    {join.on: key_of(reading, layout), **item}
                )
    return tables


def _event(values: Values, join: Join, labels: Values, layout: Layout) -> Values:
    """Take a table's event out of a reading's values. Without an end it ended at the reading."""
    assert join.events
    columns = layout.raw_columns([*join.columns])
    cells = {name: values.pop(name) for name in columns if name in values}
    ends = {
        end: labels[str(layout.time)] for name, end in join.events.ends.items() if name in cells
    }
    given = {name: cell for name, cell in cells.items() if cell is not None}
    return {join.on: labels[str(layout.key)]} | dict.fromkeys(columns) | ends | given


def _items(reading: Reading, join: Join) -> Iterable[Values]:
    lists = {n: cell for n in join.columns if isinstance(cell := reading.values.get(n), list)}
    return [dict(zip(lists, item, strict=True)) for item in zip_longest(*lists.values())]


def _labels(reading: Reading, layout: Layout) -> Values:
    labels: Values = {layout.time: _written(reading.time, layout)} if layout.time else {}
    if layout.key:
        labels[layout.key] = key_of(reading, layout)
    elif not (layout.window or layout.sampled) and "id" not in reading.values:
        labels["id"] = reading.id
    return labels | ({layout.group: reading.group} if layout.group else {})


def _written(seconds: float, layout: Layout) -> float | str:
    return seconds if layout.time_in_seconds else Clock(layout.utc_offset).written(seconds)


def _lab(records: Records, result: Result | None, layout: Layout) -> Values:
    lab: Values = dict.fromkeys([*layout.lab, *filter(None, [layout.reported])])
    if (
        result is None
        or not layout.lab
        or (result.value is None and not has_further_target(result.values, layout))
    ):
        return lab
    # Any other name could pass for an instrument in the refit.
    lab |= {name: result.values.get(name) for name in layout.lab[1:]}
    lab |= {n: result.values[n] for n in layout.raw_columns(layout.lab) if n in result.values}
    lab |= {name: result.values[name] for name in layout.lab_for_refit if name in result.values}
    if layout.reported:
        around = records.between(result.arrived - 1, result.arrived + 1)
        lab[layout.reported] = _written(max(reading.time for reading in around), layout)
    return lab | {layout.lab[0]: result.value}


def _frame(rows: list[Values], layout: Layout) -> pl.DataFrame:
    """A word among numbers is left blank: as text, -5 would be disarmed as a formula."""
    joined = [name for join in layout.joins for name in (*join.texts, *join.times)]
    joined += [name for term in layout.formulas.values() for name in term.leaves("time")]
    texts = {*layout.texts, *joined, layout.key, layout.group}
    numbers, columns = {*layout.needed, *layout.lab}, []
    for name in dict.fromkeys(name for row in rows for name in row):
        cells = [row.get(name) for row in rows]
        kinds = set(map(type, cells))
        if name in texts or not (name in numbers or float in kinds or str not in kinds):
            columns.append(pl.Series(name, [text_of(cell) or None for cell in cells], pl.String))
        else:
            columns.append(pl.Series(name, list(map(number_of, cells)), pl.Float64).fill_nan(None))
    return _with_true_times(pl.DataFrame(columns), layout)


def _with_true_times(table: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    """Excel takes an ISO time for text. One with an offset stays so, as no cell could hold that."""
    clocks = {layout.time, layout.sampled, layout.reported}
    clocks |= {name for join in layout.joins for name in join.times}
    for cells in table:
        if cells.name in clocks and cells.dtype == pl.String:
            times = cells.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f", time_unit="us", strict=False)
            if times.count() == cells.count():
                table = table.with_columns(times)
    return table
