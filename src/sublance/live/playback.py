"""A plant's tables as the messages that the plant would have sent, for demos and trials."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from sublance.base.arrays import Ints
from sublance.engine.history.admission import admit
from sublance.engine.history.lab_book import Reach
from sublance.engine.history.record import History
from sublance.engine.layout import Layout
from sublance.engine.rows import Rows
from sublance.engine.sensor.timing import later_in_group
from sublance.io.order import texts
from sublance.io.reading import ReadOptions, Source
from sublance.io.source import read_for
from sublance.live.blocks import finite
from sublance.live.clock import Clock

Json = dict[str, Any]


class Message(NamedTuple):
    kind: str
    """`readings` or `labs`, as its address ends."""
    body: Json


def messages_of(layout: Layout, sources: Sequence[Source], prefix: str = "r") -> list[Message]:
    """In the order in which the plant learned them: a result just before a row may use it.

    The rows that `predict` would answer have the ids `r0`, `r1` and so on, in its order.
    """
    tables = read_for(layout, sources, ReadOptions())
    block, history, groups = tables.block(layout), History.empty(layout), tables.group_names(layout)
    # A plant sends all of a key's rows, and leaves their summary to the service.
    kept = replace(layout, joins=[join for join in layout.joins if not join.summary])
    admit(history, kept, Reach(0, 0), block)
    rows, clock = history.rows, Clock(layout.utc_offset)

    def reading(id: str, time: float, group: int, values: Json) -> Json:
        stamp = {"time": clock.written(time)} if layout.time and not layout.time_in_seconds else {}
        labels: Json = {layout.group: groups[group]} if layout.group else {}
        if layout.time and layout.time_in_seconds:
            labels[layout.time] = time
        return {"id": id, **stamp, "values": labels | values}

    own = _values(rows)
    if layout.key and tables.main.table.find(layout.key):
        for values, key in zip(own, texts(tables.main.table, layout.key), strict=True):
            values[layout.key] = key
    between: dict[tuple[float, int], Json] = {}
    placed: list[tuple[tuple[int, int, float], Message]] = []
    for join in layout.joins:
        table = history.tables[join.table].rows
        if join.summary and join.table in block.tables:
            table = layout.without_codes(block.tables[join.table])
        if join.events:
            heats = dict(zip(rows.key.tolist(), own, strict=True))
            events = table[np.isin(table.key, rows.key)]
            for time, key, values in zip(
                events.time.tolist(), events.key.tolist(), _values(events), strict=True
            ):
                values = {n: cell for n, cell in values.items() if cell is not None}
                values |= {n: clock.written(values[n]) for n in join.times if n in values}
                values[str(layout.key)] = heats[key][str(layout.key)]
                group = rows.group.item(int(np.argmax(rows.key == key)))
                body = reading(f"{prefix}-event-{len(placed)}", time, group, values)
                place = int(np.searchsorted(rows.time, time)), 0, time
                placed.append((place, Message("readings", body | {"sample": False})))
            continue
        if join.by_key:
            _add_by_key(own, rows, table)
            continue
        for time, group, values in zip(
            table.time.tolist(), table.group.tolist(), _values(table), strict=True
        ):
            for each in [group] if group or not layout.group else groups:
                between.setdefault((time, each), {}).update(values)

    # Each goes by a place: the row that it comes before or with, and then its turn there.
    sampled = {"sample": True} if between else {}
    for number, (time, group) in enumerate(
        zip(rows.time.tolist(), rows.group.tolist(), strict=True)
    ):
        values = between.pop((time, group), {}) | own[number]
        placed.append(
            (
                (number, 2, 0.0),
                Message("readings", reading(f"{prefix}{number}", time, group, values) | sampled),
            )
        )
    for number, ((time, group), values) in enumerate(between.items()):
        body = reading(f"{prefix}-tags-{number}", time, group, values) | {"sample": False}
        placed.append(((int(np.searchsorted(rows.time, time)), 0, time), Message("readings", body)))
    results = history.lab_book.results
    for sample, due, cells in zip(
        results.sample.tolist(), _due(history).tolist(), results.values.tolist(), strict=True
    ):
        others = dict(zip(layout.lab[1:], map(finite, cells[1:]), strict=True))
        body = {"id": f"{prefix}{sample}", "value": finite(cells[0]), "values": others}
        placed.append(((due, 1, sample), Message("labs", body)))
    return [message for _, message in sorted(placed, key=lambda item: item[0])]


def _values(rows: Rows) -> list[Json]:
    columns = {name: column.tolist() for name, column in rows.cells.items()}
    return [
        {
            name: None if column[row] == "" else finite(column[row])
            for name, column in columns.items()
        }
        for row in range(len(rows))
    ]


def _add_by_key(own: list[Json], rows: Rows, table: Rows) -> None:
    """Give each reading its key's rows that are known by then. Several of them become lists."""
    by_key: dict[int, list[tuple[float, Json]]] = {}
    for key, time, values in zip(
        table.key.tolist(), table.time.tolist(), _values(table), strict=True
    ):
        by_key.setdefault(key, []).append((time, values))
    for values, key, now in zip(own, rows.key.tolist(), rows.time.tolist(), strict=True):
        known = [found for time, found in by_key.get(key, []) if not time > now]
        for name in table.cells:
            cells = [found[name] for found in known]
            values[name] = cells if len(cells) > 1 else next(iter(cells), None)


def _due(history: History) -> Ints:
    """The row before which each result is known."""
    rows, results = history.rows, history.lab_book.results
    by_rows = later_in_group(rows.group, results.sample, results.wait)
    by_time = np.searchsorted(np.nan_to_num(history.clock()), results.reported)
    return np.maximum(np.maximum(by_rows, by_time), results.sample + 1)
