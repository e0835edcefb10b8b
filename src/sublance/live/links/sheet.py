"""One of the plant's tables, in order, with its cells under a sensor's own names."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl

from sublance.base.arrays import Bools, Floats
from sublance.engine.layout import Layout
from sublance.io.order import on_clock, put_in_order, seconds_of, split_by, texts
from sublance.io.reading import Table
from sublance.live.clock import Clock
from sublance.live.messages import Cell, Values


class Sheet:
    """A file, one sheet of a workbook, or the rows of a query."""

    def __init__(self, table: Table, layout: Layout, id_column: str | None) -> None:
        self.layout, self.name = layout, table.name
        table = on_clock(table, layout.utc_offset)
        for column, unit in layout.only.items():
            table = split_by(table, column).rows_of(unit, layout.only_case_matters)
        self.table = table
        self._cells: dict[str, list[Cell]] = {}
        keys = [layout.key, *(join.on for join in layout.joins if join.by_key)]
        keys += [id_column, layout.evident_key]
        self._key = self._found(*keys, None if layout.time else "id")
        self._group = self._found(layout.group, *layout.group_aliases)
        self.seconds = np.full(len(self), np.nan)
        """Each row's time on the sensor's clock, once the rows are in order."""

    def __len__(self) -> int:
        return self.table.frame.height

    def _found(self, *names: str | None) -> str | None:
        return next(filter(None, map(self.table.find, filter(None, names))), None)

    def column_of(self, name: str) -> str | None:
        return self.table.find(self.layout.source_of(name))

    def order_by(self, *clocks: str | None, any_clock: bool) -> None:
        """By the first of `clocks` that the table has, or else by `any_clock` that it has."""
        layout = self.layout
        if any_clock:
            clocks += tuple(self.table.times[:1])
        clock = self._found(*clocks) if layout.time else None
        key = self._key if layout.sorting_key else None
        ordered = put_in_order(
            self.table,
            clock,
            key,
            self._group,
            layout.evident_key,
            time_in_seconds=layout.time_in_seconds,
        )
        self.table = ordered.table
        self.seconds = np.full(len(self), np.nan) if ordered.seconds is None else ordered.seconds

    @property
    def has_key(self) -> bool:
        """Whether a column names the rows, even if the sensor does not go by it."""
        return self._key is not None

    @cached_property
    def keys(self) -> list[str]:
        return texts(self.table, self._key) if self._key else [""] * len(self)

    @cached_property
    def groups(self) -> list[str]:
        written = texts(self.table, self._group) if self._group else [""] * len(self)
        return list(map(self.layout.group_name, written))

    def known_at(self) -> Floats:
        """For a table that is joined by key: each row's own time, if it has one."""
        clock = self._found(self.layout.time, *self.table.times[:1]) if self.layout.time else None
        return seconds_of(self.table, clock) if clock else np.full(len(self), np.nan)

    def times_in(self, name: str) -> Floats:
        return seconds_of(self.table, str(self.column_of(name)))

    def is_filled(self, name: str) -> Bools:
        column = self.column_of(name)
        if column is None:
            return np.zeros(len(self), bool)
        return self.table.frame[column].is_not_null().to_numpy()

    def values(self, row: int, names: Sequence[str]) -> Values:
        return {name: self.cells(name)[row] for name in names}

    def cells(self, name: str) -> list[Cell]:
        """As a message holds them. They are blank if the table lacks the column."""
        if name not in self._cells:
            column, clock = self.column_of(name), Clock(self.layout.utc_offset)
            if column is None:
                self._cells[name] = [None] * len(self)
            elif self.table.frame[column].dtype == pl.Datetime:
                times = self.times_in(name).tolist()
                self._cells[name] = [clock.written(t) if np.isfinite(t) else None for t in times]
            else:
                self._cells[name] = self.table.frame[column].to_list()
        return self._cells[name]
