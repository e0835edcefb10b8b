"""Makes one application of sensors that have seen the same rows, and sensors of it again."""

from collections.abc import Iterable
from dataclasses import replace
from typing import cast

import numpy as np

from sublance.base.store import fork
from sublance.engine.application import Application
from sublance.engine.history.kept_rows import KeptRows
from sublance.engine.history.lab_book import LabBook
from sublance.engine.history.record import History
from sublance.engine.layout import Join, Layout
from sublance.engine.parts.part import Origin, Part
from sublance.engine.pipeline import Pipeline
from sublance.engine.rows import Cells, Rows


def assembled(sensors: list[Application]) -> Application:
    """One application with an estimator for each of the sensors, which must be in step."""
    layout = _shared_layout([sensor.layout for sensor in sensors])
    origins = [_origin(sensor) for sensor in sensors]

    def pipeline_at(row: int) -> Pipeline:
        pipelines = [sensor.pipeline_at(row) for sensor in sensors]
        return Pipeline([], list(map(Part, origins, pipelines)), row)

    # The whole can be run again only from where each of its parts can.
    floor = max(sensor.snapshots[0].position for sensor in sensors)
    rows = sorted({max(snapshot.position, floor) for snapshot in sensors[0].snapshots})
    snapshots = [fork(pipeline_at(row), caches=False) for row in rows]
    history = _shared_history(sensors, layout)
    return Application(layout, history, pipeline_at(history.end), snapshots)


def _origin(sensor: Application) -> Origin:
    needed = replace(sensor.layout, without=[]).needed
    return Origin(needed, sensor.layout.lab, sensor.options)


def taken_apart(whole: Application) -> list[Application]:
    """The sensors of an application that was `assembled`, as they now stand.

    Each takes the others' columns as optional, so any one can later tell the rest what they missed.
    """
    return [_sensor(whole, place) for place in range(len(whole.pipeline.estimators))]


def _sensor(whole: Application, place: int) -> Application:
    def part_of(pipeline: Pipeline) -> Part:
        return cast(Part, pipeline.estimators[place])

    origin, shared = part_of(whole.pipeline).origin, whole.layout
    layout = replace(
        shared,
        optional=[n for n in shared.columns if n not in origin.needed],
        lab=origin.lab,
        target_count=1,
        lab_for_refit=[],
        fillings={name: each for name, each in shared.fillings.items() if name in origin.lab},
    )
    columns, book = [shared.lab.index(name) for name in origin.lab], whole.history.lab_book
    values = book.results.values
    is_own = np.isfinite(values[:, columns[0]]) | ~book.has_target(values)
    results = replace(book.results, values=values[:, columns])[is_own]
    written = whole.history.written.reshape(-1, len(shared.lab))[:, columns]
    history = replace(
        whole.history,
        lab_book=LabBook(results, book.handed[is_own]),
        written=written if layout.fillings else written[:0],
    )
    snapshots = [part_of(snapshot).pipeline for snapshot in whole.snapshots]
    pipeline = part_of(whole.pipeline).pipeline
    return fork(Application(layout, history, pipeline, snapshots, options=origin.options))


def _shared_layout(layouts: list[Layout]) -> Layout:
    """All the sensors' columns, on the first one's clocks."""
    targets = _union(layout.targets for layout in layouts)
    needed = _union(replace(layout, without=[]).needed for layout in layouts)
    coded = _union(layout.missing for layout in layouts)
    return replace(
        layouts[0],
        numbers=_union(layout.numbers for layout in layouts),
        texts=_union(layout.texts for layout in layouts),
        optional=[name for name in _union(each.optional for each in layouts) if name not in needed],
        joins=_shared_joins([join for layout in layouts for join in layout.joins]),
        missing={
            name: sorted({code for layout in layouts for code in layout.missing.get(name, [])})
            for name in coded
        },
        formulas={name: term for layout in layouts for name, term in layout.formulas.items()},
        lab=_union([targets, *(layout.lab for layout in layouts)]),
        target_count=len(targets),
        lab_joins=_shared_joins([join for layout in layouts for join in layout.lab_joins]),
        fillings={name: each for layout in layouts for name, each in layout.fillings.items()},
    )


def _shared_joins(joins: list[Join]) -> list[Join]:
    by_table: dict[str, Join] = {}
    for join in joins:
        first = by_table.get(join.table, join)
        by_table[join.table] = replace(
            first,
            columns=first.columns | join.columns,
            max_age=max(first.max_age, join.max_age),
            texts=_union([first.texts, join.texts]),
        )
    return list(by_table.values())


def _shared_history(sensors: list[Application], layout: Layout) -> History:
    histories = [fork(sensor.history) for sensor in sensors]
    first = max(history.first for history in histories)
    for history, sensor in zip(histories, sensors, strict=True):
        if history.first < first:
            history.forget_before(first, sensor.layout)

    labs = [[layout.lab.index(name) for name in sensor.layout.lab] for sensor in sensors]
    written = np.full((max(len(each.written) for each in histories), len(layout.lab)), np.nan)
    for history, columns in zip(histories, labs, strict=True):
        written[: len(history.written), columns] = history.written.reshape(-1, len(columns))
    copies: dict[str, list[Rows]] = {}
    for history in histories:
        for name, kept in history.tables.items():
            copies.setdefault(name, []).append(kept.rows)
    return replace(
        histories[0],
        kept=_side_by_side([history.rows for history in histories]),
        tables={name: _side_by_side(rows) for name, rows in copies.items()},
        lab_book=_shared_book([history.lab_book for history in histories], labs, layout),
        written=written,
    )


def _side_by_side(tables: list[Rows]) -> KeptRows:
    """The columns of tables that end on the same row, as far back as all of them reach."""
    count = min(map(len, tables))
    ends = [table[len(table) - count :] for table in tables]
    cells: Cells = {}
    for table in ends:
        for name, column in table.cells.items():
            cells.setdefault(name, column)
    return KeptRows(replace(ends[0], cells=cells))


def _shared_book(books: list[LabBook], labs: list[list[int]], layout: Layout) -> LabBook:
    """One result a sample. `labs` gives the places of each book's columns in the layout's."""
    widened = []
    for book, columns in zip(books, labs, strict=True):
        values = np.full((len(book.results), len(layout.lab)), np.nan)
        values[:, columns] = book.results.values
        widened.append(replace(book.results, values=values))
    entries = widened[0].then(*widened[1:])
    handed = np.concatenate([book.handed for book in books])
    samples, which = np.unique(entries.sample, return_inverse=True)
    values = np.full((len(samples), len(layout.lab)), np.nan)
    np.fmax.at(values, which, entries.values)

    # A result counts as handed on when the last part got it: then no part is ever left without it.
    by_hand_over = np.lexsort((entries.sample, handed))
    last = np.zeros(len(samples), np.int64)
    np.maximum.at(last, which[by_hand_over], np.arange(len(entries)))
    kept = by_hand_over[np.sort(last)]
    results = replace(entries[kept], values=values[which[kept]])
    return LabBook(results, handed[kept], layout.target_count)


def _union(lists: Iterable[Iterable[str]]) -> list[str]:
    return list(dict.fromkeys(name for names in lists for name in names))
