"""Lab columns that a file has as curves, with a row a point, in place of one figure a key."""

from dataclasses import replace

import numpy as np
import polars as pl

from sublance.base.arrays import Floats, Ints
from sublance.base.names import name_numbers
from sublance.engine.layout import Join, Layout
from sublance.engine.rows import Cells
from sublance.io.order import from_texts
from sublance.io.reading import Table, find_missing_codes


def with_curves_summarised(tables: list[Table], layout: Layout) -> list[Table]:
    """The tables of such curves go, and their summaries fill the blanks of the targets' table."""
    results = next((table for table in tables if any(map(table.find, layout.targets))), None)
    if results is None:
        return tables
    filled, sources = results, list[Table]()
    for join in layout.lab_curves:
        if curves := table_of_curves(tables, join, layout):
            filled = _filled(filled, curves, join)
            sources.append(curves)
    return [filled if table is results else table for table in tables if table not in sources]


def table_of_curves(tables: list[Table], join: Join, layout: Layout) -> Table | None:
    others = (table for table in tables if not any(map(table.find, layout.targets)))
    return next((table for table in others if table.find(join.numbers[0])), None)


def points_by_key(table: Table, keys: Ints, names: list[str]) -> dict[int, Cells]:
    """Each key's points, in those of these columns that the table has. The first has the values."""
    cells = {name: table.numbers(name) for name in names if table.find(name)}
    # A dead instrument's zeros must stay, so that it shows as dead.
    codes = [code for code in find_missing_codes(cells[names[0]]) if code]
    cells[names[0]] = np.where(np.isin(cells[names[0]], codes), np.nan, cells[names[0]])
    order = np.argsort(keys, kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    return {
        key: {name: column[rows] for name, column in cells.items()}
        for key, rows in zip(distinct.tolist(), np.split(order, starts[1:]), strict=False)
        if key
    }


def _filled(results: Table, curves: Table, join: Join) -> Table:
    assert join.summary
    name = join.numbers[0]
    points = points_by_key(curves, from_texts(curves, join.on, name_numbers), join.numbers)
    figures: Floats = np.full(results.frame.height, np.nan)
    if own := results.find(name):
        figures = results.numbers(own).copy()
    for row, key in enumerate(from_texts(results, join.on, name_numbers).tolist()):
        if np.isnan(figures[row]) and key in points:
            values = points[key][name]
            if len(values) == 1:  # A table with one row a key already has the figure.
                figures[row] = values[0]
            elif summary := join.summary.of(points[key]):
                figures[row] = summary[0]
    column = pl.Series(own or name, figures, nan_to_null=True)
    return replace(results, frame=results.frame.with_columns(column))
