"""The history itself: the latest rows in order, the joined tables, and the lab's results."""

from dataclasses import field, replace
from typing import Self

import numpy as np

from sublance.base.arrays import Floats, Ints, empty
from sublance.base.store import stored
from sublance.engine.history.kept_rows import KeptRows
from sublance.engine.history.lab_book import LabBook, Reach
from sublance.engine.intake.joins import CONDITION_HOLDS
from sublance.engine.layout import TWO_WEEKS, Join, Layout
from sublance.engine.rows import Rows, is_filled

FEWEST_ROWS = 1024
"""However slowly rows come, so many can still take a result."""
_FEW_VALUES = 2_000_000
"""So many cells, which are 16 MB, are cheap to keep and to run again."""
MOST_VALUES = 80_000_000
"""However fast they come, no more cells than this are kept waiting.

It is 640 MB, which with the rows not yet dropped stays under the 1 GB that a file may take.
Two weeks of 300 pots, logged every minute, fit with up to nine columns.
"""
_LABEL_COLUMNS = 4  # Each row has an id, a time, a key and a group.
_UNTIMED_STEP = 60.0  # Rows with no time are kept as long as if they came every minute.
_LISTED_AT_ONCE = 65_536  # As Python numbers, rows take four times the memory.
SPARE_KEYED_ROWS = 100_000
"""How many rows of a table that is joined by key may wait for their estimated rows."""
_MOST_FORGOTTEN_GROUPS = 20_000


def is_worth_dropping(spare: int, needed: int) -> bool:
    """Dropping rows copies the others, so it waits until there is a fair share to drop."""
    return spare > needed // 8


@stored("history")
class History:
    """An application's state is always what running through its history would give."""

    kept: KeptRows
    tables: dict[str, KeptRows]
    lab_book: LabBook
    first: int = 0
    """The number of the oldest row that is kept."""
    latest: dict[int, float] = field(default_factory=dict)
    """The time of each group's newest row."""
    newest: float = -np.inf
    """The latest of those times."""
    written: Floats = field(default_factory=empty)
    """Where exports fill in between samples: the lab's cells as written, from the first row on."""
    changed_from: int | None = None
    """The first row that something new bears on, until the application has seen to it."""
    forgotten_keys: dict[int, str] = field(default_factory=dict)
    """Where keys give the order: each group's last key among the rows that have been dropped."""

    @classmethod
    def empty(cls, layout: Layout) -> Self:
        rows = Rows.blank(0, layout.numbers, layout.texts)
        tables = {
            join.table: KeptRows(Rows.blank(0, join.numbers, join.texts)) for join in layout.joins
        }
        return cls(KeptRows(rows), tables, LabBook.empty(len(layout.lab), layout.target_count))

    @property
    def rows(self) -> Rows:
        return self.kept.rows

    @property
    def end(self) -> int:
        """The number that the next row gets."""
        return self.first + len(self.kept.rows)

    def clock(self) -> Floats:
        """For each row, the newest time up to it. Unlike the rows' own times, it never falls."""
        return np.maximum.accumulate(self.rows.time)

    def start_of(self, time: float, layout: Layout) -> int:
        """A place among the kept rows, before which all are earlier than `time`.

        Times do not quite rise, but none trails by more than the slack, so bisection serves.
        """
        if not (layout.time and layout.ordered and np.isfinite(time)):
            return 0
        return int(np.searchsorted(self.rows.time, time - layout.slack))

    def latest_of(self, groups: Ints) -> Floats:
        """The time of each one's newest row, or -inf."""
        return np.array([self.latest.get(group, -np.inf) for group in groups.tolist()])

    def targets(self) -> Floats:
        """Each row's result as a file would show it, or NaN."""
        results, targets = self.lab_book.results, np.full(len(self.rows), np.nan)
        if len(self.written):
            targets[: len(self.written)] = self.written[:, 0]
        results = results[results.sample >= self.first]
        if len(results):
            targets[results.sample - self.first] = results.values[:, 0]
        return targets

    def append(self, new: Rows) -> None:
        self.kept.append(new)
        self._note_times(new)

    def insert(self, before: Ints, new: Rows, reach: Reach) -> None:
        """Put rows in before the rows of these (sorted) numbers, which moves all later ones up."""
        self.kept.insert(before - self.first, new)
        among = before[before - self.first < len(self.written)] - self.first
        self.written = np.insert(self.written, among, np.nan, axis=0)
        self.note_change(self.lab_book.make_room(before, reach))
        self._note_times(new)

    def strike_from(self, row: int) -> None:
        """Take out this row and all later ones, as if they had never come."""
        self.kept.replace(self.rows[: row - self.first])
        self.written = self.written[: row - self.first]
        self.lab_book.strike_from(row)
        self.note_change(row)
        self._find_latest()

    def note_change(self, row: int | None) -> None:
        if row is not None and (self.changed_from is None or row < self.changed_from):
            self.changed_from = row

    def cheap_rows(self, layout: Layout) -> int:
        """How many rows are cheap to keep. Few are, where a slow lab is joined to fast tags."""
        return self._rows_holding(_FEW_VALUES, layout)

    def horizon(self, layout: Layout) -> int:
        """The oldest row from which it must still be possible to run the history again."""
        if layout.time:
            # The last row alone may have a wrong stamp.
            since = self.rows.time[-2:].min(initial=self.newest) - layout.patience
            waiting = len(self.rows) - int(np.argmax(self.rows.time >= since))
        else:
            waiting = int(layout.patience / _UNTIMED_STEP)
        fewest = min(FEWEST_ROWS, self.cheap_rows(layout))
        most = self._rows_holding(MOST_VALUES, layout)
        return max(self.end - max(min(waiting, most), fewest), self.first)

    def still_needed(self, table: Rows, row: int, join: Join, layout: Layout) -> Ints:
        """The rows of a table joined by time that a run from this row on could draw on."""
        start = int(np.searchsorted(table.time, self._needed_since(row, join, layout)))
        needed = [np.arange(start, len(table))]
        for name in join.on_change:  # Its last change in each group holds, however old.
            newest_first = np.flatnonzero(is_filled(table.cells[name][:start]))[::-1]
            needed.append(newest_first[np.unique(table.group[newest_first], return_index=True)[1]])
        return np.unique(np.concatenate(needed)) if join.on_change else needed[0]

    def _needed_since(self, row: int, join: Join, layout: Layout) -> float:
        if not len(self.rows):
            return -np.inf
        # A late row may yet be put in straight after the row before.
        earliest = self.rows.time.item(max(row - self.first - 1, 0)) - layout.slack
        return earliest - join.max_age - layout.window - CONDITION_HOLDS

    def forget_before(self, row: int, layout: Layout) -> None:
        """Drop the rows before this one. Copies let go of the longer arrays."""
        if layout.sorting_key and not layout.time:
            self._note_forgotten(self.rows[: row - self.first], layout.sorting_key)
        self.kept.replace(self.rows[np.arange(row - self.first, len(self.rows))])
        self.first, self.written = row, self.written[row - self.first :].copy()
        self.lab_book.forget_before(row)
        self._find_latest()
        for join in layout.joins:
            if join.by_key:
                table = self.tables[join.table].rows
                wanted = np.isin(table.key, self.rows.key)
                # The rows after the last that has found its key may be waiting for theirs.
                waiting = max(np.flatnonzero(wanted).max(initial=0), len(table) - SPARE_KEYED_ROWS)
                wanted[waiting:] = True
                if join.events:  # They are in no order, and those of heats to come are the latest.
                    wanted = table.time >= self.rows.time[:1].min(initial=np.inf) - TWO_WEEKS
                self.tables[join.table].replace(table[wanted])

    def forget_tags_before(self, row: int, layout: Layout) -> None:
        """Drop from the tables joined by time what no run from this row on could need."""
        for join in layout.joins:
            if not join.by_key:
                table = self.tables[join.table].rows
                needed = self.still_needed(table, row, join, layout)
                if is_worth_dropping(len(table) - len(needed), len(needed)):
                    self.tables[join.table].replace(table[needed])

    def lend_ids(self, places: Ints, ids: Ints) -> None:
        """Let lab results name these rows by these ids."""
        lent = self.rows.id.copy()
        lent[places] = ids
        self.kept.replace(replace(self.rows, id=lent))

    def _rows_holding(self, values: int, layout: Layout) -> int:
        """How many rows have so many cells, each with its share of the tables joined by time."""
        rows = self.rows
        width = len(rows.cells) + _LABEL_COLUMNS
        for join in layout.joins:
            table = self.tables[join.table].rows
            if not join.by_key and (count := table.time.size):
                served = rows.time.size - int(rows.time.searchsorted(table.time[0]))
                width += count * (len(table.cells) + _LABEL_COLUMNS) // max(served, 1)
        return max(values // width, 1)

    def _note_forgotten(self, rows: Rows, key: str) -> None:
        last = dict(zip(rows.group.tolist(), rows.cells[key].tolist(), strict=True))
        others = [item for item in self.forgotten_keys.items() if item[0] not in last]
        self.forgotten_keys = dict([*others, *last.items()][-_MOST_FORGOTTEN_GROUPS:])

    def _find_latest(self) -> None:
        self.latest, self.newest = {}, -np.inf
        self._note_times(self.rows)

    def _note_times(self, rows: Rows) -> None:
        """Within a group, times never fall, so the last of each is its newest."""
        for start in range(0, len(rows), _LISTED_AT_ONCE):
            part = slice(start, start + _LISTED_AT_ONCE)
            last = dict(zip(rows.group[part].tolist(), rows.time[part].tolist(), strict=True))
            for group, time in last.items():
                self.latest[group] = max(time, self.latest.get(group, -np.inf))
                self.newest = max(self.newest, time)
