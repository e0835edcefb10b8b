"""Where each row of a block belongs: after the newest, among the older ones, or nowhere."""

from bisect import bisect_right
from dataclasses import dataclass, field, replace

import numpy as np

from sublance.base.arrays import Bools, Floats, Ints, Texts
from sublance.base.names import sort_key
from sublance.engine.history import overlap
from sublance.engine.history.clock_change import HOUR, with_second_pass
from sublance.engine.history.lab_book import Reach
from sublance.engine.history.record import History
from sublance.engine.layout import Layout
from sublance.engine.rows import NO_ID, Rows, is_filled
from sublance.engine.sensor.timing import previous_in_group

NEW = ""
"""The fate of a row that gets an estimate. Any other fate is the code of a remark."""
REPEATED, LATE, TOO_OLD = "already-seen", "already-seen:late", "already-seen:too-old"
COLLECTED, SET_ASIDE = "collected", "set-aside"
_NOT_THERE, _SURELY_OLDER = -1, -2
"""What `Placing.repeats` gives in place of a row's place."""


@dataclass
class Placed:
    """What became of the rows of a block."""

    fates: Texts
    numbers: Ints
    """The number of the row of the history that each one is, or repeats. Otherwise -1."""
    time: Floats
    """Each one's time in the history, which differs from its stamp only in a doubled hour."""
    start: int
    """The number that follows the rows of earlier blocks."""
    all_follow: bool = False
    """Whether they simply became the next rows of the history."""
    struck: list[int] = field(default_factory=list)
    """The ids of live rows that were taken out of the history again."""

    def among(self, rows: Rows, entered: Bools | Ints, fate: str) -> "Placed":
        """The same for a whole block, of which only some were `entered`. The rest get `fate`."""
        fates, numbers = np.full(len(rows), fate, object), np.full(len(rows), -1)
        time = rows.time.copy()
        fates[entered], numbers[entered], time[entered] = self.fates, self.numbers, self.time
        return replace(self, fates=fates, numbers=numbers, time=time, all_follow=False)


class Placing:
    """Enters one block's rows in a history.

    A row that comes after newer ones gets no estimate, since its moment has passed. It is still
    put in its place, so that it and its result are learned.
    """

    def __init__(self, history: History, layout: Layout, reach: Reach, live: bool) -> None:
        self.history, self.layout, self.reach, self.live = history, layout, reach, live

    def enter(self, rows: Rows) -> Placed:
        fates, numbers = np.full(len(rows), NEW, object), np.full(len(rows), -1)
        self.placed = placed = Placed(fates, numbers, rows.time, self.history.end)
        if self._all_follow(rows):
            self.history.append(rows)
            placed.numbers, placed.all_follow = np.arange(placed.start, self.history.end), True
            return placed

        self._mark_repeats(rows)
        if self._strike_vacant_end(rows):
            placed.fates[:], placed.numbers[:] = NEW, -1
            self._mark_repeats(rows)
        if self.layout.sorting_key and not (self.layout.time or self.live):
            self._mark_forgotten_keys(rows)
        waiting = np.flatnonzero(placed.fates == NEW)
        if self.layout.time and self.layout.utc_offset is None and len(waiting):
            placed.time = rows.time.copy()
            start = self.history.start_of(self.history.newest - HOUR, self.layout)
            last_hour = self.history.rows[start:]
            placed.time[waiting] = with_second_pass(rows[waiting], last_hour, self.live).time
            rows = replace(rows, time=placed.time)
        while len(waiting):
            in_turn = self._in_turn(rows[waiting])
            count = int(np.argmax(np.append(in_turn != in_turn[0], True)))
            stretch = waiting[:count]
            if in_turn[0]:
                placed.numbers[stretch] = self.history.end + np.arange(count)
                self.history.append(rows[stretch])
            elif self._shows_wrong_stamp(rows.time[stretch]):
                self._strike(self.history.end - 1)
                continue
            else:
                self._insert(rows[stretch], stretch)
            waiting = waiting[count:]
        return placed

    def repeats(self, rows: Rows) -> Ints:
        """For each row, the place in the history of the row that it repeats.

        It is -1 for a row that is not there, and below that for one that is surely older.
        """
        history, layout = self.history, self.layout
        if not len(history.rows) or not len(rows):
            return np.full(len(rows), -1)
        if not layout.ordered:
            names = [name for name in layout.numbers if name not in layout.without]
            return overlap.repeats_by_content(rows, history.rows, names, layout)
        if not (layout.time or layout.key):
            return self._repeats_by_values(rows)
        # A row that is later than all of its group can be no repeat, and need not be compared.
        places = np.full(len(rows), -1)
        old = ~(rows.time > history.latest_of(rows.group))
        if old.any():
            earliest = rows.time[old].min()
            start = history.start_of(earliest, layout)
            near = start + np.flatnonzero(~(history.rows.time[start:] < earliest))
            found = overlap.repeats_by_label(
                rows[old],
                history.rows[near],
                layout.own_columns,
                layout,
                shared=overlap.share_labels(history.rows),
                live=self.live,
            )
            places[old] = np.append(near, -1)[found]
        by_key = any(join.by_key for join in layout.joins) and not layout.samples
        if by_key and layout.time and not (layout.own_columns or self.live):
            return self._with_restamped(rows, places)
        return places

    def _with_restamped(self, rows: Rows, places: Ints) -> Ints:
        """`places`, with the heats that come again under another time.

        A heat's row has the time of the process table until it has a sample, and then the lab's.
        """
        old = self.history.rows
        found = overlap.repeats_by_key(rows, old, places)
        results, known = self._results_in(rows), self.history.targets()[found]
        differs = np.abs(results - known) > 1e-7 * np.abs(known)
        # Another result is a further sample of the heat, unless the lab's rows are given again.
        restated = np.logical_or.accumulate((places >= 0) & np.isfinite(results))
        # Numbers that start afresh each year are other heats.
        recent = np.abs(rows.time - old.time[found]) <= self.layout.patience
        return np.where((found >= 0) & recent & (restated | ~differs), found, places)

    def _results_in(self, rows: Rows) -> Floats:
        return rows.cells.get(next(iter(self.layout.lab), ""), np.full(len(rows), np.nan))

    def _all_follow(self, rows: Rows) -> bool:
        """Whether the block plainly goes on from the end of the history, as nearly all do."""
        layout, newest = self.layout, self.history.newest
        if not layout.ordered or not len(rows) or not (self.live or len(self.history.rows)):
            return True
        if not layout.time:
            return self.live and not (layout.key and np.isin(self.history.rows.key, rows.key).any())
        rises = len(rows) == 1 or bool((rows.time[1:] > rows.time[:-1]).all())
        if rises and rows.time.item(0) > newest:
            return True
        # Groups that are logged side by side share their stamps, or trail each other a little.
        return self.live and layout.slack > 0 and self._each_goes_on(rows)

    def _each_goes_on(self, rows: Rows) -> bool:
        """Whether every row is later than the last of its group, and within the slack of all."""
        latest, newest = dict[int, float](), self.history.newest
        for group, time in zip(rows.group.tolist(), rows.time.tolist(), strict=True):
            last = latest.get(group, self.history.latest.get(group, -np.inf))
            if not (time > last and time >= newest - self.layout.slack):
                return False
            latest[group], newest = time, max(newest, time)
        return True

    def _mark_repeats(self, rows: Rows) -> None:
        if self.live and not (self.layout.time or self.layout.key):
            return
        places = self.repeats(rows)
        self.placed.fates[places >= 0] = REPEATED
        self.placed.fates[places == _SURELY_OLDER] = TOO_OLD
        self.placed.numbers[places >= 0] = self.history.first + places[places >= 0]

    def _mark_forgotten_keys(self, rows: Rows) -> None:
        """Mark the rows whose keys their group had passed by the oldest row that is kept."""
        history, fates, name = self.history, self.placed.fates, str(self.layout.key)
        if not history.forgotten_keys:
            return
        passed = {group: sort_key(key) for group, key in history.forgotten_keys.items()}
        # Where rows share their keys, more may still come of a group's newest key.
        newest = dict(zip(history.rows.group.tolist(), history.rows.cells[name], strict=True))
        for row in np.flatnonzero(fates == NEW):
            group, key = rows.group.item(row), rows.cells[name][row]
            if group in passed and key != newest.get(group) and sort_key(key) <= passed[group]:
                fates[row] = TOO_OLD

    def _repeats_by_values(self, rows: Rows) -> Ints:
        old, layout = self.history.rows, self.layout
        names = [name for name in layout.numbers if name not in layout.spared]
        names = [name for name in names if is_filled(old.cells[name]).any()]
        shift = overlap.shift_by_values(
            np.column_stack([*(rows.cells[name] for name in names), self._results_in(rows)]),
            np.column_stack([*(old.cells[name] for name in names), self.history.targets()]),
        )
        places = shift + np.arange(len(rows))
        return np.select([places < 0, places >= len(old)], [_SURELY_OLDER, _NOT_THERE], places)

    def _in_turn(self, rows: Rows) -> Bools:
        """Which rows would not be late, if all before them were taken."""
        history = self.history
        if not self.layout.time:
            # Live rows without a time are in the order in which they arrive, whatever their keys.
            if self.live or not self.layout.sorting_key:
                return np.ones(len(rows), bool)
            return self._places_by_key(rows) == len(history.rows)
        before = previous_in_group(rows.group)
        own = np.maximum(history.latest_of(rows.group), rows.time[before])
        newest = np.maximum(history.newest, np.maximum.accumulate(rows.time))
        return (rows.time >= own) & (rows.time >= newest - self.layout.slack)

    def _places_by_key(self, rows: Rows) -> Ints:
        """Before the first row of its group that has a higher key. Groups may number apart."""
        old, name = self.history.rows, str(self.layout.key)
        places = np.full(len(rows), len(old))
        for group in np.intersect1d(rows.group, old.group):
            ours, theirs = np.flatnonzero(old.group == group), np.flatnonzero(rows.group == group)
            keys = old.cells[name][ours]
            for row in theirs:
                wanted = sort_key(rows.cells[name][row])
                if wanted >= sort_key(keys[-1]):
                    break
                places[row] = ours[bisect_right(keys, wanted, key=sort_key)]
        return places

    def _insert(self, rows: Rows, which: Ints) -> None:
        history, placed = self.history, self.placed
        if self.layout.time:
            places = np.searchsorted(history.clock(), rows.time, "right")
        else:
            places = self._places_by_key(rows)
        # What belongs before the oldest row that is kept may be older still, by any amount.
        possible = history.first + places >= max(self.reach.floor, history.first + 1)
        if self.layout.time and history.first:
            # A row of the oldest stamp may be one that has been dropped, and was learned.
            possible &= rows.time > history.rows.time[0] + self.layout.slack
        placed.fates[which] = np.where(possible, LATE, TOO_OLD)
        order = np.lexsort([rows.time, places])
        order = order[possible[order]]
        if len(order):
            before = history.first + places[order]
            history.insert(before, rows[order], self.reach)
            placed.numbers += np.searchsorted(before, placed.numbers, "right")
            placed.start += int(np.searchsorted(before, placed.start))
            placed.numbers[which[order]] = before + np.arange(len(order))

    def _shows_wrong_stamp(self, times: Floats) -> bool:
        """Whether the newest row leapt ahead alone, and one of `times` goes on from before it."""
        history = self.history
        if not self.layout.time or len(history.rows) < 2 or history.end <= self.reach.floor:
            return False
        before, layout = history.clock().item(-2), self.layout
        going_on = times[times >= before - layout.slack].min(initial=np.inf)
        leapt = history.newest - max(before, going_on - layout.step) >= layout.leap
        # A row that has a result was surely there.
        return bool(leapt and np.isnan(history.targets()[-1]))

    def _strike_vacant_end(self, rows: Rows) -> bool:
        """Take out the rows at the end that were only stamps, if the block has come to fill them.

        A day sheet has its times typed in advance, and its afternoon is blank at noon.
        """
        history, placed = self.history, self.placed
        if not self._vacant(max(len(history.rows) - 1, 0)).any():
            return False
        real = np.flatnonzero(~self._vacant(0)).max(initial=-1)
        start = max(history.first + int(real) + 1, self.reach.floor)
        if start >= history.end:
            return False
        among = placed.numbers >= start
        if self.layout.time:
            stamps = history.rows.time[start - history.first :]
            among |= (stamps.min() <= rows.time) & (rows.time < stamps.max())
        if among.any():
            self._strike(start)
        return bool(among.any())

    def _vacant(self, start: int) -> Bools:
        """From this place on, the rows that have no result, and of which most is blank."""
        old, layout = self.history.rows[start:], self.layout
        if own := [name for name in layout.numbers if name not in layout.spared]:
            vacant = np.sum([is_filled(old.cells[name]) for name in own], axis=0) < len(own) / 2
        else:
            covered = [
                self.history.tables[join.table].rows.time[-1:].max(initial=-np.inf) + join.max_age
                for join in layout.joins
                if not join.by_key
            ]
            vacant = old.time > max(covered, default=np.inf)
        if vacant.any():
            vacant &= np.isnan(self.history.targets()[start:])
        return np.asarray(vacant)

    def _strike(self, start: int) -> None:
        history, placed = self.history, self.placed
        ids = history.rows.id[start - history.first :]
        placed.struck += ids[ids != NO_ID].tolist()
        history.strike_from(start)
        gone = placed.numbers >= start
        placed.fates[gone], placed.numbers[gone] = SET_ASIDE, -1
        placed.start = min(placed.start, start)
