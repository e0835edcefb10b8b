"""Puts a table's rows in the order in which the plant made them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from sublance.base.arrays import Floats, Ints
from sublance.base.errors import SublanceError
from sublance.base.languages import _, ngettext
from sublance.base.names import fold, sort_key, with_case
from sublance.engine.history.clock_change import HOUR, may_be_doubled, second_pass
from sublance.io.reading import Table
from sublance.io.reading.frames import as_text


@dataclass
class Ordered:
    table: Table
    seconds: Floats | None
    """When each row was, where there is a time column. Never falls."""
    places: Ints
    """Where each row stood among the file's rows, from 0."""
    unplaced: Ints
    """The numbers, in their file, of the rows that are left out for having no time or key."""
    notes: list[str]
    """What had to be done to the rows."""
    ordered_by: str | None = None
    """The column by which they were in order already, if there is one."""

    def __len__(self) -> int:
        return len(self.places)

    def take(self, rows: Ints | slice) -> "Ordered":
        seconds = None if self.seconds is None else self.seconds[rows]
        return replace(
            self, table=take(self.table, rows), seconds=seconds, places=self.places[rows]
        )


def take(table: Table, rows: Ints | slice) -> Table:
    if not isinstance(rows, slice) and len(rows) and (np.diff(rows) == 1).all():
        rows = slice(int(rows[0]), int(rows[-1]) + 1)  # a slice shares its memory
    offsets = {name: values[rows] for name, values in table.offsets.items()}
    return replace(table, frame=table.frame[rows], rows=table.rows[rows], offsets=offsets, parts=[])


def put_in_order(
    table: Table,
    time: str | None = None,
    key: str | None = None,
    group: str | None = None,
    evident_key: str | None = None,
    *,
    time_in_seconds: bool = False,
) -> Ordered:
    """Sort by time, then key, then group. With neither time nor key, at most reverse the file."""
    by = time or key
    if by is None:
        return _oldest_first(table, evident_key)

    places, notes = np.arange(table.frame.height), list[str]()
    column = table.frame[table.column(by)]
    counts_seconds = time_in_seconds and time is not None and column.dtype != pl.Datetime
    blank = np.isnan(table.numbers(by)) if counts_seconds else column.is_null().to_numpy()
    unplaced, places = places[blank], places[~blank]
    if len(unplaced) and not len(places):
        raise SublanceError(
            _(
                "Column {column!r} of {source} is empty, so it cannot order the rows.",
                column=by,
                source=table.name,
            )
        )
    if len(unplaced):
        notes.append(
            ngettext(
                "{count:,} row has no {column} and is left out ({place}).",
                "{count:,} rows have no {column} and are left out (the first: {place}).",
                len(unplaced),
                column=by,
                place=table.place(unplaced[0]),
            )
        )
        unplaced = table.rows[unplaced]
    ranks = [from_texts(table, name, _ranks)[places] for name in (group, key) if name]
    if counts_seconds:
        leading = table.numbers(by)[places]
    else:
        leading = seconds_of(table, time)[places] if time else ranks.pop().astype(float)
    moves = np.diff(leading)
    if np.sum(moves < 0) > 10 * np.sum(moves > 0):  # newest first, so equal stamps are too
        places, leading, ranks = places[::-1], leading[::-1], [rank[::-1] for rank in ranks]
    if time and not counts_seconds and column.name not in table.offsets:
        leading, doubled = _keep_doubled_hours(leading)
        if doubled:
            notes.append(_("The clocks went back for daylight saving: that hour keeps its order."))
    if not time and group and _numbered_apart(leading, ranks[0]):
        notes.append(_("Each {group} is in order of {column}.", group=group, column=by))
        return Ordered(take(table, places), None, places, unplaced, notes)
    if ranks or (np.diff(leading) < 0).any():
        order = np.lexsort([*ranks, leading])
        places, leading = places[order], leading[order]
    moved = bool((np.diff(places) < 0).any())
    if moved:
        notes.append(_("Rows were sorted by {column}.", column=by))
    if moved or len(unplaced):
        table = take(table, places)
    return Ordered(table, leading if time else None, places, unplaced, notes, None if moved else by)


def _oldest_first(table: Table, evident_key: str | None) -> Ordered:
    """The rows as they stand, unless a column that seems to number them runs backwards."""
    places = np.arange(table.frame.height)
    column = table.find(evident_key) if evident_key else None
    if column and runs_backwards(table.frame[column]):
        note = _(
            "The file runs newest first by {column}, so its rows were reversed.", column=column
        )
        return Ordered(take(table, places[::-1]), None, places[::-1], places[:0], [note])
    return Ordered(table, None, places, places[:0], [])


def seconds_of(table: Table, name: str) -> Floats:
    """A time column as seconds since 1970, in UTC where the file gives offsets."""
    column = table.frame[table.column(name)]
    if column.null_count() == len(column):
        return np.full(len(column), np.nan)
    if column.dtype != pl.Datetime:
        raise SublanceError(
            _(
                "Column {column!r} of {source} does not hold dates or times (it starts with "
                "{cell!r}): use --key for a column that only gives the order.",
                column=column.name,
                source=table.name,
                cell=column.drop_nulls()[0],
            )
        )
    seconds = column.cast(pl.Int64).to_numpy() / 1e6
    return seconds - table.offsets.get(column.name, 0)


def last_utc_offset(table: Table, time: str | None) -> int | None:
    """In seconds, that of the table's newest row. None if its times give no offset."""
    if time is None or table.column(time) not in table.offsets:
        return None
    return int(table.offsets[table.column(time)][np.nanargmax(seconds_of(table, time))])


def on_clock(table: Table, offset: int | None) -> Table:
    """Make a table's times comparable with a sensor's: wall clock, or UTC if that has an offset."""
    if offset is None:
        return replace(table, offsets={})
    assumed = {name: np.full(table.frame.height, offset) for name in table.times}
    return replace(table, offsets=assumed | table.offsets)


def texts(table: Table, name: str) -> list[str]:
    """A column as text, with 12 for 12.0 and "" for a blank."""
    return as_text(table.frame[table.column(name)]).fill_null("").to_list()


def from_texts(table: Table, name: str, work: Callable[[list[str]], NDArray[Any]]) -> NDArray[Any]:
    """What `work` makes of a column's `texts`. A long column has few, so it gets each once."""
    cells = table.frame[table.column(name)]
    distinct = cells.unique()
    # With no rows, polars would leave the column's type as it was.
    places = cells.replace_strict(distinct, np.arange(len(distinct))).cast(pl.Int64)
    return work(texts(replace(table, frame=distinct.to_frame()), cells.name))[places.to_numpy()]


class Split(NamedTuple):
    """A table's rows by unit: by pot, stand or furnace.

    Where one table has A1 and another a1, that is one pot, spelled carelessly. Where a single
    table has both, they are two pots.
    """

    table: Table
    places: dict[str, dict[str, list[int]]] | None
    """Rows by folded name, and then by name with its case. None if the table names no units."""
    names: list[str]
    """Each unit's name, as the table first writes it."""

    def case_matters(self, name: str) -> bool:
        """Whether the table has this name in more than one case."""
        return self.places is not None and len(self.places.get(fold(name), {})) > 1

    def rows_of(self, name: str, case_matters: bool) -> Table:
        """One unit's rows. A table that does not name the units serves them all.

        `case_matters` says that some other table has shown two units with this name.
        """
        if self.places is None:
            return self.table
        by_case = self.places.get(fold(name), {})
        if case_matters or self.case_matters(name):
            rows = by_case.get(with_case(name), [])
        else:
            rows = next(iter(by_case.values()), [])
        return take(self.table, np.array(rows, np.int64))


def split_by(table: Table, column: str) -> Split:
    if not table.find(column):
        return Split(table, None, [])
    words = texts(table, column)
    keys = {word: (fold(word), with_case(word)) for word in set(words)}
    places: dict[str, dict[str, list[int]]] = {}
    for place, word in enumerate(words):
        folded, cased = keys[word]
        places.setdefault(folded, {}).setdefault(cased, []).append(place)
    names = [words[rows[0]] for by_case in places.values() for rows in by_case.values()]
    return Split(table, places, names)


def runs_backwards(column: pl.Series) -> bool:
    if column.null_count() or len(column) < 2:
        return False
    if column.dtype != pl.String:
        return bool((column.diff().drop_nulls().to_physical() < 0).all())
    return all(a > b for a, b in pairwise(map(sort_key, column)))


def _ranks(keys: list[str]) -> Ints:
    rank = {
        key: index for index, key in enumerate(sorted(set(keys), key=lambda k: (sort_key(k), k)))
    }
    return np.array([rank[key] for key in keys], np.int64)


def _numbered_apart(key: Floats, group: Ints) -> bool:
    """Whether each group is in order within a range of its own, which cannot order the groups."""
    order = np.argsort(key, kind="stable")
    same = np.diff(group[order]) == 0
    return bool(np.sum(~same) == len(np.unique(group)) - 1 and (np.diff(order)[same] > 0).all())


def _keep_doubled_hours(seconds: Floats) -> tuple[Floats, bool]:
    """Where a file in order repeats an hour of a daylight-saving night, squeeze in the repeat."""
    moves = np.diff(seconds)
    hourly = np.sum(moves == 0) <= len(seconds) // 5000 + 1  # Then an equal stamp is the repeat.
    back = np.flatnonzero((moves < 0) | (hourly & (moves == 0))) + 1
    doubled = (seconds[back] // HOUR == seconds[back - 1] // HOUR) & may_be_doubled(seconds[back])
    # In a shuffled file, such a step is chance.
    if not doubled.any() or len(back) > max(doubled.sum(), len(seconds) // 100):
        return seconds, False
    squeezed = seconds.copy()
    for first in back[doubled]:
        stop, hour = first, seconds[first] // HOUR
        while stop < len(seconds) and seconds[stop] // HOUR == hour:
            stop += 1
        squeezed[first:stop] = second_pass(seconds[first:stop])
    return squeezed, True
