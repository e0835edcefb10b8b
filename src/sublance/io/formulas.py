"""Formulas whose columns are all in one table. They are worked out as that table is read."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from sublance.base.errors import SublanceError, listing
from sublance.base.languages import _
from sublance.engine.formulas.parser import Kind, Known, parse_formulas
from sublance.engine.formulas.terms import Term, columns_behind
from sublance.engine.layout import Layout
from sublance.engine.rows import Cells
from sublance.io.order import seconds_of, texts
from sublance.io.reading import Table, missing_codes


def known_columns(tables: Iterable[Table]) -> dict[str, Known]:
    """Each column under all its names. Where two tables have one name, the first table's counts."""
    known: dict[str, Known] = {}
    for table in tables:
        own = {column.name: Known(column.name, kind_of(column)) for column in table.frame}
        known = own | {alias: own[name] for alias, name in table.aliases.items()} | known
    return known


def kind_of(column: pl.Series) -> Kind:
    if column.dtype == pl.Datetime:
        return "time"
    return "text" if column.dtype == pl.String else "number"


def with_formulas(
    table: Table, formulas: Mapping[str, Term], missing: Mapping[str, Sequence[float]]
) -> Table:
    """The table with each formula whose columns it has. `missing` are the codes for no value."""
    for name, term in formulas.items():
        if all(map(table.find, term.columns)):
            values = term.values(_cells(table, term, missing), table.frame.height)
            made = pl.Series(table.find(name) or name, values, nan_to_null=True)
            table = replace(table, frame=table.frame.with_columns(made))
    return table


def _cells(table: Table, term: Term, missing: Mapping[str, Sequence[float]]) -> Cells:
    cells: Cells = {name: seconds_of(table, name) for name in term.leaves("time")}
    for name in term.leaves("column"):
        if name in term.text_columns:
            cells[name] = np.array(texts(table, name), object)
        else:
            values = table.numbers(name)
            cells[name] = np.where(np.isin(values, missing.get(name, [])), np.nan, values)
    return cells


class PlantFormulas:
    """The formulas of a plant's configuration, as they apply to the tables of its fit."""

    def __init__(self, written: Sequence[str], tables: Sequence[Table]) -> None:
        self.terms = parse_formulas(written, known_columns(tables), _("The formula"))
        self.missing: dict[str, list[float]] = {}
        for name in columns_behind(list(self.terms), self.terms):
            column = next(table.frame[found] for table in tables if (found := table.find(name)))
            # A formula may well rest on a zero, as of an addition or a stop.
            if column.dtype.is_float() and (codes := missing_codes(name, column.to_numpy(), {})):
                self.missing[name] = [code for code in codes if code]
        self.tables = [with_formulas(table, self.terms, self.missing) for table in tables]
        for name, term in self.terms.items():
            if not any(table.find(name) for table in self.tables):
                raise SublanceError(
                    _(
                        "The formula {name!r} needs {columns} in one and the same table.",
                        name=name,
                        columns=listing(term.columns),
                    )
                )

    def added_to(self, layout: Layout) -> Layout:
        return replace(layout, formulas=self.terms, missing=self.missing | layout.missing)
